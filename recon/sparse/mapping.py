"""Camera poses and the lens, by pycolmap's mapper on our own tracks."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pycolmap

from recon.errors import NoModelError
from recon.sparse.keyframe_selection import KeyframeFolder
from recon.sparse.parallax import has_parallax
from recon.sparse.track_graph import FeatureGraph
from recon.sparse.tracks import Features
from streamvos.config.intrinsics import Intrinsics
from streamvos.core.types import Array, Size

_PAIR_GAPS = (1, 2, 3, 5)
_MIN_MATCHES = 15
_MIN_KEYFRAMES = 3
_MIN_POINTS = 50
_WINDOW_KEYFRAMES, _MAX_WINDOWS = 25, 12
# Bundle adjustment takes about 1.5 kB an observation, so long transects keep only their longest tracks.
_OBSERVATION_BUDGET = 500_000
_MIN_PER_KEYFRAME = 100
_FOCAL_GUESS_WIDTHS = 0.8


def _camera(size: Size, intrinsics: Intrinsics | None) -> pycolmap.Camera:
    if intrinsics:
        camera = pycolmap.Camera(**intrinsics.model_dump(), has_prior_focal_length=True)
        camera.rescale(*size)
        return camera
    return pycolmap.Camera.create_from_model_name(1, "RADIAL", _FOCAL_GUESS_WIDTHS * max(size), *size)


def _thinned(graph: FeatureGraph) -> dict[int, Features]:
    lengths = np.bincount(np.concatenate([features.tracks for features in graph.features.values()]))
    quota = max(_OBSERVATION_BUDGET // len(graph.features), _MIN_PER_KEYFRAME)
    wanted = np.zeros(len(lengths), bool)
    for features in graph.features.values():
        ranked = features.tracks[np.lexsort((-lengths[features.tracks], ~wanted[features.tracks]))]
        wanted[ranked[:quota]] = True
    wanted &= lengths > 1
    return {frame: features.only(wanted[features.tracks]) for frame, features in graph.features.items()}


def _matches(graph: FeatureGraph, features: dict[int, Features]) -> Iterator[tuple[int, int, Array]]:
    frames = list(features)
    pairs = {pair for gap in _PAIR_GAPS for pair in zip(frames, frames[gap:], strict=False)}
    for first, second in sorted(pairs | {(min(pair), max(pair)) for pair in graph.rematched}):
        _, ours, theirs = np.intersect1d(features[first].tracks, features[second].tracks, True, return_indices=True)
        if len(ours) >= _MIN_MATCHES:
            yield first, second, np.stack([ours, theirs], 1).astype(np.uint32)


def _write_database(path: Path, graph: FeatureGraph, camera: pycolmap.Camera) -> None:
    features = _thinned(graph)
    with pycolmap.Database.open(path) as database, pycolmap.DatabaseTransaction(database):
        camera_id = database.write_camera(camera)
        ids = {}
        for frame, seen in features.items():
            ids[frame] = database.write_image(pycolmap.Image(name=KeyframeFolder.name(frame), camera_id=camera_id))
            database.write_keypoints(ids[frame], seen.points_px + 0.5)  # COLMAP counts from the pixel's corner
        for first, second, matches in _matches(graph, features):
            geometry = pycolmap.TwoViewGeometry(
                config=pycolmap.TwoViewGeometryConfiguration.UNCALIBRATED, inlier_matches=matches
            )
            database.write_two_view_geometry(ids[first], ids[second], geometry)


def _options(hold_lens: bool) -> pycolmap.IncrementalPipelineOptions:
    """Tracks hold few false matches, so far less refinement is needed than COLMAP's defaults spend."""
    options = pycolmap.IncrementalPipelineOptions(
        random_seed=0,
        extract_colors=False,
        min_model_size=_MIN_KEYFRAMES,
        max_num_models=1000,
        max_model_overlap=1,  # keyframes in two segments would be seabed counted twice
        ba_refine_focal_length=not hold_lens,
        ba_refine_extra_params=not hold_lens,
        ba_local_max_refinements=1,
        ba_local_max_num_iterations=5,
        ba_local_function_tolerance=1e-3,
        ba_global_max_refinements=1,
        ba_global_max_num_iterations=15,
        ba_global_function_tolerance=1e-4,
        ba_global_frames_ratio=2.0,
        ba_global_points_ratio=2.0,
        ba_global_frames_freq=10**6,
        ba_global_points_freq=10**8,
        structure_less_registration_fallback=False,
    )
    options.mapper.init_min_tri_angle = 4
    options.mapper.init_min_num_inliers = 60
    options.mapper.init_max_forward_motion = 1.0  # a forward-looking camera does little else
    options.mapper.abs_pose_min_num_inliers = 20
    options.mapper.ba_local_num_images = 4
    return options


