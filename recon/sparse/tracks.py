"""Tracks corners of the seabed from keyframe to keyframe, by Lucas-Kanade guided by dense flow."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.feature_matching import SiftFeatures, match_homography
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

_CORNERS = RECONSTRUCTION.corners
_TUNING = RECONSTRUCTION.tracking


@dataclass(frozen=True)
class Observations:
    """The tracks that one keyframe sees, and where it sees them."""

    track_ids: Array
    points_px: Array
    """(n, 2), with the centre of the first pixel at 0."""

    @classmethod
    def empty(cls) -> Self:
        """Returns no observations."""
        return cls(np.empty(0, np.int64), np.empty((0, 2), np.float32))

    def __len__(self) -> int:
        return len(self.track_ids)

    def select(self, mask: Array) -> Observations:
        """Returns the observations that a boolean mask marks."""
        return Observations(self.track_ids[mask], self.points_px[mask])

    def union(self, other: Observations) -> Observations:
        """Returns these observations, followed by the other's of tracks that these lack."""
        new = other.select(~np.isin(other.track_ids, self.track_ids))
        return Observations(
            np.concatenate([self.track_ids, new.track_ids]), np.concatenate([self.points_px, new.points_px])
        )


@dataclass(frozen=True)
class TrackingImage:
    """A keyframe prepared for tracking."""

    normalised: Array
    """Contrast-normalised grey."""
    guide: Array
    """The same but smaller, for finding corners and for the dense flow that starts each one off."""
    usable: Array
    """uint8 at the guide's size: 1 where a corner may lie."""

    @classmethod
    def from_rgb(cls, rgb: Array, usable: Array) -> Self:
        """Prepares a picture, given a boolean mask of the pixels that may be tracked."""
        grey = to_grey(rgb)
        guide = resize(grey, size_with_area(size_of(grey), _TUNING.guide_pixels, 2))
        kernel = np.ones((_CORNERS.mask_erosion_px, _CORNERS.mask_erosion_px), np.uint8)
        eroded = cv2.erode(resize_labels(usable, size_of(guide)).view(np.uint8), kernel)
        return cls(normalise_local_contrast(grey, _TUNING.window_px), normalise_local_contrast(guide), eroded)

    @property
    def size(self) -> Size:
        """The full width and height."""
        return size_of(self.normalised)

    def to_guide(self, points_px: Array) -> Array:
        """Converts full-size positions to the guide's."""
        return np.asarray((points_px + 0.5) * np.divide(size_of(self.guide), self.size) - 0.5, np.float32)

    def from_guide(self, points_px: Array) -> Array:
        """Converts the guide's positions to full-size ones."""
        return np.asarray((points_px + 0.5) * np.divide(self.size, size_of(self.guide)) - 0.5, np.float32)


def detect_corners(image: TrackingImage, existing: Observations, first_track_id: int) -> Observations:
    """Starts tracks on Shi-Tomasi corners where there are none, evenly, since clusters pin the lens down poorly."""
    free = image.usable.copy()
    area_px = max(free.sum(), free.size * _CORNERS.min_area_share)
    grid_spacing_px = (area_px / _CORNERS.count) ** 0.5
    spacing_px = max(_CORNERS.min_spacing_px, round(_CORNERS.spacing_share * grid_spacing_px))
    for x, y in image.to_guide(existing.points_px).round().astype(int).tolist():
        cv2.circle(free, (x, y), spacing_px, (0,), cv2.FILLED)
    wanted = max(_CORNERS.count - len(existing), _CORNERS.min_new_count)
    corners = cv2.goodFeaturesToTrack(
        image.guide, wanted, _CORNERS.min_quality, spacing_px, mask=free, blockSize=_CORNERS.block_px
    )
    if corners is None:
        return Observations.empty()
    return Observations(first_track_id + np.arange(len(corners)), image.from_guide(corners.reshape(-1, 2)))


def detect_sift(image: TrackingImage) -> SiftFeatures:
    """Finds SIFT features on the guide, and gives them full-size positions."""
    on_guide = SiftFeatures.detect(image.guide, image.usable)
    return SiftFeatures(image.from_guide(on_guide.points_px), on_guide.descriptors)


def sift_homography(source: SiftFeatures, target: SiftFeatures, size: Size) -> Array | None:
    """Fits a homography that is good enough to start `track` off, or returns None."""
    return match_homography(source, target, max(size) / _TUNING.sift_tolerances_per_width)


