"""A view's per-pixel scores, with the weight of evidence behind them, and their weighted average."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import cv2
import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize, resize_labels, size_of
from streamvos.core.types import Array, Size
from streamvos.segmentation.label_map import LabelMap, pack_classes, unpack_classes

_TUNING = SEGMENTATION.score_maps
_MIN_SHARE = np.float32(1e-4)
_BLEND_GAIN = 100
"""`cv2.blendLinear` adds an epsilon to the sum of its weights, so small ones are scaled well above it."""


@dataclass(frozen=True)
class ScoreMaps:
    """Scores on the motion grid, as (height, width) arrays."""

    coral: Array
    """float32, above 0 for coral."""
    seabed: Array
    """float32, above 0 for seabed with or without coral."""
    weight: Array
    """float32: the evidence behind `coral`, in predictions by the recogniser."""
    classes: Array
    """From `pack_classes`."""

    @classmethod
    def from_prediction(cls, scores: Array, classes: Array) -> Self:
        """Takes the recogniser's (height, width, 2) coral and seabed scores as one prediction's worth of evidence."""
        coral, seabed = cv2.split(_fill_specks(scores))
        return cls(coral, seabed, _border_weights(size_of(scores)), classes)

    def with_labels(self, labels: Array, label_map: LabelMap) -> Self:
        """Overrides the scores wherever the user's labels, of any size, are not UNLABELLED."""
        grid = size_of(self.coral)
        labelled_share = resize((labels != UNLABELLED).astype(np.float32), grid)
        coral_share = resize(label_map.foreground_mask(labels).astype(np.float32), grid)

        ids = resize_labels(labels, grid)
        is_foreground = label_map.foreground_mask(ids)
        is_background = ~is_foreground & (ids != UNLABELLED)
        nearby_ids = cv2.dilate(np.where(is_foreground, ids, np.uint8(0)), np.ones((_TUNING.label_dilation_px,) * 2))
        foreground = np.where(is_foreground, ids, nearby_ids)
        background = np.where(is_background, ids, np.uint8(0))
        has_class = (foreground > 0) | (background > 0)

        classes = self.classes
        if not label_map.outlines_only:
            old_foreground, old_background = unpack_classes(classes)
            classes = pack_classes(
                np.where(foreground > 0, foreground, old_foreground),
                np.where(is_background, background, old_background),
            )
        return replace(
            self,
            coral=2 * coral_share - labelled_share + (1 - labelled_share) * self.coral,
            seabed=np.where(has_class, np.maximum(self.seabed, _TUNING.labelled_seabed_score), self.seabed),
            weight=np.maximum(self.weight, labelled_share * _TUNING.label_weight),
            classes=classes,
        )


def coral_confidence(coral_scores: Array) -> Array:
    """The probability, from 0.5 to 1, of whichever of coral and not coral each score favours."""
    return 1 / (1 + np.exp(-SEGMENTATION.logit_scale * np.abs(coral_scores)))


def weighted_average(
    first: ScoreMaps, first_share: Array | float, second: ScoreMaps, second_share: Array | float
) -> ScoreMaps:
    """Averages two sets of scores of one view by their evidence, and adds the evidence up.

    The shares say how far each applies to this view, whatever the evidence behind it.
    """
    first_shares = _share_map(first_share, first)
    second_shares = _share_map(second_share, second)
    first_weight = _coral_weight(first, first_shares)
    second_weight = _coral_weight(second, second_shares)
    return ScoreMaps(
        coral=cv2.blendLinear(first.coral, second.coral, _BLEND_GAIN * first_weight, _BLEND_GAIN * second_weight),
        seabed=cv2.blendLinear(first.seabed, second.seabed, _BLEND_GAIN * first_shares, _BLEND_GAIN * second_shares),
        weight=first_weight + second_weight,
        classes=np.where(first_weight >= second_weight, first.classes, second.classes),
    )


def _share_map(share: Array | float, scores: ScoreMaps) -> Array:
    return np.broadcast_to(_MIN_SHARE + share, scores.coral.shape).astype(np.float32)


def _coral_weight(scores: ScoreMaps, shares: Array) -> Array:
    """Discounts the evidence off the seabed: what is known to have been a fish says nothing of what is under it."""
    on_seabed = (scores.seabed > 0).astype(np.float32)
    return scores.weight * shares * (np.float32(_TUNING.occluded_weight) + on_seabed)


def _fill_specks(scores: Array) -> Array:
    """Fills small holes in the seabed by normalised convolution.

    Drifting specks are gone by the next frame, and must not be propagated.
    """
    holes = (scores[..., 1] < _TUNING.speck_seabed_score).view(np.uint8)
    _, components, stats, _ = cv2.connectedComponentsWithStats(holes)
    is_small = stats[:, cv2.CC_STAT_AREA] < _TUNING.speck_area_share * components.size
    specks = cv2.dilate(is_small.view(np.uint8)[components], np.ones((_TUNING.speck_dilation_px,) * 2))
    valid = 1 - specks.astype(np.float32)[..., None]
    window = (_TUNING.speck_fill_px,) * 2
    surroundings = cv2.blur(scores * valid, window) / (cv2.blur(valid, window)[..., None] + 1e-3)
    return np.where(valid > 0, scores, surroundings)


@lru_cache(maxsize=4)
def _border_weights(grid: Size) -> Array:
    """Weights that fall towards the picture's edge, where the recogniser has less context."""

    def ramp(length: int) -> Array:
        counts = np.arange(1, length + 1)
        from_edge_px = np.minimum(counts, counts[::-1])
        return (from_edge_px / (_TUNING.border_short_sides * min(grid))).clip(_TUNING.min_border_weight, 1)

    width, height = grid
    return np.outer(ramp(height), ramp(width)).astype(np.float32)
