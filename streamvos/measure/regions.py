"""Connected regions of a mask, and how well one set of regions matches another."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely

from recon.pictures import Array, Size, size_of
from streamvos.classes import MaskClass
from streamvos.formats.outlines import Region, trace

WORKING_PIXELS = 1008 * 756
LEAST_SHARE = 500 / WORKING_PIXELS
"""Of the picture. It is what the 2019 ImageCLEFcoral entry kept."""
_SURE_SHARE = 0.004
"""Small regions are more often wrong than their pixels' probabilities say. One of this size loses half as much."""
_LEAST_IOU = 0.5


def regions_of(labels: Array, classes: Sequence[MaskClass], size: Size, certainty: Array | None = None) -> list[Region]:
    """The outer outline of each, in the pixels of a picture of `size`. Without `certainty`, they are certain."""
    regions, scale = [], np.divide(size, size_of(labels))
    for mask_class in classes:
        count, pieces, stats, _ = cv2.connectedComponentsWithStats((labels == mask_class.id).view(np.uint8))
        for piece in range(1, count):
            left, top, width, height, area = stats[piece]
            if area < LEAST_SHARE * labels.size:
                continue
            window = np.s_[top : top + height, left : left + width]
            inside, confidence = pieces[window] == piece, 1.0
            if certainty is not None:
                confidence = float(
                    certainty[window][inside].mean() * (1 - 0.5 / (1 + area / labels.size / _SURE_SHARE))
                )
            ring = max(trace(inside), key=len)
            simple = cv2.approxPolyDP(ring.astype(np.float32), 0.8, True)[:, 0]
            regions.append(
                Region(mask_class.name, [((simple if len(simple) > 2 else ring) + (left, top)) * scale], confidence)
            )
    return regions


def matches(found: Sequence[shapely.Geometry], true: Sequence[shapely.Geometry]) -> list[bool]:
    """Whether each found shape, most confident first, claims a true one that no earlier one has."""
    hits, free = [], np.array(true, object)
    for shape in found:
        shared = shapely.area(shapely.intersection(shape, free))
        overlaps = shared / np.maximum(shape.area + shapely.area(free) - shared, 1e-12)
        hits.append(bool(len(free) and overlaps.max() >= _LEAST_IOU))
        free = np.delete(free, overlaps.argmax()) if hits[-1] else free
    return hits


def average_precision(confidences: Sequence[float], hits: Sequence[bool], true_count: int) -> float:
    """The area under the precision envelope, as in PASCAL VOC since 2010."""
    ranked = np.array(hits, bool)[np.argsort(np.negative(confidences), kind="stable")]
    precision = np.cumsum(ranked) / np.arange(1, len(ranked) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][ranked].sum() / true_count)
