"""Labelled pictures to train on, whatever files they came from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from streamvos.core.classes import MaskClass
from streamvos.core.errors import InputError
from streamvos.core.images import Picture, resize_labels, same_aspect, size_of, size_within
from streamvos.core.types import Array, Size
from streamvos.video.photos import IMAGE_SUFFIXES

_MAX_PIXELS = 1_300_000


@dataclass(frozen=True)
class LabelledImage:
    rgb: Array
    labels: Array
    """Each pixel's class, or UNKNOWN."""

    @classmethod
    def of(cls, picture: Picture, labels: Array, name: Path | str, square_size: Size | None = None) -> Self:
        """No larger than training has any use for."""
        if not any(same_aspect(size_of(labels), size) for size in (picture.size, square_size or picture.size)):
            raise InputError(f"{name}: has a different aspect ratio from its picture. Check that they belong together.")
        size = size_within(picture.size, _MAX_PIXELS)
        return cls(picture.rgb(size), resize_labels(labels, size))


@dataclass(frozen=True, eq=False)
class ImageGroup:
    """A video, or a photo on its own: what is trained on or kept apart as a whole."""

    name: str
    count: int
    """Of labelled pictures."""
    read: Callable[[Sequence[int]], Iterator[LabelledImage]]
    """Takes places among those, in order."""
    video: tuple[Path, Path] | None = None
    """Its frames and its masks, if it is one."""


@dataclass(frozen=True)
class Dataset:
    """Labels are 0 for the background, then the classes, and one more for what is not seabed, if `knows_seabed`."""

    kind: str
    classes: tuple[MaskClass, ...]
    groups: Sequence[ImageGroup]
    validation: Sequence[str] = ()
    """The groups that the data set itself keeps apart."""
    knows_seabed: bool = False
    credit: str = ""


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
        for path in (path for path in files if path.suffix.lower() in IMAGE_SUFFIXES):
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
