"""Cuts the transect into steps of equal length, by which its figures are tabulated."""

import numpy as np

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.types import Array
from streamvos.trajectory.along_track import AlongTrack

_TUNING = ECOLOGY.steps
_ROUND_MANTISSAS = np.array([1, 2, 2.5, 5, 10])


def step_edges(track: AlongTrack) -> Array:
    """Returns the (steps + 1,) distances that bound steps of a round length. The last step takes what is left."""
    wanted = min(track.view_length / _TUNING.steps_per_view, track.length / _TUNING.target_min_steps)
    wanted = max(wanted, track.length / _TUNING.max_steps, _TUNING.min_length)
    round_lengths = _ROUND_MANTISSAS * 10 ** np.floor(np.log10(wanted))
    step_length = round_lengths[round_lengths >= wanted][0]
    count = max(1, np.ceil(track.length / step_length - _TUNING.max_joined_remainder_steps))
    return np.append(np.arange(count) * step_length, track.length)


def step_indices(edges: Array, distances: Array) -> Array:
    """Finds the step that each distance falls in. One beyond an end belongs to the step at that end."""
    return np.searchsorted(edges[1:-1], distances, "right")
