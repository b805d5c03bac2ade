"""The one rule for which class a label belongs to, and so for what counts as live coral.

A class list decides. Where none does, a labelset's group or the label's own name may, but only beyond doubt. Otherwise
the command stops, and writes a class list for the user to complete.
"""

import json
import logging
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from streamvos.core.classes import NOT_SEABED, MaskClass, coral_ids
from streamvos.core.errors import InputError
from streamvos.core.limits import MAX_CLASSES
from streamvos.formats.class_list import CLASS_LIST_NAME, ClassList, label_key
from streamvos.formats.label_names import LabelKind, label_kind

log = logging.getLogger("streamvos")

_MAX_NAMES_LISTED = 12
_DRAFT_HELP = (
    "Replace each null with true for live coral, or with false. Check the rest. "
    "A label that is no part of the seabed belongs under not_seabed instead."
)


@dataclass(frozen=True)
class LabelSource:
    """The labels that some files use, and all that came with them to say what they mean."""

    name: Path | str
    """For messages."""
    counts: Mapping[str, int]
    """Of each label's points, outlines or outputs."""
    folder: Path | None
    """Where its own class list is, or is to be written. None if there is no such place."""
    class_list: ClassList | None = None
    """Its own."""
    groups: Mapping[str, str] = field(default_factory=dict)
    """A labelset's functional group of each `label_key`. Empty for a label that it lists with none."""
    is_whole: bool = False
    """Whether these are all the labels that a class list was written for, and not one file among many."""

    def labels(self) -> list[str]:
        """Lists the labels in alphabetical order, with one spelling of each."""
        spellings = {label_key(label): label for label in sorted(self.counts, reverse=True)}
        return [spellings[key] for key in sorted(spellings)]

    def class_name(self, label: str) -> str:
        """Gives the name of a label's class in its own list or, if it has none there, the label."""
        class_id = self.class_list.id_of(label) if self.class_list else 0
        return self.class_list.classes[class_id - 1].name if self.class_list and class_id else label

    @classmethod
    def of_classes(cls, class_list: ClassList) -> Self:
        """Takes the names of a list's classes as labels, to put numbered masks in other classes."""
        names = [mask_class.name for mask_class in class_list.classes]
        return cls(class_list.source, dict.fromkeys(names, 1), None, class_list.as_applied(), is_whole=True)


def assign_classes(source: LabelSource, wanted: ClassList | None = None) -> ClassList:
    """Gives a class list that names every label of `source`: `wanted`, the source's own, or one of their names.

    Raises InputError for a label that is unclear, for coral that no class gathers, and for entries that match nothing.
    """
    target = wanted or source.class_list
    if wanted:
        _check_entries(wanted, source)
    if source.class_list:
        _check_entries(source.class_list, source)
    kinds = {label: _stated_kind(label, source, wanted) or _named_kind(label, source) for label in source.labels()}
    counts_coral = target is None or any(mask_class.coral for mask_class in target.classes)
    if counts_coral and LabelKind.UNCLEAR in kinds.values():
        raise _ask_about_unclear(source, kinds, wanted)
    if target is None:
        return ClassList.from_document(_draft(kinds, source), source.name)
    ids = {label: _class_id(label, kind, source, target) for label, kind in kinds.items()}
    lost = [label for label, kind in kinds.items() if kind is LabelKind.CORAL and ids[label] == 0]
    if lost and counts_coral:
        raise InputError(
            f"{target.source}: no class gathers {_listed(lost)}, which is live coral in {source.name}. "
            "In a class list, add each to a class's `includes`, or to `background` to leave it out of the cover."
        )
    return target.with_labels(ids)


