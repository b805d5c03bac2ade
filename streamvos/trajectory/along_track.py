"""Where each frame is along the transect, from the 3D model or, without one, from the picture's motion."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from streamvos.core.navigation import Navigation
from streamvos.core.types import Array
from streamvos.trajectory.camera_paths import CameraPaths, measured_sub_models
from streamvos.trajectory.navigation_fit import (
    MAX_UNCERTAINTY_PCT,
    PLAUSIBLE_RANGE_M,
    fit_track,
    fixes_for,
    robust_fit,
)
from streamvos.trajectory.odometry import Odometry
from streamvos.trajectory.route import Route

WHOLE = 0.9
"""The share of a survey that counts as nearly all of it."""
_MAX_KNOTS = 400


@dataclass(frozen=True)
class TrackSection:
    """A part of the transect whose shape is known in one piece."""

    route: Route
    start: float
    """Its distance along the transect."""
    lead: float = 0.0
    """How far ahead of the camera the middle of its view lies."""
    located: bool = False


@dataclass(frozen=True)
class AlongTrack:
    distance: Array
    """Of each frame. NaN where it is not known."""
    length: float
    view_length: float
    """How far the camera goes for one picture's worth of new seabed."""
    scale_source: str | None = None
    """None if the lengths are relative."""
    uncertainty_pct: float | None = None
    legs: Sequence[TrackSection] = ()
    origin: tuple[float, float] = (0.0, 0.0)
    epsg: int | None = None
    depth_m: Array | None = None
    """Of the camera in each frame."""
    warnings: list[str] = field(default_factory=list)


def track_from_model(info: CameraPaths, travel: Odometry) -> AlongTrack:
    segments = measured_sub_models(info)
    located = [segment for segment in segments if segment.located]
    groups = sorted(filter(None, [located, *([s] for s in segments if not s.located)]), key=lambda g: g[0].frames[0])
    distance, legs, start = np.full(len(travel.frame_weights), np.nan), [], 0.0
    heights = distance.copy()
    for group in groups:
        frames, centres, looks_at = (
            np.concatenate([getattr(s, n) for s in group]) for n in ("frames", "centres", "looks_at")
        )
        order = np.argsort(frames)
        frames, centres, looks_at = frames[order], centres[order], looks_at[order]
        route = Route.of(centres, info.usual_range)
        along, held = route.locate(centres), np.flatnonzero(travel.held_by(frames))
        rows = travel.rows(frames)
        # Between keyframes the camera's progress follows the picture's motion, not the clock: it may have stopped.
        distance[held] = start + np.interp(travel.swept[held], travel.swept[rows], along)
        heights[held] = np.interp(held, rows, centres[:, 2])
        reach = 3 * info.usual_range
        lead = float(np.median(route.extended(reach).locate(looks_at) - reach - along))
        legs.append(TrackSection(route, start, lead, group[0].located))
        start += route.length
    views = travel.frame_weights[np.isfinite(distance)].sum() - len(segments)
    return AlongTrack(
        distance,
        start,
        start / max(views, 0.1),
        info.scale_source,
        info.scale_uncertainty_pct,
        legs,
        info.origin,
        info.epsg,
        -heights if info.z_from_surface else None,
    )


def track_from_odometry(travel: Odometry, length_m: float | None = None, warnings: Sequence[str] = ()) -> AlongTrack:
    """Takes the camera's height as steady."""
    position = np.cumsum(travel.onward_views)
    if length_m and position[-1] > 0:
        scale = length_m / position[-1]
        return AlongTrack(position * scale, length_m, scale, "length", warnings=list(warnings))
    return AlongTrack(position, float(position[-1]), 1.0, warnings=list(warnings))


def track_from_navigation(travel: Odometry, time_s: Array, navigation: Navigation) -> AlongTrack | None:
    """Fits the path that the picture's motion traces to the fixes. None if they cannot support a scale."""
    # Samples are even in the way swum, so that a long hover has no more say than a short one.
    picked = np.unique(np.searchsorted(travel.swept, np.arange(travel.swept[0], travel.swept[-1], 0.08)))
    picked = np.union1d(picked, [len(time_s) - 1])
    path = travel.path[picked]
    fixes = fixes_for(path, time_s[picked], navigation)
    fit = fit_track(path, fixes)
    if (
        not fit
        or not np.isfinite(fit.uncertainty_pct)
        or not PLAUSIBLE_RANGE_M[0] < 2 * abs(fit.gain) < PLAUSIBLE_RANGE_M[1]
    ):
        return None
    side_m, track = abs(fit.gain), fit.gain * travel.path + fit.offset
    # The picture's path drifts, and shrinks when the camera rises. The fixes correct it, on a scale long enough for
    # their own scatter to average out.
    known = np.isfinite(fixes)
    residuals = (fixes - track[picked])[known]
    for views in (2, 8, 32):
        knots = np.linspace(travel.swept[0], travel.swept[-1], min(2 + int(np.ptp(travel.swept) / views), _MAX_KNOTS))
        design = np.stack([np.interp(travel.swept[picked][known], knots, hat) for hat in np.eye(len(knots))], 1)
        shifts, _, scatter_m = robust_fit(design, residuals)
        if scatter_m < 0.02 * views * side_m and np.abs(np.diff(shifts)).max() < 0.6 * np.diff(knots)[0] * side_m:
            track = track + np.interp(travel.swept, knots, shifts)
            fit = fit_track(track[picked], fixes) or fit
            break
    if fit.uncertainty_pct > MAX_UNCERTAINTY_PCT:
        return None
    positions = np.stack([track.real, track.imag, np.zeros(len(track))], 1)
    route, depth_m = Route.of(positions[picked], 2 * side_m), navigation.depth_m.at(time_s)
    view_m = route.length / max(travel.onward_views.sum(), 0.1)
    legs = [TrackSection(route, 0.0, located=True)]
    return AlongTrack(
        route.locate(positions),
        route.length,
        view_m,
        "navigation",
        fit.uncertainty_pct,
        legs,
        navigation.origin,
        navigation.epsg,
        depth_m,
    )
