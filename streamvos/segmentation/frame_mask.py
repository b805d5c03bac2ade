"""What the propagator gives out. Importing this loads no torch."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import NOT_SEABED, UNLABELLED
from streamvos.core.images import resize_labels
from streamvos.core.types import Array, Doubt, Size
from streamvos.segmentation.flow_frame import FlowFrame
from streamvos.segmentation.flow_tracker import estimate_seabed_motion
from streamvos.segmentation.label_map import is_binary, unpack_classes
from streamvos.segmentation.score_maps import ScoreMaps, coral_confidence

if TYPE_CHECKING:
    import torch

_TUNING = SEGMENTATION.frame_mask
_ZERO_SCORE_LEVEL = 127.5
"""Where a score of 0 lies in 8 bits."""


@dataclass(frozen=True)
class Checkpoint:
    """The propagator's state at one keyframe, on the motion grid, from which a run can be resumed.

    The fields are those of `Keyframe`, `FlowFrame`, `FixedRegionDetector` and `ScoreMaps` with the same names.
    """

    frame: int
    novelty: float
    model_doubt: Doubt
    doubt: Doubt
    rgb: Array
    fixed: Array
    persistence: Array
    coral: Array
    seabed: Array
    weight: Array
    classes: Array


def upsample_and_threshold(scores: Array, size: Size, device: torch.device | None) -> list[Array]:
    """Upsamples each uint8 map bilinearly, and says where it is 128 or more. OpenCV is the quicker on a CPU."""
    if device is None:
        return [cv2.resize(layer, size) >= 128 for layer in scores]
    import torch

    layers = torch.as_tensor(scores, device=device)[None].float()
    upsampled = torch.nn.functional.interpolate(layers, size[::-1], mode="bilinear")[0]
    return list((upsampled >= _ZERO_SCORE_LEVEL).cpu().numpy())


def _quantise(scores: Array) -> Array:
    """Scales, rounds and saturates scores to uint8 in one pass."""
    return cv2.addWeighted(scores, _TUNING.levels_per_score, scores, 0, _ZERO_SCORE_LEVEL, dtype=cv2.CV_8U)


def _mean_confidence(coral_scores: Array, on_seabed: Array) -> float:
    stride = _TUNING.confidence_stride_px
    sample = coral_scores[::stride, ::stride][on_seabed[::stride, ::stride]]
    return float(np.mean(coral_confidence(sample))) if len(sample) else np.nan


@dataclass(frozen=True)
class FrameMask:
    """One frame's result. It is small until `mask` or `seabed` is read, so that many can wait in memory."""

    frame: int
    size: Size
    motion: tuple[float, float, float]
    """The seabed's shift right and down since the frame before, in short sides of the picture, and its rotation in
    radians. NaN if flow was lost."""
    confidence: float
    """From 0.5 to 1: the mean probability that the recogniser gives its own answer. NaN with no seabed in view."""
    novelty: float
    """Share of the seabed in view that is unlike the model's training frames and the user's masks."""
    doubt: Doubt
    """Shares of the seabed in view that may be false coral, and missed coral. Zero if the user labelled all of it."""
    keyframe: bool
    """The recogniser scored this very frame."""
    _scores: Array = field(repr=False)
    """uint8 (2, height, width) on the motion grid: 128 and above for coral, and for seabed."""
    _classes: Array = field(repr=False)
    """From `pack_classes`, on the motion grid."""
    _labels: Array | None = field(default=None, repr=False)
    """The user's, at `size`. They are kept exactly."""
    checkpoint: Checkpoint | None = field(default=None, repr=False)
    device: torch.device | None = field(default=None, repr=False)
    """The GPU on which it is drawn, if any."""
    damaged: bool = False
    """It rests on a picture that lost data, in which the recogniser finds too little coral."""

    @classmethod
    def from_scores(
        cls, view: FlowFrame, scores: ScoreMaps, size: Size, novelty: float, doubt: Doubt, labels: Array | None = None
    ) -> Self:
        """Takes fixed regions out of the seabed, measures motion and confidence, and keeps the scores in 8 bits."""
        seabed = np.where(view.fixed, np.float32(-1), scores.seabed)
        if np.count_nonzero(seabed > 0) < _TUNING.min_seabed_share * seabed.size:
            seabed[:] = -1
        on_seabed = seabed > 0
        return cls(
            frame=view.frame,
            size=size,
            motion=estimate_seabed_motion(view, on_seabed),
            confidence=_mean_confidence(scores.coral, on_seabed),
            novelty=novelty,
            doubt=doubt,
            keyframe=False,
            _scores=np.stack([_quantise(scores.coral), _quantise(seabed)]),
            _classes=scores.classes,
            _labels=labels,
        )

    @property
    def labelled(self) -> bool:
        """Whether the user labelled any of this frame."""
        return self._labels is not None and bool((self._labels != UNLABELLED).any())

    @property
    def mask(self) -> Array:
        """The class ids, as uint8 (height, width), with 0 for none."""
        return self._drawn[0]

    @property
    def seabed(self) -> Array:
        """Where the seabed is, as bool (height, width). True wherever `mask` is not 0."""
        return self._drawn[1]

    def draw(self) -> tuple[Array, Array]:
        """Computes `mask` and `seabed` without keeping them."""
        coral, seabed = upsample_and_threshold(self._scores, self.size, self.device)
        mask = (coral & seabed).view(np.uint8)
        if not is_binary(self._classes):
            foreground, background = (resize_labels(ids, self.size) for ids in unpack_classes(self._classes))
            mask = cv2.copyTo(foreground, mask, background * seabed)
        if self._labels is None:
            return mask, seabed
        mask = np.where(self._labels == UNLABELLED, mask, self._labels)
        return mask, seabed | (mask > 0)

    def labels(self, size: Size | None = None) -> Array:
        """Draws the mask with NOT_SEABED on what is not seabed. A smaller size is quicker."""
        size = size or self.size
        user_labels = None if self._labels is None else resize_labels(self._labels, size)
        mask, seabed = replace(self, size=size, _labels=user_labels).draw()
        return np.where(seabed, mask, np.uint8(NOT_SEABED))

    @cached_property
    def _drawn(self) -> tuple[Array, Array]:
        return self.draw()


@dataclass(frozen=True)
class Step:
    """The masks that one more frame brought."""

    final: list[FrameMask]
    """Masks of earlier frames that will not change any more, in order. Often none."""
    _provisional: Callable[[], FrameMask] = field(repr=False)

    @cached_property
    def provisional(self) -> FrameMask:
        """This frame's mask from the past alone. It costs nothing unless it is read."""
        return self._provisional()
