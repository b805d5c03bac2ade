"""The one decision on scale: which source gives a survey its metres, and when none is good enough.

A sub-model takes the first of these that works: the transect's length, laser dots, the log's positions, the log's
altitudes, a given altitude (`scale_sub_model`). A survey takes its 3D model's scale if that spans nearly all of it, or
else the transect's length, or else the log's positions (`scale_survey`).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from streamvos.config.survey import Survey
from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.navigation import Navigation
from streamvos.core.types import Array
from streamvos.trajectory.along_track import AlongTrack, track_from_model, track_from_navigation, track_from_odometry
from streamvos.trajectory.camera_paths import CameraPaths, measured_sub_models
from streamvos.trajectory.navigation_fit import SimilarityFit, fit_similarity, fit_slope, fixes_along, horizontal
from streamvos.trajectory.odometry import Odometry
from streamvos.trajectory.odometry_alignment import align_odometry
from streamvos.trajectory.route import Route

_TUNING = TRAJECTORY.scale

# For normally distributed values:
_STD_PER_MAD = 1.48
_MEDIAN_ERROR_PER_MEAN_ERROR = 1.25
_Z_95 = 1.96

_NAVIGATION_REMEDY = "Check that it is the vehicle's track, its units and --nav-offset."

NavigationLoader = Callable[[], Navigation | None]
"""Reads the survey's logs. It is called only if they are needed."""


@dataclass(frozen=True)
class ScaleSources:
    """What the user gave that could put a 3D model in metres."""

    length_m: float | None = None
    """Of the whole transect."""
    laser_spacing_m: float | None = None
    navigation: Navigation | None = None
    altitude_m: float | None = None


@dataclass(frozen=True)
class SubModelMeasurements:
    """What a sub-model measures. It is level, lies along x, and has its usual range as the unit of length."""

    centres: Array
    """(keyframes, 3): the camera centres, in order of time."""
    time_s: Array
    """Of each keyframe."""
    altitudes: Callable[[], Array]
    """Measures the camera's height above the seabed, in each keyframe that sees enough of it."""
    laser_spacings: Callable[[], Array]
    """Measures the distance between the beams, in each searched keyframe that shows both dots."""


@dataclass(frozen=True)
class ScaleEstimate:
    """A sub-model's scale, and what gave it."""

    source: Literal["length", "lasers", "navigation", "altitude"]
    metres_per_unit: float
    uncertainty_pct: float | None = None
    """At 95%. None for a figure that the user gave."""


@dataclass(frozen=True)
class ScaleDecision:
    """The scale chosen for a sub-model, if any, and why sources before it were refused."""

    estimate: ScaleEstimate | None
    warnings: list[str]


@dataclass(frozen=True)
class SurveyScale:
    """The scale chosen for a survey, and the distances that follow from it."""

    track: AlongTrack
    """Where each frame is along the transect."""
    model_track: AlongTrack | None
    """The same by the 3D model, which may span only a part of the survey."""
    model_span: float
    """The share of the travel that the model's measured sub-models span."""
    source: str | None
    """What gave the metres. None if all lengths are relative."""
    uncertainty_pct: float | None


def is_acceptable(
    fit: SimilarityFit, usual_range: float | None = None, max_uncertainty_pct: float = _TUNING.max_uncertainty_pct
) -> bool:
    """Tells whether a fit to the navigation is certain enough and, given the range in the path's units, plausible.

    A fit that puts the seabed nearer or farther than a camera can film it is of the wrong log, or in the wrong unit.
    """
    if not np.isfinite(fit.uncertainty_pct) or fit.uncertainty_pct > max_uncertainty_pct:
        return False
    nearest_m, farthest_m = _TUNING.plausible_range_m
    return usual_range is None or nearest_m < usual_range * fit.scale < farthest_m


def usable_sources(sources: ScaleSources, odometry: Odometry, keyframes_by_sub_model: Sequence[Array]) -> ScaleSources:
    """Drops the transect's length from the sources, unless one sub-model runs from end to end."""
    if len(keyframes_by_sub_model) == 1:
        (keyframes,) = keyframes_by_sub_model
        if odometry.share_covered_by(keyframes) >= _TUNING.min_share_for_length:
            return sources
    return replace(sources, length_m=None)


def scale_sub_model(measured: SubModelMeasurements, sources: ScaleSources) -> ScaleDecision:
    """Scales a sub-model by the first of the `usable_sources` that works."""
    warnings: list[str] = []
    estimate = (
        _scale_by_length(measured, sources.length_m)
        or _scale_by_lasers(measured, sources.laser_spacing_m, warnings)
        or _scale_by_logged_positions(measured, sources.navigation, warnings)
        or _scale_by_logged_altitudes(measured, sources.navigation)
        or _scale_by_given_altitude(measured, sources.altitude_m)
    )
    return ScaleDecision(estimate, warnings)


def disagreement_warnings(estimate: ScaleEstimate, fit: SimilarityFit) -> list[str]:
    """Warns if the navigation, fitted to a sub-model that another source put in metres, disagrees with that source."""
    tolerance = _TUNING.disagreement_margin + fit.uncertainty_pct / 100
    if estimate.source != "navigation" and abs(fit.scale - 1) > tolerance:
        return [f"The navigation makes the transect {fit.scale:.2f} times as long as the scale used. Check both."]
    return []


def summarise_scales(estimates: Sequence[ScaleEstimate]) -> tuple[str | None, float | None]:
    """Returns the source and the uncertainty that a model states: its sub-models' first, and their worst."""
    source = estimates[0].source if estimates else None
    uncertainties = [estimate.uncertainty_pct for estimate in estimates if estimate.uncertainty_pct is not None]
    return source, max(uncertainties, default=None)


