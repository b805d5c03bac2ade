"""Labelled images to train on, whatever files they came from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from streamvos.config.tuning.formats import FORMATS
from streamvos.core.classes import MaskClass
from streamvos.core.errors import InputError
from streamvos.core.images import Picture, resize_labels, same_aspect, size_of, size_within
from streamvos.core.types import Array, Size


@dataclass(frozen=True)
class ImagePoints:
    """The labelled points on one image's seabed."""

    shares: Array
    """(n, 2): x and y, as shares of the upright image's width and height."""
    class_ids: Array
    weights: Array
    """What each counts for in the cover. 0 for one that was chosen, and not drawn at random."""


@dataclass(frozen=True)
class LabelledImage:
    """An image and its true classes, at one size."""

    rgb: Array
    labels: Array
    """(height, width) uint8: each pixel's class, or UNLABELLED."""
    points: ImagePoints | None = None
    """Set if `labels` are only discs round these points."""

    @classmethod
    def of(cls, picture: Picture, labels: Array, name: Path | str, square_size: Size | None = None) -> Self:
        """Brings a picture and its labels to one size, no larger than training has any use for."""
        if not any(same_aspect(size_of(labels), size) for size in (picture.size, square_size or picture.size)):
            raise InputError(f"{name}: has a different aspect ratio from its picture. Check that they belong together.")
        size = size_within(picture.size, FORMATS.datasets.max_image_pixels)
        return cls(picture.rgb(size), resize_labels(labels, size))


@dataclass(frozen=True, eq=False)
class ImageGroup:
    """A video, or a photo on its own: the unit of the split between training and validation."""

    name: str
    count: int
    """Of labelled images."""
    read: Callable[[Sequence[int]], Iterator[LabelledImage]]
    """Reads the images with these ascending indices, each below `count`."""
    video: tuple[Path, Path] | None = None
    """Its frames and its masks, if it is one."""
    points: Sequence[ImagePoints] = ()
    """Of each image, if that is how they are labelled."""

    @classmethod
    def of_photo(cls, path: Path, read_photo: Callable[[], LabelledImage], points: ImagePoints | None = None) -> Self:
        """Makes a group of one photo, which is read on demand."""
        return cls(path.stem, 1, lambda indices: (read_photo() for _ in indices), points=[points] if points else ())


@dataclass(frozen=True)
class Dataset:
    """Groups of labelled images that share their classes.

    Labels are 0 for the background, then the classes, and one more for what is not seabed, if `knows_seabed`.
    """

    kind: str
    """What it consists of, in words for the user."""
    classes: tuple[MaskClass, ...]
    groups: Sequence[ImageGroup]
    validation: Sequence[str] = ()
    """The names of the groups in the data set's own validation split."""
    knows_seabed: bool = False
    credit: str = ""
    audit_rounds: Sequence[str] = ()
    """The ids of those that its labels are the answers of."""

    @property
    def has_points(self) -> bool:
        """Whether it is labelled by points, and not by masks or outlines."""
        return all(group.points for group in self.groups)
