"""Labelled pictures to train on, whatever files they came from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from recon.pictures import Array, Picture, Size, resize_labels, same_aspect, size_of, size_within
from streamvos.classes import MaskClass
from streamvos.errors import InputError
from streamvos.video.pictures import PICTURE_SUFFIXES

T = TypeVar("T")
_MOST_PIXELS = 1_300_000


@dataclass(frozen=True)
class Photo:
    rgb: Array
    labels: Array
    """Each pixel's class, or UNKNOWN."""

    @classmethod
    def of(cls, picture: Picture, labels: Array, name: Path | str, square_size: Size | None = None) -> Self:
        """No larger than training has any use for."""
        if not any(same_aspect(size_of(labels), size) for size in (picture.size, square_size or picture.size)):
            raise InputError(f"{name}: has a different aspect ratio from its picture. Check that they belong together.")
        size = size_within(picture.size, _MOST_PIXELS)
        return cls(picture.rgb(size), resize_labels(labels, size))


@dataclass(frozen=True, eq=False)
class Group:
    """A video, or a photo on its own: what is trained on or kept apart as a whole."""

    name: str
    count: int
    """Of labelled pictures."""
    read: Callable[[Sequence[int]], Iterator[Photo]]
    """Takes places among those, in order."""
    video: tuple[Path, Path] | None = None
    """Its frames and its masks, if it is one."""


@dataclass(frozen=True)
class Dataset:
    """Labels are 0 for the background, then the classes, and one more for what is not seabed, if `knows_seabed`."""

    kind: str
    classes: tuple[MaskClass, ...]
    groups: Sequence[Group]
    validation: Sequence[str] = ()
    """The groups that the data set itself keeps apart."""
    knows_seabed: bool = False
    credit: str = ""


def evenly(items: Sequence[T], most: int) -> list[T]:
    return [items[i] for i in np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)]


def visible_files(root: Path) -> list[Path]:
    """Under `root`, but for hidden files and the product's own results."""

    def shown(path: Path) -> bool:
        return not any(part[0] == "." or part.endswith(".streamvos") for part in path.relative_to(root).parts)

    return sorted(path for path in root.rglob("*") if shown(path) and path.is_file())


class PhotoFinder:
    """Paths inside label files point to someone else's drive, so photos are found by their names."""

    def __init__(self, root: Path, files: Sequence[Path]) -> None:
        self._root = root
        self._by_name: dict[str, list[Path]] = {}
        for path in (path for path in files if path.suffix.lower() in PICTURE_SUFFIXES):
            for name in (path.name, path.stem):
                self._by_name.setdefault(name.casefold(), []).append(path)

    def find(self, names: Sequence[str], near: Path) -> Path:
        keys = (key.casefold() for name in names for key in (name, Path(name).stem))
        found = next(filter(None, map(self._by_name.get, keys)), [])
        found = [path for path in found if path.parent == near.parent] or found
        if not found:
            raise InputError(f"{near}: labels {names[0]}, which is not under {self._root}. Put the photo there.")
        if len(found) > 1:
            raise InputError(f"{near}: labels {names[0]}, which could be {found[0]} or {found[1]}. Rename one.")
        return found[0]