def scale_survey(
    odometry: Odometry, time_s: Array, survey: Survey, load_navigation: NavigationLoader, paths: CameraPaths | None
) -> SurveyScale:
    """Locates each frame along the transect: by the 3D model if it spans nearly all of it, or else by odometry."""
    model_track = None
    model_span = 0.0
    if paths:
        keyframes = np.unique(np.concatenate([sub_model.frames for sub_model in measured_sub_models(paths)]))
        model_span = odometry.share_covered_by(keyframes)
        model_track = track_from_model(paths, odometry)
    if model_track and model_span >= _TUNING.min_model_share:
        track = model_track
    else:
        track = _track_without_model(odometry, time_s, survey, load_navigation)
    scaled = track if track.scale_source or not model_track else model_track
    return SurveyScale(track, model_track, model_span, scaled.scale_source, scaled.uncertainty_pct)


def _track_without_model(
    odometry: Odometry, time_s: Array, survey: Survey, load_navigation: NavigationLoader
) -> AlongTrack:
    if survey.length_m:
        return track_from_odometry(odometry, survey.length_m)
    navigation = load_navigation()
    if not navigation or not len(navigation.position_m.time_s):
        return track_from_odometry(odometry)
    aligned = align_odometry(odometry, time_s, navigation)
    # The odometry's own drift inflates the first fit's uncertainty, so the limit applies once that is taken out.
    if aligned and is_acceptable(aligned.fit, TRAJECTORY.along_track.assumed_range_sides, max_uncertainty_pct=np.inf):
        aligned = aligned.without_drift()
        if is_acceptable(aligned.fit):
            return track_from_navigation(aligned, time_s, navigation)
    warning = (
        "The navigation does not follow the camera's path closely enough to give a scale, so distances are relative. "
        f"{_NAVIGATION_REMEDY}"
    )
    return replace(track_from_odometry(odometry), warnings=[warning])


def _scale_by_length(measured: SubModelMeasurements, length_m: float | None) -> ScaleEstimate | None:
    if not length_m:
        return None
    return ScaleEstimate("length", length_m / Route.from_positions(measured.centres, usual_range=1).length)


def _scale_by_lasers(
    measured: SubModelMeasurements, spacing_m: float | None, warnings: list[str]
) -> ScaleEstimate | None:
    if not spacing_m:
        return None
    spacings = measured.laser_spacings()
    searched = min(len(measured.centres), TRAJECTORY.laser_dots.max_keyframes)
    if len(spacings) >= max(_TUNING.min_laser_keyframes, _TUNING.min_laser_share * searched):
        spacing, uncertainty_pct = _median_and_uncertainty_pct(spacings)
        if uncertainty_pct < _TUNING.max_uncertainty_pct:
            return ScaleEstimate("lasers", spacing_m / spacing, uncertainty_pct)
    warnings.append("No steady pair of red or green laser dots was found, so they give no scale.")
    return None


def _scale_by_logged_positions(
    measured: SubModelMeasurements, navigation: Navigation | None, warnings: list[str]
) -> ScaleEstimate | None:
    if not navigation:
        return None
    path = horizontal(measured.centres)
    fit = fit_similarity(path, fixes_along(path, measured.time_s, navigation))
    if fit is None:
        return None
    if not is_acceptable(fit, usual_range=1):
        warnings.append(
            f"The navigation scatters by {fit.scatter_m:.1f} m about the camera's path, too much for its length, "
            f"so its positions give no scale. {_NAVIGATION_REMEDY}"
        )
        return None
    # The fixes give the run, and the depth gauge the rise.
    x_m, _, z_m = measured.centres.T * fit.scale
    slope = fit_slope(x_m, -navigation.depth_m.at(measured.time_s) - z_m)
    return ScaleEstimate("navigation", fit.scale * float(np.hypot(1, slope)), fit.uncertainty_pct)


def _scale_by_logged_altitudes(measured: SubModelMeasurements, navigation: Navigation | None) -> ScaleEstimate | None:
    if not navigation:
        return None
    altitudes_m = navigation.altitude_m.at(measured.time_s)
    altitudes = measured.altitudes()
    logged = np.isfinite(altitudes_m)
    if len(altitudes) != len(altitudes_m) or logged.sum() < _TUNING.min_logged_altitudes:
        return None
    metres_per_unit, uncertainty_pct = _median_and_uncertainty_pct((altitudes_m / altitudes)[logged])
    if metres_per_unit > 0 and uncertainty_pct < _TUNING.max_uncertainty_pct:
        return ScaleEstimate("altitude", metres_per_unit, uncertainty_pct)
    return None


def _scale_by_given_altitude(measured: SubModelMeasurements, altitude_m: float | None) -> ScaleEstimate | None:
    if not altitude_m:
        return None
    altitude = float(np.median(measured.altitudes()))
    return ScaleEstimate("altitude", altitude_m / altitude) if altitude > 0 else None


def _median_and_uncertainty_pct(values: Array) -> tuple[float, float]:
    """Returns the median of keyframes' measurements, and its 95% uncertainty from their median absolute deviation."""
    from scipy.stats import median_abs_deviation  # slow to import, and most runs do not get here

    median = float(np.median(values))
    std = _STD_PER_MAD * float(median_abs_deviation(values))
    independent_count = max(1, len(values) / _TUNING.keyframes_per_measurement)
    return median, 100 * _Z_95 * _MEDIAN_ERROR_PER_MEAN_ERROR * std / median / independent_count**0.5
