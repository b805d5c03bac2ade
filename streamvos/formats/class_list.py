"""Class lists: the name of each class id, whether it is live coral, and which of a data set's labels it gathers."""

import json
import unicodedata
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, ValidationError

from streamvos.core.atomic_files import write_text
from streamvos.core.classes import CORAL, NOT_SEABED, MaskClass
from streamvos.core.errors import InputError, describe_invalid
from streamvos.core.limits import check_class_count
from streamvos.core.text_files import read_settings_json
from streamvos.formats.label_names import LabelKind, label_kind, names_bleaching

CLASS_LIST_NAME = "classes.json"
BUILT_IN_LISTS = ("coral", "benthic", "imageclef")
_RESERVED_NAMES = ("cover", "frame_cover", "seabed", "bleached_share")  # the tables have these columns already
_BACKGROUND_NAMES = ("other", "other seabed")  # as exported points and the audit call it
_THE_REST = "*"
"""In a class's `includes`, all other live coral. In `background`, all other labels."""


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
    id: int | None = None
    coral: bool | None = None
    bleached: bool | None = None
    includes: list[str] = []

    @property
    def is_undecided(self) -> bool:
        """Whether `coral` is still null, or is left to a name that is unclear."""
        if self.coral is not None:
            return False
        return "coral" in self.model_fields_set or label_kind(self.name) is LabelKind.UNCLEAR


def _expand_bare_name(entry: object) -> object:
    return {"name": entry} if isinstance(entry, str) else entry


class _Document(BaseModel):
    classes: list[Annotated[_Entry, BeforeValidator(_expand_bare_name)]]
    background: list[str] = []
    not_seabed: list[str] = []


def label_key(label: str) -> str:
    """Normalises a label, so that case, spaces, underscores and a final full stop make no difference."""
    folded = unicodedata.normalize("NFKC", label).casefold()
    return "".join(folded.replace("_", " ").split()).rstrip(".")


