"""Dense optical flow, as maps of positions.

A map from picture A to picture B is float32 (height, width, 2): for each pixel of A, its x and y in B.
"""

from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from streamvos.core.images import size_of
from streamvos.core.types import Array, Size

_FIT_POINTS_ACROSS = 24


@lru_cache(maxsize=16)
def identity_map(size: Size) -> Array:
    positions = np.dstack(np.meshgrid(np.arange(size[0], dtype=np.float32), np.arange(size[1], dtype=np.float32)))
    positions.flags.writeable = False
    return positions


def remap(image: Array, positions: Array, nearest: bool = False) -> Array:
    """B's pixels, brought to A by a map from A to B. Outside B, its edge goes on."""
    mode = cv2.INTER_NEAREST if nearest else cv2.INTER_LINEAR
    return cv2.remap(image, positions, None, mode, borderMode=cv2.BORDER_REPLICATE)


def remap_points(image: Array, points: Array, nearest: bool = False) -> Array:
    if not len(points):
        return image[:0, 0]
    return remap(image, points.astype(np.float32)[None], nearest)[0]


def compose_maps(first: Array, second: Array) -> Array:
    """A to C, from A to B and B to C. Displacements are sampled, so that points outside B keep moving."""
    return np.asarray(first + remap(second - identity_map(size_of(second)), first))


def in_bounds(positions: Array, size: Size, margin_px: float = 0) -> Array:
    if not positions.size:
        return np.zeros(positions.shape[:-1], bool)
    low = margin_px - 0.5
    within = cv2.inRange(positions.reshape(1, -1, 2), (low, low), (size[0] - 1 - low, size[1] - 1 - low))
    return within.reshape(positions.shape[:-1]) > 0


def apply_homography(homography: Array, points: Array) -> Array:
    return cv2.perspectiveTransform(points.reshape(1, -1, 2), homography).reshape(points.shape)


def rescale_homography(homography: Array, old: Size, new: Size) -> Array:
    x, y = new[0] / old[0], new[1] / old[1]
    scale = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])
    return np.asarray(scale @ homography @ np.linalg.inv(scale))


def normalise_local_contrast(grey: Array, window_px: int = 15) -> Array:
    """Grey with the lighting taken out: each pixel against its surroundings. Flat areas stay flat."""
    logs = cv2.LUT(grey, np.log(np.arange(256, dtype=np.float32) + 12))
    detail = logs - cv2.blur(logs, (window_px, window_px))
    spread = cv2.blur(np.abs(detail), (2 * window_px + 1,) * 2)
    return cv2.addWeighted(detail / (spread + 0.02), 45, detail, 0, 128, dtype=cv2.CV_8U)


def local_ncc(first: Array, second: Array, window_px: int) -> Array:
    """Local normalised correlation of two contrast-normalised pictures: 1 for the same thing, 0 for chance."""
    a, b = first.astype(np.float32) - 128, second.astype(np.float32) - 128
    window = (window_px, window_px)
    return np.asarray(cv2.blur(a * b, window) / (np.sqrt(cv2.blur(a * a, window) * cv2.blur(b * b, window)) + 20))


def subsample(image: Array) -> Array:
    """A sparse, even sample of a picture's or map's pixels, as a list."""
    step = max(1, max(image.shape[:2]) // _FIT_POINTS_ACROSS)
    picked = image[step // 2 :: step, step // 2 :: step]
    return picked.reshape(-1, *image.shape[2:])


def fit_homography(source: Array, target: Array, tolerance_px: float, least: int = 12) -> Array | None:
    if len(source) < least:
        return None
    homography, inliers = cv2.findHomography(source, target, cv2.USAC_FAST, tolerance_px, maxIters=1000)
    return homography if homography is not None and inliers.sum() >= least else None


class DenseFlow:
    """DIS flow between grey pictures of one size. Not for sharing between threads."""

    def __init__(self) -> None:
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._dis.setFinestScale(1)
        self._dis.setPatchStride(4)
        self._dis.setGradientDescentIterations(8)  # twice as many give no better masks
        self._dis.setVariationalRefinementIterations(0)

    def compute(self, source: Array, target: Array) -> Array:
        return np.asarray(self._dis.calc(source, target, None) + identity_map(size_of(source)))

    def refine(self, source: Array, target: Array, guess: Array) -> Array:
        """Improves a rough map, and so spans more motion, turning and zoom than flow alone can."""
        warped = remap(target, guess)
        # What the target does not show is copied from the source, where it pulls the flow nowhere.
        np.copyto(warped, source, where=~in_bounds(guess, size_of(target)))
        return compose_maps(self.compute(source, warped), guess)

    def candidates(self, source: Array, target: Array) -> Iterator[Array]:
        """Plain flow and, if the caller rejects that, flow on top of the whole picture's shift, for a fast camera."""
        yield self.compute(source, target)
        shift, _ = cv2.phaseCorrelate(source.astype(np.float32), target.astype(np.float32))
        yield self.refine(source, target, identity_map(size_of(source)) + np.array(shift, np.float32))

    def along_homography(self, source: Array, target: Array, homography: Array) -> Array:
        return self.refine(source, target, apply_homography(homography, identity_map(size_of(source))))
