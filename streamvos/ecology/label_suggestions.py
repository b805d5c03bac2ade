"""Which frames are most worth labelling next."""

import numpy as np

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.types import Array
from streamvos.trajectory.odometry import Odometry

_TUNING = ECOLOGY.label_suggestions


def _distance_to_nearest(positions: Array, anchors: Array) -> Array:
    """Measures from each position to the nearest of the sorted anchors, which lie beyond them at both ends."""
    following = np.searchsorted(anchors, positions)
    return np.minimum(anchors[following] - positions, positions - anchors[following - 1])


def frames_to_label(odometry: Odometry, labelled: Array) -> list[int]:
    """Picks frames by farthest-point sampling over the seabed. This beats choosing those of least confidence."""
    position_views = np.cumsum(odometry.new_views)
    eligible = odometry.frame_weights > 0
    # Each end is as good as a label a little beyond it, or the last frame would always be chosen.
    ends = [-_TUNING.end_margin_views, position_views[-1] + _TUNING.end_margin_views]
    anchors = [*np.unique(position_views[labelled]), *ends]
    chosen_rows = []
    for _ in range(_TUNING.max_frames):
        gaps_views = np.where(eligible, _distance_to_nearest(position_views, np.sort(anchors)), 0)
        farthest = int(gaps_views.argmax())
        if gaps_views[farthest] < _TUNING.min_gap_views:
            break
        chosen_rows.append(farthest)
        anchors.append(position_views[farthest])
    return sorted(odometry.frames[chosen_rows].tolist())
