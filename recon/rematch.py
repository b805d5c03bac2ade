"""Finds keyframes that show the same seabed but were not followed into each other: across breaks, lanes and returns."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from recon.flow import fit_homography
from recon.pictures import Array

_FEATURES = 500
_NEIGHBOURS = 6
_LEAST_VOTES = 10
_PARTNERS = 3


@dataclass(frozen=True)
class Description:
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


def match_homography(source: Description, target: Description, tolerance_px: float) -> Array | None:
    if min(len(source.points_px), len(target.points_px)) < _LEAST_VOTES:
        return None
    pairs = cv2.BFMatcher().knnMatch(source.descriptors.astype(np.float32), target.descriptors.astype(np.float32), k=2)
    # One match a target at most, since many on one spot fit a collapsed homography perfectly.
    clear = {best.trainIdx: best for best, second in pairs if best.distance < 0.8 * second.distance}.values()
    ours, theirs = [match.queryIdx for match in clear], [match.trainIdx for match in clear]
    return fit_homography(source.points_px[ours], target.points_px[theirs], tolerance_px, _LEAST_VOTES)


def likely_pairs(descriptions: Mapping[int, Description]) -> Iterator[tuple[int, list[int]]]:
    """For each keyframe, the others that hold many of its descriptors' nearest neighbours, likeliest first."""
    owners = np.repeat(list(descriptions), [len(d.descriptors) for d in descriptions.values()])
    if len(descriptions) < 2 or len(owners) <= _NEIGHBOURS:
        return
    everything = np.concatenate([d.descriptors for d in descriptions.values()], dtype=np.float32)
    cv2.setRNGSeed(0)
    index = cv2.flann.Index(everything, {"algorithm": 1, "trees": 2})
    for key, description in descriptions.items():
        if len(description.descriptors):
            found, squared = index.knnSearch(
                description.descriptors.astype(np.float32), _NEIGHBOURS, params={"checks": 32}
            )
            # The farthest neighbour stands for chance.
            votes = Counter(owners[found[squared < 0.6 * squared[:, -1:]]].tolist())
            yield (
                key,
                [other for other, count in votes.most_common(3 * _PARTNERS) if other != key and count >= _LEAST_VOTES],
            )
