"""Finds the dots of a pair of parallel scaling lasers, and measures their spacing in a sub-model."""

import cv2
import numpy as np

from recon.sparse.keyframe_folder import KeyframeFolder
from recon.sparse.sub_model import SubModel, frame_of
from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.types import Array

_TUNING = TRAJECTORY.laser_dots


def detect_laser_dots(rgb: Array) -> Array | None:
    """Returns the centres (2, 2) in pixels of two red or two green dots, by a top-hat filter on the colour excess.

    None unless there are exactly two.
    """
    red, green, blue = (channel.astype(np.int16) for channel in cv2.split(rgb))
    window_px = (rgb.shape[1] // _TUNING.windows_per_width) | 1  # odd, to have a centre
    window = np.ones((window_px, window_px), np.uint8)
    for excess in (red - np.maximum(green, blue), green - np.maximum(red, blue)):
        contrast = cv2.morphologyEx(excess, cv2.MORPH_TOPHAT, window)
        threshold = max(_TUNING.min_contrast_levels, _TUNING.min_share_of_peak * contrast.max())
        spots = (contrast > threshold) & (excess > _TUNING.min_colour_excess_levels)
        # A dot's core is often burnt out to white, which leaves a ring.
        joined = cv2.dilate(spots.view(np.uint8), np.ones((_TUNING.dilation_px, _TUNING.dilation_px)))
        *_, centroids = cv2.connectedComponentsWithStats(joined)
        dots = centroids[1:]  # the first component is the background
        if len(dots) == 2:
            return dots
    return None


def measure_laser_spacings(sub_model: SubModel, keyframes: KeyframeFolder) -> Array:
    """Returns the distance between the beams, in the sub-model's units, from each sampled keyframe that shows both."""
    images = sub_model.images
    stride = 1 + len(images) // _TUNING.max_keyframes
    spacings = []
    for image in images[::stride]:
        dots_px = detect_laser_dots(keyframes.rgb(frame_of(image)))
        points = sub_model.points_seen(image)
        if dots_px is None or len(points) < _TUNING.min_points:
            continue
        camera_points = image.cam_from_world() * points
        rays = image.camera.cam_from_img(dots_px + 0.5)  # COLMAP's pixel centres are at halves
        # The beams are parallel to the optical axis, so their spacing is that of the dots in x and y.
        first, second = (ray / _inverse_depth_at(ray, camera_points) for ray in rays)
        spacings.append(np.linalg.norm(first - second))
    return np.array(spacings)


def _inverse_depth_at(ray: Array, camera_points: Array) -> float:
    """Intersects a ray (x/z, y/z) with the least-squares plane through the sparse points nearest to it."""
    offsets = camera_points[:, :2] / camera_points[:, 2:] - ray
    nearest = np.argsort(np.linalg.norm(offsets, axis=1))[: _TUNING.plane_points]
    design = np.c_[offsets[nearest], np.ones(len(nearest))]
    *_, intercept = np.linalg.lstsq(design, 1 / camera_points[nearest, 2])[0]
    return float(intercept)
