"""SIFT features, and the homography between two sets of them."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from streamvos.core.optical_flow import fit_homography
from streamvos.core.types import Array

_FEATURES = 500
_MIN_MATCHES = 10


@dataclass(frozen=True)
class SiftFeatures:
    points_px: Array
    descriptors: Array
    """uint8 (n, 128)."""

    @classmethod
    def of(cls, grey: Array, usable: Array | None = None) -> Self:
        sift = cv2.SIFT.create(_FEATURES, 3, 0.03, 10, 1.6, cv2.CV_8U)
        keypoints, descriptors = sift.detectAndCompute(grey, usable)
        if descriptors is None:
            return cls(np.empty((0, 2), np.float32), np.empty((0, 128), np.uint8))
        return cls(np.array([keypoint.pt for keypoint in keypoints], np.float32), descriptors)


def match_homography(source: SiftFeatures, target: SiftFeatures, tolerance_px: float) -> Array | None:
    if min(len(source.points_px), len(target.points_px)) < _MIN_MATCHES:
        return None
    pairs = cv2.BFMatcher().knnMatch(source.descriptors.astype(np.float32), target.descriptors.astype(np.float32), k=2)
    # One match a target at most, since many on one spot fit a collapsed homography perfectly.
    clear = {best.trainIdx: best for best, second in pairs if best.distance < 0.8 * second.distance}.values()
    ours, theirs = [match.queryIdx for match in clear], [match.trainIdx for match in clear]
    return fit_homography(source.points_px[ours], target.points_px[theirs], tolerance_px, _MIN_MATCHES)
