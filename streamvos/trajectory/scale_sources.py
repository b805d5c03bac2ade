"""What each source of scale makes of a 3D sub-model: an estimate with its uncertainty, or the reason for none."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.navigation import Navigation
from streamvos.core.navigation_record import ScaleCheck, ScaleSource, Segment, Verdict
from streamvos.core.types import Array
from streamvos.trajectory.navigation_fit import SimilarityFit, fit_similarity, fit_slope, fixes_along, horizontal

_TUNING = TRAJECTORY.scale

# For normally distributed values:
_STD_PER_MAD = 1.48
_MEDIAN_ERROR_PER_MEAN_ERROR = 1.25
_Z_95 = 1.96

CLOCK_IN_DOUBT = "the log's clock is not confirmed"
_NAVIGATION_REMEDY = "Check that it is the vehicle's track, its units and --nav-offset"
_OPEN_FOCAL_LENGTH = (
    "the camera's motion leaves its focal length open, which stretches the model. Pass --intrinsics, or --length"
)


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
    route_length: float
    travel_share: float | None
    """The share of the survey's travel from its first keyframe to its last. None unless it holds nearly all."""
    altitudes: Callable[[], Array]
    """Measures the camera's height above the seabed in each keyframe. NaN where it sees too little."""
    laser_spacings: Callable[[], Array]
    """Measures the distance between the beams, in each searched keyframe that shows both dots."""
    focal_uncertainty_pct: float = 0.0
    """A wrong focal length stretches the model along the optical axis by as much."""
    forward_share: float = 0.0
    """How much of that stretch falls on the path: the squared cosine between the axis and the direction of travel."""


@dataclass(frozen=True)
class ScaleEstimate:
    """A scale, and what gave it."""

    source: ScaleSource
    metres_per_unit: float
    uncertainty_pct: float
    """At 95%."""

    def as_check(self, verdict: Verdict, path_length: float, segment: Segment) -> ScaleCheck:
        """Records what it makes of a path whose length is in its unit."""
        return ScaleCheck(
            source=self.source,
            segment=segment,
            length_m=round(self.metres_per_unit * path_length, 3),
            uncertainty_pct=round(self.uncertainty_pct, 1),
            verdict=verdict,
        )


@dataclass(frozen=True)
class Refusal:
    """Why a source gives no scale."""

    source: ScaleSource
    reason: str


Candidate = ScaleEstimate | Refusal


def sub_model_candidates(measured: SubModelMeasurements, sources: ScaleSources) -> list[Candidate]:
    """Tries every source that was given, in order of preference."""
    navigation = sources.navigation or Navigation()
    candidates = []
    if sources.length_m and measured.travel_share:
        candidates.append(by_length(sources.length_m, measured.route_length, measured.travel_share))
    if sources.laser_spacing_m:
        candidates.append(_by_lasers(measured, sources.laser_spacing_m))
    if len(navigation.position_m.time_s):
        candidates.append(_by_logged_positions(measured, navigation))
    if len(navigation.altitude_m.time_s):
        candidates.append(_by_logged_altitudes(measured, navigation))
    if sources.altitude_m:
        candidates.append(_by_given_altitude(measured, sources.altitude_m))
    return candidates


def by_length(length_m: float, path_length: float, travel_share: float = 1.0) -> Candidate:
    """Scales a path that makes up this share of a transect of known length."""
    if path_length <= 0:
        return Refusal("length", "the camera does not travel")
    beyond_pct = _TUNING.odometry_uncertainty_pct * (1 - travel_share)
    uncertainty_pct = math.hypot(_TUNING.length_uncertainty_pct, beyond_pct)
    return ScaleEstimate("length", length_m * travel_share / path_length, uncertainty_pct)


def refuse_fit(fit: SimilarityFit | None, navigation: Navigation, time_s: Array) -> Refusal | None:
    """Says why a fit of the camera's path at these times to the log gives no scale. None if it gives one."""
    if navigation.clock_in_doubt:
        return Refusal("navigation", CLOCK_IN_DOUBT)
    if fit and fit.scale < _TUNING.min_fitted_scale:
        return Refusal("navigation", f"the logged position stays still while the camera moves. {_NAVIGATION_REMEDY}")
    # Between its fixes a log is a straight line, which fits any steady camera, however wrong those fixes are.
    first, end = np.searchsorted(navigation.position_m.time_s, [time_s[0] - 1e-3, time_s[-1] + 1e-3])
    if end - first < _TUNING.min_distinct_fixes:
        return Refusal("navigation", "the log has too few distinct fixes along the camera's path")
    if fit is None:
        return Refusal("navigation", "too little of the camera's travel could be followed while the log has fixes")
    if fit.uncertainty_pct > _TUNING.max_uncertainty_pct:
        reason = f"the fixes scatter by {fit.scatter_m:.2g} m about the camera's path, too much for its length"
        return Refusal("navigation", f"{reason}. {_NAVIGATION_REMEDY}")
    return None


