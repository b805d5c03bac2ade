"""Picking from sequences."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

T = TypeVar("T")


def evenly_spaced(items: Sequence[T], most: int) -> list[T]:
    """Picks up to `most` items at even steps, from the first to the last."""
    count = min(len(items), most)
    indices = np.linspace(0, len(items) - 1, count).round().astype(int)
    return [items[index] for index in indices]
