"""Connected regions of a mask, as outlines."""

from collections.abc import Sequence

import cv2
import numpy as np

from streamvos.core.classes import MaskClass
from streamvos.core.images import size_of
from streamvos.core.types import Array, Size
from streamvos.formats.annotations.imageclef import WORKING_PIXELS
from streamvos.formats.annotations.outlines import Region, trace_contours

MIN_SHARE = 500 / WORKING_PIXELS
"""Of the picture. It is what the 2019 ImageCLEFcoral entry kept."""
_SURE_SHARE = 0.004
"""Small regions are more often wrong than their pixels' probabilities say. One of this size loses half as much."""


def connected_regions(
    labels: Array, classes: Sequence[MaskClass], size: Size, certainty: Array | None = None
) -> list[Region]:
    """The outer outline of each, in the pixels of a picture of `size`. Without `certainty`, they are certain."""
    regions, scale = [], np.divide(size, size_of(labels))
    for mask_class in classes:
        count, pieces, stats, _ = cv2.connectedComponentsWithStats((labels == mask_class.id).view(np.uint8))
        for piece in range(1, count):
            left, top, width, height, area = stats[piece]
            if area < MIN_SHARE * labels.size:
                continue
            window = np.s_[top : top + height, left : left + width]
            inside, confidence = pieces[window] == piece, 1.0
            if certainty is not None:
                confidence = float(
                    certainty[window][inside].mean() * (1 - 0.5 / (1 + area / labels.size / _SURE_SHARE))
                )
            ring = max(trace_contours(inside), key=len)
            simple = cv2.approxPolyDP(ring.astype(np.float32), 0.8, True)[:, 0]
            regions.append(
                Region(mask_class.name, [((simple if len(simple) > 2 else ring) + (left, top)) * scale], confidence)
            )
    return regions
