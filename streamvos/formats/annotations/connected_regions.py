"""The connected components of a mask, as outlines."""

from collections.abc import Sequence

import cv2
import numpy as np

from streamvos.config.tuning.formats import FORMATS
from streamvos.core.classes import MaskClass
from streamvos.core.images import size_of
from streamvos.core.types import Array, Size
from streamvos.formats.annotations.outlines import Region, trace_contours

_TUNING = FORMATS.regions


def connected_regions(
    labels: Array, classes: Sequence[MaskClass], size: Size, confidence_map: Array | None = None
) -> list[Region]:
    """Outlines each class's connected components, without their holes, in the pixels of an image of `size`.

    A region's confidence is the mean of `confidence_map` over it, discounted if it is small. Without one, it is 1.
    """
    scale = np.divide(size, size_of(labels))
    regions = []
    for mask_class in classes:
        count, components, stats, _ = cv2.connectedComponentsWithStats((labels == mask_class.id).view(np.uint8))
        for component in range(1, count):
            left, top, width, height, area_px = stats[component]
            if area_px < _TUNING.min_area_share * labels.size:
                continue
            window = np.s_[top : top + height, left : left + width]
            inside = components[window] == component
            confidence = 1.0
            if confidence_map is not None:
                confidence = float(confidence_map[window][inside].mean() * _size_weight(area_px / labels.size))
            ring = (_simplified_outline(inside) + np.array([left, top])) * scale
            regions.append(Region(mask_class.name, [ring], confidence))
    return regions


def _size_weight(area_share: float) -> float:
    """Weights confidence by size: small regions are more often wrong than their pixels' probabilities say."""
    return 1 - _TUNING.max_confidence_discount / (1 + area_share / _TUNING.half_discount_area_share)


def _simplified_outline(component: Array) -> Array:
    """Simplifies the outer ring by Douglas-Peucker, unless that leaves no polygon."""
    ring = max(trace_contours(component), key=len)
    simplified = cv2.approxPolyDP(ring.astype(np.float32), _TUNING.simplify_tolerance_px, closed=True)[:, 0]
    return simplified if len(simplified) > 2 else ring
