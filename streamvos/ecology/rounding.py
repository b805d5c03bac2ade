"""Rounds figures for summary.json, which has null for what is not known."""

import numpy as np

from streamvos.core.types import Array
from streamvos.ecology.summary import Interval


def rounded(value: float | Array | None, digits: int = 2) -> float | None:
    """Rounds a figure, or returns None if it is missing or not finite."""
    return round(float(value), digits) if value is not None and np.isfinite(value) else None


def rounded_limits(interval: Interval) -> Interval:
    """Rounds both limits to two decimals."""
    low, high = interval
    return round(float(low), 2), round(float(high), 2)


def rounded_interval(interval: Interval | None) -> Interval | None:
    """Rounds both limits, if there are any."""
    return rounded_limits(interval) if interval else None
