"""Scores over a set of photos: each class's pixel IoU, and average precision for boxes and polygons."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from streamvos.core.classes import UNLABELLED, MaskClass, coral_ids
from streamvos.core.images import size_of
from streamvos.core.types import Array, Size
from streamvos.formats.annotations.connected_regions import connected_regions
from streamvos.formats.annotations.outlines import Region
from streamvos.formats.class_list import label_key

_MIN_IOU = 0.5
_KINDS = ("boxes", "polygons")


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None


def matches(found: Sequence[shapely.Geometry], true: Sequence[shapely.Geometry]) -> list[bool]:
    """Whether each found shape, most confident first, claims a true one that no earlier one has."""
    hits, free = [], np.array(true, object)
    for shape in found:
        shared = shapely.area(shapely.intersection(shape, free))
        overlaps = shared / np.maximum(shape.area + shapely.area(free) - shared, 1e-12)
        hits.append(bool(len(free) and overlaps.max() >= _MIN_IOU))
        free = np.delete(free, overlaps.argmax()) if hits[-1] else free
    return hits


def average_precision(confidences: Sequence[float], hits: Sequence[bool], true_count: int) -> float:
    """The area under the precision envelope, as in PASCAL VOC since 2010."""
    ranked = np.array(hits, bool)[np.argsort(np.negative(confidences), kind="stable")]
    precision = np.cumsum(ranked) / np.arange(1, len(ranked) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][ranked].sum() / true_count)


def _mostly_on(shapes: Sequence[shapely.Geometry], marked: Array, size: Size) -> list[bool]:
    scale = np.divide(size, size_of(marked))
    y, x = (np.argwhere(marked[::4, ::4]).T * 4 + 0.5) * scale[::-1, None]
    return [bool(shapely.contains_xy(shape, x, y).sum() * 16 * scale.prod() > shape.area / 2) for shape in shapes]


class PhotoScores:
    def __init__(self, classes: Sequence[MaskClass]) -> None:
        self._classes, self._pictures = classes, 0
        self._confusion = np.zeros((1 + len(classes),) * 2, int)
        self._cover_errors: list[float] = []
        self._found: dict[tuple[str, int], list[tuple[float, bool]]] = defaultdict(list)
        self._true: Counter[int] = Counter()

    def add_masks(self, predicted: Array, truth: Array) -> None:
        """Of one size. What is UNKNOWN in the truth is left out."""
        known, side = truth != UNLABELLED, len(self._confusion)
        counts = np.bincount(truth[known].astype(int) * side + predicted[known], minlength=side**2).reshape(side, side)
        self._confusion += counts
        self._pictures += 1
        if known.any():
            coral = coral_ids(self._classes)
            self._cover_errors.append(100 * abs(counts[:, coral].sum() - counts[coral].sum()) / counts.sum())

    def true_regions(self, truth: Array) -> list[Region]:
        return connected_regions(truth, self._classes, size_of(truth))

    def add_regions(self, predicted: Sequence[Region], true: Sequence[Region], unlabelled: Array, size: Size) -> None:
        """A region that matches none and lies mostly on what is unlabelled is neither right nor wrong."""
        for mask_class in self._classes:
            key = label_key(mask_class.name)
            ours = sorted((r for r in predicted if label_key(r.label) == key), key=lambda r: -r.confidence)
            shapes = [r.shape() for r in ours]
            theirs = [shape for r in true if label_key(r.label) == key and (shape := r.shape()).area > 0]
            self._true[mask_class.id] += len(theirs)
            excused = _mostly_on(shapes, unlabelled, size)
            for kind, form in zip(_KINDS, (shapely.envelope, lambda shape: shape), strict=True):
                hits = zip(ours, matches([*map(form, shapes)], [*map(form, theirs)]), excused, strict=True)
                self._found[kind, mask_class.id] += [(r.confidence, hit) for r, hit, free in hits if hit or not free]

    def _iou(self, ids: Sequence[int]) -> float | None:
        shared, true = self._confusion[np.ix_(ids, ids)].sum(), self._confusion[ids].sum()
        return float(shared / (true + self._confusion[:, ids].sum() - shared)) if true else None

    def _precision(self, kind: str, class_id: int) -> float | None:
        found, true = self._found[kind, class_id], self._true[class_id]
        return average_precision([c for c, _ in found], [hit for _, hit in found], true) if true else None

    def summary(self) -> dict[str, Any]:
        """From 0 to 1. A class that the truth lacks has no score, and is left out of the means."""
        classes = {
            c.name: {"IoU": self._iou([c.id]), **{f"AP_{kind}": self._precision(kind, c.id) for kind in _KINDS}}
            for c in self._classes
        }
        means = {f"m{key}": _mean([row[key] for row in classes.values()]) for key in ("IoU", "AP_boxes", "AP_polygons")}
        coral = {"coral_IoU": self._iou(coral_ids(self._classes)), "cover_error_pct": _mean(self._cover_errors)}
        return means | coral | {"images": self._pictures, "classes": classes}