def fit_to_classes(source: LabelSource, classes: Sequence[MaskClass]) -> tuple[ClassList, list[str]]:
    """Puts labels in a model's or a result's classes. Also lists the labels that could be in more than one of them.

    Coral that none of them names goes to the first class of coral, and any other such label to the background.
    """
    known = ClassList.for_classes(classes, "The masks' classes")
    class_list = assign_classes(source, known.with_labels({"*": next(iter(coral_ids(classes)), 0)}))
    vague = []
    for label in source.labels():
        class_id = class_list.stated_id(label) or 0
        is_coral = class_list.kind_of(class_id) is LabelKind.CORAL
        own_id = source.class_list.stated_id(label) if source.class_list else None
        if source.class_list and own_id is not None and coral_ids(classes):
            _check_same_meaning(label, source.class_list.kind_of(own_id) is LabelKind.CORAL, is_coral, source)
        is_stated = class_id == NOT_SEABED or own_id == 0 or _stated_id(label, source, known) is not None
        if not is_stated and any(other.coral == is_coral and other.id != class_id for other in classes):
            vague.append(label)
    return class_list, vague


def _check_same_meaning(label: str, is_coral_in_source: bool, is_coral_in_masks: bool, source: LabelSource) -> None:
    if is_coral_in_source != is_coral_in_masks:
        raise InputError(
            f"{source.name}: its class list counts {label!r} as {'live' if is_coral_in_source else 'not'} coral, and "
            "the masks' classes do not. Make them agree."
        )


def _stated_id(label: str, source: LabelSource, class_list: ClassList) -> int | None:
    """Looks a label up in a class list, by its own name or by that of its class in the source's list."""
    stated = class_list.stated_id(label)
    return class_list.stated_id(source.class_name(label)) if stated is None else stated


def _stated_kind(label: str, source: LabelSource, wanted: ClassList | None) -> LabelKind | None:
    class_lists = [class_list for class_list in (wanted, source.class_list) if class_list]
    for class_list in class_lists:
        if (class_id := _stated_id(label, source, class_list)) is not None:
            return class_list.kind_of(class_id)
    if any(class_list.rest_is_background for class_list in class_lists):
        return LabelKind.NOT_SEABED if label_kind(label) is LabelKind.NOT_SEABED else LabelKind.BACKGROUND
    return None


def _named_kind(label: str, source: LabelSource) -> LabelKind:
    """Reads the label's name and its functional group. Where they disagree on coral, it is unclear."""
    by_name = label_kind(label)
    by_group = label_kind(source.groups.get(label_key(label), ""))
    if LabelKind.UNCLEAR in (by_name, by_group):
        return by_group if by_name is LabelKind.UNCLEAR else by_name
    return by_name if (by_name is LabelKind.CORAL) == (by_group is LabelKind.CORAL) else LabelKind.UNCLEAR


def _class_id(label: str, kind: LabelKind, source: LabelSource, target: ClassList) -> int:
    if (stated := _stated_id(label, source, target)) is not None:
        return stated
    if kind is LabelKind.NOT_SEABED:
        return NOT_SEABED
    return target.other_coral_id if kind is LabelKind.CORAL else 0


def _check_entries(class_list: ClassList, source: LabelSource) -> None:
    """Refuses entries that match no label, since a misspelt one leaves its label in the wrong class.

    One file of many need not use them all, so there they may stand if the list accounts for every label.
    """
    labels = source.labels()
    if not source.is_whole and all(_stated_id(label, source, class_list) is not None for label in labels):
        return
    known = {*map(label_key, labels), *source.groups}
    if source.class_list and class_list is not source.class_list:
        known |= {label_key(mask_class.name) for mask_class in source.class_list.classes}
    if unmatched := class_list.entries_matching_none(known):
        raise InputError(
            f"{class_list.source}: {_listed(unmatched)} matches no label of {source.name}, whose labels are "
            f"{_listed(labels)}. Correct or remove it."
        )


def _draft(kinds: Mapping[str, LabelKind], source: LabelSource) -> dict[str, Any]:
    """Makes a class list's document, with a class for each kind of seabed. `coral` is None where that is unclear."""
    coral_flags = {LabelKind.CORAL: True, LabelKind.OTHER: False, LabelKind.UNCLEAR: None}
    entries = [{"name": label, "coral": coral_flags[kind]} for label, kind in kinds.items() if kind in coral_flags]
    if len(entries) > MAX_CLASSES:
        entries = _merge_entries(entries, source.groups)
    return {
        "classes": entries or [{"name": "coral", "coral": True}],
        "background": [label for label, kind in kinds.items() if kind is LabelKind.BACKGROUND],
        "not_seabed": [label for label, kind in kinds.items() if kind is LabelKind.NOT_SEABED],
    }


