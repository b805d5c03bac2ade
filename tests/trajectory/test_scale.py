from dataclasses import replace

import numpy as np
import pytest
from helpers import odometry_for

from recon.sparse.focal_length import focal_uncertainty_pct, shape_fault
from streamvos import InputError
from streamvos.config.intrinsics import Intrinsics
from streamvos.config.survey import Survey
from streamvos.core.navigation import NOT_LOGGED, Navigation, TimeSeries
from streamvos.ecology.logged_columns import logged_columns
from streamvos.trajectory.camera_paths import CameraPaths, SubModelInfo, measured_sub_models
from streamvos.trajectory.model_shape import shape_warnings, supports_areas, supports_rugosity
from streamvos.trajectory.scale import scale_sub_model, scale_survey, summarise_scales, travel_share
from streamvos.trajectory.scale_checks import scale_warnings
from streamvos.trajectory.scale_sources import ScaleEstimate, ScaleSources, SubModelMeasurements

TIME_S = np.arange(40.0)
X = np.linspace(0, 10, 40)
MEASURED = SubModelMeasurements(
    centres=np.c_[X, 0 * X, 0 * X],
    time_s=TIME_S,
    route_length=10,
    travel_share=1,
    altitudes=lambda: np.r_[np.nan, np.ones(39)],
    laser_spacings=lambda: np.full(40, 0.1),
)
ODOMETRY = odometry_for(np.full(400, 0.025), frame_rate=10)
FRAME_TIMES_S = np.arange(400) / 10


def log(metres_per_unit=None, altitude_m=None):
    return Navigation(
        position_m=TimeSeries(TIME_S, metres_per_unit * X + 0j) if metres_per_unit else NOT_LOGGED,
        depth_m=TimeSeries(TIME_S, np.full(40, 7.0)),
        altitude_m=TimeSeries(TIME_S, np.full(40, altitude_m)) if altitude_m else NOT_LOGGED,
    )


def verdicts(decision):
    return {check.source: check.verdict for check in decision.checks}


def without_model(navigation=None, **given):
    return scale_survey(ODOMETRY, FRAME_TIMES_S, Survey(**given), lambda: navigation, paths=None)


def model_of(spans, sources, load_navigation=lambda: None):
    """Scales a survey of 10 units by a model whose segments span these frames."""
    segments, estimates, checks = [], [], []
    for number, (first, last) in enumerate(spans):
        frames = np.linspace(first, last, 40).astype(int)
        centres = np.outer(frames / 39.9, (1, 0, 0))
        measured = replace(
            MEASURED, centres=centres, route_length=np.ptp(centres[:, 0]), travel_share=travel_share(ODOMETRY, frames)
        )
        decision = scale_sub_model(measured, sources, number)
        centres *= decision.estimate.metres_per_unit
        lens = Intrinsics(model="SIMPLE_PINHOLE", width=16, height=9, params=(9, 8, 4))
        place = {"centres": centres.tolist(), "looks_at": centres.tolist(), "scaled": True, "located": False}
        segments.append(SubModelInfo(frames=frames.tolist(), lens=lens, reprojection_error_px=0, **place))
        estimates.append(decision.estimate)
        checks += decision.checks
    source, uncertainty_pct = summarise_scales(estimates)
    scale = {"scale_source": source, "scale_uncertainty_pct": uncertainty_pct, "scale_checks": checks}
    paths = CameraPaths(segments=segments, usual_range=1, origin=(0, 0), epsg=None, z_from_surface=False, **scale)
    return scale_survey(ODOMETRY, FRAME_TIMES_S, Survey(length_m=sources.length_m), load_navigation, paths)


@pytest.mark.parametrize(
    ("sources", "source", "metres_per_unit"),
    [
        (ScaleSources(length_m=10, laser_spacing_m=0.101, navigation=log(1.02, 1.03), altitude_m=1.04), "length", 1),
        (ScaleSources(laser_spacing_m=0.101, navigation=log(1.02, 1.03), altitude_m=1.04), "lasers", 1.01),
        (ScaleSources(navigation=log(1.02, 1.03), altitude_m=1.04), "navigation", 1.02),
        (ScaleSources(navigation=log(altitude_m=1.03), altitude_m=1.04), "logged altitude", 1.03),
        (ScaleSources(navigation=log(), altitude_m=1.04), "altitude", 1.04),
    ],
)
def test_of_sources_that_agree_the_first_gives_the_scale(sources, source, metres_per_unit):
    decision = scale_sub_model(MEASURED, sources)
    assert (decision.estimate.source, decision.estimate.metres_per_unit) == (source, pytest.approx(metres_per_unit))
    assert all(0 < check.uncertainty_pct <= 10 for check in decision.checks)
    assert list(scale_warnings(decision.checks)) == []