def _adjust(model: pycolmap.Reconstruction, calibrated: bool, robust: bool) -> None:
    options = pycolmap.BundleAdjustmentOptions(
        refine_focal_length=not calibrated, refine_extra_params=not calibrated, print_summary=False
    )
    options.ceres.loss_function_type = pycolmap.LossFunctionType.CAUCHY if robust else pycolmap.LossFunctionType.TRIVIAL
    options.ceres.loss_function_scale = 0.5
    options.ceres.auto_select_solver_type = False  # COLMAP would go iterative on a long transect, and stall there
    solver = options.ceres.solver_options
    solver.linear_solver_type = type(solver.linear_solver_type).SPARSE_SCHUR
    solver.max_num_iterations, solver.function_tolerance = (6, 1e-4) if robust else (40, 1e-5)
    solver.initial_trust_region_radius = 1e9
    solver.use_nonmonotonic_steps = True
    config = pycolmap.BundleAdjustmentConfig()
    for image_id in model.reg_image_ids():
        config.add_image(image_id)
    config.fix_gauge(pycolmap.BundleAdjustmentGauge.TWO_CAMS_FROM_WORLD)
    pycolmap.create_default_bundle_adjuster(options, config, model).solve()


def _refine(model: pycolmap.Reconstruction, calibrated: bool) -> None:
    """A wrong lens and a bent transect explain the pictures almost as well as the truth does.

    A robust loss only creeps along that valley, so it is used to find the bad observations, and then plain least
    squares goes to the bottom.
    """
    _adjust(model, calibrated, robust=True)
    model.update_point_3d_errors()
    usual_px = np.median([point.error for point in model.points3D.values()] or [1])
    pycolmap.ObservationManager(model).filter_all_points3D(float(np.clip(4 * usual_px, 0.3, 2.5)), 1.5)
    if model.num_points3D() > _MIN_POINTS:
        _adjust(model, calibrated, robust=False)
        pycolmap.ObservationManager(model).filter_all_points3D(2.5, 1.5)


def _map(
    graph: FeatureGraph, camera: pycolmap.Camera, hold_lens: bool, calibrated: bool
) -> list[pycolmap.Reconstruction]:
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch) / "tracks.db"
        _write_database(database, graph, camera)
        models = list(pycolmap.incremental_mapping(database, scratch, scratch, _options(hold_lens)).values())
    for model in models:
        _refine(model, calibrated)
    return [m for m in models if m.num_reg_images() >= _MIN_KEYFRAMES and m.num_points3D() > _MIN_POINTS]


def _lens_from_windows(graph: FeatureGraph) -> pycolmap.Camera | None:
    """On a long transect the solver cannot undo the bend of a wrong lens, so the lens is found on short pieces."""
    frames, camera, found = list(graph.features), _camera(graph.size, None), []
    count = min(len(frames) // _WINDOW_KEYFRAMES, _MAX_WINDOWS)
    for start in np.linspace(0, len(frames) - _WINDOW_KEYFRAMES, count).astype(int):
        window = FeatureGraph(graph.size, {f: graph.features[f] for f in frames[start : start + _WINDOW_KEYFRAMES]})
        models = _map(window, camera, hold_lens=False, calibrated=False)
        found += [m.camera(1).params.copy() for m in models if m.num_reg_images() > _WINDOW_KEYFRAMES // 2]
    if not found:
        return None
    camera.params, camera.has_prior_focal_length = np.median(found, 0), True
    return camera


def solve_poses(graph: FeatureGraph, intrinsics: Intrinsics | None) -> list[pycolmap.Reconstruction]:
    """One reconstruction for each segment that the tracks hold together, in order of time."""
    if not graph.features:
        raise NoModelError("no undamaged frame shows enough seabed")
    if len(graph.features) < _MIN_KEYFRAMES:
        raise NoModelError("the camera hardly moves, and depth needs views from different places")
    pycolmap.logging.minloglevel = pycolmap.logging.Level.FATAL.value
    long = len(graph.features) >= 2 * _WINDOW_KEYFRAMES
    lens = _camera(graph.size, intrinsics) if intrinsics else _lens_from_windows(graph) if long else None
    models = _map(graph, lens or _camera(graph.size, None), hold_lens=lens is not None, calibrated=bool(intrinsics))
    models = [model for model in models if has_parallax(model)]
    if not models:
        raise NoModelError("the camera only turns or zooms, or the seabed has too little detail to be followed")
    return sorted(models, key=lambda model: min(model.image(i).name for i in model.reg_image_ids()))
