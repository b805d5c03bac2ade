"""The logged positions during a survey, which are kept whether or not they give a scale."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamvos.core.navigation import Navigation
from streamvos.core.types import Array
from streamvos.trajectory.camera_paths import CameraPaths
from streamvos.trajectory.navigation_fit import fixes_along, horizontal
from streamvos.trajectory.odometry import Odometry
from streamvos.trajectory.odometry_alignment import align_odometry


@dataclass(frozen=True)
class PathAndFixes:
    """The camera's path and the fixes at the same times, both as east + i north in metres. A lacking fix is NaN."""

    time_s: Array
    path_m: Array
    fixes_m: Array


@dataclass(frozen=True)
class LoggedPositions:
    """Where the log puts each frame, and the camera's path beside it."""

    fixes_m: Array
    """Of each frame: east + i north in the log's own coordinates, or NaN."""
    epsg: int | None
    pieces: list[PathAndFixes]
    """The 3D model's located segments, or else the odometry, fitted to the fixes as well as it can be."""

    @classmethod
    def of(cls, navigation: Navigation, odometry: Odometry, time_s: Array, paths: CameraPaths | None) -> Self | None:
        """Gathers them for a survey. None if no frame has a fix."""
        fixes_m = navigation.position_m.at(time_s)
        if not np.isfinite(fixes_m).any():
            return None
        pieces = _located_segments(paths, navigation, odometry, time_s) if paths else []
        if not pieces and (aligned := align_odometry(odometry, time_s, navigation)):
            rows = aligned.sample_rows
            pieces = [PathAndFixes(time_s[rows], aligned.path_m[rows], aligned.fixes_m)]
        return cls(fixes_m + complex(*navigation.origin), navigation.epsg, pieces)


def _located_segments(
    paths: CameraPaths, navigation: Navigation, odometry: Odometry, time_s: Array
) -> list[PathAndFixes]:
    pieces = []
    for segment in (segment for segment in paths.segments if segment.located):
        keyframe_times_s = time_s[odometry.rows(np.array(segment.frames))]
        path_m = horizontal(np.array(segment.centres)) + complex(*paths.origin) - complex(*navigation.origin)
        pieces.append(PathAndFixes(keyframe_times_s, path_m, fixes_along(path_m, keyframe_times_s, navigation)))
    return pieces
