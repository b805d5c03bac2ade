"""The sampling interval of a transect's mean cover."""

import numpy as np
from scipy.special import expit, logit, stdtrit

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.types import Array
from streamvos.ecology.summary import Interval

_TUNING = ECOLOGY.sampling_interval


def _component_count(length_views: float, samples: int) -> int:
    by_wavelength = length_views / _TUNING.min_views_per_component
    by_length = _TUNING.components_factor * length_views**_TUNING.components_exponent
    return int(min(by_wavelength, by_length, samples - 1))


def _standard_error_pct(covers_pct: Array, weights: Array, components: int) -> float:
    """Estimates the error of the weighted mean from its lowest cosine components. The weights sum to 1."""
    midpoints = np.cumsum(weights) - weights / 2
    residuals = weights * (covers_pct - weights @ covers_pct)
    wavenumbers = np.arange(1, components + 1)
    amplitudes = np.sqrt(2) * np.cos(np.pi * wavenumbers[:, None] * midpoints) @ residuals
    # Where the slowest components are the strongest, patches are long for this transect, and only those tell its error.
    mean_power_up_to = np.cumsum(amplitudes**2) / wavenumbers
    first_trusted = (components - 1) // _TUNING.slow_components_divisor
    return np.sqrt(mean_power_up_to[first_trusted:].max())


def sampling_interval(
    cover_pct: float, positions: Array, covers_pct: Array, weights: Array, view_length: float
) -> Interval | None:
    """Estimates 95% limits for the cover of the reef that a transect samples, by a cosine series estimator.

    Neighbouring samples overlap and colonies cluster, so their scatter says little about the error of their mean.
    That error is estimated from the slowest few cosine components along the transect instead, which are close to
    independent whatever the short-range correlation. Each gives one degree of freedom to Student's t.

    `view_length` is that of one picture, in the unit of `positions`. None if the transect is too short or too even, or
    if the limits are too far apart to say anything.
    """
    sampled = weights > 0
    if sampled.sum() <= _TUNING.min_components or not 0 < cover_pct < 100:
        return None
    length_views = np.ptp(positions[sampled]) / view_length
    components = _component_count(length_views, int(sampled.sum()))
    if length_views < _TUNING.min_views:
        return None
    order = np.argsort(positions[sampled], kind="stable")
    shares = weights[sampled] / weights[sampled].sum()
    error_pct = _standard_error_pct(covers_pct[sampled][order], shares[order], components)
    # A transect that lies within one long patch looks even, so its own scatter cannot rule such patches out.
    widening = np.hypot(1, _TUNING.unseen_patch_views / length_views)
    margin = stdtrit(components, 0.975) * widening * error_pct / 100
    if margin < 1e-9:
        return None
    # On the logit scale, so that the limits stay within 0 and 100% and lean away from the nearer of them.
    cover = cover_pct / 100
    low, high = expit(logit(cover) + np.array([-1, 1]) * margin / (cover * (1 - cover)))
    return (100 * float(low), 100 * float(high)) if 100 * (high - low) <= _TUNING.max_width_pct else None


def moved_interval(interval_pct: Interval, reading_pct: float, corrected_pct: float) -> Interval:
    """Moves a sampling interval from the model's reading to its correction.

    The reading's scatter may carry over as a difference or as an odds ratio, so each limit is the further of the two.
    """
    limits_pct = np.array(interval_pct)
    by_difference = limits_pct + corrected_pct - reading_pct
    with np.errstate(invalid="ignore"):
        by_odds = 100 * expit(logit(limits_pct / 100) + logit(corrected_pct / 100) - logit(reading_pct / 100))
    low, high = np.fmin(by_difference, by_odds)[0], np.fmax(by_difference, by_odds)[1]
    return max(0.0, float(low)), min(100.0, float(high))
