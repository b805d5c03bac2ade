"""The one decision on scale: which source gives a survey its metres, and when none is good enough.

A sub-model tries the transect's length, laser dots, the log's positions, the log's altitudes and a given altitude
(`scale_sub_model`). A survey takes its 3D model's scale if that spans nearly all of it, or else tries the transect's
length and the log's positions on the odometry (`scale_survey`). Either way, `scale_checks` weighs them together.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamvos.config.survey import Survey
from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.errors import InputError
from streamvos.core.navigation import Navigation
from streamvos.core.navigation_record import NavigationRecord, ScaleCheck, Verdict
from streamvos.core.types import Array
from streamvos.trajectory.along_track import AlongTrack, track_from_model, track_from_navigation, track_from_odometry
from streamvos.trajectory.camera_paths import CameraPaths, measured_sub_models
from streamvos.trajectory.logged_positions import LoggedPositions
from streamvos.trajectory.model_shape import is_false, shape_warnings
from streamvos.trajectory.odometry import Odometry
from streamvos.trajectory.odometry_alignment import AlignedOdometry, align_odometry
from streamvos.trajectory.scale_checks import (
    ScaleDecision,
    agree,
    decide_scale,
    scale_warnings,
    widened_uncertainty_pct,
)
from streamvos.trajectory.scale_sources import (
    Candidate,
    Refusal,
    ScaleEstimate,
    ScaleSources,
    SubModelMeasurements,
    by_length,
    refuse_fit,
    sub_model_candidates,
)

_TUNING = TRAJECTORY.scale

NavigationLoader = Callable[[], Navigation | None]
"""Reads the survey's logs."""


@dataclass(frozen=True)
class SurveyScale:
    """The scale chosen for a survey, and the distances that follow from it."""

    track: AlongTrack
    """Where each frame is along the transect. Its warnings are all those of the scale and the logs."""
    model_track: AlongTrack | None
    """The same by the 3D model, which may span only a part of the survey."""
    model_span: float
    """The share of the travel that the model's measured sub-models span."""
    source: str | None
    """What gave the metres. None if all lengths are relative."""
    uncertainty_pct: float | None
    checks: Sequence[ScaleCheck] = ()
    navigation: NavigationRecord | None = None


def travel_share(odometry: Odometry, keyframes: Array) -> float | None:
    """Returns the share of the transect's length that a sub-model has. None unless it holds nearly all the survey."""
    if odometry.share_covered_by(keyframes) < _TUNING.min_model_share:
        return None
    start, end = odometry.progress_at(keyframes[[0, -1]])
    return float(end - start) or 1.0


def scale_sub_model(measured: SubModelMeasurements, sources: ScaleSources, segment: int = 0) -> ScaleDecision:
    """Scales a sub-model by all the sources that were given."""
    return decide_scale(sub_model_candidates(measured, sources), measured.route_length, usual_range=1, segment=segment)


def summarise_scales(estimates: Sequence[ScaleEstimate]) -> tuple[str | None, float | None]:
    """Returns what a model states of its sub-models: each of their sources, and their worst uncertainty."""
    sources = dict.fromkeys(estimate.source.removeprefix("logged ") for estimate in estimates)
    return ", ".join(sources) or None, max((estimate.uncertainty_pct for estimate in estimates), default=None)


def scale_survey(
    odometry: Odometry, time_s: Array, survey: Survey, load_navigation: NavigationLoader, paths: CameraPaths | None
) -> SurveyScale:
    """Locates each frame along the transect: by the 3D model if it spans nearly all of it, or else by odometry.

    A false model gets no track, and so is not measured at all.
    """
    lack = "that needs a 3D model"
    false_model_warnings: list[str] = []
    if paths and is_false(paths):
        lack = "the 3D model seems to have curled up"
        false_model_warnings = list(shape_warnings(paths))
        paths = None
    model_track = None
    model_span = 0.0
    checks: list[ScaleCheck] = []
    if paths:
        keyframes = np.unique(np.concatenate([sub_model.frames for sub_model in measured_sub_models(paths)]))
        model_span = odometry.share_covered_by(keyframes)
        model_track, checks = _measure_model(paths, odometry, survey.length_m)
    by_model = model_span >= _TUNING.min_model_share
    navigation = _load(load_navigation, needed=not by_model)
    if model_track and by_model:
        track = model_track
    else:
        track, odometry_checks = _track_without_model(odometry, time_s, survey, navigation)
        checks = [*checks, *odometry_checks]
    if not paths and not track.scale_source:
        checks += decide_scale(list(_needing_model(survey, navigation, lack)), 1, 1).checks

    scaled = track if track.scale_source or not model_track else model_track
    warnings = [*false_model_warnings, *navigation.warnings, *scale_warnings(checks)]
    warnings += _earlier_model_warnings(paths, navigation)
    if survey.may_give_scale and not scaled.scale_source:
        warnings.append("Nothing that was given yields a scale, so lengths are relative.")
    track = replace(
        track,
        depth_m=navigation.depth_m.at(time_s) if track.depth_m is None else track.depth_m,
        logged=LoggedPositions.of(navigation, odometry, time_s, paths),
        warnings=warnings,
    )
    model_track = track if by_model else model_track
    return SurveyScale(
        track, model_track, model_span, scaled.scale_source, scaled.uncertainty_pct, checks, navigation.record
    )


