"""Class lists: the name of each class id, whether it is live coral, and which of a data set's labels it gathers."""

import json
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, StringConstraints, TypeAdapter, ValidationError

from streamvos.core.atomic_files import write_text
from streamvos.core.classes import MaskClass
from streamvos.core.errors import InputError, describe_invalid
from streamvos.core.limits import check_class_count
from streamvos.formats.label_names import LabelKind, label_kind, names_bleaching

CLASS_LIST_NAME = "classes.json"
BUILT_IN_LISTS = ("coral", "benthic", "imageclef")
_RESERVED_NAMES = ("cover", "frame_cover", "seabed", "bleached_share")  # the tables have these columns already
_ANY_CORAL = "*"
"""A class that includes this gathers every other label that may be coral."""


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
    id: int | None = None
    coral: bool | None = None
    bleached: bool | None = None
    includes: list[str] = []


def _expand_bare_name(entry: object) -> object:
    return {"name": entry} if isinstance(entry, str) else entry


_ENTRIES = TypeAdapter(list[Annotated[_Entry, BeforeValidator(_expand_bare_name)]])


def label_key(label: str) -> str:
    """Normalises a label, so that case, spaces, underscores and a final full stop make no difference."""
    folded = unicodedata.normalize("NFKC", label).casefold()
    return "".join(folded.replace("_", " ").split()).rstrip(".")


@dataclass(frozen=True)
class ClassList:
    """Classes numbered from 1, and the labels that each of them gathers."""

    classes: tuple[MaskClass, ...]
    _ids_by_label_key: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def from_entries(cls, given: Any, source: Path | str, unclear_is_coral: bool = True) -> Self:
        """Validates a list of names or of entries, and numbers them in that order. Errors name `source`."""
        try:
            entries = _ENTRIES.validate_python(given)
        except ValidationError as error:
            raise InputError(f"{source}: {describe_invalid(error)}. See docs/labelling.md for class lists.") from error
        check_class_count(source, len(entries))
        if not entries:
            raise InputError(f"{source}: names no classes. List at least one.")
        classes = []
        ids: dict[str, int] = {}
        for class_id, entry in enumerate(entries, 1):
            if entry.id not in (None, class_id):
                raise InputError(f"{source}: {entry.name!r} has id {entry.id}. Number the classes 1, 2, 3 in order.")
            if entry.name in _RESERVED_NAMES:
                raise InputError(f"{source}: {entry.name!r} is the name of a column in the tables. Choose another.")
            for label in (entry.name, *entry.includes):
                if ids.setdefault(label_key(label), class_id) != class_id:
                    raise InputError(f"{source}: {label!r} is in two classes. Keep it in one.")
            classes.append(_mask_class(class_id, entry, unclear_is_coral))
        return cls(tuple(classes), ids)

    @classmethod
    def from_labels(cls, labels: Iterable[str], source: Path | str, unclear_is_coral: bool = True) -> Self:
        """Makes one class for each label that names some kind of seabed, in alphabetical order."""
        left_out = (LabelKind.BACKGROUND, LabelKind.NOT_SEABED)
        names: dict[str, str] = {}
        for label in sorted(labels):
            if label_kind(label) not in left_out:
                names.setdefault(label_key(label), label)
        return cls.from_entries([names[key] for key in sorted(names)] or ["coral"], source, unclear_is_coral)

    @classmethod
    def load(cls, name_or_path: str | Path) -> Self:
        """Reads one of BUILT_IN_LISTS, or a JSON file."""
        built_in = name_or_path in BUILT_IN_LISTS
        source = files("streamvos.configs") / f"{name_or_path}.json" if built_in else Path(name_or_path)
        try:
            document = json.loads(source.read_bytes())
        except OSError as error:
            raise InputError(
                f"{source}: there is no such class list. Pass a JSON file, or one of: {', '.join(BUILT_IN_LISTS)}."
            ) from error
        except ValueError as error:
            raise InputError(f"{source}: is not valid JSON ({error}). Correct it.") from error
        return cls.from_entries(document.get("classes") if isinstance(document, dict) else document, str(source))

    @classmethod
    def find_in(cls, *folders: Path) -> Self | None:
        """Reads the classes.json of the first of these folders that has one."""
        for folder in folders:
            if (folder / CLASS_LIST_NAME).is_file():
                return cls.load(folder / CLASS_LIST_NAME)
        return None

    def id_of(self, label: str) -> int:
        """Looks up the class that gathers a label. 0 if none does."""
        may_be_coral = label_kind(label) in (LabelKind.CORAL, LabelKind.UNCLEAR)
        fallback = self._ids_by_label_key.get(_ANY_CORAL, 0) if may_be_coral else 0
        return self._ids_by_label_key.get(label_key(label), fallback)

    @property
    def merges_all(self) -> bool:
        """Whether there is one class, which gathers all that may be coral."""
        return _ANY_CORAL in self._ids_by_label_key and len(self.classes) == 1


def _mask_class(class_id: int, entry: _Entry, unclear_is_coral: bool) -> MaskClass:
    """Infers from the entry's name whatever it does not state."""
    kind = label_kind(entry.name)
    coral_by_name = kind is LabelKind.CORAL or (kind is LabelKind.UNCLEAR and unclear_is_coral)
    coral = coral_by_name if entry.coral is None else entry.coral
    bleached = names_bleaching(entry.name) if entry.bleached is None else entry.bleached
    return MaskClass(class_id, entry.name, coral, coral and bleached)


def write_class_list(folder: Path, classes: Sequence[MaskClass]) -> None:
    """Writes the folder's classes.json, one class a line so that it is easy to edit."""
    rows = ",\n".join("  " + json.dumps(asdict(mask_class), ensure_ascii=False) for mask_class in classes)
    write_text(folder / CLASS_LIST_NAME, f'{{"classes": [\n{rows}\n]}}\n', durable=True)