def _merge_entries(entries: Sequence[dict[str, Any]], groups: Mapping[str, str]) -> list[dict[str, Any]]:
    """Merges too many classes into coral, the functional groups of the rest, and those that are unclear."""
    names = {True: "all live coral", False: "all other seabed", None: "undecided labels"}
    merged: dict[str, dict[str, Any]] = {}
    for entry in entries:
        group = groups.get(label_key(entry["name"]))
        name = f"{group} (group)" if group and entry["coral"] is False else names[entry["coral"]]
        merged.setdefault(name, {"name": name, "coral": entry["coral"], "includes": []})
        merged[name]["includes"].append(entry["name"])
    return list(merged.values())


def _ask_about_unclear(source: LabelSource, kinds: Mapping[str, LabelKind], wanted: ClassList | None) -> InputError:
    """Shows what is known, writes a class list to complete if the user has none, and words the question."""
    words = {LabelKind.CORAL: "live coral", LabelKind.NOT_SEABED: "not seabed", LabelKind.UNCLEAR: "?"}
    _log_table(source, {label: words.get(kind, "not coral") for label, kind in kinds.items()})
    unclear = [label for label, kind in kinds.items() if kind is LabelKind.UNCLEAR]
    question = f"{source.name}: it is not clear whether these are live coral: {_listed(unclear)}."
    users_list = wanted if wanted and wanted.is_users else source.class_list
    if users_list:
        return InputError(
            f"{question} In {users_list.source}, add each to a class, to `background` or to `not_seabed`."
        )
    if source.folder is None:
        return InputError(f"{question} Copy it to a folder and pass that, to get a {CLASS_LIST_NAME} to complete.")
    path = source.folder / CLASS_LIST_NAME
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(_format_draft(_draft(kinds, source)))
    except OSError as error:
        return InputError(f"{question} {path} could not be written ({error.strerror}). Copy the labels elsewhere.")
    return InputError(f"{question} Replace each null in {path} with true or false, and give the same command again.")


def _format_draft(document: Mapping[str, Any]) -> str:
    """Lays the document out with one class a line, so that it is easy to edit."""
    rows = ",\n".join("  " + json.dumps(entry, ensure_ascii=False) for entry in document["classes"])
    fields = [f'"help": {json.dumps(_DRAFT_HELP)}', f'"classes": [\n{rows}\n ]']
    fields += [f'"{key}": {json.dumps(document[key], ensure_ascii=False)}' for key in ("background", "not_seabed")]
    return "{" + ",\n ".join(fields) + "}\n"


def show_classes(source: LabelSource, class_list: ClassList) -> None:
    """Logs a table of each label, its class and its count."""
    names = {0: "(background)", NOT_SEABED: "(not seabed)"}
    names |= {c.id: f"{c.name} (live coral)" if c.coral and c.name != "coral" else c.name for c in class_list.classes}
    _log_table(source, {label: names[class_list.stated_id(label) or 0] for label in source.labels()})


def _log_table(source: LabelSource, class_by_label: Mapping[str, str]) -> None:
    counts: Counter[str] = Counter()
    for label, count in source.counts.items():
        counts[label_key(label)] += count
    rows = [("label", "class", "count")]
    rows += [
        (_printable(label), _printable(name), str(counts[label_key(label)])) for label, name in class_by_label.items()
    ]
    label_width, class_width, count_width = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = (f"{label:{label_width}}  {name:{class_width}}  {count:>{count_width}}" for label, name, count in rows)
    log.info("%s", "\n".join(lines))


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)


def _listed(names: Collection[str]) -> str:
    shown = ", ".join(map(repr, list(names)[:_MAX_NAMES_LISTED]))
    return f"{shown} and {len(names) - _MAX_NAMES_LISTED} more" if len(names) > _MAX_NAMES_LISTED else shown