def _load(load_navigation: NavigationLoader, needed: bool) -> Navigation:
    """Reads the logs. A model has its metres and its place already, so it does without logs that are gone."""
    try:
        return load_navigation() or Navigation()
    except InputError as error:
        if needed:
            raise
        return Navigation(warnings=(f"The 3D model keeps its scale, but its logs were not read again. {error}",))


def _measure_model(
    paths: CameraPaths, odometry: Odometry, length_m: float | None
) -> tuple[AlongTrack, list[ScaleCheck]]:
    """Measures along the model. If it has its scale from the length, it is laid in its place on the whole transect."""
    track = track_from_model(paths, odometry)
    checks = paths.scale_checks or []
    if not length_m or not checks or not track.scale_source:
        return track, checks
    segments = measured_sub_models(paths)
    spans = np.array([odometry.progress_at(np.array(segment.frames)[[0, -1]]) for segment in segments])
    if track.scale_source == "length":
        return track.within(spans[0, 0] * length_m, length_m), checks
    if any(check.source == "length" for check in checks):
        return track, checks
    return _check_against_length(track, checks, by_length(length_m, track.length, float(np.diff(spans).sum())))


def _check_against_length(
    track: AlongTrack, checks: list[ScaleCheck], given: Candidate
) -> tuple[AlongTrack, list[ScaleCheck]]:
    """Checks a model's metres against its share of a length that no one segment holds enough of to be scaled by."""
    if isinstance(given, Refusal) or not given.metres_per_unit:
        return track, checks
    used = [check for check in checks if check.verdict == "used"]
    own = ScaleEstimate(used[0].source, 1.0, track.uncertainty_pct or 0)
    verdict: Verdict = "agrees" if agree(own, given) else "disagrees"
    if len(used) == 1:
        added = [given.as_check(verdict, track.length, used[0].segment)]
    else:
        added = [own.as_check("used", track.length, "all"), given.as_check(verdict, track.length, "all")]
    uncertainty_pct = own.uncertainty_pct if verdict == "agrees" else widened_uncertainty_pct(own, given)
    return replace(track, uncertainty_pct=uncertainty_pct), [*checks, *added]


def _track_without_model(
    odometry: Odometry, time_s: Array, survey: Survey, navigation: Navigation
) -> tuple[AlongTrack, list[ScaleCheck]]:
    """Scales the odometry, in whose unit of a view the range is taken to be `assumed_range_sides`."""
    views = float(odometry.new_views.sum())
    candidates = [by_length(survey.length_m, views)] if survey.length_m else []
    aligned = None
    if len(navigation.position_m.time_s):
        aligned = align_odometry(odometry, time_s, navigation)
        candidates.append(_by_aligned_odometry(aligned, navigation, time_s, views))
    decision = decide_scale(candidates, views, TRAJECTORY.along_track.assumed_range_sides)
    estimate = decision.estimate
    if estimate is None:
        return track_from_odometry(odometry), decision.checks
    length_m = survey.length_m if estimate.source == "length" else None
    if aligned and decision.accepts("navigation"):
        track = track_from_navigation(aligned, navigation, length_m)
    else:
        track = track_from_odometry(odometry, length_m)
    return replace(track, scale_source=estimate.source, uncertainty_pct=estimate.uncertainty_pct), decision.checks


def _by_aligned_odometry(
    aligned: AlignedOdometry | None, navigation: Navigation, time_s: Array, views: float
) -> Candidate:
    if not views:
        return Refusal("navigation", "the camera does not travel")
    if refusal := refuse_fit(aligned.fit if aligned else None, navigation, time_s):
        return refusal
    assert aligned is not None
    length_m = track_from_navigation(aligned, navigation).length
    return ScaleEstimate("navigation", length_m / views, aligned.fit.uncertainty_pct)


def _needing_model(survey: Survey, navigation: Navigation, reason: str) -> Iterator[Refusal]:
    if survey.laser_spacing_m:
        yield Refusal("lasers", reason)
    if len(navigation.altitude_m.time_s):
        yield Refusal("logged altitude", reason)
    if survey.altitude_m:
        yield Refusal("altitude", reason)


def _earlier_model_warnings(paths: CameraPaths | None, navigation: Navigation) -> Iterator[str]:
    """Warns if a model of an earlier release took the logs' times as they stand, where this one would not."""
    record = navigation.record
    if not paths or paths.scale_checks is not None or not record or record.clock_basis == "given":
        return
    if navigation.clock_in_doubt or record.offset_s != 0:
        yield "The 3D model took the logs' times as they stand. Run `streamvos reconstruct` to apply this clock."
