"""What the propagator gives out. Importing this loads no torch."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import cv2
import numpy as np

from recon.pictures import Array, Size, resize_labels
from streamvos.classes import UNKNOWN


@dataclass(frozen=True)
class FrameMask:
    """Small until `mask` or `seabed` is read, so that a long run of them can wait in memory."""

    frame: int
    size: Size
    motion: tuple[float, float, float]
    """The seabed's shift right and down since the frame before, in short sides of the picture, and its turn in
    radians. NaN if it could not be followed."""
    confidence: float
    """From 0.5 to 1: the mean probability that the recogniser gives its own answer. NaN with no seabed in view."""
    novelty: float
    """Share of the seabed in view that is unlike the model's training frames and the user's masks."""
    keyframe: bool
    _scores: Array = field(repr=False)
    """uint8 (2, height, width) on the motion grid: 128 and above for coral, and for seabed."""
    _classes: Array = field(repr=False)
    _labels: Array | None = field(default=None, repr=False)

    @property
    def labelled(self) -> bool:
        return self._labels is not None

    @cached_property
    def _drawn(self) -> tuple[Array, Array]:
        coral, seabed = (cv2.resize(scores, self.size) >= 128 for scores in self._scores)
        mask = (coral & seabed).view(np.uint8)
        if self._classes.max() > 1:
            mask *= resize_labels(self._classes, self.size)
        if self._labels is None:
            return mask, seabed
        mask = np.where(self._labels == UNKNOWN, mask, self._labels)
        return mask, seabed | (mask > 0)

    @property
    def mask(self) -> Array:
        """uint8 (height, width): 0, or a class id."""
        return self._drawn[0]

    @property
    def seabed(self) -> Array:
        """bool (height, width). True wherever `mask` is not 0."""
        return self._drawn[1]


@dataclass(frozen=True)
class Step:
    """What one more frame brought."""

    final: list[FrameMask]
    """Masks of earlier frames that will not change any more, in order. Often none."""
    _provisional: Callable[[], FrameMask] = field(repr=False)

    @cached_property
    def provisional(self) -> FrameMask:
        """This frame's mask from the past alone. It costs nothing unless it is read."""
        return self._provisional()
