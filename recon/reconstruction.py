"""The 3D stage: structure from motion, georeferencing, multi-view stereo and fusion, then the model's files."""

import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import open3d as o3d
import torch

from recon.dense.blank_seabed import locate_blank_seabed
from recon.dense.completeness import measure_completeness
from recon.dense.depth_maps import measure_depth_maps
from recon.dense.fusion import fuse_tiles
from recon.dense.geotiffs import write_rasters
from recon.dense.surface import Legend
from recon.dense.surface_files import write_surfaces
from recon.model_info import ModelInfo
from recon.sparse.georeferencing import georeference
from recon.sparse.keyframe_selection import MaskedFrame, select_keyframes
from recon.sparse.mapping import solve_poses
from recon.sparse.sub_model import SubModel
from recon.sparse.sub_model_files import (
    describe_sub_model,
    read_colmap_models,
    write_camera_table,
    write_colmap_models,
    write_sparse_folder,
)
from recon.sparse.track_graph import TrackGraph, build_track_graph
from recon.workspace import Workspace
from streamvos.config.recon_settings import ReconSettings
from streamvos.core.images import size_within
from streamvos.core.progress import Progress, no_progress
from streamvos.core.threads import prefetch
from streamvos.core.types import Array, Size
from streamvos.trajectory.odometry import Odometry
from streamvos.trajectory.scale import ScaleSources, usable_sources


@dataclass(frozen=True)
class ReconstructionInputs:
    """A segmented survey, as the 3D stage needs it."""

    frames: Iterable[MaskedFrame]
    """In order. They are read once, or not at all if the workspace already has the feature tracks."""
    size: Size
    """The frames' shape in square pixels."""
    time_s: Array
    """Indexed by frame number."""
    odometry: Odometry
    scale_sources: ScaleSources
    legend: Legend


def reconstruct(
    inputs: ReconstructionInputs,
    folder: Path,
    workspace: Workspace,
    settings: ReconSettings,
    device: torch.device,
    progress: Progress = no_progress,
) -> ModelInfo:
    """Builds a survey's labelled 3D model in `folder`, or raises NoModelError.

    Steps that the workspace already has are skipped. model.json is written last, so a model that has one is complete.
    """
    o3d.utility.set_verbosity_level(o3d.utility.VerbosityLevel.Error)
    timings_s: dict[str, float] = {}

    with _timed("poses", timings_s):
        sub_models = structure_from_motion(inputs.frames, inputs.size, workspace, settings, progress)

    sources = usable_sources(inputs.scale_sources, inputs.odometry, [sub_model.frames for sub_model in sub_models])
    reference = georeference(sub_models, sources, inputs.time_s, workspace.keyframes)
    usual_range = _median_over_keyframes([sub_model.usual_range() for sub_model in sub_models], sub_models)
    near_range = _median_over_keyframes([sub_model.near_range() for sub_model in sub_models], sub_models)
    voxel = float(f"{near_range / settings.voxels_per_range:.2g}")  # two significant figures

    with _timed("depth", timings_s):
        views = []
        for number, sub_model in enumerate(sub_models):
            views += measure_depth_maps(sub_model, number, workspace, settings, device, progress)

    with _timed("fusion", timings_s):
        tiles = fuse_tiles(views, voxel, inputs.legend, workspace, progress)
        blanks = locate_blank_seabed(views, voxel, workspace)

    with _timed("writing", timings_s), ThreadPoolExecutor(1) as background:
        progress("Writing the model", 0, None)
        surfaces_written = background.submit(write_surfaces, tiles, folder, inputs.legend, settings)
        write_rasters(tiles, blanks, folder, inputs.legend, reference.origin, reference.epsg)
        write_camera_table(folder / "cameras.csv", sub_models)
        write_sparse_folder(folder / "sparse", sub_models)
        surfaces_written.result()

    completeness = measure_completeness(tiles, blanks, views)
    info = ModelInfo(
        segments=[describe_sub_model(sub_model) for sub_model in sub_models],
        voxel=voxel,
        usual_range=usual_range,
        seabed_held=completeness.held,
        scale_source=reference.scale_source,
        scale_uncertainty_pct=reference.scale_uncertainty_pct,
        origin=reference.origin,
        epsg=reference.epsg,
        z_from_surface=reference.z_from_surface,
        settings=settings.model_dump(mode="json"),
        warnings=reference.warnings + completeness.warnings(),
        timings_s=timings_s,
    )
    info.write(folder)
    return info


def structure_from_motion(
    frames: Iterable[MaskedFrame],
    size: Size,
    workspace: Workspace,
    settings: ReconSettings,
    progress: Progress = no_progress,
) -> list[SubModel]:
    """Selects keyframes, tracks features through them and solves their poses, or raises NoModelError."""
    tracking_size = size_within(size, settings.tracking_pixels)

    def write_tracks(path: Path) -> None:
        with closing(prefetch(select_keyframes(frames, tracking_size, settings.keyframe_shift), 2)) as keyframes:
            build_track_graph(keyframes, workspace.keyframes, tracking_size, settings.masking).save(path)

    def write_poses(folder: Path) -> None:
        graph = TrackGraph.load(workspace.cached("tracks.npz", write_tracks))
        progress("Solving camera poses", 0, None)
        write_colmap_models(folder, solve_poses(graph, settings.intrinsics))

    return [SubModel(model) for model in read_colmap_models(workspace.cached("poses", write_poses))]


def _median_over_keyframes(values: Sequence[float], sub_models: Sequence[SubModel]) -> float:
    """Returns the median of one value for each sub-model, weighted by its number of keyframes."""
    return float(np.median(np.repeat(values, [len(sub_model.frames) for sub_model in sub_models])))


@contextmanager
def _timed(step: str, timings_s: dict[str, float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    timings_s[step] = round(time.perf_counter() - start, 3)
