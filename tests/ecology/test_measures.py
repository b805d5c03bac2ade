import numpy as np
import pytest
from helpers import odometry_for
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from streamvos.ecology.label_suggestions import frames_to_label
from streamvos.ecology.ortho_rasters import HALO_CELLS, Block
from streamvos.ecology.rugosity import rugosity, rugosity_sums
from streamvos.ecology.sampling_interval import sampling_interval


def test_frames_to_label_are_spread_over_unlabelled_seabed_not_over_time():
    way = odometry_for(np.concatenate([np.full(100, 0.02), np.zeros(900), np.full(275, 0.02)]))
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
