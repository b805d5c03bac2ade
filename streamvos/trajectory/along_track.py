"""Each frame's distance along the transect, from the 3D model, from odometry and navigation, or from odometry alone."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.navigation import Navigation
from streamvos.core.types import Array
from streamvos.trajectory.camera_paths import CameraPaths, SubModelInfo, measured_sub_models
from streamvos.trajectory.logged_positions import LoggedPositions
from streamvos.trajectory.odometry import Odometry
from streamvos.trajectory.odometry_alignment import AlignedOdometry
from streamvos.trajectory.route import Route

_TUNING = TRAJECTORY.along_track


@dataclass(frozen=True)
class TrackSection:
    """A part of the transect whose shape is known in one piece."""

    route: Route
    start: float
    """Its distance along the transect."""
    view_offset: float = 0.0
    """How far ahead of the camera the middle of its view lies."""
    located: bool = False
    """It lies where the navigation puts it, with x east and y north."""


@dataclass(frozen=True)
class AlongTrack:
    """Where the frames lie along the transect. Lengths are metres if there is a `scale_source`, or else relative."""

    distance: Array
    """Of each frame. NaN where it is not known."""
    length: float
    view_length: float
    """How far the camera goes for one picture's worth of new seabed."""
    scale_source: str | None = None
    uncertainty_pct: float | None = None
    """Of the scale, at 95%."""
    sections: Sequence[TrackSection] = ()
    """In order along the transect. Empty if its shape is not known."""
    origin: tuple[float, float] = (0.0, 0.0)
    """Add to x and y to get the coordinates of the navigation."""
    epsg: int | None = None
    depth_m: Array | None = None
    """Of the camera in each frame."""
    logged: LoggedPositions | None = None
    warnings: list[str] = field(default_factory=list)

    def within(self, start: float, length: float) -> AlongTrack:
        """Returns the track as the part of a longer transect that begins at `start`."""
        sections = [replace(section, start=start + section.start) for section in self.sections]
        return replace(self, distance=start + self.distance, length=length, sections=sections)

    def camera_positions(self, distances: Array) -> Array:
        """Returns the positions (n, 3) at these distances. NaN where no section of the track lies."""
        positions = np.full((len(distances), 3), np.nan)
        for section in self.sections:
            along = distances - section.start
            on_section = (along >= 0) & (along <= section.route.length)
            positions[on_section] = section.route.at(along[on_section])
        return positions


def track_from_model(paths: CameraPaths, odometry: Odometry) -> AlongTrack:
    """Measures distances on the 3D model's camera paths, laid end to end. Frames that it does not cover get NaN."""
    sub_models = measured_sub_models(paths)
    distance = np.full(len(odometry.frames), np.nan)
    heights = np.full(len(odometry.frames), np.nan)
    sections = []
    length = 0.0
    for group in _group_by_coordinate_frame(sub_models):
        keyframes = np.concatenate([sub_model.frames for sub_model in group])
        order = np.argsort(keyframes)
        keyframes = keyframes[order]
        centres = np.concatenate([sub_model.centres for sub_model in group])[order]
        looks_at = np.concatenate([sub_model.looks_at for sub_model in group])[order]

        route = Route.from_positions(centres, paths.usual_range)
        keyframe_distances = route.locate(centres)
        keyframe_rows = odometry.rows(keyframes)
        rows = np.flatnonzero(odometry.covered_by(keyframes))
        # Between keyframes the camera's progress follows the picture's motion, not the clock: it may have stopped.
        path_length = odometry.path_length
        distance[rows] = length + np.interp(path_length[rows], path_length[keyframe_rows], keyframe_distances)
        heights[rows] = np.interp(rows, keyframe_rows, centres[:, 2])

        reach = _TUNING.max_view_lead_ranges * paths.usual_range
        view_distances = route.extended(reach).locate(looks_at) - reach
        lead = float(np.median(view_distances - keyframe_distances))
        sections.append(TrackSection(route, length, lead, group[0].located))
        length += route.length
    # Each sub-model's first view took no travel.
    views = odometry.frame_weights[np.isfinite(distance)].sum() - len(sub_models)
    return AlongTrack(
        distance=distance,
        length=length,
        view_length=length / max(views, _TUNING.min_views),
        scale_source=paths.scale_source,
        uncertainty_pct=paths.scale_uncertainty_pct,
        sections=sections,
        origin=paths.origin,
        epsg=paths.epsg,
        depth_m=-heights if paths.z_from_surface else None,
    )


def _group_by_coordinate_frame(sub_models: Sequence[SubModelInfo]) -> list[list[SubModelInfo]]:
    """Puts the located sub-models in one group and each of the others in its own, in order of time."""
    located = [sub_model for sub_model in sub_models if sub_model.located]
    groups = [located] if located else []
    groups += [[sub_model] for sub_model in sub_models if not sub_model.located]
    return sorted(groups, key=lambda group: group[0].frames[0])


def track_from_navigation(
    aligned: AlignedOdometry, navigation: Navigation, length_m: float | None = None
) -> AlongTrack:
    """Measures level distances along odometry that is aligned with the navigation, stretched to any `length_m`."""
    positions_m = np.stack([aligned.path_m.real, aligned.path_m.imag, np.zeros(len(aligned.path_m))], 1)
    route = Route.from_positions(positions_m[aligned.sample_rows], _TUNING.assumed_range_sides * aligned.side_m)
    if length_m:
        centroid_m = positions_m[aligned.sample_rows].mean(0)
        positions_m, vertices_m = (
            centroid_m + (points_m - centroid_m) * length_m / route.length for points_m in (positions_m, route.vertices)
        )
        route = Route(shapely.LineString(vertices_m))
    return AlongTrack(
        distance=route.locate(positions_m),
        length=route.length,
        view_length=route.length / max(aligned.odometry.new_views.sum(), _TUNING.min_views),
        sections=[TrackSection(route, start=0.0, located=True)],
        origin=navigation.origin,
        epsg=navigation.epsg,
    )


def track_from_odometry(odometry: Odometry, length_m: float | None = None) -> AlongTrack:
    """Measures distances in views of new seabed, stretched to `length_m` if given. It assumes a steady altitude."""
    views = np.cumsum(odometry.new_views)
    if length_m and views[-1] > 0:
        view_length_m = length_m / views[-1]
        return AlongTrack(views * view_length_m, length_m, view_length_m)
    return AlongTrack(views, length=float(views[-1]), view_length=1.0)
