"""Chooses which of a data set's images to read, so that long videos do not drown out photos."""

from collections.abc import Iterator, Sequence

import numpy as np

from streamvos.config.tuning.training import TRAINING
from streamvos.core.sequences import evenly_spaced
from streamvos.formats.datasets.dataset import ImageGroup, LabelledImage


def effective_size(group: ImageGroup) -> float:
    """Gives the number of photos that a group is worth. A video's frames repeat each other, so they count for less."""
    return group.count**TRAINING.views.frame_count_exponent


def apportion(total: int, groups: Sequence[ImageGroup]) -> list[int]:
    """Divides `total` among the groups in proportion to their effective sizes, in whole numbers that add up to it."""
    cumulative_sizes = np.cumsum([effective_size(group) for group in groups])
    cumulative_quotas = np.rint(cumulative_sizes / cumulative_sizes[-1] * total).astype(int)
    return np.diff(cumulative_quotas, prepend=0).tolist()


def read_evenly(group: ImageGroup, max_count: int) -> Iterator[LabelledImage]:
    """Reads up to `max_count` of a group's images, evenly spaced through it."""
    return group.read(evenly_spaced(range(group.count), max_count))
