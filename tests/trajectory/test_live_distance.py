import math

import numpy as np
import pytest

from streamvos.trajectory.live_distance import LiveDistance, Odometer


def test_jitter_at_rest_is_no_distance():
    odometer = Odometer(time_constant_s=8, min_step_m=5, max_jitter_m=10)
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
    assert distance.distance_m(now_s=1010, from_s=1010) == 0


@pytest.mark.parametrize(("outage_s", "reboots"), [(0, False), (60, True)])
def test_a_new_origin_is_not_travel(outage_s, reboots):
    distance = LiveDistance()
    for step in range(400):
        distance.add_local(step / 10, complex(step / 20), since_boot_s=100 + step / 10)
    for step in range(200):
        since_boot_s = step / 10 + (0 if reboots else 140)
        distance.add_local(40 + outage_s + step / 10, complex(0, step / 20), since_boot_s)
    now_s = 60 + outage_s
    assert distance.distance_m(now_s) == pytest.approx(30, abs=1)
    assert distance.distance_m(now_s, from_s=10, to_s=30) == pytest.approx(10, abs=0.2)
