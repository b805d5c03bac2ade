"""A reconstruction, stage by stage: choose keyframes, track, solve poses, place, measure depth, fuse, write."""

import csv
import time
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import open3d as o3d
import pycolmap
import torch

from recon.dense.stages import Legend, depth_views, fuse, seabed_held, write_rasters, write_surfaces
from recon.model_info import ModelInfo
from recon.sparse.georeferencing import ScaleHints, georeference
from recon.sparse.keyframe_selection import MaskedFrame, select_keyframes
from recon.sparse.mapping import solve_poses
from recon.sparse.sub_model import SubModel, frame_of
from recon.sparse.track_graph import FeatureGraph, build_graph
from recon.workspace import Workspace
from streamvos.config.intrinsics import Intrinsics
from streamvos.config.recon_settings import ReconSettings
from streamvos.core.images import size_within
from streamvos.core.progress import Progress, no_progress
from streamvos.core.threads import prefetch
from streamvos.core.types import Array, Size
from streamvos.trajectory.camera_paths import SubModelInfo


class Reconstructor:
    """`find_poses`, then `build`. Between them, the caller can see what the segments hold and choose its hints."""

    def __init__(
        self, work: Workspace, settings: ReconSettings, device: torch.device, progress: Progress = no_progress
    ) -> None:
        self._work, self._settings, self._progress, self._device = work, settings, progress, device
        self.timings_s: dict[str, float] = {}

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.timings_s[stage] = round(time.perf_counter() - start, 3)

    def find_poses(self, shots: Iterable[MaskedFrame], size: Size) -> list[SubModel]:
        """`size` is the frames' shape in square pixels. Raises NoModelError if there are no poses to be had."""
        settings, size = self._settings, size_within(size, self._settings.tracking_pixels)

        def track(path: Path) -> None:
            with closing(prefetch(select_keyframes(shots, size, settings.keyframe_shift), 2)) as keyframes:
                build_graph(keyframes, self._work.keyframes, size, settings.masking).save(path)

        def solve(folder: Path) -> None:
            graph = FeatureGraph.load(self._work.made("tracks.npz", track))
            self._progress("Solving camera poses", 0, None)
            _write_models(folder, solve_poses(graph, settings.intrinsics))

        with self._timed("poses"):
            folders = sorted(self._work.made("poses", solve).iterdir(), key=lambda path: int(path.name))
            return [SubModel(pycolmap.Reconstruction(folder)) for folder in folders]

    def build(
        self, segments: Sequence[SubModel], hints: ScaleHints, time_s: Array, legend: Legend, folder: Path
    ) -> ModelInfo:
        """`time_s` is of every frame. model.json is written last, so a model that has one is whole."""
        o3d.utility.set_verbosity_level(o3d.utility.VerbosityLevel.Error)
        settings, work = self._settings, self._work
        placement = georeference(segments, hints, time_s, work.keyframes)
        ranges = [(segment.usual_range(), segment.near_range()) for segment in segments]
        usual_range, near_range = np.median(np.repeat(ranges, [len(s.frames) for s in segments], 0), 0).tolist()
        navigation = hints.navigation if any(segment.located for segment in segments) else None
        origin, epsg = (navigation.origin, navigation.epsg) if navigation else ((0.0, 0.0), None)
        with self._timed("depth"):
            measured = (depth_views(s, i, work, settings, self._device, self._progress) for i, s in enumerate(segments))
            views = [view for of_segment in measured for view in of_segment]
        with self._timed("fusion"):
            tiles = fuse(views, float(f"{near_range / settings.voxels_per_range:.2g}"), legend, work, self._progress)
        with self._timed("writing"), ThreadPoolExecutor(1) as beside:
            self._progress("Writing the model", 0, None)
            surfaces = beside.submit(write_surfaces, tiles, folder, legend, settings)
            write_rasters(tiles, folder, legend, origin, epsg)
            _write_cameras(folder / "cameras.csv", segments)
            _write_sparse(folder / "sparse", segments)
            surfaces.result()
        info = ModelInfo(
            segments=[_describe(segment) for segment in segments],
            voxel=tiles.voxel,
            usual_range=usual_range,
            seabed_held=seabed_held(tiles, views),
            scale_source=placement.source,
            scale_uncertainty_pct=placement.uncertainty_pct,
            origin=origin,
            epsg=epsg,
            z_from_surface=placement.z_from_surface,
            settings=settings,
            warnings=placement.warnings,
            timings_s=self.timings_s,
        )
        info.write(folder)
        return info


def _write_models(folder: Path, models: Sequence[pycolmap.Reconstruction]) -> None:
    for number, model in enumerate(models):
        (folder / str(number)).mkdir(parents=True, exist_ok=True)
        model.write(folder / str(number))


def _write_sparse(folder: Path, segments: Sequence[SubModel]) -> None:
    """Numbered folders, as COLMAP writes them. The largest also lies at the top, where most viewers look."""
    _write_models(folder, [segment.model for segment in segments])
    max(segments, key=lambda segment: len(segment.frames)).model.write(folder)


def _write_cameras(path: Path, segments: Sequence[SubModel]) -> None:
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(["frame", "segment", "x", "y", "z", "qw", "qx", "qy", "qz"])
        for number, segment in enumerate(segments):
            for image in segment.images:
                pose = image.cam_from_world().inverse()
                values = (*pose.translation, *np.roll(pose.rotation.quat, 1))
                table.writerow([frame_of(image), number, *(f"{value:.7f}" for value in values)])


def _describe(segment: SubModel) -> SubModelInfo:
    camera = segment.images[0].camera
    lens = {
        "model": camera.model.name,
        "width": camera.width,
        "height": camera.height,
        "params": camera.params.tolist(),
    }
    return SubModelInfo(
        frames=segment.frames.tolist(),
        centres=segment.centres.round(5).tolist(),
        looks_at=segment.looks_at().round(5).tolist(),
        scaled=segment.scaled,
        located=segment.located,
        lens=Intrinsics.model_validate(lens),
        reprojection_error_px=segment.model.compute_mean_reprojection_error(),
    )
