import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from recon.route import Route
from streamvos.measure.interval import sampling_interval
from streamvos.measure.plan import HALO_CELLS, Block
from streamvos.measure.rugosity import rugosity, rugosity_sums
from streamvos.measure.travel import frames_to_label, travel


def travel_for(down):
    return travel(np.c_[0 * down, down, 0 * down], (160, 90), np.ones(len(down), bool))


def test_only_new_seabed_counts_as_travel():
    ahead, jitter = np.full(100, 0.02), np.tile([0.02, -0.02], 200)
    way = travel_for(np.concatenate([ahead, jitter, -ahead[:50], ahead[:50], ahead]))
    assert way.onward_views.sum() == pytest.approx(4, abs=0.08)
    assert way.new_views[102:598].sum() < 0.08


def test_frames_to_label_are_spread_over_unlabelled_seabed_not_over_time():
    way = travel_for(np.concatenate([np.full(100, 0.02), np.zeros(900), np.full(275, 0.02)]))
    chosen = frames_to_label(way, np.arange(1275) == 0)
    np.testing.assert_allclose(np.cumsum(way.onward_views)[chosen], [2, 4, 6], atol=0.1)


@pytest.mark.parametrize("views", [5, 20, 100])
@pytest.mark.parametrize("patch_views", [0.1, 0.6])
def test_the_interval_holds_the_truth_though_frames_overlap(views, patch_views):
    rng, held = np.random.default_rng(0), []
    for _ in range(300):
        field = gaussian_filter1d(rng.standard_normal(20 * views + 400), 20 * patch_views)
        field *= (2 * np.pi**0.5 * 20 * patch_views) ** 0.5
        covers = uniform_filter1d(100 / (1 + np.exp(-field)), 20)[200:-200]
        low, high = sampling_interval(covers.mean(), np.arange(len(covers)) / 20, covers, np.ones(len(covers)), 1)
        held.append(low < 50 < high)
    assert 0.89 < np.mean(held) < 0.995


def test_a_short_transect_gets_no_interval():
    covers = np.linspace(10, 40, 500)
    assert sampling_interval(25, np.linspace(0, 2, 500), covers, np.ones(500), view=1) is None


@pytest.mark.parametrize(
    ("height", "expected"),
    [(lambda x, y: 0.5 * x - 0.2 * y, 1), (lambda x, y: np.abs(x % 0.2 - 0.1), 2**0.5)],
)
def test_rugosity_of_known_surfaces(height, expected):
    y, x = (np.indices((400 + 2 * HALO_CELLS,) * 2) - HALO_CELLS) * 0.0025
    flat = np.zeros(x.shape, np.float32)
    block = Block((0, 0), flat, height(x, y).astype(np.float32), flat, flat.astype(np.int16))
    assert rugosity(rugosity_sums(block, 0.0025, np.array([0, 1]), 1)[1]) == pytest.approx(expected, abs=0.002)


def test_route_length_leaves_out_sway_and_backing_up_but_not_corners():
    along = np.concatenate([np.linspace(0, 6, 100), np.linspace(6, 4, 40), np.linspace(4, 10, 100)])
    straight = np.c_[along, 0.08 * np.sin(5 * along), 0 * along]
    corner = np.c_[np.full(80, 10), np.linspace(0, 5, 80), np.zeros(80)]
    assert Route.of(straight, 1).length == pytest.approx(10, rel=0.005)
    assert Route.of(np.vstack([straight, corner]), 1).length == pytest.approx(15, rel=0.02)
