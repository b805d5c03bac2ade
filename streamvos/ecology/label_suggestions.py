"""Which frames are most worth labelling next."""

import numpy as np

from streamvos.core.types import Array
from streamvos.trajectory.odometry import Odometry


def frames_to_label(way: Odometry, labelled: Array, count: int = 3) -> list[int]:
    """The frames farthest over the seabed from any label. This beats choosing those of least confidence."""
    position, open_frames = np.cumsum(way.onward_views), way.frame_weights > 0
    # Each end is as good as a label half a view beyond it, or the last frame would always be chosen.
    known, chosen = [*np.unique(position[labelled]), -0.5, position[-1] + 0.5], []
    for _ in range(count):
        marks = np.sort(known)
        after = np.searchsorted(marks, position)
        gaps = np.minimum(marks[after] - position, position - marks[after - 1]) * open_frames
        if gaps.max() < 0.4:
            break
        chosen.append(int(gaps.argmax()))
        known.append(position[chosen[-1]])
    return sorted(way.frames[chosen].tolist())
