"""Tells a camera that travels from one that only turns."""

from itertools import islice

import numpy as np
import pycolmap
from scipy.spatial.transform import Rotation

from streamvos.core.types import Array


def _turn_misfit_px(camera: pycolmap.Camera, pixels: Array) -> float:
    """How well a turn on the spot, with any plausible focal length, explains (2, n, 2) matches."""
    misfits = []
    for centred in (pixels - (camera.width / 2, camera.height / 2), *_undistorted(camera, pixels)):
        for focal_px in np.geomspace(0.35, 2.5, 60) * max(camera.width, camera.height):
            rays = np.dstack([centred, np.full(centred.shape[:2], focal_px)])
            rays /= np.linalg.norm(rays, axis=2, keepdims=True)
            turned = Rotation.align_vectors(rays[0], rays[1])[0].apply(rays[1])
            misfits.append(focal_px * np.median(np.linalg.norm(turned - rays[0], axis=1)))
    return float(min(misfits))


def _undistorted(camera: pycolmap.Camera, pixels: Array) -> list[Array]:
    centred = camera.cam_from_img(pixels.reshape(-1, 2)).reshape(pixels.shape) * camera.mean_focal_length()
    return [centred] if np.isfinite(centred).all() else []


def has_parallax(model: pycolmap.Reconstruction) -> bool:
    """A pan can be solved as a slide past a curved wall, which would be a plausible model of nothing."""
    spans: dict[tuple[int, int], list[Array]] = {}
    for point in islice(model.points3D.values(), 5000):
        elements = sorted(point.track.elements, key=lambda element: element.image_id)
        ends = elements[0], elements[-1]
        pixels = np.array([model.image(end.image_id).points2D[end.point2D_idx].xy for end in ends])
        spans.setdefault((ends[0].image_id, ends[1].image_id), []).append(pixels)
    widest = sorted((pair for pair in spans if len(spans[pair]) >= 12), key=lambda pair: pair[0] - pair[1])[:5]
    camera, noise_px = model.camera(1), max(3 * model.compute_mean_reprojection_error(), 0.3)
    return not widest or any(_turn_misfit_px(camera, np.stack(spans[pair], 1)) > noise_px for pair in widest)
