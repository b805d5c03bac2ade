"""How much new seabed each frame brings, from the motion in the picture alone."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from streamvos.core.types import Array, Size
from streamvos.trajectory.dead_reckoning import dead_reckon

_CELLS_PER_SIDE = 32
# The camera must move this far, in short sides of the picture, before anything counts: less is station-keeping.
_STEP = 0.06
# Dead reckoning drifts, so seabed passed more than this many steps ago is forgotten instead of falsely met again.
_MEMORY_STEPS = 600
_KEYFRAME_REACH = 0.3


@dataclass(frozen=True)
class Odometry:
    """One entry a frame."""

    onward_views: Array
    """New seabed that comes into view, in whole pictures. Hovering and going back bring none."""
    frame_weights: Array
    """The seabed that a frame stands for: that, plus a share of what was already in view when its stretch began."""
    path: Array
    """Complex, in short sides of the picture: where the camera is, seen from above."""
    swept: Array
    """The length of that path so far."""
    stretch: Array
    """Counts the times that the motion was lost."""
    frames: Array
    """Each entry's number in the source."""

    def rows(self, frames: Array) -> Array:
        return np.searchsorted(self.frames, frames)

    def _stand_ins(self, rows: Array) -> Array:
        """For each row, the nearest of these that shows much the same seabed, or -1. They are in order."""
        after = np.searchsorted(rows, np.arange(len(self.swept)))
        sides = rows[np.clip([after - 1, after], 0, len(rows) - 1)]
        away = np.where(self.stretch[sides] == self.stretch, abs(self.path[sides] - self.path), np.inf)
        return np.where(away.min(0) < _KEYFRAME_REACH, np.where(away[0] < away[1], *sides), -1)

    def held_by(self, keyframes: Array) -> Array:
        """Whether each frame shows much the same seabed as one of these, which are in order."""
        return self._stand_ins(self.rows(keyframes)) >= 0

    def weights_for(self, chosen: Array) -> Array:
        """`frame_weights`, if only the chosen rows count. They take over the seabed that they show of the others."""
        if not chosen.any():
            return np.zeros(len(chosen))
        return np.bincount(self._stand_ins(np.flatnonzero(chosen)) + 1, self.frame_weights, len(chosen) + 1)[1:]

    def share_held_by(self, keyframes: Array) -> float:
        return float(self.frame_weights[self.held_by(keyframes)].sum() / max(self.frame_weights.sum(), 1e-9))


def _footprint(centre: complex, heading: float, half: complex) -> set[int]:
    reach = int(abs(half) * _CELLS_PER_SIDE) + 1
    x, y = (np.arange(-reach, reach + 1) + round(value * _CELLS_PER_SIDE) for value in (centre.real, centre.imag))
    local = ((x[:, None] + 1j * y) / _CELLS_PER_SIDE - centre) * np.exp(-1j * heading)
    return set(((x[:, None] << 32) + y)[(abs(local.real) < half.real) & (abs(local.imag) < half.imag)].tolist())


def _onward(centre: Array, heading: Array, half: complex) -> Array:
    """For frames that follow on from each other."""
    anchors = [0]
    for frame in range(1, len(centre)):
        away = abs(centre[frame] - centre[anchors[-1]]) + abs(heading[frame] - heading[anchors[-1]]) / 2
        if away > _STEP or (frame == len(centre) - 1 and len(anchors) > 1 and away > 0):
            anchors.append(frame)
    onward, moved = np.zeros(len(centre)), abs(np.diff(centre, prepend=0)) + abs(np.diff(heading, prepend=0)) + 1e-9
    seen_at = dict.fromkeys(_footprint(centre[0], heading[0], half), 0) if len(anchors) > 1 else {}
    for step, (start, end) in enumerate(pairwise(anchors), 1):
        cells = _footprint(centre[end], heading[end], half)
        fresh = sum(step - seen_at.get(cell, -2 * _MEMORY_STEPS) > _MEMORY_STEPS for cell in cells)
        seen_at.update(dict.fromkeys(cells, step))
        share = moved[start + 1 : end + 1]
        onward[start + 1 : end + 1] = fresh / (4 * half.real * half.imag * _CELLS_PER_SIDE**2) * share / share.sum()
    return onward


def _first_view(onward: Array) -> Array:
    """A frame's cover describes the middle of its view, so half a view is left over at each end, for the end frames."""
    if not onward.any():
        return np.full(len(onward), 1 / len(onward))
    ends = np.zeros(len(onward))
    ends[[0, np.flatnonzero(onward)[-1]]] = 0.5
    return ends


def integrate_motion(motion: Array, size: Size, has_seabed: Array, frames: Array | None = None) -> Odometry:
    """Each stretch that the motion could be followed through is new seabed: nothing says that it was seen before."""
    lost = np.isnan(motion).any(1) | ~has_seabed
    lost[1:] |= ~has_seabed[:-1]
    steps = np.where(lost[:, None], 0, motion).astype(np.float64)
    centre, heading = dead_reckon(steps)
    breaks, half = np.flatnonzero(lost[1:]) + 1, complex(*size) / min(size) / 2
    stretches = [_onward(c, h, half) for c, h in zip(np.split(centre, breaks), np.split(heading, breaks), strict=True)]
    onward = np.concatenate(stretches)
    frame_weights = (onward + np.concatenate([_first_view(stretch) for stretch in stretches])) * has_seabed
    # A run of photos goes on by a view each, though nothing could be followed.
    onward[breaks] += has_seabed[breaks] & has_seabed[breaks - 1]
    swept = np.cumsum(abs(np.diff(centre, prepend=0)) + lost + 1e-9)
    return Odometry(
        onward, frame_weights, centre.conj(), swept, np.cumsum(lost), np.arange(len(lost)) if frames is None else frames
    )
