"""Whole numbers of points for each quadrat, which add up to a survey's published cover."""

from collections.abc import Mapping, Sequence

import numpy as np

from streamvos.core.classes import MaskClass, coral_ids
from streamvos.core.types import Array

_TRACE_SHARE = 1e-4
"""Given to every class in every quadrat, so that one that the model found nowhere can still be raised."""
_RAKING_ROUNDS = 500


def published_shares(cover_pct: float, class_pct: Mapping[str, float | None], classes: Sequence[MaskClass]) -> Array:
    """Gives (1 + classes) shares of the seabed: live coral's is `cover_pct`, and each side is split as `class_pct`."""
    shares = np.array([0, *(class_pct.get(c.name) or 0 for c in classes)]) / 100
    shares[0] = max(0, 1 - shares.sum())
    is_coral = np.isin(np.arange(len(shares)), coral_ids(classes))
    for side, total in ((is_coral, cover_pct / 100), (~is_coral, 1 - cover_pct / 100)):
        if not shares[side].any():
            shares[side.argmax()] = 1
        shares[side] *= total / shares[side].sum()
    return shares


def rake(amounts: Array, mean_shares: Array) -> Array:
    """Turns (quadrats, classes) amounts into shares with this mean, by iterative proportional fitting."""
    shares = amounts / amounts.sum(1, keepdims=True) + _TRACE_SHARE
    for _ in range(_RAKING_ROUNDS):
        shares *= mean_shares / shares.mean(0).clip(1e-12)
        shares /= shares.sum(1, keepdims=True)
    return np.asarray(shares)


def whole_points(shares: Array, points: int) -> Array:
    """Rounds each quadrat's shares to `points` in all, carrying the remainders on so that rare classes are not lost."""
    counts = np.floor(shares * points).astype(int)
    remainders = shares * points - counts
    owed = np.zeros(shares.shape[1])
    for row, remainder in zip(counts, remainders, strict=True):
        owed += remainder
        most_owed = np.argsort(-owed, kind="stable")[: points - row.sum()]
        row[most_owed] += 1
        owed[most_owed] -= 1
    return np.asarray(counts)
