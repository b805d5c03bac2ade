"""Planar dead reckoning: the camera's position over the seabed, from adding up the motion in the picture.

Positions are complex, x + iy in the axes of the first picture. Each step is measured in the axes of its own picture,
so it is turned by the heading before it is added.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.types import Array, Size

_TUNING = TRAJECTORY.dead_reckoning


def dead_reckon(image_motion: Array) -> tuple[Array, Array]:
    """Returns the camera's position and its heading in radians at every frame of a series.

    `image_motion` is (n, 3): the picture's shift in x and y and its rotation. The camera moves the opposite way.
    """
    shift_x, shift_y, rotation_rad = image_motion[:, :3].T
    heading_rad = -np.cumsum(rotation_rad)
    position = -np.cumsum((shift_x + 1j * shift_y) * np.exp(1j * heading_rad))
    return position, heading_rad


@dataclass(frozen=True)
class DeadReckonedPose:
    """A keyframe's pose relative to the start of its stretch, in widths (long sides) of the picture."""

    stretch: int
    """Names a run of keyframes that was tracked without a break. Poses of different stretches are unrelated."""
    position: complex = 0j
    heading: complex = 1 + 0j
    """Of unit length."""
    travelled: float = 0.0
    """The length of the path so far."""

    def moved(self, before_px: Array, after_px: Array, size: Size) -> Self:
        """Returns the next keyframe's pose, from a least-median similarity fit to points (n, 2) tracked into it."""
        centre_px = np.divide(size, 2)
        similarity, _ = cv2.estimateAffinePartial2D(after_px - centre_px, before_px - centre_px, method=cv2.LMEDS)
        step = complex(*similarity[:, 2]) / max(size)
        rotation_and_zoom = complex(*similarity[:, 0])
        return type(self)(
            stretch=self.stretch,
            position=self.position + step * self.heading,
            heading=self.heading * rotation_and_zoom / abs(rotation_and_zoom),
            travelled=self.travelled + abs(step),
        )

    def may_overlap(self, other: Self) -> bool:
        """Tells whether two keyframes could show the same seabed, allowing for the drift between them."""
        if self.stretch != other.stretch:
            return True
        drift = _TUNING.drift_share * abs(self.travelled - other.travelled)
        return abs(self.position - other.position) < _TUNING.overlap_distance_widths + drift
