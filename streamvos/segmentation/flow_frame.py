"""A frame on the motion grid: the small copy of the picture on which flow is computed and scores are kept."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.images import resize, size_of, size_with_area, to_grey
from streamvos.core.optical_flow import normalise_local_contrast
from streamvos.core.types import Array, Size
from streamvos.segmentation.coarse_motion import LOST, Motion

_LOG_LEVELS = np.log(np.arange(256, dtype=np.float32) + SEGMENTATION.warp.colour_offset_levels)
_TO_LOG_COLOUR = np.array([[1, -1, 0], [0, -1, 1], [SEGMENTATION.warp.brightness_weight] * 3], np.float32)


def motion_grid(size: Size, pixels: int) -> Size:
    """The size of a motion grid of about `pixels` pixels, for pictures of `size`."""
    return size_with_area(size, pixels, SEGMENTATION.flow.grid_multiple_px)


def half_size(size: Size) -> Size:
    """Halves both sides, rounding down."""
    return size[0] // 2, size[1] // 2


@dataclass(frozen=True)
class FlowFrame:
    """A frame on the motion grid, with its optical flow. Variables call one a view."""

    frame: int
    rgb: Array
    normalised_grey: Array
    """uint8, from `normalise_local_contrast`."""
    to_previous: Array | None
    """Map to the frame before. None if flow was lost."""
    fixed: Array
    """bool: stays put in the picture while the seabed moves, as text and the vehicle's own parts do."""
    damaged: bool = False
    coarse_motion: Motion = LOST
    """Since the frame before, if flow was lost. It is enough for odometry, but too rough to warp a mask by."""

    @classmethod
    def untracked(cls, frame: int, rgb: Array) -> Self:
        """Makes a view that stands alone, with no flow and nothing fixed."""
        nothing_fixed = np.zeros(rgb.shape[:2], bool)
        return cls(frame, rgb, normalise_local_contrast(to_grey(rgb)), to_previous=None, fixed=nothing_fixed)

    @property
    def grid(self) -> Size:
        """The motion grid's size."""
        return size_of(self.rgb)

    @cached_property
    def log_colour(self) -> Array:
        """Log red/green, log blue/green and log brightness, at half size.

        Brightness has less weight, since ripple light changes it.
        """
        window = (SEGMENTATION.warp.colour_blur_px,) * 2
        small = cv2.blur(resize(self.rgb, half_size(self.grid)), window)
        return cv2.transform(cv2.LUT(small, _LOG_LEVELS), _TO_LOG_COLOUR)
