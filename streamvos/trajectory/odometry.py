"""Visual odometry: the camera's path, and how much new seabed each frame brings, from the picture's motion alone."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.types import Array, Size
from streamvos.trajectory.dead_reckoning import dead_reckon
from streamvos.trajectory.lost_motion import bridge_lost_motion

_TUNING = TRAJECTORY.odometry
_NO_ROW = -1


@dataclass(frozen=True)
class Odometry:
    """The camera's travel, with one row for each frame. A "view" is one picture's area of seabed."""

    new_views: Array
    """New seabed that comes into view. Hovering and going back bring none."""
    frame_weights: Array
    """The seabed that a frame stands for, in views. It is the same if the footage is played backwards."""
    estimated: Array
    """The frame shows seabed, but the motion into it or out of it was lost, so its weight is an estimate."""
    path: Array
    """Where the camera is, seen from above: x + iy, in short sides of the picture."""
    path_length: Array
    """The length of that path so far. A break adds one side."""
    stretch: Array
    """Numbers the runs of frames between breaks, such as cuts."""
    frames: Array
    """Each row's frame number in the source."""

    def rows(self, frames: Array) -> Array:
        """Returns the rows of these frame numbers."""
        return np.searchsorted(self.frames, frames)

    def covered_by(self, keyframes: Array) -> Array:
        """Tells for each row whether it shows much the same seabed as one of these sorted frame numbers."""
        return self._nearest_overlapping(self.rows(keyframes)) != _NO_ROW

    def share_covered_by(self, keyframes: Array) -> float:
        """Returns the share of the surveyed seabed that these sorted frame numbers show."""
        return float(self.frame_weights[self.covered_by(keyframes)].sum() / max(self.frame_weights.sum(), 1e-9))

    def progress_at(self, frames: Array) -> Array:
        """Returns the share of the whole travel over new seabed that is done by each of these frame numbers."""
        views = np.cumsum(self.new_views)
        return np.asarray(views[self.rows(frames)] / max(views[-1], 1e-9))

    def weights_for(self, chosen: Array) -> Array:
        """Returns `frame_weights` if only the rows in this mask count: each takes over the seabed of those near it."""
        if not chosen.any():
            return np.zeros(len(chosen))
        nearest = self._nearest_overlapping(np.flatnonzero(chosen))
        covered = nearest != _NO_ROW
        return np.bincount(nearest[covered], self.frame_weights[covered], minlength=len(chosen))

    def _nearest_overlapping(self, candidates: Array) -> Array:
        """Finds for each row the nearer of the sorted candidate rows either side, or _NO_ROW if neither overlaps it."""
        following = np.searchsorted(candidates, np.arange(len(self.path)))
        neighbours = candidates[np.clip([following - 1, following], 0, len(candidates) - 1)]
        same_stretch = self.stretch[neighbours] == self.stretch
        distances = np.where(same_stretch, abs(self.path[neighbours] - self.path), np.inf)
        nearest = np.where(distances[0] < distances[1], neighbours[0], neighbours[1])
        return np.where(distances.min(0) < _TUNING.same_view_distance_sides, nearest, _NO_ROW)


def integrate_motion(
    motion: Array, size: Size, has_seabed: Array, time_s: Array, frames: Array | None = None
) -> Odometry:
    """Builds the odometry by dead reckoning, counting new seabed on an occupancy grid.

    The arrays are as `bridge_lost_motion` takes them, with shifts in short sides. Each stretch starts on new seabed,
    since nothing says that it was seen before.
    """
    steps = bridge_lost_motion(motion, has_seabed, time_s)
    position, heading_rad = dead_reckon(steps.motion)
    stretch = np.cumsum(steps.breaks)
    half_size = complex(*size) / min(size) / 2

    new_views = np.zeros(len(motion))
    frame_weights = np.zeros(len(motion))
    seabed_rows = np.flatnonzero(has_seabed)
    for rows in np.split(seabed_rows, np.flatnonzero(np.diff(stretch[seabed_rows])) + 1):
        if not len(rows):
            continue
        new_views[rows] = _count_new_views(position[rows], heading_rad[rows], half_size)
        # Of two passes over the same seabed, neither is the better for coming first.
        backwards = _count_new_views(position[rows[::-1]], heading_rad[rows[::-1]], half_size)
        frame_weights[rows] = (_with_first_view(new_views[rows]) + _with_first_view(backwards)[::-1]) / 2
    # A run of photos goes on by a view each, though nothing could be tracked.
    new_views[1:][steps.breaks[1:] & has_seabed[1:] & has_seabed[:-1]] += 1

    step_lengths = np.where(steps.breaks, 1.0, abs(np.diff(position, prepend=0)))
    return Odometry(
        new_views=new_views,
        frame_weights=frame_weights,
        estimated=has_seabed & (steps.estimated | np.r_[steps.estimated[1:], False]),
        path=position.conj(),  # y is down in the picture, and up on a map
        path_length=np.cumsum(step_lengths + 1e-9),
        stretch=stretch,
        frames=np.arange(len(motion)) if frames is None else frames,
    )


