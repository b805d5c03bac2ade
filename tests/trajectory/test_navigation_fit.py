import numpy as np
import pytest
from scipy.signal import lfilter

from streamvos.trajectory.drift_correction import ModelDriftCorrection
from streamvos.trajectory.navigation_fit import fit_similarity


def drift(rng, count, spread_m):
    """First-order autoregressive noise, as east + i north."""
    noise = lfilter([(1 - 0.98**2) ** 0.5], [1, -0.98], rng.standard_normal((2, count + 300)))[:, 300:]
    return spread_m * (noise[0] + 1j * noise[1]) / 2**0.5


def largest_error_after_correction(centres, truth):
    corrected, _ = ModelDriftCorrection.fit(centres, truth, range_m=1).apply(centres)
    return np.abs(corrected - truth).max()


def test_scale_survives_drift_and_jumps_and_its_uncertainty_is_honest():
    rng = np.random.default_rng(0)
    path = np.linspace(0, 50, 1000) + 0j
    errors_pct = []
    stated_pct = []
    for _ in range(60):
        fixes = 2j * path + drift(rng, 1000, 2)
        jump = rng.integers(950)
        fixes[jump : jump + 40] += 44
        fit = fit_similarity(path, fixes)
        errors_pct.append(abs(fit.scale / 2 - 1) * 100)
        stated_pct.append(fit.uncertainty_pct)
    assert np.quantile(errors_pct, 0.9) < 4
    assert np.mean(np.less(errors_pct, stated_pct)) > 0.9
    assert np.median(stated_pct) < 10


def test_the_boats_track_gives_no_scale():
    rng = np.random.default_rng(0)
    path = np.linspace(0, 50, 1000) + 0j
    assert all(fit_similarity(path, drift(rng, 1000, 3)).uncertainty_pct > 20 for _ in range(30))


@pytest.mark.parametrize("dome_m", [0.01, 0.02, 0.04])
def test_a_slight_dome_is_taken_out_by_an_exact_log_but_swell_makes_none(dome_m):
    x = np.linspace(-1.5, 1.5, 40)
    truth = np.c_[x, 0 * x, 0 * x]
    up = np.array([0, 0, 1])
    domed = truth + np.outer(dome_m * (1 / 3 - (x / 1.5) ** 2), up)
    assert largest_error_after_correction(domed, truth) < 0.001
    assert ModelDriftCorrection.fit(truth, truth + np.outer(dome_m / 2 * np.sin(5 * x), up), range_m=1) is None


def test_good_fixes_straighten_a_bent_model_and_poor_ones_are_not_followed():
    x = np.linspace(0, 60, 600)
    truth = np.c_[x, 0 * x, 0 * x]
    bent = np.c_[x, 0.0005 * (x - 30) ** 2, 0.001 * (x - 30) ** 2]
    assert largest_error_after_correction(bent, truth) < 0.01
    noise = drift(np.random.default_rng(0), 600, 2)
    assert ModelDriftCorrection.fit(truth, truth + np.c_[noise.real, noise.imag, 0 * x], range_m=1) is None
