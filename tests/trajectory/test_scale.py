from dataclasses import replace

import numpy as np
import pytest
from helpers import odometry_for

from streamvos.core.navigation import Navigation, TimeSeries
from streamvos.trajectory.scale import ScaleSources, SubModelMeasurements, scale_sub_model, usable_sources

TIME_S = np.arange(40.0)
X = np.linspace(0, 10, 40)
NO_LOG = TimeSeries(np.zeros(0), np.zeros(0))
MEASURED = SubModelMeasurements(
    centres=np.c_[X, 0 * X, 0 * X],
    time_s=TIME_S,
    altitudes=lambda: np.ones(40),
    laser_spacings=lambda: np.full(40, 0.05),
)


def log(metres_per_unit=None, altitude_m=None):
    return Navigation(
        position_m=TimeSeries(TIME_S, metres_per_unit * X + 0j) if metres_per_unit else NO_LOG,
        depth_m=NO_LOG,
        altitude_m=TimeSeries(TIME_S, np.full(40, altitude_m)) if altitude_m else NO_LOG,
    )


@pytest.mark.parametrize(
    ("sources", "source", "metres_per_unit"),
    [
        (ScaleSources(length_m=10, laser_spacing_m=0.1, navigation=log(3, 4), altitude_m=5), "length", 1),
        (ScaleSources(laser_spacing_m=0.1, navigation=log(3, 4), altitude_m=5), "lasers", 2),
        (ScaleSources(navigation=log(3, 4), altitude_m=5), "navigation", 3),
        (ScaleSources(navigation=log(altitude_m=4), altitude_m=5), "altitude", 4),
        (ScaleSources(navigation=log(), altitude_m=5), "altitude", 5),
    ],
)
def test_the_first_source_that_works_gives_the_scale(sources, source, metres_per_unit):
    decision = scale_sub_model(MEASURED, sources)
    assert decision.estimate.source == source
    assert decision.estimate.metres_per_unit == pytest.approx(metres_per_unit)
    assert decision.warnings == []


def test_each_refused_source_is_warned_of():
    no_dots = replace(MEASURED, laser_spacings=lambda: np.zeros(0))
    decision = scale_sub_model(no_dots, ScaleSources(laser_spacing_m=0.1, navigation=log(metres_per_unit=100)))
    assert decision.estimate is None
    lasers, navigation = decision.warnings
    assert "laser" in lasers
    assert "navigation" in navigation


def test_the_length_scales_only_a_lone_sub_model_that_runs_from_end_to_end():
    odometry = odometry_for(np.full(200, 0.02))
    sources = ScaleSources(length_m=10, altitude_m=1)
    keyframes = np.arange(0, 200, 5)
    assert usable_sources(sources, odometry, [keyframes]) == sources
    assert usable_sources(sources, odometry, [keyframes[:30]]) == ScaleSources(altitude_m=1)
    assert usable_sources(sources, odometry, np.split(keyframes, 2)) == ScaleSources(altitude_m=1)
