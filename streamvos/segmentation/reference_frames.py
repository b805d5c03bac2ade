"""Finds the user's labelled frames again, whenever the camera is over the same seabed."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from streamvos.core.feature_matching import SiftFeatures, match_homography
from streamvos.core.images import size_of
from streamvos.core.optical_flow import DenseFlow
from streamvos.segmentation.flow_tracker import FlowFrame
from streamvos.segmentation.score_maps import ScoreMaps, WarpedScores, warp

_MAX_LANDMARKS = 32
_MIN_AGREEMENT = 0.55


@dataclass(frozen=True)
class _Landmark:
    view: FlowFrame
    description: SiftFeatures
    belief: ScoreMaps


def _describe(view: FlowFrame, belief: ScoreMaps) -> SiftFeatures:
    """Text and the vehicle's frame would match in any two pictures."""
    seabed = ((belief.seabed > 0) & ~view.fixed).view(np.uint8)
    return SiftFeatures.of(view.texture, cv2.erode(seabed, np.ones((9, 9))))


class ReferenceFrames:
    def __init__(self) -> None:
        self._landmarks: dict[int, _Landmark] = {}
        self._flow = DenseFlow()

    def add(self, view: FlowFrame, belief: ScoreMaps) -> None:
        if len(self._landmarks) == _MAX_LANDMARKS:
            del self._landmarks[list(self._landmarks)[_MAX_LANDMARKS // 2]]
        self._landmarks[view.frame] = _Landmark(view, _describe(view, belief), belief)

    def seen_from(self, view: FlowFrame, belief: ScoreMaps) -> Iterator[WarpedScores]:
        if not self._landmarks:
            return
        description = _describe(view, belief)
        for landmark in self._landmarks.values():
            homography = match_homography(description, landmark.description, max(size_of(view.texture)) / 60)
            if homography is not None:
                to_landmark = self._flow.along_homography(view.texture, landmark.view.texture, homography)
                carried = warp(landmark.belief, landmark.view, view, to_landmark)
                # Flow can bend any two pictures into some likeness here and there, but not nearly everywhere.
                if carried.in_view.any() and carried.sure[carried.in_view].mean() > _MIN_AGREEMENT:
                    yield carried
