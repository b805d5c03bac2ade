"""Picking from sequences."""

from collections.abc import Sequence

import numpy as np


def evenly_spaced[T](items: Sequence[T], max_count: int) -> list[T]:
    """Picks up to `max_count` items at even steps, from the first to the last."""
    count = min(len(items), max_count)
    indices = np.linspace(0, len(items) - 1, count).round().astype(int)
    return [items[index] for index in indices]
