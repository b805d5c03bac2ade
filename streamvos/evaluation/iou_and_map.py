"""Scores over a set of photos: each class's pixel IoU, and average precision for boxes and polygons."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import shapely

from streamvos.core.classes import UNLABELLED, MaskClass, coral_ids
from streamvos.core.images import size_of
from streamvos.core.types import Array, Size
from streamvos.formats.annotations.connected_regions import connected_regions
from streamvos.formats.annotations.outlines import Region
from streamvos.formats.class_list import label_key

_MIN_MATCH_IOU = 0.5  # as in PASCAL VOC and ImageCLEFcoral
_SAMPLE_STRIDE_PX = 4
"""Of the grid on which a region's overlap with unlabelled pixels is estimated."""


class _Detection(NamedTuple):
    confidence: float
    is_true_positive: bool


class PhotoScores:
    """Accumulates a confusion matrix and ranked detections, one photo at a time."""

    def __init__(self, classes: Sequence[MaskClass]) -> None:
        self._classes = classes
        self._image_count = 0
        self._point_count = 0
        self._confusion = np.zeros((len(classes) + 1, len(classes) + 1), int)  # true by predicted, with background
        self._cover_errors_pct: list[float] = []
        self._box_detections: dict[int, list[_Detection]] = defaultdict(list)
        self._polygon_detections: dict[int, list[_Detection]] = defaultdict(list)
        self._true_region_counts: Counter[int] = Counter()

    def add_masks(self, predicted: Array, truth: Array) -> None:
        """Counts the pixels of two label images of one size. What is UNLABELLED in the truth is left out."""
        labelled = truth != UNLABELLED
        side = len(self._confusion)
        cells = truth[labelled].astype(int) * side + predicted[labelled]
        confusion = np.bincount(cells, minlength=side**2).reshape(side, side)
        self._confusion += confusion
        self._image_count += 1
        if labelled.any():
            coral = coral_ids(self._classes)
            error_px = abs(confusion[:, coral].sum() - confusion[coral].sum())
            self._cover_errors_pct.append(100 * error_px / confusion.sum())

    def add_points(self, predicted: Array, truth: Array) -> None:
        """Counts the class ids at one photo's points, in place of its pixels."""
        self.add_masks(predicted, truth)
        self._point_count += int(np.count_nonzero(truth != UNLABELLED))

    def true_regions(self, truth: Array) -> list[Region]:
        """Outlines the connected components of a true mask."""
        return connected_regions(truth, self._classes, size_of(truth))

    def add_regions(self, predicted: Sequence[Region], true: Sequence[Region], unlabelled: Array, size: Size) -> None:
        """Matches one photo's regions, which are in the pixels of `size`, both as boxes and as polygons.

        A region that matches none and lies mostly on the `unlabelled` mask is neither right nor wrong.
        """
        for mask_class in self._classes:
            ranked = sorted(_of_class(predicted, mask_class), key=lambda region: -region.confidence)
            polygons = [region.geometry() for region in ranked]
            true_polygons = [region.geometry() for region in _of_class(true, mask_class)]
            true_polygons = [polygon for polygon in true_polygons if polygon.area > 0]
            self._true_region_counts[mask_class.id] += len(true_polygons)
            ignorable = _lie_mostly_on(polygons, unlabelled, size)
            box_matches = match_greedily(_bounding_boxes(polygons), _bounding_boxes(true_polygons))
            polygon_matches = match_greedily(polygons, true_polygons)
            self._box_detections[mask_class.id] += _detections(ranked, box_matches, ignorable)
            self._polygon_detections[mask_class.id] += _detections(ranked, polygon_matches, ignorable)

    def summary(self) -> dict[str, Any]:
        """Computes the scores, from 0 to 1. A class that the truth lacks has none, and is left out of the means."""
        by_class = {mask_class.name: self._class_scores(mask_class.id) for mask_class in self._classes}
        return {
            "mIoU": _mean_of_known(scores["IoU"] for scores in by_class.values()),
            "mAP_boxes": _mean_of_known(scores["AP_boxes"] for scores in by_class.values()),
            "mAP_polygons": _mean_of_known(scores["AP_polygons"] for scores in by_class.values()),
            "coral_IoU": self._iou(coral_ids(self._classes)),
            "coral": self._cover_scores(coral_ids(self._classes)),
            "cover_error_pct": _mean_of_known(self._cover_errors_pct),
            "images": self._image_count,
            "points": self._point_count,
            "classes": by_class,
        }

    def _class_scores(self, class_id: int) -> dict[str, float | None]:
        true_count = self._true_region_counts[class_id]
        return {
            "IoU": self._iou([class_id]),
            "AP_boxes": _average_precision_of(self._box_detections[class_id], true_count),
            "AP_polygons": _average_precision_of(self._polygon_detections[class_id], true_count),
            **self._cover_scores([class_id]),
        }

    def _cover_scores(self, ids: Sequence[int]) -> dict[str, float | None]:
        """Compares the true and the found cover of these classes taken as one, as shares of all that is labelled."""
        total = int(self._confusion.sum())
        true = int(self._confusion[ids].sum())
        found = int(self._confusion[:, ids].sum())
        right = int(self._confusion[np.ix_(ids, ids)].sum())
        return {
            "true_pct": 100 * true / total if total else None,
            "found_pct": 100 * found / total if total else None,
            "recall": right / true if true else None,
            "precision": right / found if found else None,
            "true_count": true,
            "right_count": right,
        }

    def _iou(self, ids: Sequence[int]) -> float | None:
        """Computes the IoU of these classes taken as one."""
        true_px = self._confusion[ids].sum()
        predicted_px = self._confusion[:, ids].sum()
        intersection_px = self._confusion[np.ix_(ids, ids)].sum()
        return float(intersection_px / (true_px + predicted_px - intersection_px)) if true_px else None


