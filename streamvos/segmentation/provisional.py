"""A frame's mask from the past alone: the last keyframe's belief, and a guess by looks for the seabed that is new."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from streamvos.core.images import resize, size_of
from streamvos.core.optical_flow import DenseFlow, compose_maps, identity_map
from streamvos.core.types import Array, Size
from streamvos.segmentation.flow_tracker import FlowFrame
from streamvos.segmentation.frame_mask import FrameMask
from streamvos.segmentation.label_map import LabelMap
from streamvos.segmentation.score_maps import ScoreMaps, warp
from streamvos.segmentation.temporal_fusion import Keyframe, frame_mask, in_between

_BINS = 7
# How far into new seabed, in short sides of the picture, the last keyframe's edge says more than the looks do.
_EDGE_REACH = 0.012


def _looks(view: FlowFrame) -> Array:
    """At half size: two of hue, brightness, and how mottled it is."""
    tone = view.tone - np.array(cv2.mean(view.tone)[:3], np.float32)
    mottle = cv2.blur(resize(cv2.absdiff(view.texture, 128), size_of(tone)), (7, 7))
    return np.dstack([tone, mottle.astype(np.float32)])


def _smoothed(table: Array) -> Array:
    """Each cell lends a little to its neighbours, so a look that the keyframe lacks gets the score of one like it."""
    lend = np.eye(_BINS) + 0.1 * (np.eye(_BINS, k=1) + np.eye(_BINS, k=-1))
    for _ in range(table.ndim):
        table = np.tensordot(table, lend, (0, 0))
    return table.ravel()


class ProvisionalPredictor:
    """A table of one keyframe's scores by looks. It costs a hundredth of the encoder, and holds only for a moment."""

    def __init__(self, keyframe: Keyframe) -> None:
        self.keyframe = keyframe

    @classmethod
    def of_labels(cls, view: FlowFrame, labels: Array, scheme: LabelMap) -> Self:
        ones = np.ones(view.fixed.shape, np.float32)
        return cls(Keyframe(view, ScoreMaps(-ones, ones, ones, ones.astype(np.uint16)).labelled(labels, scheme), 0.0))

    @cached_property
    def _learned(self) -> tuple[Array, Array]:
        looks, belief = _looks(self.keyframe.view), self.keyframe.belief
        rows = looks[::2, ::2].reshape(-1, 4)
        values, vectors = np.linalg.eigh(np.cov(rows.T / (spreads := rows.std(0) + 1e-4)[:, None]))
        gains = (vectors / np.sqrt(values + 0.05) / spreads[:, None]).T * _BINS / 4.5
        to_bins = np.c_[gains, (_BINS - 1) / 2 - gains @ rows.mean(0)].astype(np.float32)
        cells = self._cells(looks, to_bins).ravel()
        scores = [resize(layer.clip(-1, 1), size_of(looks)).ravel() for layer in (belief.coral, belief.seabed)]
        count, *sums = (
            _smoothed(np.bincount(cells, weights, _BINS**4).reshape((_BINS,) * 4)) for weights in (None, *scores)
        )
        table = [(total + score.mean()) / (count + 1) for total, score in zip(sums, scores, strict=True)]
        return to_bins, np.stack(table, 1).astype(np.float32)

    @staticmethod
    def _cells(looks: Array, to_bins: Array) -> Array:
        bins = np.rint(cv2.transform(looks, to_bins)).clip(0, _BINS - 1)
        return np.asarray(bins @ np.float32(_BINS) ** np.arange(4, dtype=np.float32), np.intp)

    def _guess(self, view: FlowFrame) -> ScoreMaps:
        to_bins, table = self._learned
        scores = cv2.GaussianBlur(table.take(self._cells(_looks(view), to_bins), 0), (0, 0), 1.5)
        coral, seabed = cv2.split(cv2.resize(scores, size_of(view.rgb)))
        return replace(self.keyframe.belief, coral=coral, seabed=seabed)

    def by_looks(self, view: FlowFrame, size: Size) -> FrameMask:
        return frame_mask(view, self._guess(view), size, self.keyframe.novelty)

    def by_motion(self, view: FlowFrame, maps: Sequence[Array | None], size: Size) -> FrameMask:
        """`maps` lead from the view to the keyframe."""
        keyframe, to_keyframe = self.keyframe, identity_map(size_of(view.rgb))
        for step in maps:
            # After a cut nothing matches the keyframe, so all is hidden until the recogniser has looked again.
            to_keyframe = to_keyframe if step is None else compose_maps(to_keyframe, step)
        if len(maps) and all(step is not None for step in maps):  # chained flow drifts under ripple light
            to_keyframe = DenseFlow().refine(view.texture, keyframe.view.texture, to_keyframe)
        carried = warp(keyframe.belief, keyframe.view, view, to_keyframe)
        belief = in_between([(carried, 1.0)])
        if not carried.in_view.all():
            away_px = cv2.distanceTransform((~carried.in_view).view(np.uint8), cv2.DIST_L1, 3)
            share, guess = away_px / (away_px + _EDGE_REACH * min(away_px.shape)), self._guess(view)
            coral, seabed = (
                cv2.blendLinear(getattr(belief, name), getattr(guess, name), 1 - share, share)
                for name in ("coral", "seabed")
            )
            belief = replace(belief, coral=coral, seabed=seabed)
        return frame_mask(view, belief, size, keyframe.novelty)
