from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from helpers import odometry_for

from streamvos.config.survey import Survey
from streamvos.pipeline.navigation import check_logs, read_navigation
from streamvos.trajectory.scale import scale_survey

FILMED = datetime(2024, 8, 15, 14, tzinfo=UTC)
FRAME_TIMES_S = np.arange(300) / 10
HOUR_S = 3600


def steady(time_s):
    return np.full(len(time_s), 0.3)


def with_stops(time_s):
    """Speeds of a vehicle that stops twice while it is filmed."""
    return np.where((abs(time_s - 8) < 2) | (abs(time_s - 21) < 1), 0, 0.3)


@pytest.fixture
def survey(tmp_path):
    """Scales a video of 30 s by a log of the same motion, which spans these true times and whose clock is ahead."""

    def scale(speeds_at, ahead_s, span_s=(-200, 200), dated=True, filmed=FILMED, trim_s=0, **options):
        time_s = np.arange(*span_s, 0.5)
        east_m = np.cumsum(speeds_at(time_s - 0.25)) / 2
        noise_m = np.random.default_rng(0).normal(0, 0.005, len(time_s))
        log = {
            "time": time_s + ahead_s + dated * FILMED.timestamp(),
            "east": east_m,
            "north": 8e6 + noise_m,
            "depth": 7,
        }
        pd.DataFrame(log).to_csv(tmp_path / "log.csv")
        given = Survey(nav=[tmp_path / "log.csv"], **options)
        frame_times_s = FRAME_TIMES_S + trim_s
        odometry = odometry_for(speeds_at(frame_times_s) / 10, frame_rate=10)
        check_logs(given, filmed, frame_times_s[-1])
        navigation = read_navigation(given, filmed, frame_times_s[-1], odometry, frame_times_s)
        return scale_survey(odometry, frame_times_s, given, lambda: navigation, paths=None)

    return scale


def asks_for_offset(scale):
    return any("Pass" in warning and "--nav-offset" in warning for warning in scale.track.warnings)


@pytest.mark.parametrize(
    ("ahead_s", "case"),
    [
        (0, {}),
        (0.9, {}),
        (-118, {}),
        (73, {"span_s": (0, 30), "dated": False}),
        (-41, {"trim_s": 3, "video_start": FILMED}),
        (3 * HOUR_S + 20, {}),
        (-5.5 * HOUR_S - 20, {}),
    ],
)
def test_the_offset_is_found_from_the_stops(survey, ahead_s, case):
    scale = survey(with_stops, ahead_s, **case)
    assert scale.navigation.clock_basis == "motion"
    assert scale.navigation.offset_s == pytest.approx(ahead_s, abs=0.3)
    assert (scale.track.length, scale.track.warnings) == (pytest.approx(7.2, rel=0.03), [])


def test_an_undated_video_is_found_anywhere_in_the_log(survey):
    assert survey(with_stops, 0, span_s=(-900, 100), filmed=None).navigation.offset_s == pytest.approx(900, abs=0.3)


@pytest.mark.parametrize(
    ("ahead_s", "case"),
    [
        (60, {}),
        (73, {"span_s": (0, 30), "dated": False}),
        (-9, {"span_s": (0, 30), "video_start": FILMED}),
        (0, {"filmed": None}),
    ],
)
def test_at_a_steady_speed_it_is_asked_for_and_there_are_no_metres(survey, ahead_s, case):
    scale = survey(steady, ahead_s, **case)
    assert (scale.source, asks_for_offset(scale)) == (None, True)


@pytest.mark.parametrize(
    ("ahead_s", "case"),
    [(60, {"nav_offset_s": 60}), (0, {"span_s": (0, 31)}), (0, {"span_s": (0, 31), "dated": False})],
)
def test_it_is_not_asked_for_if_it_is_given_or_the_log_was_cut_to_the_video(survey, ahead_s, case):
    scale = survey(steady, ahead_s, **case)
    assert (scale.track.length, scale.track.warnings) == (pytest.approx(9, rel=0.02), [])


def test_a_start_that_the_user_gave_holds_though_the_motion_cannot_confirm_it(survey):
    scale = survey(steady, 0, video_start=FILMED)
    assert (scale.source, asks_for_offset(scale)) == ("navigation", True)


@pytest.mark.parametrize("speeds_at", [steady, lambda time_s: with_stops(time_s % HOUR_S)], ids=["steady", "hourly"])
def test_a_log_that_fits_as_well_an_hour_off_is_not_used(survey, speeds_at):
    scale = survey(speeds_at, HOUR_S, span_s=(-HOUR_S - 50, 50))
    assert (scale.source, scale.track.logged, scale.navigation.offset_s) == (None, None, None)
    assert "whole hours" in scale.track.warnings[0]
    assert "3600" in scale.track.warnings[0]


def test_the_track_that_follows_the_camera_is_chosen_over_the_boats(tmp_path):
    time_s = np.arange(0, 30, 0.5)
    swinging = {"lat": 10 + 2e-5 * np.sin(time_s), "lon": 20 + 2e-5 * np.cos(time_s)}
    pd.DataFrame({"time": time_s, **swinging, "x": 0.3 * time_s, "y": 0}).to_csv(tmp_path / "log.csv")
    odometry = odometry_for(np.full(300, 0.03), frame_rate=10)
    navigation = read_navigation(Survey(nav=[tmp_path / "log.csv"]), None, 30, odometry, FRAME_TIMES_S)
    assert navigation.record.track == "the x and y of log.csv"