def _by_lasers(measured: SubModelMeasurements, spacing_m: float) -> Candidate:
    spacings = measured.laser_spacings()
    searched = min(len(measured.centres), TRAJECTORY.laser_dots.max_keyframes)
    unsteady = Refusal("lasers", "no steady pair of red or green laser dots was found")
    if len(spacings) < max(_TUNING.min_laser_keyframes, _TUNING.min_laser_share * searched):
        return unsteady
    spacing, scatter_pct = _median_and_uncertainty_pct(spacings)
    uncertainty_pct = math.hypot(scatter_pct, _TUNING.laser_uncertainty_pct)
    if uncertainty_pct > _TUNING.max_uncertainty_pct:
        return unsteady
    estimate = ScaleEstimate("lasers", spacing_m / spacing, uncertainty_pct)
    return _with_focal_length(estimate, measured.forward_share * measured.focal_uncertainty_pct)


def _by_logged_positions(measured: SubModelMeasurements, navigation: Navigation) -> Candidate:
    path = horizontal(measured.centres)
    fit = fit_similarity(path, fixes_along(path, measured.time_s, navigation))
    if refusal := refuse_fit(fit, navigation, measured.time_s):
        return refusal
    assert fit is not None
    # The fixes give the run, and the depth gauge the rise.
    x_m, _, z_m = measured.centres.T * fit.scale
    slope = fit_slope(x_m, -navigation.depth_m.at(measured.time_s) - z_m)
    return ScaleEstimate("navigation", fit.scale * float(np.hypot(1, slope)), fit.uncertainty_pct)


def _by_logged_altitudes(measured: SubModelMeasurements, navigation: Navigation) -> Candidate:
    if navigation.clock_in_doubt:
        return Refusal("logged altitude", CLOCK_IN_DOUBT)
    altitudes = measured.altitudes()
    ratios = navigation.altitude_m.at(measured.time_s)[altitudes > 0] / altitudes[altitudes > 0]
    ratios = ratios[np.isfinite(ratios)]
    if len(ratios) < _TUNING.min_logged_altitudes:
        return Refusal("logged altitude", f"only {len(ratios)} keyframes have both an echo and seabed under them")
    metres_per_unit, scatter_pct = _median_and_uncertainty_pct(ratios)
    uncertainty_pct = math.hypot(scatter_pct, _TUNING.sounder_uncertainty_pct)
    if uncertainty_pct > _TUNING.max_uncertainty_pct:
        reason = "it does not follow the camera's height in the 3D model. Check the echoes and --nav-offset"
        return Refusal("logged altitude", reason)
    estimate = ScaleEstimate("logged altitude", metres_per_unit, uncertainty_pct)
    return _with_focal_length(estimate, measured.focal_uncertainty_pct)


def _by_given_altitude(measured: SubModelMeasurements, altitude_m: float) -> Candidate:
    altitudes = measured.altitudes()
    if not (altitudes > 0).any():
        return Refusal("altitude", "the 3D model has no seabed under the camera")
    altitude = float(np.median(altitudes[altitudes > 0]))
    estimate = ScaleEstimate("altitude", altitude_m / altitude, _TUNING.altitude_uncertainty_pct)
    return _with_focal_length(estimate, measured.focal_uncertainty_pct)


def _with_focal_length(estimate: ScaleEstimate, focal_share_pct: float) -> Candidate:
    """Adds the focal length's part to an estimate's uncertainty, and refuses it if that makes too much."""
    uncertainty_pct = math.hypot(estimate.uncertainty_pct, focal_share_pct)
    if uncertainty_pct > _TUNING.max_uncertainty_pct:
        return Refusal(estimate.source, _OPEN_FOCAL_LENGTH)
    return ScaleEstimate(estimate.source, estimate.metres_per_unit, uncertainty_pct)


def _median_and_uncertainty_pct(values: Array) -> tuple[float, float]:
    """Returns the median of keyframes' measurements, and its 95% uncertainty from their median absolute deviation."""
    from scipy.stats import median_abs_deviation  # slow to import, and most runs do not get here

    median = float(np.median(values))
    std = _STD_PER_MAD * float(median_abs_deviation(values))
    independent_count = max(1, len(values) / _TUNING.keyframes_per_measurement)
    return median, 100 * _Z_95 * _MEDIAN_ERROR_PER_MEAN_ERROR * std / median / independent_count**0.5