def _footprint(position: complex, heading_rad: float, half_size: complex) -> set[int]:
    """Returns the grid cells in view, each as its column and row packed into one integer."""
    radius = int(abs(half_size) * _TUNING.cells_per_side) + 1
    offsets = np.arange(-radius, radius + 1)
    columns = offsets[:, None] + round(position.real * _TUNING.cells_per_side)
    rows = offsets + round(position.imag * _TUNING.cells_per_side)
    in_picture = ((columns + 1j * rows) / _TUNING.cells_per_side - position) * np.exp(-1j * heading_rad)
    visible = (abs(in_picture.real) < half_size.real) & (abs(in_picture.imag) < half_size.imag)
    return set(((columns << 32) + rows)[visible].tolist())


def _choose_anchors(position: Array, heading_rad: Array) -> list[int]:
    """Picks the frames, a step apart, whose footprints are laid on the grid. Station-keeping gives only the first."""
    anchors = [0]
    for frame in range(1, len(position)):
        turn_rad = abs(heading_rad[frame] - heading_rad[anchors[-1]])
        distance = abs(position[frame] - position[anchors[-1]]) + turn_rad * _TUNING.turn_sides_per_rad
        ends_travel = frame == len(position) - 1 and len(anchors) > 1 and distance > 0
        if distance > _TUNING.min_step_sides or ends_travel:
            anchors.append(frame)
    return anchors


def _count_new_views(position: Array, heading_rad: Array, half_size: complex) -> Array:
    """Returns the new seabed in each frame of a stretch. What a step brings is shared among its frames by motion."""
    position = (position - position[0]) * np.exp(-1j * heading_rad[0])  # so that the grid lies square to the first view
    heading_rad = heading_rad - heading_rad[0]
    new_views = np.zeros(len(position))
    anchors = _choose_anchors(position, heading_rad)
    if len(anchors) == 1:
        return new_views
    motion = abs(np.diff(position, prepend=0)) + abs(np.diff(heading_rad, prepend=0)) + 1e-9
    cells_per_view = 4 * half_size.real * half_size.imag * _TUNING.cells_per_side**2
    in_view = _footprint(position[0], heading_rad[0], half_size)
    last_seen_step: dict[int, int] = {}
    for step, (start, end) in enumerate(pairwise(anchors), 1):
        before, in_view = in_view, _footprint(position[end], heading_rad[end], half_size)
        # Dead reckoning drifts, so seabed passed long ago is forgotten instead of falsely met again.
        oldest_step = step - _TUNING.memory_steps
        new_cells = [cell for cell in in_view - before if last_seen_step.get(cell, -np.inf) < oldest_step]
        last_seen_step.update(dict.fromkeys(before - in_view, step - 1))
        rows = slice(start + 1, end + 1)
        new_views[rows] = len(new_cells) / cells_per_view * motion[rows] / motion[rows].sum()
    return new_views


def _with_first_view(new_views: Array) -> Array:
    """Adds the view that a stretch starts with: evenly to its frames if it hovers, or else half to each end.

    A frame's cover describes the middle of its view, so half a view is left over at each end.
    """
    if not new_views.any():
        return np.full(len(new_views), 1 / len(new_views))
    weights = new_views.copy()
    weights[[0, int(np.flatnonzero(new_views)[-1])]] += 0.5
    return weights
