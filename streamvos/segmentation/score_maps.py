"""What is believed of each place in a view, and how that moves to another view."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import cv2
import numpy as np

from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize, resize_labels, size_of
from streamvos.core.optical_flow import in_bounds, local_ncc, remap
from streamvos.core.types import Array, Size
from streamvos.segmentation.flow_tracker import FlowFrame
from streamvos.segmentation.label_map import LabelMap, is_plain, pack_classes, unpack_classes

LABEL_WEIGHT = 30.0
"""A user's label outweighs this many looks by the recogniser."""
# A change of tone this large means that something else is in the way. Lower catches more fish, and more flicker.
_HIDDEN_TONE = 0.095
_SPECK_SHARE = 0.0008
_FLOOR = 1e-4


@lru_cache(maxsize=4)
def _centrality(size: Size) -> Array:
    """The recogniser sees less of what lies at the picture's edge, so it counts for less there."""
    ramps = [np.minimum(np.arange(side) + 1, np.arange(side)[::-1] + 1) / (0.15 * min(size)) for side in size]
    return np.outer(ramps[1].clip(0.1, 1), ramps[0].clip(0.1, 1)).astype(np.float32)


@dataclass(frozen=True)
class ScoreMaps:
    """On the motion grid."""

    coral: Array
    seabed: Array
    """Both are scores, above 0 for yes."""
    weight: Array
    """How much evidence lies behind `coral`, in looks."""
    classes: Array
    """A `pack_classes`: the class that each place has if it is coral, and if it is not."""

    @classmethod
    def recognised(cls, scores: Array, classes: Array) -> Self:
        # Drifting specks are gone by the next frame, and must not be carried along as holes in the seabed.
        _, pieces, stats, _ = cv2.connectedComponentsWithStats((scores[..., 1] < 0.3).view(np.uint8))
        specks = cv2.dilate(
            (stats[:, cv2.CC_STAT_AREA] < _SPECK_SHARE * pieces.size).view(np.uint8)[pieces], np.ones((3, 3))
        )
        clear = 1 - specks.astype(np.float32)[..., None]
        around = cv2.blur(scores * clear, (15, 15)) / (cv2.blur(clear, (15, 15))[..., None] + 1e-3)
        coral, seabed = cv2.split(np.where(clear > 0, scores, around))
        return cls(coral, seabed, _centrality(size_of(scores)), classes)

    def layers(self, fixed: Array) -> Array:
        """As one picture, since OpenCV warps four channels in the time of one."""
        return np.asarray(cv2.merge([self.coral, self.seabed, self.weight, (~fixed).astype(np.float32)]))

    def labelled(self, labels: Array, scheme: LabelMap) -> Self:
        size = size_of(self.coral)
        known = resize((labels != UNLABELLED).astype(np.float32), size)
        coral = resize(scheme.coral_in(labels).astype(np.float32), size)
        ids = resize_labels(labels, size)
        is_coral, is_other = scheme.coral_in(ids), ~scheme.coral_in(ids) & (ids != UNLABELLED)
        if_coral, if_not = np.where(is_coral, ids, cv2.dilate(ids * is_coral, np.ones((3, 3)))), ids * is_other
        classes = self.classes
        if not scheme.outlines_only:
            before = unpack_classes(classes)
            classes = pack_classes(np.where(if_coral > 0, if_coral, before[0]), np.where(is_other, if_not, before[1]))
        return replace(
            self,
            coral=2 * coral - known + (1 - known) * self.coral,
            seabed=np.where((if_coral > 0) | (if_not > 0), np.maximum(self.seabed, 0.5), self.seabed),
            weight=np.maximum(self.weight, known * LABEL_WEIGHT),
            classes=classes,
        )


@dataclass(frozen=True)
class WarpedScores:
    """A belief, seen from another view."""

    belief: ScoreMaps
    in_view: Array
    """bool: the source's picture holds this place."""
    same: Array
    """From 0 to 1: it also looks the same there, so nothing has come between."""
    sure: Array
    """From 0 to 1: and its fine pattern lines up, so the flow has not slipped."""


def warp(belief: ScoreMaps, source: FlowFrame, target: FlowFrame, to_source: Array) -> WarpedScores:
    size, half = size_of(to_source), size_of(target.tone)
    to_half = cv2.resize(to_source, half) / 2 - 0.25
    change, shown = target.tone - remap(source.tone, to_half), in_bounds(to_half, half)
    # Exposure, white balance and the water's depth shift the whole picture's tone, which is no change of scene.
    change = cv2.subtract(change, cv2.mean(change, shown.view(np.uint8)))
    squared = cv2.transform(change * change, np.full((1, 3), _HIDDEN_TONE**-2, np.float32))
    pattern = local_ncc(resize(target.texture, half), resize(remap(source.texture, to_source), half), 11)
    # A cloud or a lamp changes the tone too, but leaves the pattern as it was.
    same = np.maximum(1 / (1 + squared * squared * squared), ((pattern - 0.6) * 5).clip(0, 1))
    in_view = in_bounds(to_source, size)
    same = cv2.resize(same, size) * in_view
    coral, seabed, weight, clear = cv2.split(remap(belief.layers(source.fixed), to_source))
    same *= clear > 0.5
    classes = belief.classes if is_plain(belief.classes) else remap(belief.classes, to_source, nearest=True)
    sure = same * cv2.resize(((pattern - 0.28) / 0.3).clip(0, 1), size)
    return WarpedScores(ScoreMaps(coral, seabed, weight, classes), in_view, same, sure)


def blend(first: ScoreMaps, second: ScoreMaps, shares: Sequence[Array | float]) -> ScoreMaps:
    """`shares` say how far each applies to this view, whatever the evidence behind it."""
    ours, theirs = (
        np.broadcast_to(np.float32(_FLOOR) + share, first.coral.shape).astype(np.float32) for share in shares
    )
    # What is known to have been a fish says nothing of the seabed under it.
    weights = [b.weight * s * (np.float32(0.02) + (b.seabed > 0)) for b, s in ((first, ours), (second, theirs))]
    return ScoreMaps(
        coral=cv2.blendLinear(first.coral, second.coral, *(100 * w for w in weights)),
        seabed=cv2.blendLinear(first.seabed, second.seabed, 100 * ours, 100 * theirs),
        weight=weights[0] + weights[1],
        classes=np.where(weights[0] >= weights[1], first.classes, second.classes),
    )
