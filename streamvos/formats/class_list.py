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
from streamvos.formats.label_names import LabelKind, label_kind, says_bleached

CLASS_LIST_NAME = "classes.json"
BUILT_IN_LISTS = ("coral", "benthic", "imageclef")
_TAKEN_NAMES = ("cover", "frame_cover", "seabed", "bleached_share")  # the tables have these columns already


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=80)]
    id: int | None = None
    coral: bool | None = None
    bleached: bool | None = None
    includes: list[str] = []


_ENTRIES = TypeAdapter(list[Annotated[_Entry, BeforeValidator(lambda e: {"name": e} if isinstance(e, str) else e)]])


def label_key(label: str) -> str:
    return "".join(unicodedata.normalize("NFKC", label).casefold().replace("_", " ").split()).rstrip(".")


def _class(class_id: int, entry: _Entry, unclear_is_coral: bool) -> MaskClass:
    meaning = label_kind(entry.name)
    by_name = meaning is LabelKind.CORAL or (meaning is LabelKind.UNCLEAR and unclear_is_coral)
    coral = by_name if entry.coral is None else entry.coral
    bleached = says_bleached(entry.name) if entry.bleached is None else entry.bleached
    return MaskClass(class_id, entry.name, coral, coral and bleached)


@dataclass(frozen=True)
class ClassList:
    classes: tuple[MaskClass, ...]
    _ids: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, given: Any, source: Path | str, unclear_is_coral: bool = True) -> Self:
        """From a list of names or of entries. Ids count from 1 in that order."""
        try:
            entries = _ENTRIES.validate_python(given)
        except ValidationError as error:
            raise InputError(f"{source}: {describe_invalid(error)}. See docs/labelling.md for class lists.") from error
        check_class_count(source, len(entries))
        if not entries:
            raise InputError(f"{source}: names no classes. List at least one.")
        ids: dict[str, int] = {}
        for class_id, entry in enumerate(entries, 1):
            if entry.id not in (None, class_id):
                raise InputError(f"{source}: {entry.name!r} has id {entry.id}. Number the classes 1, 2, 3 in order.")
            if entry.name in _TAKEN_NAMES:
                raise InputError(f"{source}: {entry.name!r} is the name of a column in the tables. Choose another.")
            for label in (entry.name, *entry.includes):
                if ids.setdefault(label_key(label), class_id) != class_id:
                    raise InputError(f"{source}: {label!r} is in two classes. Keep it in one.")
        return cls(tuple(_class(i, entry, unclear_is_coral) for i, entry in enumerate(entries, 1)), ids)

    @classmethod
    def from_labels(cls, labels: Iterable[str], source: Path | str, unclear_is_coral: bool = True) -> Self:
        """One class for each label that names some kind of seabed."""
        left_out = (LabelKind.BACKGROUND, LabelKind.NOT_SEABED)
        names = {label_key(name): name for name in sorted(labels, reverse=True) if label_kind(name) not in left_out}
        return cls.of([names[key] for key in sorted(names)] or ["coral"], source, unclear_is_coral)

    @classmethod
    def load(cls, name_or_path: str | Path) -> Self:
        built_in = name_or_path in BUILT_IN_LISTS
        source = files("streamvos.configs") / f"{name_or_path}.json" if built_in else Path(name_or_path)
        try:
            found = json.loads(source.read_bytes())
        except OSError as error:
            raise InputError(
                f"{source}: there is no such class list. Pass a JSON file, or one of: {', '.join(BUILT_IN_LISTS)}."
            ) from error
        except ValueError as error:
            raise InputError(f"{source}: is not valid JSON ({error}). Correct it.") from error
        return cls.of(found.get("classes") if isinstance(found, dict) else found, str(source))

    @classmethod
    def beside(cls, *folders: Path) -> Self | None:
        return next((cls.load(path) for folder in folders if (path := folder / CLASS_LIST_NAME).is_file()), None)

    def id_of(self, label: str) -> int:
        """0 for a label that no class gathers. A class that includes "*" gathers all that may be coral."""
        may_be_coral = label_kind(label) in (LabelKind.CORAL, LabelKind.UNCLEAR)
        return self._ids.get(label_key(label), self._ids.get("*", 0) if may_be_coral else 0)

    @property
    def merges_all(self) -> bool:
        return "*" in self._ids and len(self.classes) == 1


def write_class_list(folder: Path, classes: Sequence[MaskClass]) -> None:
    rows = ",\n".join("  " + json.dumps(asdict(c), ensure_ascii=False) for c in classes)
    write_text(folder / CLASS_LIST_NAME, f'{{"classes": [\n{rows}\n]}}\n', durable=True)
