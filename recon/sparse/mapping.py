"""Solves the camera's poses and lens by incremental structure from motion: COLMAP's mapper, on our own tracks."""

import tempfile
from pathlib import Path

import numpy as np
import pycolmap

from recon.errors import NoModelError
from recon.sparse.bundle_adjustment import COLMAP_CHECK_ERRORS, refine_model
from recon.sparse.colmap_database import CAMERA_ID, write_database
from recon.sparse.parallax import has_parallax
from recon.sparse.track_graph import TrackGraph
from streamvos.config.intrinsics import Intrinsics
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.types import Size

_TUNING = RECONSTRUCTION.mapping


def solve_poses(graph: TrackGraph, intrinsics: Intrinsics | None) -> list[pycolmap.Reconstruction]:
    """Reconstructs each sub-model that the tracks hold together, in order of time, or raises NoModelError."""
    if not graph.observations:
        raise NoModelError("no undamaged frame shows enough seabed")
    if len(graph.observations) < _TUNING.min_keyframes:
        raise NoModelError("the camera hardly moves, and depth needs views from different places")
    pycolmap.logging.minloglevel = pycolmap.logging.Level.FATAL.value
    camera = _calibrated_camera(intrinsics, graph.size) if intrinsics else _self_calibrate(graph)
    models = _reconstruct(graph, camera or _guessed_camera(graph.size), refine_lens=intrinsics is None)
    models = [model for model in models if has_parallax(model)]
    if not models:
        raise NoModelError("the camera only turns or zooms, or the seabed has too little detail to be followed")
    return sorted(models, key=_first_image_name)


def _first_image_name(model: pycolmap.Reconstruction) -> str:
    return min(model.image(image_id).name for image_id in model.reg_image_ids())


def _calibrated_camera(intrinsics: Intrinsics, size: Size) -> pycolmap.Camera:
    camera = pycolmap.Camera(**intrinsics.model_dump(), has_prior_focal_length=True)
    camera.rescale(*size)
    return camera


def _guessed_camera(size: Size) -> pycolmap.Camera:
    focal_px = _TUNING.initial_focal_widths * max(size)
    return pycolmap.Camera.create_from_model_name(CAMERA_ID, "RADIAL", focal_px, *size)


def _self_calibrate(graph: TrackGraph) -> pycolmap.Camera | None:
    """Returns the median lens of short windows of keyframes, or None if the transect is short or none gives a lens.

    On a long transect the solver cannot undo the bend of a wrong lens, so the lens has to be found first.
    """
    frames = list(graph.observations)
    length = _TUNING.calibration_window_keyframes
    window_count = min(len(frames) // length, _TUNING.max_calibration_windows)
    if window_count < 2:
        return None
    camera = _guessed_camera(graph.size)
    estimates = []
    for start in np.linspace(0, len(frames) - length, window_count).astype(int):
        observations = {frame: graph.observations[frame] for frame in frames[start : start + length]}
        try:
            models = _reconstruct(TrackGraph(graph.size, observations), camera, refine_lens=True)
        except NoModelError:  # the other windows may still give the lens
            continue
        estimates += [model.camera(CAMERA_ID).params.copy() for model in models if model.num_reg_images() > length // 2]
    if not estimates:
        return None
    camera.params = np.median(estimates, 0)
    camera.has_prior_focal_length = True
    return camera


def _reconstruct(graph: TrackGraph, camera: pycolmap.Camera, refine_lens: bool) -> list[pycolmap.Reconstruction]:
    """Maps and bundle-adjusts, and returns the sub-models that are large enough.

    The mapper holds a lens with a prior focal length fixed. `refine_lens` frees it in the final bundle adjustment.
    """
    options = _mapper_options(refine_lens=not camera.has_prior_focal_length)
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch) / "tracks.db"
        write_database(database, graph, camera)
        try:
            models = pycolmap.incremental_mapping(database, scratch, scratch, options)
        except COLMAP_CHECK_ERRORS as error:
            raise NoModelError(f"the camera's poses could not be solved ({str(error).strip()})") from error
    for model in models.values():
        refine_model(model, refine_lens)
    return [
        model
        for model in models.values()
        if model.num_reg_images() >= _TUNING.min_keyframes and model.num_points3D() > _TUNING.min_points
    ]


def _mapper_options(refine_lens: bool) -> pycolmap.IncrementalPipelineOptions:
    options = pycolmap.IncrementalPipelineOptions(
        random_seed=0,
        extract_colors=False,
        min_model_size=_TUNING.min_keyframes,
        max_num_models=_TUNING.max_sub_models,
        max_model_overlap=1,  # keyframes in two sub-models would be seabed counted twice
        ba_refine_focal_length=refine_lens,
        ba_refine_extra_params=refine_lens,
        ba_local_max_refinements=_TUNING.local_refinements,
        ba_local_max_num_iterations=_TUNING.local_iterations,
        ba_local_function_tolerance=_TUNING.local_tolerance,
        ba_global_max_refinements=_TUNING.global_refinements,
        ba_global_max_num_iterations=_TUNING.global_iterations,
        ba_global_function_tolerance=_TUNING.global_tolerance,
        ba_global_frames_ratio=_TUNING.global_growth_ratio,
        ba_global_points_ratio=_TUNING.global_growth_ratio,
        # Never reached, so that growth alone sets off a global adjustment.
        ba_global_frames_freq=10**6,
        ba_global_points_freq=10**8,
        structure_less_registration_fallback=False,
    )
    options.mapper.init_min_tri_angle = _TUNING.initial_min_angle_deg
    options.mapper.init_min_num_inliers = _TUNING.initial_min_inliers
    options.mapper.init_max_forward_motion = _TUNING.initial_max_forward_motion
    options.mapper.abs_pose_min_num_inliers = _TUNING.min_pose_inliers
    options.mapper.ba_local_num_images = _TUNING.local_keyframes
    return options
