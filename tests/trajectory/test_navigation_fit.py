import numpy as np
import pytest
from scipy.signal import lfilter

from streamvos.trajectory.navigation_fit import MAX_UNCERTAINTY_PCT, DriftCorrection, fit_track


def drift(rng, count, spread_m):
    noise = lfilter([(1 - 0.98**2) ** 0.5], [1, -0.98], rng.standard_normal((2, count + 300)))[:, 300:]
    return spread_m * (noise[0] + 1j * noise[1]) / 2**0.5


def test_scale_survives_drift_and_jumps_and_its_uncertainty_is_honest():
    rng, path, errors, stated = np.random.default_rng(0), np.linspace(0, 50, 1000) + 0j, [], []
    for _ in range(60):
        fixes = 2j * path + drift(rng, 1000, 2)
        fixes[(start := rng.integers(950)) : start + 40] += 44
        fit = fit_track(path, fixes)
        errors.append(abs(abs(fit.gain) / 2 - 1) * 100)
        stated.append(fit.uncertainty_pct)
    assert np.quantile(errors, 0.9) < 4
    assert np.mean(np.less(errors, stated)) > 0.9
    assert np.median(stated) < 10


def test_the_boats_track_gives_no_scale():
    rng, path = np.random.default_rng(0), np.linspace(0, 50, 1000) + 0j
    assert all(fit_track(path, drift(rng, 1000, 3)).uncertainty_pct > MAX_UNCERTAINTY_PCT for _ in range(30))


@pytest.mark.parametrize("dome_m", [0.01, 0.02, 0.04])
def test_a_slight_dome_is_taken_out_by_an_exact_log_but_swell_makes_none(dome_m):
    x = np.linspace(-1.5, 1.5, 40)
    truth, up = np.c_[x, 0 * x, 0 * x], np.array([0, 0, 1])
    domed = truth + np.outer(dome_m * (1 / 3 - (x / 1.5) ** 2), up)
    assert np.abs(DriftCorrection(domed, truth, 1)(domed)[0] - truth).max() < 0.001
    assert not DriftCorrection(truth, truth + np.outer(dome_m / 2 * np.sin(5 * x), up), 1).helps


def test_good_fixes_straighten_a_bent_model_and_poor_ones_are_not_followed():
    x = np.linspace(0, 60, 600)
    truth, bent = np.c_[x, 0 * x, 0 * x], np.c_[x, 0.0005 * (x - 30) ** 2, 0.001 * (x - 30) ** 2]
    assert np.abs(DriftCorrection(bent, truth, 1)(bent)[0] - truth).max() < 0.01
    noise = drift(np.random.default_rng(0), 600, 2)
    assert (
        np.abs(DriftCorrection(truth, truth + np.c_[noise.real, noise.imag, 0 * x], 1)(truth)[0] - truth).max() < 1e-6
    )
