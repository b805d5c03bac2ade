"""Fits a path of unknown scale to a navigation log. The path gives the shape; the log, scale, position and slope.

Horizontal positions are complex: x + iy on the path, and east + i north in the log.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.navigation import Navigation
from streamvos.core.types import Array
from streamvos.trajectory.robust_regression import fit_irls, slope_standard_error

_TUNING = TRAJECTORY.navigation_fit


@dataclass(frozen=True)
class SimilarityFit:
    """A planar similarity transform from a path to its fixes: fix = gain * path + offset."""

    gain: complex
    """Scale and rotation."""
    offset_m: complex
    uncertainty_pct: float
    """Of the scale, at 95%. Infinite if the fixes are unrelated to the path."""
    scatter_m: float

    @property
    def scale(self) -> float:
        """Metres per unit of the path."""
        return abs(self.gain)


def horizontal(positions: Array) -> Array:
    """Returns positions (n, 3) as seen from above, x + iy."""
    return np.asarray(positions[:, 0] + 1j * positions[:, 1])


def fit_similarity(path: Array, fixes_m: Array) -> SimilarityFit | None:
    """Fits a similarity by IRLS to one fix for each point of the path, NaN where missing. None if they are too few."""
    logged = np.isfinite(fixes_m)
    if logged.sum() < _TUNING.min_fixes:
        return None
    path = path[logged]
    fixes_m = fixes_m[logged]
    fit = fit_irls(np.stack([path, np.ones_like(path)], 1), fixes_m)
    gain, offset_m = fit.coefficients
    # Errors as large as the path itself mean that the log is of something else, such as the boat.
    unrelated = fit.scatter > _TUNING.max_scatter_share * abs(gain) * np.std(path)
    if unrelated or abs(gain) < 1e-9:
        return SimilarityFit(complex(gain), complex(offset_m), np.inf, fit.scatter)
    relative_error = slope_standard_error(path, fixes_m - gain * path - offset_m, fit.weights) / abs(gain)
    degrees_of_freedom = 2 * len(TRAJECTORY.robust_regression.drift_harmonics)
    uncertainty_pct = float(100 * stdtrit(degrees_of_freedom, 0.975) * relative_error)
    return SimilarityFit(
        complex(gain), complex(offset_m), max(uncertainty_pct, _TUNING.min_uncertainty_pct), fit.scatter
    )


def fixes_along(path: Array, time_s: Array, navigation: Navigation) -> Array:
    """Returns the log's positions at the path's times, with x and y swapped if only that makes them turn as it does."""
    fixes_m = navigation.position_m.at(time_s)
    if not navigation.axes_ambiguous:
        return fixes_m
    swapped_m = np.asarray(1j * fixes_m.conj())
    fit = fit_similarity(path, fixes_m)
    swapped_fit = fit_similarity(path, swapped_m)
    if fit and swapped_fit and swapped_fit.scatter_m < _TUNING.swapped_axes_scatter_ratio * fit.scatter_m:
        return swapped_m
    return fixes_m


def fit_slope(along_m: Array, heights_m: Array) -> float:
    """Fits the slope of logged heights along a path by IRLS, shrunk towards 0 as far as swell leaves it in doubt."""
    logged = np.isfinite(heights_m)
    if logged.sum() < _TUNING.min_fixes:
        return 0.0
    along_m = along_m[logged]
    heights_m = heights_m[logged]
    design = np.stack([along_m, np.ones(len(along_m))], 1)
    fit = fit_irls(design, heights_m)
    error = slope_standard_error(along_m, heights_m - design @ fit.coefficients, fit.weights)
    prior_variance = _TUNING.slope_prior_std**2
    return float(fit.coefficients[0] * prior_variance / (prior_variance + error**2))
