"""Fits a path of unknown scale to navigation fixes. The path gives the shape; the fixes, scale and position."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline
from scipy.spatial.transform import Rotation
from scipy.special import stdtrit

from streamvos.core.navigation import Navigation
from streamvos.core.types import Array

MAX_UNCERTAINTY_PCT = 20.0
# A fit that puts the seabed nearer or farther than a camera can film it is of the wrong log, or in the wrong unit.
PLAUSIBLE_RANGE_M = (0.1, 25.0)
_MIN_UNCERTAINTY_PCT = 0.5  # however well a log fits, it cannot vouch for its own scale
_WAVES = np.arange(2, 6)


@dataclass(frozen=True)
class NavigationFit:
    """fix = gain * path + offset, in complex numbers."""

    gain: complex
    offset: complex
    uncertainty_pct: float
    """Of the scale, at 95%."""
    scatter_m: float


def robust_fit(design: Array, values: Array) -> tuple[Array, Array, float]:
    """Least squares that ignores wild values: the coefficients, each value's weight, and the scatter of the rest."""
    weights = np.ones(len(values))
    for turn in range(30):
        root = np.sqrt(weights)
        coefficients = np.linalg.lstsq(design * root[:, None], values * root)[0]
        errors = np.abs(values - design @ coefficients)
        scatter = 1.3 * float(np.median(errors)) + 1e-6
        # Least absolute errors first, which wild values cannot drag far; then Tukey's weights, which drop them.
        weights = (
            1 / np.maximum(errors, scatter / 10) if turn < 20 else (1 - (errors / (5 * scatter)) ** 2).clip(0) ** 2
        )
    return coefficients, weights, scatter


def _slope_error(along: Array, residuals: Array, weights: Array) -> float:
    """Standard error of a line's slope, when errors drift and so do not average out as independent ones would.

    The error that tilts the line is the residuals' slowest wave, which the fit has absorbed. It is judged from the
    next few waves, weighted up since drift grows towards the slow end.
    """
    place = (np.arange(len(along)) + 0.5) / len(along)
    waves = np.sqrt(2 / len(along)) * np.cos(np.pi * _WAVES[:, None] * place) @ (weights * residuals)
    power = np.mean(np.abs(waves * _WAVES**0.75) ** 2) / (2 if np.iscomplexobj(residuals) else 1)
    spread = weights @ np.abs(along - np.average(along, weights=weights)) ** 2
    return float(np.sqrt(power / max(spread, 1e-12)))


def fit_track(path: Array, fixes_m: Array) -> NavigationFit | None:
    """Both are complex, one for each moment. None if there are too few fixes."""
    known = np.isfinite(fixes_m)
    if known.sum() < 6:
        return None
    path, fixes_m = path[known], fixes_m[known]
    design = np.stack([path, np.ones_like(path)], 1)
    (gain, offset), weights, scatter = robust_fit(design, fixes_m)
    error = _slope_error(path, fixes_m - gain * path - offset, weights) / max(abs(gain), 1e-12)
    # Errors as large as the track itself mean that the log is of something else, such as the boat.
    unrelated = scatter > 0.5 * abs(gain) * np.std(path)
    uncertainty = np.inf if unrelated or abs(gain) < 1e-9 else 100 * stdtrit(2 * len(_WAVES), 0.975) * error
    return NavigationFit(complex(gain), complex(offset), max(float(uncertainty), _MIN_UNCERTAINTY_PCT), scatter)


def fixes_for(path: Array, time_s: Array, navigation: Navigation) -> Array:
    """The log's positions at these times, with x and y swapped if only that makes it turn as the path does."""
    fixes = navigation.position_m.at(time_s)
    if navigation.axes_unsure:
        plain, swapped = fit_track(path, fixes), fit_track(path, 1j * fixes.conj())
        if plain and swapped and swapped.scatter_m < 0.3 * plain.scatter_m:
            return np.asarray(1j * fixes.conj())
    return fixes


def rise(along_m: Array, heights_m: Array) -> float:
    """Slope of the heights along a track, shrunk towards none as far as the swell leaves it in doubt."""
    known = np.isfinite(heights_m)
    if known.sum() < 6:
        return 0.0
    design = np.stack([along_m[known], np.ones(known.sum())], 1)
    coefficients, weights, _ = robust_fit(design, heights_m[known])
    error = _slope_error(along_m[known], heights_m[known] - design @ coefficients, weights)
    return float(coefficients[0] * 0.15**2 / (0.15**2 + error**2))


class DriftCorrection:
    """A gentle bend of space along a track's long axis, which takes a model's drift out where fixes are good enough.

    It has a knot every 20 ranges, so it cannot follow a log's jitter. A log that it fits poorly is not followed at all.
    """

    def __init__(self, centres_m: Array, targets_m: Array, range_m: float) -> None:
        self._middle = centres_m.mean(0)
        self._axis = np.linalg.eigh(np.cov(centres_m.T))[1][:, -1]
        along = (centres_m - self._middle) @ self._axis
        length = np.ptp(along)
        knots = np.linspace(along.min(), along.max(), 2 + int(length / range_m / 20))
        knots = np.concatenate([[knots[0]] * 3, knots, [knots[-1]] * 3])
        design = BSpline.design_matrix(along, knots, 3).toarray()
        coefficients = np.zeros((design.shape[1], 3))
        errors = targets_m - centres_m
        for axes, values, most_scatter in (([0, 1], errors[:, 0] + 1j * errors[:, 1], 0.1), ([2], errors[:, 2], 0.3)):
            known = np.isfinite(values)
            if length > 2 * range_m and known.mean() > 0.9 and known.sum() > 4 * design.shape[1]:
                fitted, _, scatter = robust_fit(design[known], values[known])
                size, noise = np.abs(design @ fitted).max(), scatter * (design.shape[1] / known.sum()) ** 0.5
                # A wrong lens bends a model by the square of its length. More than that is the log's own drift.
                plausible = size < min(0.1 * length, 0.008 * length**2 / range_m)
                # A bend of a few voxels is as likely the log's error as the model's, unless the log is far finer.
                evident = size > max(5 * noise, np.clip(10 * scatter, 0.004 * range_m, 0.015 * range_m))
                if plausible and evident and scatter < min(most_scatter * range_m, 0.005 * length):
                    coefficients[:, axes] = np.stack([fitted.real, fitted.imag], 1)[:, : len(axes)]
        self._shift = BSpline(knots, coefficients, 3)
        self._spine = BSpline(knots, np.linalg.lstsq(design, centres_m)[0], 3)
        # Where the track folds back on itself, there is no one line to bend.
        self.helps = bool(np.linalg.norm(self._spine(along, 1), axis=1).max() < 3 and coefficients.any())

    def __call__(self, points_m: Array) -> tuple[Array, Array]:
        along = ((points_m - self._middle) @ self._axis).clip(self._shift.t[0], self._shift.t[-1])
        spine, before = self._spine(along), self._spine(along, 1)
        after = before + self._shift(along, 1)
        lengths = [np.linalg.norm(tangents, axis=1, keepdims=True) for tangents in (before, after)]
        before, after = before / lengths[0], after / lengths[1]
        turns = Rotation.from_quat(np.c_[np.cross(before, after), 1 + (before * after).sum(1)])
        return spine + self._shift(along) + lengths[1] / lengths[0] * turns.apply(points_m - spine), turns.as_matrix()
