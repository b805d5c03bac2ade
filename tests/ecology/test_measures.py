import numpy as np
import pytest
from helpers import odometry_for
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from recon.model_info import ModelInfo
from streamvos.ecology.label_suggestions import frames_to_label
from streamvos.ecology.ortho_rasters import HALO_CELLS, RasterBlock, TrackPositions
from streamvos.ecology.rugosity import RugosityMeter
from streamvos.ecology.sampling_interval import sampling_interval
from streamvos.ecology.warnings import slant_warnings
from streamvos.trajectory.camera_paths import SubModelInfo


def test_frames_to_label_are_spread_over_unlabelled_seabed_not_over_time():
    odometry = odometry_for(np.concatenate([np.full(100, 0.02), np.zeros(900), np.full(275, 0.02)]))
    chosen = frames_to_label(odometry, np.arange(1275) == 0)
    np.testing.assert_allclose(np.cumsum(odometry.new_views)[chosen], [2, 4, 6], atol=0.1)


@pytest.mark.parametrize("views", [12, 20, 100])
@pytest.mark.parametrize("patch_views", [0.1, 0.6, 3])
def test_the_interval_holds_the_truth_though_frames_overlap(views, patch_views):
    rng = np.random.default_rng(0)
    covered = []
    for _ in range(300):
        field = gaussian_filter1d(rng.standard_normal(20 * views + 400), 20 * patch_views)
        field *= (2 * np.pi**0.5 * 20 * patch_views) ** 0.5
        covers = uniform_filter1d(100 / (1 + np.exp(-field)), 20)[200:-200]
        if limits := sampling_interval(covers.mean(), np.arange(len(covers)) / 20, covers, np.ones(len(covers)), 1):
            covered.append(limits[0] < 50 < limits[1])
            assert limits[1] - limits[0] <= 60
    assert np.mean(covered) > (0.89 if patch_views < 3 else 0.8)
    assert views < 100 or np.mean(covered) < 0.995


def test_a_short_transect_gets_no_interval():
    covers = np.linspace(10, 40, 500)
    assert sampling_interval(25, np.linspace(0, 9, 500), covers, np.ones(500), view_length=1) is None


@pytest.mark.parametrize(
    ("height", "expected"),
    [(lambda x, y: 0.5 * x - 0.2 * y, 1), (lambda x, y: np.abs(x % 0.2 - 0.1), 2**0.5)],
)
def test_rugosity_of_known_surfaces(height, expected):
    y, x = (np.indices((400 + 2 * HALO_CELLS,) * 2) - HALO_CELLS) * 0.0025
    flat = np.zeros(x.shape, np.float32)
    meter = RugosityMeter(cell_m=0.0025, edges=np.array([0, 1]), sections=1)
    meter.add(RasterBlock((0, 0), flat, height(x, y).astype(np.float32), TrackPositions(flat, flat.astype(np.int16))))
    assert meter.overall() == pytest.approx(expected, abs=0.002)
    assert meter.per_step() == pytest.approx([expected], abs=0.002)


@pytest.mark.parametrize(("ahead", "warned"), [(0, False), (0.5, False), (2, True)])
def test_a_slanted_view_is_said_to_distort_the_cover_by_travel(ahead, warned):
    sub_model = SubModelInfo.model_construct(
        centres=[(0, 0, 1), (1, 0, 1)], looks_at=[(ahead, 0, 0), (1 + ahead, 0, 0)]
    )
    assert bool(list(slant_warnings(ModelInfo.model_construct(segments=[sub_model])))) == warned
