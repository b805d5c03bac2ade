"""The 3D stage: structure from motion, georeferencing, multi-view stereo and fusion, then the model's files."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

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
from recon.poses import PoseProblem, find_poses, track_features
from recon.sparse.keyframe_selection import MaskedFrame
from recon.workspace import Workspace
from streamvos.config.recon_settings import ReconSettings
from streamvos.core.progress import Progress, no_progress
from streamvos.core.types import Array, Size
from streamvos.trajectory.odometry import Odometry
from streamvos.trajectory.scale_sources import ScaleSources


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
        problem = PoseProblem(
            tracks=track_features(inputs.frames, inputs.size, workspace, settings),
            time_s=inputs.time_s,
            odometry=inputs.odometry,
            scale_sources=inputs.scale_sources,
            settings=settings,
            workspace=workspace,
            folder=folder,
        )
        poses = find_poses(problem, progress)
    voxel = float(f"{poses.near_range / settings.voxels_per_range:.2g}")  # two significant figures

    with _timed("depth", timings_s):
        views = []
        for number, sub_model in enumerate(poses.views):
            views += measure_depth_maps(sub_model, number, workspace, settings, device, progress)

    with _timed("fusion", timings_s):
        tiles = fuse_tiles(views, voxel, inputs.legend, workspace, progress)
        blanks = locate_blank_seabed(views, voxel, workspace)

    with _timed("writing", timings_s), ThreadPoolExecutor(1) as background:
        progress("Writing the model", 0, None)
        surfaces_written = background.submit(write_surfaces, tiles, folder, inputs.legend, settings)
        write_rasters(tiles, blanks, folder, inputs.legend, poses.paths.origin, poses.paths.epsg)
        surfaces_written.result()

    completeness = measure_completeness(tiles, blanks, views)
    info = ModelInfo(
        **dict(poses.paths),
        voxel=voxel,
        seabed_held=completeness.held,
        settings=settings.model_dump(mode="json"),
        warnings=poses.warnings + completeness.warnings(),
        timings_s=timings_s,
    )
    info.write(folder)
    return info


@contextmanager
def _timed(step: str, timings_s: dict[str, float]) -> Iterator[None]:
    start = time.perf_counter()
    yield
    timings_s[step] = round(time.perf_counter() - start, 3)
