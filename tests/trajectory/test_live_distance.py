import math

import numpy as np
import pytest

from streamvos.trajectory.live_distance import LiveDistance, Odometer


def test_jitter_at_rest_is_no_distance():
    odometer = Odometer(time_constant_s=8, min_step_m=5)
    rng = np.random.default_rng(0)
    for step in range(3000):
        odometer.add(step / 5, 0.3 * min(step / 5, 100) + complex(*rng.normal(0, 1, 2)))
    assert odometer.distance_m == pytest.approx(30, abs=3)


def test_the_global_position_takes_over_when_the_local_one_stops():
    distance = LiveDistance()
    distance.add_global(0, 0j)  # no fix yet
    distance.add_local(0, complex(math.nan, 0))
    assert distance.distance_m(now_s=0) is None
    for time_s, moved in ((1, 0), (1000, 1)):
        distance.add_local(time_s, moved * (3 + 4j))
        distance.add_global(time_s, complex(10 + moved * 1e-3, 60))
    assert distance.distance_m(now_s=1000) == pytest.approx(5)
    distance.add_global(1010, complex(10.001, 60))
    assert distance.distance_m(now_s=1010) == pytest.approx(55.6)
    distance.reset()
    assert distance.distance_m(now_s=1010) == 0
