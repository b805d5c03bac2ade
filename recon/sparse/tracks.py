"""Follows corners of the seabed from keyframe to keyframe."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from streamvos.core.images import resize, resize_labels, size_of, size_with_area, to_grey
from streamvos.core.optical_flow import (
    DenseFlow,
    apply_homography,
    identity_map,
    in_bounds,
    normalise_local_contrast,
    remap,
    remap_points,
    rescale_homography,
)
from streamvos.core.types import Array, Size

_CORNERS = 500
_GUIDE_PIXELS = 480 * 270
_MIN_TRACKS = 25
_WINDOW_PX = 21
_WARP_SIGMA = 8  # smooths the flow that the target is warped by, so that patches are not torn
_LK = {"winSize": (_WINDOW_PX, _WINDOW_PX), "maxLevel": 1, "flags": cv2.OPTFLOW_USE_INITIAL_FLOW}


@dataclass(frozen=True)
class Features:
    """The tracks that one keyframe sees."""

    tracks: Array
    points_px: Array
    """(n, 2), with the centre of the first pixel at 0."""

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty((0, 2), np.float32))

    def __len__(self) -> int:
        return len(self.tracks)

    def only(self, kept: Array) -> "Features":
        return Features(self.tracks[kept], self.points_px[kept])

    def plus(self, other: "Features") -> "Features":
        new = other.only(~np.isin(other.tracks, self.tracks))
        return Features(np.concatenate([self.tracks, new.tracks]), np.concatenate([self.points_px, new.points_px]))


@dataclass(frozen=True)
class TrackingImage:
    texture: Array
    guide: Array
    """Smaller, for the dense flow that starts each corner off."""
    usable: Array
    """uint8 at the guide's size: 1 where a corner may lie."""

    @classmethod
    def of(cls, rgb: Array, usable: Array) -> Self:
        full = to_grey(rgb)
        guide = resize(full, size_with_area(size_of(full), _GUIDE_PIXELS, 2))
        usable = cv2.erode(resize_labels(usable, size_of(guide)).view(np.uint8), np.ones((7, 7), np.uint8))
        return cls(normalise_local_contrast(full, _WINDOW_PX), normalise_local_contrast(guide), usable)

    @property
    def size(self) -> Size:
        return size_of(self.texture)

    def to_guide(self, points_px: Array) -> Array:
        return np.asarray((points_px + 0.5) * np.divide(size_of(self.guide), self.size) - 0.5, np.float32)

    def from_guide(self, points_px: Array) -> Array:
        return np.asarray((points_px + 0.5) * np.divide(self.size, size_of(self.guide)) - 0.5, np.float32)


def new_corners(image: TrackingImage, existing: Features, first_track: int) -> Features:
    """Fills the parts of the picture that hold no track, evenly, since clustered tracks pin the lens down poorly."""
    free = image.usable.copy()
    spacing_px = max(3, round(0.7 * (max(free.sum(), free.size / 4) / _CORNERS) ** 0.5))
    for x, y in image.to_guide(existing.points_px).round().astype(int).tolist():
        cv2.circle(free, (x, y), spacing_px, (0,), -1)
    corners = cv2.goodFeaturesToTrack(
        image.guide, max(_CORNERS - len(existing), 50), 0.02, spacing_px, mask=free, blockSize=5
    )
    if corners is None:
        return Features.none()
    return Features(first_track + np.arange(len(corners)), image.from_guide(corners.reshape(-1, 2)))


def follow(features: Features, source: TrackingImage, target: TrackingImage, homography: Array) -> Features:
    """Finds the source's features in the target, or none if too few agree on one rigid scene.

    `homography` maps the source roughly onto the target, and dense flow improves on it. The target is warped by that
    first, so that a patch keeps its shape and a track does not creep as the camera turns or closes in.
    """
    if len(features) < _MIN_TRACKS:
        return Features.none()
    size, points = source.size, features.points_px
    rough = DenseFlow().along_homography(
        source.guide, target.guide, rescale_homography(homography, size, size_of(source.guide))
    )
    here = identity_map(size_of(rough))
    warp = identity_map(size) + resize(
        cv2.GaussianBlur(rough - here, (0, 0), _WARP_SIGMA) * np.divide(size, size_of(rough), dtype=np.float32), size
    )
    guess = points + source.from_guide(remap_points(rough, source.to_guide(points))) - remap_points(warp, points)
    warped = remap(target.texture, warp)
    found, forward, _ = cv2.calcOpticalFlowPyrLK(source.texture, warped, points, guess.copy(), **_LK)
    back, backward, _ = cv2.calcOpticalFlowPyrLK(warped, source.texture, found, points + found - guess, **_LK)
    # OpenCV samples in steps of 1/32 pixel, which is too coarse for a position but not for a displacement.
    found = found + remap_points(warp - identity_map(size), found)
    kept = (forward & backward)[:, 0].astype(bool) & (np.linalg.norm(back - points, axis=1) < 0.7)
    kept &= in_bounds(found, size, _WINDOW_PX / 2) & (
        remap_points(target.usable, target.to_guide(found), nearest=True) > 0
    )
    # What stays put while the seabed moves is on the lens or the vehicle.
    moved_px = np.linalg.norm(found - points, axis=1)
    kept &= (moved_px > 1) | (np.linalg.norm(apply_homography(homography, points) - points, axis=1) < 4)
    if kept.sum() < _MIN_TRACKS:
        return Features.none()
    # Loose, since the lens is not known yet. It is there to drop fish and false matches.
    _, rigid = cv2.findFundamentalMat(points[kept], found[kept], cv2.FM_RANSAC, max(size) / 400, 0.999)
    if rigid is None or rigid.sum() < _MIN_TRACKS:
        return Features.none()
    kept[kept] = rigid[:, 0] > 0
    return Features(features.tracks[kept], found[kept])
