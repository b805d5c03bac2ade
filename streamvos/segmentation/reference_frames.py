"""Finds the user's labelled frames again, whenever the camera is over the same seabed."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.feature_matching import SiftFeatures, match_homography
from streamvos.core.optical_flow import DenseFlow
from streamvos.segmentation.flow_frame import FlowFrame
from streamvos.segmentation.score_maps import ScoreMaps
from streamvos.segmentation.warping import WarpedScores, warp

_TUNING = SEGMENTATION.fusion


@dataclass(frozen=True)
class _Reference:
    view: FlowFrame
    features: SiftFeatures
    scores: ScoreMaps


def _seabed_features(view: FlowFrame, scores: ScoreMaps) -> SiftFeatures:
    """SIFT features of the seabed alone, since text and the vehicle's frame would match in any two pictures."""
    seabed = ((scores.seabed > 0) & ~view.fixed).view(np.uint8)
    return SiftFeatures.detect(view.normalised_grey, cv2.erode(seabed, np.ones((_TUNING.reference_erosion_px,) * 2)))


class ReferenceFrames:
    """Labelled frames, which are registered to a view by a SIFT homography and then dense flow."""

    def __init__(self) -> None:
        self._by_frame: dict[int, _Reference] = {}
        self._flow = DenseFlow()

    def add(self, view: FlowFrame, scores: ScoreMaps) -> None:
        """Keeps a labelled frame. When there are too many, the middle one goes."""
        if len(self._by_frame) == _TUNING.max_reference_frames:
            middle_frame = list(self._by_frame)[_TUNING.max_reference_frames // 2]
            del self._by_frame[middle_frame]
        self._by_frame[view.frame] = _Reference(view, _seabed_features(view, scores), scores)

    def warp_matches(self, view: FlowFrame, scores: ScoreMaps) -> Iterator[WarpedScores]:
        """Warps to `view` each labelled frame that shows the same seabed. `scores` say where the view has seabed."""
        if not self._by_frame:
            return
        features = _seabed_features(view, scores)
        tolerance_px = max(view.grid) / _TUNING.reference_tolerance_divisor
        for reference in self._by_frame.values():
            homography = match_homography(features, reference.features, tolerance_px)
            if homography is None:
                continue
            to_reference = self._flow.along_homography(view.normalised_grey, reference.view.normalised_grey, homography)
            warped = warp(reference.scores, reference.view, view, to_reference)
            # Flow can bend any two pictures into a match here and there, but not nearly everywhere.
            confidences = warped.flow_confidence[warped.in_view]
            if confidences.size and confidences.mean() > _TUNING.min_reference_confidence:
                yield warped