def test_two_that_differ_a_little_widen_the_uncertainty_and_by_much_give_no_metres():
    near = scale_sub_model(MEASURED, ScaleSources(length_m=10, navigation=log(1.1)))
    assert verdicts(near) == {"length": "used", "navigation": "disagrees"}
    assert near.estimate.uncertainty_pct == pytest.approx(9, abs=0.5)
    far = scale_sub_model(MEASURED, ScaleSources(length_m=10, navigation=log(3.28)))
    (warning,) = scale_warnings(far.checks)
    assert (far.estimate, "10 m by --length, 32.8 m by the navigation" in warning) == (None, True)


def test_two_that_agree_outvote_a_third():
    decision = scale_sub_model(MEASURED, ScaleSources(length_m=30, laser_spacing_m=0.1, navigation=log(1)))
    assert verdicts(decision) == {"length": "disagrees", "lasers": "used", "navigation": "agrees"}
    assert decision.estimate.uncertainty_pct < 3


@pytest.mark.parametrize(
    "sources",
    [
        ScaleSources(length_m=2500),
        ScaleSources(laser_spacing_m=10),
        ScaleSources(navigation=log(100)),
        ScaleSources(navigation=log(altitude_m=38)),
        ScaleSources(altitude_m=0.01),
    ],
)
def test_every_source_must_put_the_seabed_where_a_camera_can_film_it(sources):
    decision = scale_sub_model(MEASURED, sources)
    (warning,) = scale_warnings(decision.checks)
    assert (decision.estimate, "m from the camera" in warning) == (None, True)


def test_each_refused_source_is_warned_of_though_another_gives_the_scale():
    no_dots = replace(MEASURED, laser_spacings=lambda: np.zeros(0))
    frozen = replace(log(), position_m=TimeSeries(TIME_S, np.full(40, 3j)))
    decision = scale_sub_model(no_dots, ScaleSources(length_m=10, laser_spacing_m=0.1, navigation=frozen))
    lasers, navigation = scale_warnings(decision.checks)
    assert (decision.estimate.source, "laser dots" in lasers, "stays still" in navigation) == ("length", True, True)


@pytest.mark.parametrize(("forward_share", "lasers"), [(0, "used"), (0.9, "refused")])
def test_an_open_focal_length_refuses_the_sources_that_it_stretches(forward_share, lasers):
    measured = replace(MEASURED, focal_uncertainty_pct=50, forward_share=forward_share)
    decision = scale_sub_model(measured, ScaleSources(laser_spacing_m=0.1, navigation=log(altitude_m=1), altitude_m=1))
    assert verdicts(decision) == {"lasers": lasers, "logged altitude": "refused", "altitude": "refused"}
    assert "--intrinsics" in decision.checks[-1].reason


@pytest.mark.parametrize(
    ("pitches_deg", "is_open"),
    [(0 * X, True), (X, True), (2 * np.sin(4 * X), False), (15 * X - X**2 / 2, True)],
    ids=["straight ahead", "bent", "wobbling", "curled up"],
)
def test_only_wobble_fixes_the_focal_length(pitches_deg, is_open):
    depression_rad = np.radians(15 + pitches_deg)
    assert (focal_uncertainty_pct(np.c_[np.cos(depression_rad), 0 * X, -np.sin(depression_rad)]) > 20) == is_open


@pytest.mark.parametrize(
    ("depressions_deg", "focal_widths", "fault"),
    [
        (21 + 1.2 * np.sin(4 * X), 0.65, None),
        (82 + 0 * X, 0.65, "heights stretched"),
        (82 + 0 * X, 0.15, "stretched"),  # a slanted view, flattened by far too short a focal length
        (50 + 0 * X, 0.65, "stretched"),
        (15 + 15 * X - X**2 / 2, 0.65, "curled"),
    ],
)
def test_what_an_unknown_lens_may_do_to_a_model_depends_on_where_the_camera_looks(depressions_deg, focal_widths, fault):
    depressions_rad = np.radians(depressions_deg)
    assert shape_fault(np.c_[np.cos(depressions_rad), 0 * X, -np.sin(depressions_rad)], focal_widths) == fault


def paths_with(*faults_and_keyframes):
    """Makes a model whose segments are in metres, unless they have curled up."""
    segments = [
        SubModelInfo.model_construct(frames=list(range(keyframes)), shape_fault=fault, scaled=fault != "curled")
        for fault, keyframes in faults_and_keyframes
    ]
    source = "navigation" if any(segment.scaled for segment in segments) else None
    return CameraPaths.model_construct(segments=segments, scale_source=source)


