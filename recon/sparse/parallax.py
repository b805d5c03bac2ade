"""Tells a camera that travels from one that only rotates."""

from collections import defaultdict
from itertools import islice

import numpy as np
import pycolmap
from scipy.spatial.transform import Rotation

from recon.sparse.colmap_database import CAMERA_ID
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.types import Array

_TUNING = RECONSTRUCTION.parallax


def has_parallax(model: pycolmap.Reconstruction) -> bool:
    """Tells whether a pure rotation fails to explain some widely spaced pair of a model's keyframes.

    A pan can be solved as a slide past a curved wall, which would be a plausible model of nothing. A model with no
    pair to test passes.
    """
    pairs = _widest_pairs(model)
    if not pairs:
        return True
    camera = model.camera(CAMERA_ID)
    noise_px = max(_TUNING.min_residual_errors * model.compute_mean_reprojection_error(), _TUNING.min_residual_px)
    return any(_rotation_residual_px(camera, matches_px) > noise_px for matches_px in pairs)


def _widest_pairs(model: pycolmap.Reconstruction) -> list[Array]:
    """Returns the matches (2, n, 2) of the pairs of images, farthest apart first, where many tracks start and end."""
    matches_by_pair: dict[tuple[int, int], list[Array]] = defaultdict(list)
    for point in islice(model.points3D.values(), _TUNING.max_points):
        elements = sorted(point.track.elements, key=lambda element: element.image_id)
        first, last = elements[0], elements[-1]
        match_px = np.array([model.image(end.image_id).points2D[end.point2D_idx].xy for end in (first, last)])
        matches_by_pair[first.image_id, last.image_id].append(match_px)
    pairs = [pair for pair, matches in matches_by_pair.items() if len(matches) >= _TUNING.min_pair_matches]
    pairs.sort(key=lambda pair: pair[1] - pair[0], reverse=True)
    return [np.stack(matches_by_pair[pair], 1) for pair in pairs[: _TUNING.max_pairs]]


def _rotation_residual_px(camera: pycolmap.Camera, matches_px: Array) -> float:
    """Returns the median residual of the best pure rotation, over focal lengths, with and without distortion."""
    centred = [matches_px - (camera.width / 2, camera.height / 2)]
    undistorted = camera.cam_from_img(matches_px.reshape(-1, 2)).reshape(matches_px.shape) * camera.mean_focal_length()
    if np.isfinite(undistorted).all():
        centred.append(undistorted)
    shortest, longest = _TUNING.focal_range_widths
    focals_px = np.geomspace(shortest, longest, _TUNING.focal_steps) * max(camera.width, camera.height)
    return min(_kabsch_residual_px(centred_px, focal_px) for centred_px in centred for focal_px in focals_px)


def _kabsch_residual_px(centred_px: Array, focal_px: float) -> float:
    rays = np.dstack([centred_px, np.full(centred_px.shape[:2], focal_px)])
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    first_rays, second_rays = rays
    rotation, _ = Rotation.align_vectors(first_rays, second_rays)
    return float(focal_px * np.median(np.linalg.norm(rotation.apply(second_rays) - first_rays, axis=1)))
