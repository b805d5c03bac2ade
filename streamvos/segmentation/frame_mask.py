"""What the propagator gives out. Importing this loads no torch."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np

from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize_labels
from streamvos.core.types import Array, Size
from streamvos.segmentation.label_map import is_plain, unpack_classes

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Checkpoint:
    """All that the engine knows at one keyframe, on the motion grid."""

    frame: int
    novelty: float
    rgb: Array
    fixed: Array
    persistence: Array
    coral: Array
    seabed: Array
    weight: Array
    classes: Array


def upsample_and_threshold(scores: Array, size: Size, device: "torch.device | None") -> list[Array]:
    """Where each of the uint8 maps is 128 or more at full size. OpenCV is the quicker on a CPU."""
    if device is None:
        return [cv2.resize(layer, size) >= 128 for layer in scores]
    import torch

    layers = torch.as_tensor(scores, device=device)[None].float()
    return list((torch.nn.functional.interpolate(layers, size[::-1], mode="bilinear")[0] >= 127.5).cpu().numpy())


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
    checkpoint: Checkpoint | None = field(default=None, repr=False)
    device: "torch.device | None" = field(default=None, repr=False)
    damaged: bool = False
    """It rests on a picture that lost data, in which the recogniser finds too little coral."""

    @property
    def labelled(self) -> bool:
        return self._labels is not None

    @cached_property
    def _drawn(self) -> tuple[Array, Array]:
        return self.draw()

    def draw(self) -> tuple[Array, Array]:
        coral, seabed = upsample_and_threshold(self._scores, self.size, self.device)
        mask = (coral & seabed).view(np.uint8)
        if not is_plain(self._classes):
            if_coral, if_not = (resize_labels(ids, self.size) for ids in unpack_classes(self._classes))
            mask = cv2.copyTo(if_coral, mask, if_not * seabed)
        if self._labels is None:
            return mask, seabed
        mask = np.where(self._labels == UNLABELLED, mask, self._labels)
        return mask, seabed | (mask > 0)

    @property
    def mask(self) -> Array:
        """uint8 (height, width): 0, or a class id."""
        return self._drawn[0]

    @property
    def seabed(self) -> Array:
        """bool (height, width). True wherever `mask` is not 0."""
        return self._drawn[1]

    def labels(self, size: Size | None = None) -> Array:
        """The mask with UNKNOWN on what is not seabed. A smaller size is quicker."""
        given = None if self._labels is None else resize_labels(self._labels, size or self.size)
        mask, seabed = replace(self, size=size or self.size, _labels=given).draw()
        return np.where(seabed, mask, np.uint8(UNLABELLED))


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
