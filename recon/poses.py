"""Finds the camera's poses: tracks features in this process, and solves for the poses in another.

pycolmap is imported only there. On macOS it and torch each bring an OpenMP library, and two in one process abort it.
"""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from recon.dense.posed_views import SubModelViews
from recon.sparse.keyframe_selection import MaskedFrame, select_keyframes
from recon.sparse.track_graph import build_track_graph
from recon.workspace import Workspace
from streamvos.config.recon_settings import ReconSettings
from streamvos.core.child_process import call_in_child
from streamvos.core.images import size_within
from streamvos.core.progress import Progress
from streamvos.core.threads import prefetch
from streamvos.core.types import Array, Size
from streamvos.trajectory.camera_paths import CameraPaths
from streamvos.trajectory.odometry import Odometry
from streamvos.trajectory.scale_sources import ScaleSources

SOLVED_POSES = "poses"
"""The workspace's folder of COLMAP models, before they are georeferenced."""


@dataclass(frozen=True)
class PoseProblem:
    """What the solver's process is given."""

    tracks: Path
    """A saved `TrackGraph`."""
    time_s: Array
    """Indexed by frame number."""
    odometry: Odometry
    scale_sources: ScaleSources
    settings: ReconSettings
    workspace: Workspace
    folder: Path
    """The model's, which gets cameras.csv and the COLMAP models."""


@dataclass(frozen=True)
class Poses:
    """What the solver's process gives back. It holds nothing of pycolmap's."""

    paths: CameraPaths
    views: list[SubModelViews]
    """Of each sub-model."""
    near_range: float
    """The median distance from the camera to the nearer seabed in view."""
    warnings: list[str]


def track_features(frames: Iterable[MaskedFrame], size: Size, workspace: Workspace, settings: ReconSettings) -> Path:
    """Selects keyframes and tracks features through them. Returns the workspace's file of the `TrackGraph`."""
    tracking_size = size_within(size, settings.tracking_pixels)

    def write_tracks(path: Path) -> None:
        with closing(prefetch(select_keyframes(frames, tracking_size, settings.keyframe_shift), 2)) as keyframes:
            build_track_graph(keyframes, workspace.keyframes, tracking_size, settings.masking).save(path)

    return workspace.cached("tracks.npz", write_tracks)


def find_poses(problem: PoseProblem, progress: Progress) -> Poses:
    """Solves and georeferences the poses. Raises NoModelError, or an error of `call_in_child`."""
    if not (problem.workspace.path / SOLVED_POSES).exists():
        progress("Solving camera poses", 0, None)
    return call_in_child("recon.sparse.posing:solve_and_georeference", problem)
