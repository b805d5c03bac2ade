"""Masks that belong together, with one numbering of their classes however they were saved."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from streamvos.core.classes import CORAL, UNLABELLED, MaskClass
from streamvos.core.errors import InputError
from streamvos.core.images import size_of
from streamvos.core.limits import check_class_count
from streamvos.core.types import Array, Size
from streamvos.formats.annotations.outlines import Annotation
from streamvos.formats.class_list import ClassList
from streamvos.formats.label_classes import LabelSource, assign_classes, show_classes
from streamvos.formats.masks.class_colours import Colour, colour_distance, is_new_colour
from streamvos.formats.masks.mask_image import read_mask_image

MaskSource = Path | Annotation
"""A mask image, or the outlines of one frame."""


def source_path(source: MaskSource) -> Path:
    """Gives the file name that stands for a mask, in messages and when it is matched to a frame."""
    return source if isinstance(source, Path) else Path(source.name)


class MaskSet:
    """Checks every mask once, to find the classes that they share, and then reads each on demand."""

    classes: tuple[MaskClass, ...]
    has_class_names: bool
    """Whether the user named the classes, in a class list or in outlines. Otherwise all are taken for coral."""
    marks_anything: bool
    sizes: list[Size | None]
    """Of each source, where its file says."""

    def __init__(
        self, sources: Sequence[MaskSource], where: Path, own: ClassList | None = None, wanted: ClassList | None = None
    ) -> None:
        """Takes the classes from `wanted`, or else from the masks' `own` list, or else from their labels."""
        self.sizes = []
        labels: Counter[str] = Counter()
        ids: set[int] = set()
        colours: list[Colour] = []
        for source in sources:
            if isinstance(source, Annotation):
                self.sizes.append(source.size)
                labels.update(region.label for region in source.regions)
                continue
            image = read_mask_image(source)
            self.sizes.append(size_of(image.values))
            if image.colours:
                colours += [colour for colour in image.colours if is_new_colour(colour, colours)]
            else:
                ids |= _class_ids_in(image.values)
        count = _count_classes(ids, colours, where)
        self._colours = sorted(colours, reverse=True)
        folder = where if where.is_dir() else where.parent
        self._labels = LabelSource(where, labels, folder, own)
        self._class_list = assign_classes(self._labels, wanted)
        self.has_class_names = bool(wanted or own or labels)
        self.marks_anything = bool(count or labels)
        self.classes = self._class_list.classes if self.has_class_names else _unnamed_classes(count, self._colours)
        self._class_ids = np.arange(256, dtype=np.uint8)
        """By the number that an image has."""
        numbered = own.classes if own else self.classes
        if own and wanted and count and not own.other_coral_id:
            self._class_ids = class_id_table(own, assign_classes(LabelSource.of_classes(own), wanted))
        elif self._class_list.other_coral_id and len(self.classes) == 1:
            numbered = _unnamed_classes(count, self._colours)
            self._class_ids[1:UNLABELLED] = 1
        if count > len(numbered):
            raise InputError(f"{where}: the masks hold class {count}, and only {len(numbered)} are listed. Add it.")

    def show_classes(self) -> None:
        """Logs the class and the count of each label, if there are outlines."""
        if self._labels.counts:
            show_classes(self._labels, self._class_list)

    def labels(self, source: MaskSource, size: Size) -> Array:
        """Reads one mask as class ids. Outlines are rasterised at `size`, and an image keeps its own."""
        return source.labels(self._class_list, size) if isinstance(source, Annotation) else self.image_labels(source)

    def image_labels(self, path: Path) -> Array:
        """Reads one mask image as class ids."""
        image = read_mask_image(path)
        lookup = np.arange(256, dtype=np.uint8)
        for value, colour in enumerate(image.colours, 1):
            lookup[value] = 1 + np.argmin([colour_distance(colour, known) for known in self._colours] or [0])
        return np.asarray(cv2.LUT(image.values, self._class_ids[lookup]))


def class_id_table(numbered: ClassList, target: ClassList) -> Array:
    """Makes the table that takes one list's class ids to those of a list that names its classes."""
    table = np.zeros(256, np.uint8)
    table[UNLABELLED] = UNLABELLED
    for mask_class in numbered.classes:
        table[mask_class.id] = target.id_of(mask_class.name)
    return table


def _class_ids_in(values: Array) -> set[int]:
    histogram = cv2.calcHist([values], [0], None, [256], [0, 256])
    return set(np.flatnonzero(histogram).tolist()) - {0, UNLABELLED}


def _count_classes(ids: set[int], colours: Sequence[Colour], where: Path | str) -> int:
    """Counts the classes of mask images. Numbered and painted ones can be mixed only where there is one class."""
    if ids and colours and (ids != {1} or len(colours) > 1):
        raise InputError(f"{where}: some masks number their classes and others paint them. Save them all one way.")
    count = max(ids | {len(colours)})
    check_class_count(where, count)
    return count


def _unnamed_classes(count: int, colours: Sequence[Colour]) -> tuple[MaskClass, ...]:
    """Names the classes after their colours or their ids."""
    if count <= 1:
        return CORAL
    suffixes = [bytes(colour).hex() for colour in colours] or range(1, count + 1)
    return tuple(MaskClass(class_id, f"class_{suffix}") for class_id, suffix in enumerate(suffixes, 1))