@dataclass(frozen=True)
class ClassList:
    """Classes numbered from 1, and the labels that each of them gathers. label_classes.py applies one to labels."""

    classes: tuple[MaskClass, ...]
    source: Path | str
    """For messages: its file, or the name of a built-in list."""
    _ids_by_label_key: Mapping[str, int]
    """With 0 for the background, and NOT_SEABED."""
    _entries: Sequence[_Entry] = ()
    """As a user wrote them. Empty for any other list."""
    rest_is_background: bool = False
    """Whether it says that every label that it does not name is background."""

    @classmethod
    def from_entries(cls, given: Any, source: Path | str) -> Self:
        """Validates a list of names or of entries, and numbers them in that order. Errors name `source`."""
        return cls.from_document({"classes": given}, source)

    @classmethod
    def from_document(cls, given: Any, source: Path | str) -> Self:
        """Validates the contents of a class list's file."""
        try:
            document = _Document.model_validate(given)
        except ValidationError as error:
            raise InputError(f"{source}: {describe_invalid(error)}. See docs/labelling.md for class lists.") from error
        _check_entries(document.classes, source)
        labels_by_id = {number: [entry.name, *entry.includes] for number, entry in enumerate(document.classes, 1)}
        labels_by_id[0] = [label for label in document.background if label != _THE_REST]
        labels_by_id[NOT_SEABED] = document.not_seabed
        ids: dict[str, int] = {}
        for class_id, labels in labels_by_id.items():
            for label in labels:
                if ids.setdefault(label_key(label), class_id) != class_id:
                    raise InputError(f"{source}: {label!r} is in two classes. Keep it in one.")
        classes = tuple(_mask_class(number, entry) for number, entry in enumerate(document.classes, 1))
        return cls(classes, source, ids, document.classes, _THE_REST in document.background)

    @classmethod
    def for_classes(cls, classes: Sequence[MaskClass], source: Path | str) -> Self:
        """Makes the list of a model's or a result's classes. A built-in one also knows which labels they gather."""
        ids = {label_key(name): 0 for name in _BACKGROUND_NAMES}
        ids |= {label_key(mask_class.name): mask_class.id for mask_class in classes}
        for built_in in map(cls.load, BUILT_IN_LISTS):
            if built_in.classes == tuple(classes):
                ids |= built_in._ids_by_label_key
        return cls(tuple(classes), source, ids)

    @classmethod
    def load(cls, name_or_path: str | Path) -> Self:
        """Reads one of BUILT_IN_LISTS, or a JSON file."""
        if name_or_path in BUILT_IN_LISTS:
            built_in = json.loads((files("streamvos.configs") / f"{name_or_path}.json").read_bytes())
            return cls.from_document(built_in, name_or_path).as_applied()
        path = Path(name_or_path)
        try:
            document = read_settings_json(path)
        except OSError as error:
            raise InputError(
                f"{path}: there is no such class list. Pass a JSON file, or one of: {', '.join(BUILT_IN_LISTS)}."
            ) from error
        except ValueError as error:
            raise InputError(f"{path}: is not valid JSON ({error}). Correct it.") from error
        return cls.from_document(document if isinstance(document, dict) else {"classes": document}, path)

    @classmethod
    def find_in(cls, *folders: Path) -> Self | None:
        """Reads the classes.json of the first of these folders that has one."""
        for folder in folders:
            if (folder / CLASS_LIST_NAME).is_file():
                return cls.load(folder / CLASS_LIST_NAME)
        return None

    def stated_id(self, label: str) -> int | None:
        """Looks up a label's class, 0 or NOT_SEABED. None if the list does not name it."""
        return self._ids_by_label_key.get(label_key(label))

    def id_of(self, label: str) -> int:
        """Looks up the class that names a label. 0 if none does."""
        class_id = self.stated_id(label)
        return class_id if class_id and class_id != NOT_SEABED else 0

    def kind_of(self, class_id: int) -> LabelKind:
        """Tells what a `stated_id` stands for."""
        if class_id in (0, NOT_SEABED):
            return LabelKind.NOT_SEABED if class_id else LabelKind.BACKGROUND
        return LabelKind.CORAL if self.classes[class_id - 1].coral else LabelKind.OTHER

    def with_labels(self, ids: Mapping[str, int]) -> Self:
        """Makes a copy that also names these labels."""
        added = {label_key(label): class_id for label, class_id in ids.items()}
        return replace(self, _ids_by_label_key={**self._ids_by_label_key, **added})

    def coral_alone(self) -> Self:
        """Makes a copy in which all live coral is one class, and the other classes are background."""
        merged = {0: 0, NOT_SEABED: NOT_SEABED} | {c.id: 1 if c.coral else 0 for c in self.classes}
        ids = {key: merged[class_id] for key, class_id in self._ids_by_label_key.items()}
        return type(self)(CORAL, self.source, ids)

    def as_applied(self) -> Self:
        """Makes a copy whose entries need not match any label, as those that a user typed must."""
        return replace(self, _entries=())

    def entries_matching_none(self, label_keys: Container[str]) -> list[str]:
        """Lists what a user's classes gather that is not among these labels.

        A class with no `includes` gathers its own name, unless it has an `id`: that is a number for masks to use.
        """
        unmatched = []
        for entry in self._entries:
            labels = entry.includes or ([] if entry.id else [entry.name])
            unmatched += [label for label in labels if label != _THE_REST and label_key(label) not in label_keys]
        return unmatched

    @property
    def is_users(self) -> bool:
        """Whether a user wrote it, and so can add to it."""
        return bool(self._entries)

    @property
    def other_coral_id(self) -> int:
        """The class that gathers all live coral that no class names. 0 if there is none."""
        return self.id_of(_THE_REST)


def _check_entries(entries: Sequence[_Entry], source: Path | str) -> None:
    check_class_count(source, len(entries))
    if not entries:
        raise InputError(f"{source}: names no classes. List at least one.")
    for class_id, entry in enumerate(entries, 1):
        if entry.id not in (None, class_id):
            raise InputError(f"{source}: {entry.name!r} has id {entry.id}. Number the classes 1, 2, 3 in order.")
        if entry.name in _RESERVED_NAMES:
            raise InputError(f"{source}: {entry.name!r} is the name of a column in the tables. Choose another.")
    if undecided := [repr(entry.name) for entry in entries if entry.is_undecided]:
        raise InputError(
            f"{source}: does not say whether these are live coral: {', '.join(undecided)}. "
            'Give each "coral": true or "coral": false.'
        )


def _mask_class(class_id: int, entry: _Entry) -> MaskClass:
    """Reads from the entry's name whatever it does not state."""
    coral = label_kind(entry.name) is LabelKind.CORAL if entry.coral is None else entry.coral
    bleached = names_bleaching(entry.name) if entry.bleached is None else entry.bleached
    return MaskClass(class_id, entry.name, coral, coral and bleached)


def write_class_list(folder: Path, classes: Sequence[MaskClass]) -> None:
    """Writes the folder's classes.json, one class a line so that it is easy to edit."""
    rows = ",\n".join("  " + json.dumps(asdict(mask_class), ensure_ascii=False) for mask_class in classes)
    write_text(folder / CLASS_LIST_NAME, f'{{"classes": [\n{rows}\n]}}\n', durable=True)
