"""Finds what is fixed in the picture while the seabed moves: text, and the vehicle's own parts."""

import cv2
import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.images import resize
from streamvos.core.optical_flow import FLAT_GREY, identity_map, subsample
from streamvos.core.types import Array, Size

_TUNING = SEGMENTATION.fixed_regions
# Clipped, so that a bright line of ripple light that lingers cannot outweigh being there all the time.
_SIGNED_CONTRAST = ((np.arange(256, dtype=np.float32) - FLAT_GREY) / _TUNING.saturation_levels).clip(-1, 1)


class FixedRegionDetector:
    """Keeps a running mean of local contrast, in which moving texture averages out and fixed texture remains."""

    def __init__(self, grid: Size, ignored: Array | None = None) -> None:
        """`ignored`, of any size, marks what always counts as fixed."""
        self._grid = grid
        if ignored is None:
            self._ignored = np.zeros(grid[::-1], bool)
        else:
            self._ignored = resize(ignored.astype(np.float32), grid) > 0
        self.persistence = np.zeros(grid[::-1], np.float32)
        """The running mean, from -1 to 1. It is updated in place."""
        self.mask = self._ignored
        """bool: what is fixed. Each update makes a new array, so a view may keep it."""

    def restore(self, persistence: Array, mask: Array) -> None:
        """Takes up the state that a checkpoint saved."""
        self.persistence = persistence.copy()
        self.mask = mask

    def update(self, normalised_grey: Array, to_previous: Array) -> None:
        """Adds one frame to the running mean, and thresholds it again."""
        contrast = cv2.LUT(normalised_grey, _SIGNED_CONTRAST)
        self.persistence += self._update_rate(to_previous) * (contrast - self.persistence)
        evidence = cv2.blur(np.abs(self.persistence), (_TUNING.blur_px,) * 2)
        fixed = (evidence > _TUNING.threshold).view(np.uint8)
        fixed = cv2.morphologyEx(fixed, cv2.MORPH_OPEN, np.ones((_TUNING.opening_px,) * 2, np.uint8))
        fixed = cv2.morphologyEx(fixed, cv2.MORPH_CLOSE, np.ones((_TUNING.closing_px,) * 2, np.uint8))
        self.mask = fixed.view(bool) | self._ignored

    def _update_rate(self, to_previous: Array) -> Array:
        """Each pixel's rate, in proportion to the seabed's affine motion there: a hover is no evidence."""
        identity = identity_map(self._grid)
        affine, _ = cv2.estimateAffine2D(subsample(identity), subsample(to_previous), method=cv2.LMEDS, refineIters=0)
        cells = identity[:: _TUNING.rate_cell_px, :: _TUNING.rate_cell_px]
        moved_px = np.linalg.norm(cv2.transform(cells, affine - np.eye(2, 3)), axis=2)
        rate = moved_px / min(self._grid) / _TUNING.memory_short_sides
        return cv2.resize(np.minimum(rate, _TUNING.max_update_rate), self._grid)
