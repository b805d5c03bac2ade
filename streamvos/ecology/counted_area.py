"""The part of each picture that a point count covers. CoralNet and CPCe often keep to a quadrat, or leave margins."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.types import Array, Size

_TUNING = ECOLOGY.audit


def _box_around(pixels: Array, size: Size) -> Array:
    """Estimates the (2, 2) lowest and highest x and y of the box in which these points were placed at random."""
    margins = np.ptp(pixels, axis=0) / max(len(pixels) - 1, 1)
    return np.array([pixels.min(0) - margins, pixels.max(0) + 1 + margins]).clip(0, size)


@dataclass(frozen=True)
class CountedArea:
    """A box on each counted frame. Any other frame has that of the next counted one."""

    frames: Array
    """In order."""
    boxes: Array
    """(frames, 2, 2): the lowest and highest x and y."""
    picture_share: float

    @classmethod
    def of(cls, places: Array, size: Size) -> Self | None:
        """Finds the boxes from the (n, 3) frame, x and y of a count's points. None if they fill the pictures."""
        if len(places) < _TUNING.min_box_points:
            return None
        frames = np.unique(places[:, 0])
        on_frames = (places[places[:, 0] == frame, 1:] for frame in frames)
        telling = (pixels if len(pixels) >= _TUNING.min_box_points else places[:, 1:] for pixels in on_frames)
        boxes = np.array([_box_around(pixels, size) for pixels in telling])
        picture_share = float(np.mean(np.prod((boxes[:, 1] - boxes[:, 0]) / size, axis=1)))
        return cls(frames, boxes, picture_share) if picture_share < _TUNING.whole_picture_share else None

    def holds(self, places: Array) -> Array:
        """Tells which of (n, 3) places lie in it."""
        boxes = self.boxes[np.searchsorted(self.frames, places[:, 0]).clip(max=len(self.frames) - 1)]
        return np.asarray(((boxes[:, 0] <= places[:, 1:]) & (places[:, 1:] < boxes[:, 1])).all(1))
