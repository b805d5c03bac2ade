"""The seabed's motion in footage too dim, blurred or noisy for optical flow, from the picture's coarse shapes."""

import cv2
import numpy as np
from scipy import signal

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.images import resize, size_of, size_with_area, to_grey
from streamvos.core.optical_flow import FLAT_GREY, identity_map, in_bounds, local_ncc, normalise_local_contrast, remap
from streamvos.core.types import Array

_TUNING = SEGMENTATION.coarse_motion

Motion = tuple[float, float, float]
"""A shift right and down in short sides of the picture, and a turn in radians."""
LOST: Motion = (np.nan, np.nan, np.nan)


def register_coarsely(rgb: Array, previous_rgb: Array, fixed: Array) -> Motion:
    """Measures the rigid motion between two frames by cross-correlation and ECC, at a size that averages noise away.

    Gives LOST unless it aligns most of their overlap, so that a quadrat's frame alone matches nothing. What the bool
    mask `fixed` marks is left out.
    """
    current = _coarse_shapes(rgb, fixed)
    previous = _coarse_shapes(previous_rgb, fixed)
    size = size_of(current)
    start = np.c_[np.eye(2), _best_offset(current, previous)].astype(np.float32)
    criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, _TUNING.ecc_iterations, _TUNING.ecc_tolerance)
    try:
        _, rigid = cv2.findTransformECC(current, previous, start, cv2.MOTION_EUCLIDEAN, criteria)
    except cv2.error as error:
        if error.code == cv2.Error.StsNoConv:
            return LOST
        raise

    to_previous = cv2.transform(identity_map(size), rigid)
    overlap = in_bounds(to_previous, size)
    matching = local_ncc(current, remap(previous, to_previous), _TUNING.check_window_px) > _TUNING.matching_ncc
    if overlap.mean() < _TUNING.min_overlap or matching[overlap].mean() < _TUNING.min_matching_share:
        return LOST
    shift_x, shift_y = (identity_map(size) - to_previous).mean((0, 1)) / size * size_of(rgb) / min(size_of(rgb))
    return float(shift_x), float(shift_y), float(np.arctan2(rigid[0, 1], rigid[0, 0]))


def _coarse_shapes(rgb: Array, fixed: Array) -> Array:
    """Shrinks a picture, and takes its exposure and lighting out."""
    size = size_with_area(size_of(rgb), _TUNING.pixels)
    grey = resize(to_grey(rgb).astype(np.float32), size)
    grey = cv2.GaussianBlur(grey, (0, 0), _TUNING.blur_sigma_px)
    brightened = cv2.convertScaleAbs(grey, alpha=255 / max(float(grey.max()), 1))
    shapes = normalise_local_contrast(brightened, _TUNING.contrast_window_px)
    return np.where(resize(fixed.astype(np.float32), size) > 0, np.uint8(FLAT_GREY), shapes)


def _best_offset(current: Array, previous: Array) -> Array:
    """Returns the whole-pixel x and y, from `current` to `previous`, whose correlation is least likely by chance."""
    height, width = current.shape
    sums = signal.correlate(previous - np.float32(FLAT_GREY), current - np.float32(FLAT_GREY), method="fft")
    y, x = np.mgrid[1 - height : height, 1 - width : width]
    overlap = (1 - abs(x) / width) * (1 - abs(y) / height)
    best = np.where(overlap >= _TUNING.min_overlap, sums / np.sqrt(overlap), -np.inf).argmax()
    return np.array([x.flat[best], y.flat[best]])
