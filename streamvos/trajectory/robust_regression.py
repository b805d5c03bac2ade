"""Linear regression that withstands a log's jumps, and a standard error that allows for its drift."""

from dataclasses import dataclass

import numpy as np

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.types import Array

_TUNING = TRAJECTORY.robust_regression


@dataclass(frozen=True)
class RobustFit:
    """The result of a robust regression."""

    coefficients: Array
    weights: Array
    """Of each value, from 1 down to 0 for an outlier."""
    scatter: float
    """A robust spread of the residuals, in the values' unit."""


def fit_irls(design: Array, values: Array) -> RobustFit:
    """Fits `design @ coefficients` to real or complex values by iteratively reweighted least squares (IRLS).

    Least absolute errors come first, which outliers cannot drag far; then Tukey's biweight, which drops them.
    """
    weights = np.ones(len(values))
    for iteration in range(_TUNING.l1_iterations + _TUNING.tukey_iterations):
        root_weights = np.sqrt(weights)
        coefficients = np.linalg.lstsq(design * root_weights[:, None], values * root_weights)[0]
        errors = np.abs(values - design @ coefficients)
        scatter = _TUNING.scatter_per_median_error * float(np.median(errors)) + 1e-6
        if iteration < _TUNING.l1_iterations:
            weights = 1 / np.maximum(errors, scatter / _TUNING.max_l1_weight_ratio)
        else:
            weights = (1 - (errors / (_TUNING.tukey_cutoff_scatters * scatter)) ** 2).clip(0) ** 2
    return RobustFit(coefficients, weights, scatter)


def slope_standard_error(abscissae: Array, residuals: Array, weights: Array) -> float:
    """Estimates the standard error of a line's slope from the low cosine harmonics of its residuals.

    Errors that drift do not average out as independent ones would. The one that tilts the line is the first harmonic,
    which the fit has absorbed. It is judged from the next few, weighted up since drift grows towards low frequencies.
    """
    count = len(abscissae)
    harmonics = np.array(_TUNING.drift_harmonics)
    phase = (np.arange(count) + 0.5) / count
    cosine_basis = np.sqrt(2 / count) * np.cos(np.pi * harmonics[:, None] * phase)
    amplitudes = cosine_basis @ (weights * residuals)
    components = 2 if np.iscomplexobj(residuals) else 1
    power = np.mean(np.abs(amplitudes * harmonics**_TUNING.drift_spectrum_exponent) ** 2) / components
    sum_of_squares = weights @ np.abs(abscissae - np.average(abscissae, weights=weights)) ** 2
    return float(np.sqrt(power / max(sum_of_squares, 1e-12)))
