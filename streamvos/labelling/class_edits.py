"""Changes to a class list that keep whatever else its file says, such as `includes` and `background`."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from streamvos.core.atomic_files import write_text
from streamvos.core.classes import UNLABELLED, MaskClass
from streamvos.core.errors import InputError
from streamvos.core.text_files import read_settings_json
from streamvos.core.types import Array
from streamvos.formats.class_list import ClassList, label_key
from streamvos.formats.label_names import names_bleaching

_MAX_NAME_LENGTH = 80


class ClassRemoval(NamedTuple):
    """A class that was removed, and what its pixels became. Both are numbered as before the removal."""

    class_id: int
    into: int
    """Another class, 0 or UNLABELLED."""


def renumber(labels: Array, removals: Iterable[ClassRemoval]) -> Array:
    """Converts labels from before these removals to the numbers after them. 255 stays as it is."""
    for class_id, into in removals:
        lookup = np.arange(256, dtype=np.uint8)
        lookup[class_id + 1 : UNLABELLED] -= 1
        lookup[class_id] = lookup[into]
        labels = lookup[labels]
    return labels


@dataclass(frozen=True)
class _Entry:
    name: str
    coral: bool
    bleached: bool
    includes: Sequence[str] = ()

    def as_json(self, class_id: int) -> dict[str, Any]:
        fields = {"id": class_id, **asdict(self), "bleached": self.coral and self.bleached}
        if not self.includes:
            del fields["includes"]
        return fields


@dataclass(frozen=True)
class ClassDocument:
    """The contents of a classes.json. Each change gives a new one."""

    _entries: tuple[_Entry, ...]
    _other_keys: dict[str, Any]

    @classmethod
    def of(cls, classes: Sequence[MaskClass], file: Path | None) -> Self:
        """Lists these classes, with all else that a valid file says about them."""
        stored = read_settings_json(file) if file else {"classes": []}
        other_keys = stored if isinstance(stored, dict) else {"classes": stored}
        full_entries = [entry for entry in other_keys.pop("classes") if isinstance(entry, dict)]
        includes = {label_key(entry["name"]): entry.get("includes", ()) for entry in full_entries}
        entries = (_Entry(c.name, c.coral, c.bleached, includes.get(label_key(c.name), ())) for c in classes)
        return cls(tuple(entries), other_keys)

    def write(self, path: Path) -> None:
        """Writes the file, unless it would be one that cannot be read."""
        entries = [entry.as_json(class_id) for class_id, entry in enumerate(self._entries, 1)]
        document = {"classes": entries, **self._other_keys}
        ClassList.from_document(document, "The class list")
        write_text(path, json.dumps(document, indent=2, ensure_ascii=False) + "\n", durable=True)

    def _entry(self, class_id: int) -> _Entry:
        if not 1 <= class_id <= len(self._entries):
            raise InputError(f"There is no class {class_id}.")
        return self._entries[class_id - 1]

    def _with_entry(self, class_id: int, entry: _Entry) -> Self:
        return replace(self, _entries=(*self._entries[: class_id - 1], entry, *self._entries[class_id:]))

    def _checked_name(self, name: str, class_id: int) -> str:
        name = name.strip()
        if not name:
            raise InputError("A class needs a name.")
        if len(name) > _MAX_NAME_LENGTH:
            raise InputError(f"A class's name has at most {_MAX_NAME_LENGTH} characters. Shorten it.")
        for other_id, other in enumerate(self._entries, 1):
            if other_id != class_id and label_key(other.name) == label_key(name):
                raise InputError(f"There is a class called {other.name} already. Choose another name.")
        return name

    def added(self, name: str, coral: bool) -> Self:
        """Adds a class at the end."""
        class_id = len(self._entries) + 1
        return self._with_entry(class_id, _Entry(self._checked_name(name, class_id), coral, names_bleaching(name)))

    def renamed(self, class_id: int, name: str) -> Self:
        """Renames a class. It becomes bleached coral, or stops being so, only if its name does."""
        entry = self._entry(class_id)
        if names_bleaching(name) != names_bleaching(entry.name):
            entry = replace(entry, bleached=names_bleaching(name))
        return self._with_entry(class_id, replace(entry, name=self._checked_name(name, class_id)))

    def with_coral(self, class_id: int, coral: bool) -> Self:
        """Says whether a class is live coral."""
        entry = self._entry(class_id)
        bleached = entry.bleached or names_bleaching(entry.name)
        return self._with_entry(class_id, replace(entry, coral=coral, bleached=bleached))

    def without(self, removal: ClassRemoval) -> Self:
        """Removes a class. If another takes its pixels, that one also takes the labels that it gathered."""
        removed = self._entry(removal.class_id)
        if len(self._entries) == 1:
            raise InputError("The only class cannot be removed. Rename it, or add another first.")
        if removal.into == removal.class_id:
            raise InputError("A class cannot take its own pixels. Choose another.")
        entries = list(self._entries)
        if removal.into not in (0, UNLABELLED):
            heir = self._entry(removal.into)
            entries[removal.into - 1] = replace(heir, includes=[*heir.includes, *removed.includes])
        del entries[removal.class_id - 1]
        return replace(self, _entries=tuple(entries))