def track(observations: Observations, source: TrackingImage, target: TrackingImage, homography: Array) -> Observations:
    """Finds the source's corners in the target, or none if too few agree on one rigid scene.

    `homography` maps the source roughly onto the target.
    """
    if len(observations) < _TUNING.min_tracks:
        return Observations.empty()
    start_px = observations.points_px
    end_px, valid = _guided_lucas_kanade(start_px, source, target, homography)
    valid &= in_bounds(end_px, source.size, _TUNING.window_px / 2)
    valid &= remap_points(target.usable, target.to_guide(end_px), nearest=True) > 0
    valid &= _moves_with_seabed(start_px, end_px, homography)
    if valid.sum() < _TUNING.min_tracks:
        return Observations.empty()
    valid[valid] = epipolar_inliers(start_px[valid], end_px[valid], source.size)
    if valid.sum() < _TUNING.min_tracks:
        return Observations.empty()
    return Observations(observations.track_ids[valid], end_px[valid])


def _guided_lucas_kanade(
    start_px: Array, source: TrackingImage, target: TrackingImage, homography: Array
) -> tuple[Array, Array]:
    """Returns each point's position in the target, and whether it passed the forward-backward check.

    Dense flow improves on the homography, and the target is warped by that first, so that a patch keeps its shape and
    a track does not creep as the camera turns or closes in.
    """
    size = source.size
    guide_size = size_of(source.guide)
    guide_map = DenseFlow().along_homography(
        source.guide, target.guide, rescale_homography(homography, size, guide_size)
    )
    smooth_flow = cv2.GaussianBlur(guide_map - identity_map(guide_size), (0, 0), _TUNING.warp_sigma_px)
    warp = identity_map(size) + resize(smooth_flow * np.divide(size, guide_size, dtype=np.float32), size)
    warped = remap(target.normalised, warp)

    guess_in_target_px = source.from_guide(remap_points(guide_map, source.to_guide(start_px)))
    guess_px = start_px + guess_in_target_px - remap_points(warp, start_px)
    in_warped_px, found = _lucas_kanade(source.normalised, warped, start_px, guess_px)
    back_px, found_back = _lucas_kanade(warped, source.normalised, in_warped_px, start_px + in_warped_px - guess_px)
    returned = np.linalg.norm(back_px - start_px, axis=1) < _TUNING.max_forward_backward_error_px

    # OpenCV samples in steps of 1/32 pixel, which is too coarse for a position but not for a displacement.
    end_px = in_warped_px + remap_points(warp - identity_map(size), in_warped_px)
    return end_px, found & found_back & returned


def _lucas_kanade(source: Array, target: Array, start_px: Array, guess_px: Array) -> tuple[Array, Array]:
    """Returns each point's position in the target, and whether it was found."""
    end_px, status, _ = cv2.calcOpticalFlowPyrLK(
        source,
        target,
        start_px,
        guess_px.copy(),  # OpenCV writes its result here
        winSize=(_TUNING.window_px, _TUNING.window_px),
        maxLevel=_TUNING.max_pyramid_level,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return end_px, status[:, 0].astype(bool)


def _moves_with_seabed(start_px: Array, end_px: Array, homography: Array) -> Array:
    """Marks all points but those that stay put while the seabed moves, which are on the lens or the vehicle."""
    motion_px = np.linalg.norm(end_px - start_px, axis=1)
    seabed_motion_px = np.linalg.norm(apply_homography(homography, start_px) - start_px, axis=1)
    return (motion_px > _TUNING.static_px) | (seabed_motion_px < _TUNING.min_seabed_motion_px)


def epipolar_inliers(start_px: Array, end_px: Array, size: Size) -> Array:
    """Marks the matches that fit one fundamental matrix, by RANSAC. This drops fish and false matches."""
    tolerance_px = max(size) / _TUNING.epipolar_tolerances_per_width  # loose, since the lens is not known yet
    fundamental, inliers = cv2.findFundamentalMat(
        start_px, end_px, cv2.FM_RANSAC, tolerance_px, _TUNING.ransac_confidence
    )
    if fundamental is None:  # OpenCV then leaves the mask uninitialised
        return np.zeros(len(start_px), bool)
    return inliers[:, 0] > 0
