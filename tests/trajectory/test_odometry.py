import numpy as np
import pytest
from helpers import odometry_for

from streamvos.trajectory.route import Route


def test_only_new_seabed_counts_as_travel():
    ahead = np.full(100, 0.02)
    jitter = np.tile([0.02, -0.02], 200)
    odometry = odometry_for(np.concatenate([ahead, jitter, -ahead[:50], ahead[:50], ahead]))
    assert odometry.new_views.sum() == pytest.approx(4, abs=0.08)
    assert odometry.new_views[102:598].sum() < 0.08
    assert odometry.frame_weights[102:498].sum() < 0.08


def test_route_length_leaves_out_sway_and_backing_up_but_not_corners():
    along = np.concatenate([np.linspace(0, 6, 100), np.linspace(6, 4, 40), np.linspace(4, 10, 100)])
    straight = np.c_[along, 0.08 * np.sin(5 * along), 0 * along]
    corner = np.c_[np.full(80, 10), np.linspace(0, 5, 80), np.zeros(80)]
    assert Route.from_positions(straight, 1).length == pytest.approx(10, rel=0.005)
    assert Route.from_positions(np.vstack([straight, corner]), 1).length == pytest.approx(15, rel=0.02)
