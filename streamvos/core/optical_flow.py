"""Dense optical flow as maps of positions, with the warps, homographies and contrast normalisation that go with it.

A map from picture A to picture B is float32 (height, width, 2): for each pixel of A, its x and y in B.
"""

from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from streamvos.core.images import size_of
from streamvos.core.matching_tuning import MATCHING
from streamvos.core.types import Array, Size

FLAT_GREY = 128
"""The level that `normalise_local_contrast` gives where there is no texture."""
"""Stands for zero in a contrast-normalised picture."""


@lru_cache(maxsize=16)
def identity_map(size: Size) -> Array:
    """Makes the map of no motion, in which each pixel holds its own position. It is shared, and so read-only."""
    width, height = size
    positions = np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))
    positions.flags.writeable = False
    return positions


def remap(image: Array, positions: Array, nearest: bool = False) -> Array:
    """Warps picture B onto A by a map from A to B (backward warping). Outside B, its border is replicated."""
    interpolation = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    return cv2.remap(image, positions, None, interpolation, borderMode=cv2.BORDER_REPLICATE)


def remap_points(image: Array, points: Array, nearest: bool = False) -> Array:
    """Samples a picture or a map at points (n, 2), bilinearly unless `nearest`."""
    if not len(points):
        return image[:0, 0]
    return remap(image, points.astype(np.float32)[None], nearest)[0]


def compose_maps(first: Array, second: Array) -> Array:
    """Chains maps from A to B and from B to C into one from A to C.

    Displacements are sampled, not positions, so that points outside B keep moving.
    """
    displacements = second - identity_map(size_of(second))
    return np.asarray(first + remap(displacements, first))


def in_bounds(positions: Array, size: Size, margin_px: float = 0) -> Array:
    """Tells which positions (..., 2) lie in a picture of `size`, at least `margin_px` from its edge."""
    if not positions.size:
        return np.zeros(positions.shape[:-1], bool)
    width, height = size
    low = margin_px - 0.5  # the edge is half a pixel beyond the first pixel's centre
    inside = cv2.inRange(positions.reshape(1, -1, 2), (low, low), (width - 1 - low, height - 1 - low))
    return inside.reshape(positions.shape[:-1]) > 0


def apply_homography(homography: Array, points: Array) -> Array:
    """Transforms points (..., 2) by a 3x3 homography."""
    return cv2.perspectiveTransform(points.reshape(1, -1, 2), homography).reshape(points.shape)


def rescale_homography(homography: Array, old: Size, new: Size) -> Array:
    """Converts a homography between two pictures of size `old` to the same pictures at size `new`."""
    scale_x = new[0] / old[0]
    scale_y = new[1] / old[1]
    old_to_new = np.array([[scale_x, 0, (scale_x - 1) / 2], [0, scale_y, (scale_y - 1) / 2], [0, 0, 1]])
    return np.asarray(old_to_new @ homography @ np.linalg.inv(old_to_new))


def normalise_local_contrast(grey: Array, window_px: int = MATCHING.contrast.window_px) -> Array:
    """Removes the lighting from a grey picture, by local contrast normalisation of its logarithm.

    Gives uint8 around mid-grey. Flat areas stay flat.
    """
    tuning = MATCHING.contrast
    log_grey = cv2.LUT(grey, np.log(np.arange(256, dtype=np.float32) + tuning.log_offset_grey))
    detail = log_grey - cv2.blur(log_grey, (window_px, window_px))
    contrast_window_px = 2 * window_px + 1
    contrast = cv2.blur(np.abs(detail), (contrast_window_px, contrast_window_px))
    normalised = detail / (contrast + tuning.min_contrast)
    # With a second weight of 0, this scales, shifts and saturates to uint8 in one pass.
    return cv2.addWeighted(normalised, tuning.gain_grey, detail, 0, FLAT_GREY, dtype=cv2.CV_8U)


def local_ncc(first: Array, second: Array, window_px: int) -> Array:
    """Computes the local normalised cross-correlation of two contrast-normalised pictures: 1 if alike, 0 by chance."""
    a = first.astype(np.float32) - FLAT_GREY
    b = second.astype(np.float32) - FLAT_GREY
    window = (window_px, window_px)
    covariance = cv2.blur(a * b, window)
    std_product = np.sqrt(cv2.blur(a * a, window) * cv2.blur(b * b, window))
    return np.asarray(covariance / (std_product + MATCHING.contrast.ncc_damping_grey2))


def subsample(image: Array) -> Array:
    """Samples a picture or a map on a sparse regular grid. Gives (n, ...), row by row."""
    step = max(1, max(image.shape[:2]) // MATCHING.fit.samples_across)
    samples = image[step // 2 :: step, step // 2 :: step]
    return samples.reshape(-1, *image.shape[2:])


def fit_homography(
    source: Array, target: Array, tolerance_px: float, min_inliers: int = MATCHING.fit.min_inliers
) -> Array | None:
    """Fits a homography to pairs of points (n, 2) by RANSAC (USAC). None if it has fewer than `min_inliers` inliers."""
    if len(source) < min_inliers:
        return None
    homography, inliers = cv2.findHomography(
        source, target, cv2.USAC_FAST, tolerance_px, maxIters=MATCHING.fit.max_ransac_iterations
    )
    if homography is None or inliers.sum() < min_inliers:
        return None
    return homography


class DenseFlow:
    """Computes DIS (dense inverse search) flow between grey pictures of one size. Not for sharing between threads."""

    def __init__(self) -> None:
        tuning = MATCHING.flow
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._dis.setFinestScale(tuning.finest_pyramid_level)
        self._dis.setPatchStride(tuning.patch_stride_px)
        self._dis.setGradientDescentIterations(tuning.descent_iterations)
        self._dis.setVariationalRefinementIterations(tuning.refinement_iterations)

    def compute(self, source: Array, target: Array) -> Array:
        """Computes the map from source to target."""
        return np.asarray(self._dis.calc(source, target, None) + identity_map(size_of(source)))

    def refine(self, source: Array, target: Array, guess: Array) -> Array:
        """Refines a rough map by its residual flow, which spans more motion, rotation and zoom than flow alone."""
        warped = remap(target, guess)
        # What the target does not show is copied from the source, where it pulls the flow nowhere.
        np.copyto(warped, source, where=~in_bounds(guess, size_of(target)))
        return compose_maps(self.compute(source, warped), guess)

    def candidates(self, source: Array, target: Array) -> Iterator[Array]:
        """Yields plain flow and, if the caller rejects that, flow started from phase correlation, for a fast camera."""
        yield self.compute(source, target)
        shift_px, _response = cv2.phaseCorrelate(source.astype(np.float32), target.astype(np.float32))
        yield self.refine(source, target, identity_map(size_of(source)) + np.array(shift_px, np.float32))

    def along_homography(self, source: Array, target: Array, homography: Array) -> Array:
        """Computes the map from source to target, started from a homography between them."""
        return self.refine(source, target, apply_homography(homography, identity_map(size_of(source))))
