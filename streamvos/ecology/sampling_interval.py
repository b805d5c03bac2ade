"""The sampling interval of a transect's mean cover."""

import numpy as np
from scipy.special import expit, logit, stdtrit

from streamvos.core.types import Array

_MIN_DEGREES = 2


def sampling_interval(
    cover_pct: float, position: Array, covers_pct: Array, weights: Array, view: float
) -> tuple[float, float] | None:
    """95% limits for the cover of the reef that the transect samples, or None if it is too short or even to tell.

    Neighbouring samples overlap and colonies cluster, so their scatter says little about the error of their mean.
    That error is estimated from the slowest few cosine waves along the transect instead, which are close to
    independent whatever the short-range correlation. Each wave gives one degree of freedom to Student's t.
    `view` is the length of one picture, in the unit of `position`.
    """
    used = weights > 0
    if used.sum() <= _MIN_DEGREES or not 0 < cover_pct < 100:
        return None
    position, covers, weights = position[used], covers_pct[used], weights[used] / weights[used].sum()
    length = np.ptp(position)
    # Fewer waves are safer against long patches; more give a narrower interval. None is shorter than three views.
    degrees = int(min(length / view / 1.5, 1.1 * (length / view) ** 0.45, used.sum() - 1))
    if degrees < _MIN_DEGREES:
        return None
    order = np.argsort(position, kind="stable")
    covers, weights = covers[order], weights[order]
    along = np.cumsum(weights) - weights / 2
    residuals = weights * (covers - weights @ covers)
    waves = np.sqrt(2) * np.cos(np.pi * np.arange(1, degrees + 1)[:, None] * along) @ residuals
    # Where the slowest waves are the strongest, patches are long for this transect, and only those tell its error.
    powers = np.cumsum(waves**2) / np.arange(1, degrees + 1)
    margin = stdtrit(degrees, 0.975) * np.sqrt(powers[(degrees - 1) // 3 :].max()) / 100
    if margin < 1e-9:
        return None
    # On the logit scale, so that the limits stay within 0 and 100% and lean away from the nearer of them.
    share = cover_pct / 100
    low, high = expit(logit(share) + np.array([-1, 1]) * margin / (share * (1 - share)))
    return 100 * float(low), 100 * float(high)
