"""Masks that belong together, with one numbering of their classes however they were saved."""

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
from streamvos.formats.masks.mask_image import SAME_COLOUR, Colour, colour_distance, read_mask_image

MaskSource = Path | Annotation


def source_path(source: MaskSource) -> Path:
    return source if isinstance(source, Path) else Path(source.name)


class MaskSet:
    def __init__(self, sources: Sequence[MaskSource], where: Path | str, listed: ClassList | None = None) -> None:
        """`listed` names the classes. Without it, outlines name their own, and the rest are numbered coral."""
        ids: set[int] = set()
        paints: list[Colour] = []
        self.sizes: list[Size | None] = []
        for source in sources:
            if isinstance(source, Annotation):
                self.sizes.append(source.size)
                continue
            image = read_mask_image(source)
            self.sizes.append(size_of(image.values))
            paints += [c for c in image.colours if all(colour_distance(c, paint) > SAME_COLOUR for paint in paints)]
            if not image.colours:
                ids.update(np.flatnonzero(cv2.calcHist([image.values], [0], None, [256], [0, 256])).tolist())
        self._paints = sorted(paints, reverse=True)
        ids -= {0, UNLABELLED}
        if ids and paints and (ids != {1} or len(paints) > 1):
            raise InputError(f"{where}: some masks number their classes and others paint them. Save them all one way.")
        count = max(ids | {len(paints)})
        check_class_count(where, count)
        labels = {region.label for source in sources if isinstance(source, Annotation) for region in source.regions}
        self._listed = listed or ClassList.from_labels(labels, where)
        self.named = bool(listed or labels)
        self.marks_anything = bool(count or labels)
        self.classes = self._listed.classes if self.named else self._numbered(count)
        if count > len(self.classes) and not self._listed.merges_all:
            raise InputError(f"{where}: the masks hold class {count}, and only {len(self.classes)} are listed. Add it.")

    def _numbered(self, count: int) -> tuple[MaskClass, ...]:
        names = [bytes(paint).hex() for paint in self._paints] or range(1, count + 1)
        return CORAL if count <= 1 else tuple(MaskClass(i, f"class_{name}") for i, name in enumerate(names, 1))

    def labels(self, source: MaskSource, size: Size) -> Array:
        """Outlines are drawn at `size`. An image keeps its own."""
        if isinstance(source, Annotation):
            return source.labels(self._listed, size)
        image = read_mask_image(source)
        ids = np.arange(256, dtype=np.uint8)
        for value, colour in enumerate(image.colours, 1):
            ids[value] = 1 + np.argmin([colour_distance(colour, paint) for paint in self._paints] or [0])
        if self._listed.merges_all:
            ids[1:UNLABELLED] = 1
        return np.asarray(cv2.LUT(image.values, ids))