@pytest.mark.parametrize(
    ("segments", "areas", "rugosity", "warned"),
    [
        ([(None, 40)], True, True, False),
        ([(None, 40), ("stretched", 4)], True, True, False),
        ([(None, 40), ("curled", 60)], True, True, True),
        ([("heights stretched", 40)], True, False, True),
        ([(None, 40), ("stretched", 20)], False, False, True),
    ],
)
def test_a_model_gives_only_the_figures_that_its_shape_supports(segments, areas, rugosity, warned):
    paths = paths_with(*segments)
    assert (supports_areas(paths), supports_rugosity(paths)) == (areas, rugosity)
    assert bool(list(shape_warnings(paths))) == warned
    assert "curled" not in {segment.shape_fault for segment in measured_sub_models(paths)}


@pytest.mark.parametrize(("given", "navigation"), [({"length_m": 10}, None), ({}, log(1))], ids=["length", "log"])
def test_a_model_that_has_curled_up_is_not_measured_and_the_length_is_kept(given, navigation):
    survey = Survey(**given)
    scale = scale_survey(ODOMETRY, FRAME_TIMES_S, survey, lambda: navigation, paths_with(("curled", 40)))
    assert (scale.model_track, scale.track.length) == (None, pytest.approx(10, rel=0.03))
    assert "curled up" in scale.track.warnings[0]


def test_a_model_of_most_of_the_survey_takes_its_share_of_the_length():
    scale = model_of([(24, 399)], ScaleSources(length_m=20))
    assert 0.9 < scale.model_span < 0.97
    assert (scale.source, scale.track.length) == ("length", 20)
    assert scale.track.distance[[24, 200, 399]] == pytest.approx([1.2, 10, 20], abs=0.1)
    assert np.isnan(scale.track.camera_positions(np.array([0.5, 3.0]))[:, 0]).tolist() == [True, False]
    assert travel_share(ODOMETRY, np.arange(0, 300, 5)) is None


@pytest.mark.parametrize("spans", [[(0, 199), (200, 399)], [(0, 299)]], ids=["in pieces", "partial"])
def test_the_length_checks_a_model_that_it_cannot_scale(spans):
    assert model_of(spans, ScaleSources(length_m=10, altitude_m=1)).track.warnings == []
    scale = model_of(spans, ScaleSources(length_m=14, altitude_m=1))
    assert ("m by --length" in scale.track.warnings[0], scale.model_track.uncertainty_pct > 20) == (True, True)


def test_a_model_does_without_logs_that_are_gone():
    def gone():
        raise InputError("dive.csv: cannot be found.")

    scale = model_of([(0, 399)], ScaleSources(altitude_m=1), gone)
    assert (scale.source, "dive.csv" in scale.track.warnings[0]) == ("altitude", True)


def test_segments_with_different_sources_name_them_all():
    estimates = [ScaleEstimate("lasers", 1, 2), ScaleEstimate("logged altitude", 1, 8), ScaleEstimate("lasers", 1, 3)]
    assert summarise_scales(estimates) == ("lasers, altitude", 8)


def test_without_a_model_the_length_neither_hides_a_log_nor_loses_its_place():
    agreeing = without_model(log(1), length_m=10.3)
    assert (agreeing.source, agreeing.track.length) == ("length", pytest.approx(10.3))
    assert (agreeing.track.sections[0].located, agreeing.track.warnings) == (True, [])
    assert without_model(log(2), length_m=10).source is None
    swinging = replace(log(), position_m=TimeSeries(TIME_S, np.exp(1j * TIME_S)))
    scale = without_model(swinging, length_m=10)
    assert (scale.source, "navigation" in scale.track.warnings[0]) == ("length", True)


def test_logged_depth_and_position_are_kept_with_no_scale():
    scale = without_model(replace(log(100), origin=(500_000, 0), epsg=32631))
    columns = logged_columns(np.array([0.0]), scale.track)
    assert scale.source is None
    assert {name: values[0] for name, values in columns.items()} == pytest.approx(
        {"latitude": 0, "longitude": 3, "depth_m": 7}, abs=1e-4
    )


def test_the_line_between_two_fixes_gives_no_scale():
    scale = without_model(Navigation(TimeSeries(np.array([0.0, 40]), np.array([0, 10j]))))
    assert (scale.source, "too few" in scale.track.warnings[0]) == (None, True)


def test_only_the_lack_of_a_model_is_blamed_on_it():
    assert "needs a 3D model" in without_model(log(altitude_m=1)).track.warnings[0]
    assert without_model(log(1, altitude_m=1)).track.warnings == []


def test_what_was_given_can_be_taken_back():
    survey = Survey(length_m=10, altitude_m=1, nav=["dive.csv"])
    assert survey.updated(forget=["length", "--nav"]) == Survey(altitude_m=1)
    with pytest.raises(InputError, match="'lenght' is not one of"):
        survey.updated(forget="lenght")
