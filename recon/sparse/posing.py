"""From tracks to georeferenced poses. This runs in a process of its own, and must not import torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from recon.dense.posed_views import SubModelViews, posed_views
from recon.poses import SOLVED_POSES, PoseProblem, Poses
from recon.sparse.georeferencing import georeference
from recon.sparse.mapping import solve_poses
from recon.sparse.sub_model import SubModel
from recon.sparse.sub_model_files import (
    describe_sub_model,
    read_colmap_models,
    write_camera_table,
    write_colmap_models,
    write_sparse_folder,
)
from recon.sparse.track_graph import TrackGraph
from recon.workspace import Workspace
from streamvos.config.intrinsics import Intrinsics
from streamvos.trajectory.camera_paths import CameraPaths
from streamvos.trajectory.model_shape import shape_warnings


def solve_sub_models(tracks: Path, workspace: Workspace, intrinsics: Intrinsics | None) -> list[SubModel]:
    """Solves the poses of a saved `TrackGraph`, unless the workspace has them. Raises NoModelError."""

    def write_poses(folder: Path) -> None:
        write_colmap_models(folder, solve_poses(TrackGraph.load(tracks), intrinsics))

    return [SubModel(model) for model in read_colmap_models(workspace.cached(SOLVED_POSES, write_poses))]


def solve_and_georeference(problem: PoseProblem) -> Poses:
    """Solves the poses, levels, scales and positions them, and writes them into the model's folder."""
    keyframes = problem.workspace.keyframes
    sub_models = solve_sub_models(problem.tracks, problem.workspace, problem.settings.intrinsics)
    lens_known = problem.settings.intrinsics is not None
    reference = georeference(sub_models, problem.scale_sources, problem.odometry, problem.time_s, keyframes, lens_known)
    write_camera_table(problem.folder / "cameras.csv", sub_models)
    write_sparse_folder(problem.folder / "sparse", sub_models)

    views = [SubModelViews(posed_views(sub_model, keyframes), sub_model.usual_range()) for sub_model in sub_models]
    paths = CameraPaths(
        segments=[
            describe_sub_model(sub_model).model_copy(update={"shape_fault": fault})
            for sub_model, fault in zip(sub_models, reference.shape_faults, strict=True)
        ],
        usual_range=_median_over_keyframes([each.usual_range for each in views], sub_models),
        scale_source=reference.scale_source,
        scale_uncertainty_pct=reference.scale_uncertainty_pct,
        scale_checks=reference.scale_checks,
        origin=reference.origin,
        epsg=reference.epsg,
        z_from_surface=reference.z_from_surface,
    )
    near_range = _median_over_keyframes([sub_model.near_range() for sub_model in sub_models], sub_models)
    return Poses(paths, views, near_range, list(shape_warnings(paths)))


def _median_over_keyframes(values: Sequence[float], sub_models: Sequence[SubModel]) -> float:
    """Returns the median of one value for each sub-model, weighted by its number of keyframes."""
    return float(np.median(np.repeat(values, [len(sub_model.frames) for sub_model in sub_models])))