def match_greedily(predicted: Sequence[shapely.Geometry], true: Sequence[shapely.Geometry]) -> list[bool]:
    """Tells whether each predicted shape, most confident first, matches by IoU a true one that no earlier one has."""
    matches = []
    unmatched = np.array(true, object)
    for shape in predicted:
        intersections = shapely.area(shapely.intersection(shape, unmatched))
        ious = intersections / np.maximum(shape.area + shapely.area(unmatched) - intersections, 1e-12)
        is_match = bool(len(unmatched) and ious.max() >= _MIN_MATCH_IOU)
        if is_match:
            unmatched = np.delete(unmatched, ious.argmax())
        matches.append(is_match)
    return matches


def average_precision(confidences: Sequence[float], matches: Sequence[bool], true_count: int) -> float:
    """Computes the area under the precision envelope, as PASCAL VOC has since 2010."""
    ranked = np.array(matches, bool)[np.argsort(np.negative(confidences), kind="stable")]
    precision = np.cumsum(ranked) / np.arange(1, len(ranked) + 1)
    envelope = np.maximum.accumulate(precision[::-1])[::-1]
    return float(envelope[ranked].sum() / true_count)


def _average_precision_of(detections: Sequence[_Detection], true_count: int) -> float | None:
    if not true_count:
        return None
    confidences = [detection.confidence for detection in detections]
    return average_precision(confidences, [detection.is_true_positive for detection in detections], true_count)


def _of_class(regions: Sequence[Region], mask_class: MaskClass) -> list[Region]:
    key = label_key(mask_class.name)
    return [region for region in regions if label_key(region.label) == key]


def _bounding_boxes(shapes: Sequence[shapely.Geometry]) -> list[shapely.Geometry]:
    return [shapely.envelope(shape) for shape in shapes]


def _lie_mostly_on(shapes: Sequence[shapely.Geometry], mask: Array, size: Size) -> list[bool]:
    """Tells whether over half of each shape is on the mask, from a grid of its pixels. Shapes are at `size`."""
    scale = np.divide(size, size_of(mask))
    rows, columns = np.nonzero(mask[::_SAMPLE_STRIDE_PX, ::_SAMPLE_STRIDE_PX])
    x = (columns * _SAMPLE_STRIDE_PX + 0.5) * scale[0]
    y = (rows * _SAMPLE_STRIDE_PX + 0.5) * scale[1]
    sample_area = _SAMPLE_STRIDE_PX**2 * scale.prod()
    return [bool(shapely.contains_xy(shape, x, y).sum() * sample_area > shape.area / 2) for shape in shapes]


def _detections(regions: Sequence[Region], matches: Sequence[bool], ignorable: Sequence[bool]) -> list[_Detection]:
    return [
        _Detection(region.confidence, is_match)
        for region, is_match, is_ignorable in zip(regions, matches, ignorable, strict=True)
        if is_match or not is_ignorable
    ]


def _mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if known else None
