"""Brush strokes and lassos, exact to the pixel. Points are fractions of the picture's sides."""

from collections.abc import Sequence

import cv2
import numpy as np

from streamvos.core.images import size_of
from streamvos.core.types import Array

Point = tuple[float, float]


def _pixels_under(points: Sequence[Point], labels: Array) -> Array:
    return np.floor(np.multiply(points, size_of(labels))).astype(np.int32)


def paint_stroke(labels: Array, points: Sequence[Point], width_px: int, value: int) -> Array:
    """Paints, on a copy, each pixel within half the brush's width of those that the path crosses."""
    path = _pixels_under([points[0], *points], labels)  # doubled, so that a single point leaves a dot
    reach_px = width_px // 2
    # The path counts as far outside the picture as the brush reaches into it.
    padded = np.pad(labels, reach_px)
    path += reach_px
    left, top = (path.min(0) - reach_px).clip(0)
    right, bottom = (path.max(0) + reach_px + 1).clip(0)
    box = padded[top:bottom, left:right]
    if box.size:
        off_path = np.ones(box.shape, np.uint8)
        cv2.polylines(off_path, [path - (left, top)], isClosed=False, color=(0,))
        box[cv2.distanceTransform(off_path, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) < width_px / 2] = value
    height, width = labels.shape
    return padded[reach_px : reach_px + height, reach_px : reach_px + width].copy()


def fill_lasso(labels: Array, points: Sequence[Point], value: int) -> Array:
    """Paints, on a copy, the pixels that a closed path crosses or surrounds."""
    return cv2.fillPoly(labels.copy(), [_pixels_under(points, labels)], (value,))
