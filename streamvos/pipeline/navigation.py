"""Reads a survey's navigation logs for the stages, and puts them on the video's clock."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from streamvos.config.survey import Survey
from streamvos.core.errors import InputError
from streamvos.core.navigation import Navigation
from streamvos.core.navigation_record import NavigationRecord
from streamvos.core.types import Array
from streamvos.store.input_files import find_logs, reopen_source
from streamvos.store.reader import MaskStore
from streamvos.trajectory.clock import decide_clock, given_clock, search_ranges
from streamvos.trajectory.odometry import Odometry
from streamvos.trajectory.offset_search import search_offset
from streamvos.video.recording import Recording

_NO_CLOCK = "a folder of pictures has no clock to match --nav to. Use --length."
_NO_NEW_MASKS = "`streamvos reconstruct` takes it and keeps the masks, as does `report` if there is no 3D model."


def check_navigation(survey: Survey, recording: Recording) -> None:
    """Reads the logs against the recording before the long stages, so that a wrong one costs seconds."""
    if not survey.nav:
        return
    if recording.photos:
        raise InputError(f"{recording.paths[0]}: {_NO_CLOCK}")
    check_logs(survey, recording.filmed, recording.duration_s())


def check_logs(survey: Survey, filmed: datetime | None, duration_s: float) -> None:
    """Refuses logs that cannot be read, or that not even the camera's motion could put on the video's clock."""
    from streamvos.formats.navigation.survey_logs import SurveyLogs

    logs = SurveyLogs.read(survey, filmed, duration_s)
    clock = logs.stated_clock()
    span_s = (0.0, duration_s)
    if survey.nav_offset_s is not None:
        decision = given_clock(clock, span_s, survey.nav_offset_s)
    elif logs.whole_tracks_m() and search_ranges(clock, span_s):
        return
    else:
        decision = decide_clock(clock, span_s, match=None, has_track=False)
    if decision.offset_s is None:
        raise InputError(str(decision.question))


def read_navigation(
    survey: Survey, filmed: datetime | None, duration_s: float, odometry: Odometry, time_s: Array
) -> Navigation:
    """Reads the logs, decides their clock, and chooses the track that follows the camera's path."""
    from streamvos.formats.navigation.survey_logs import SurveyLogs
    from streamvos.trajectory.odometry_alignment import choose_track

    logs = SurveyLogs.read(survey, filmed, duration_s)
    clock = logs.stated_clock()
    span_s = (float(time_s[0]), float(time_s[-1]))
    if survey.nav_offset_s is not None:
        decision = given_clock(clock, span_s, survey.nav_offset_s)
    else:
        tracks_m = logs.whole_tracks_m()
        match = search_offset(tracks_m, odometry, time_s, search_ranges(clock, span_s))
        decision = decide_clock(clock, span_s, match, has_track=bool(tracks_m))

    if decision.offset_s is None:
        navigation = Navigation(warnings=(f"The navigation is not used. {decision.question} {_NO_NEW_MASKS}",))
    else:
        navigation = choose_track(logs.navigations(decision.offset_s, span_s), odometry, time_s)
        if decision.question:
            navigation = replace(navigation, warnings=(f"{decision.question} {_NO_NEW_MASKS}", *navigation.warnings))
    record = NavigationRecord(
        logs=logs.describe(decision.offset_s, span_s),
        track=navigation.track_name,
        clock_basis=decision.basis,
        offset_s=decision.offset_s,
        offset_uncertainty_s=decision.uncertainty_s,
    )
    return replace(navigation, clock_in_doubt=decision.in_doubt, record=record)


def load_navigation(store: MaskStore) -> Navigation | None:
    """Finds the logs that the results were made with, and puts them on the video's clock."""
    survey = store.attributes.survey
    if not survey.nav:
        return None
    source = store.attributes.source
    time_s = store.series.time_s
    if source.frame_names:
        raise InputError(f"{source.name}: {_NO_CLOCK}")
    duration_s = float(time_s[-1])
    if source.trim.cuts and not (survey.video_start or source.filmed):  # the whole length then ties the logs to it
        with suppress(InputError):
            duration_s = reopen_source(store).duration_s()
    return read_navigation(survey.updated(nav=find_logs(store)), source.filmed, duration_s, store.odometry, time_s)


def check_new_scale(before: MaskStore, after: MaskStore) -> None:
    """Refuses other sources of scale for a report of a 3D model, which is built to its scale."""
    measures = {"belt_width_m", "min_patch_cm2"}
    old, new = (store.attributes.survey.model_dump(exclude=measures) for store in (before, after))
    if before.model_folder and old != new:
        raise InputError(
            f"{before.path.parent}: has a 3D model, which is built to its scale. "
            "Give these options to `streamvos reconstruct`."
        )
