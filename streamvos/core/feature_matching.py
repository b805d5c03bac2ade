"""SIFT features, and the homography between two sets of them."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from streamvos.core.matching_tuning import MATCHING
from streamvos.core.optical_flow import fit_homography
from streamvos.core.types import Array

_TUNING = MATCHING.sift


@dataclass(frozen=True)
class SiftFeatures:
    """The SIFT keypoints of one picture."""

    points_px: Array
    """float32 (n, 2): x and y."""
    descriptors: Array
    """uint8 (n, 128)."""

    @classmethod
    def detect(cls, grey: Array, usable: Array | None = None) -> Self:
        """Detects and describes the features of a grey picture, where the uint8 mask `usable` is not 0."""
        sift = cv2.SIFT.create(
            nfeatures=_TUNING.max_features,
            nOctaveLayers=_TUNING.layers_per_octave,
            contrastThreshold=_TUNING.contrast_threshold,
            edgeThreshold=_TUNING.edge_threshold,
            sigma=_TUNING.blur_sigma_px,
            descriptorType=cv2.CV_8U,
        )
        keypoints, descriptors = sift.detectAndCompute(grey, usable)
        if descriptors is None:
            return cls(np.empty((0, 2), np.float32), np.empty((0, 128), np.uint8))
        return cls(np.array([keypoint.pt for keypoint in keypoints], np.float32), descriptors)


def match_homography(source: SiftFeatures, target: SiftFeatures, tolerance_px: float) -> Array | None:
    """Estimates the homography from source to target, by Lowe's ratio test and RANSAC. None if too few matches fit."""
    if min(len(source.points_px), len(target.points_px)) < _TUNING.min_matches:
        return None
    neighbours = cv2.BFMatcher().knnMatch(
        source.descriptors.astype(np.float32), target.descriptors.astype(np.float32), k=2
    )
    # One match a target at most, since many on one spot fit a collapsed homography perfectly.
    source_of_target = {
        nearest.trainIdx: nearest.queryIdx
        for nearest, second in neighbours
        if nearest.distance < _TUNING.max_distance_ratio * second.distance
    }
    source_px = source.points_px[list(source_of_target.values())]
    target_px = target.points_px[list(source_of_target.keys())]
    return fit_homography(source_px, target_px, tolerance_px, _TUNING.min_matches)
