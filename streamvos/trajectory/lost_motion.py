"""Estimates the picture's motion where it could not be followed, and finds where the camera's path really breaks."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.types import Array
from streamvos.trajectory.dead_reckoning import dead_reckon

_TUNING = TRAJECTORY.lost_motion


@dataclass(frozen=True)
class BridgedMotion:
    """The step into each frame from the one before."""

    motion: Array
    """(frames, 3), as `dead_reckon` takes it. Zero at a break."""
    breaks: Array
    """The frame is taken to show other seabed than the one before: the first, after a cut, or a separate photo."""
    estimated: Array
    """Footage in which the step was lost, and nothing says whether the camera moved."""


def bridge_lost_motion(motion: Array, has_seabed: Array, time_s: Array) -> BridgedMotion:
    """Fills in lost steps by linear interpolation of the velocity, except where they are breaks.

    A vehicle cannot jump, so in footage a murky frame is as near to the last as a clear one. Photos are different:
    one that could not be matched is a new view. `motion` is NaN where it was lost, and `time_s` is NaN for photos.
    """
    lost = np.isnan(motion).any(1) | ~has_seabed
    lost[1:] |= ~has_seabed[:-1]
    lost[0] = True
    known = np.where(lost[:, None], 0, motion).astype(np.float64)
    nowhere = np.zeros(len(lost), bool)
    if not _is_footage(known, lost, time_s):
        return BridgedMotion(known, breaks=lost, estimated=nowhere)
    if lost.all():  # with no speed to go by, all frames weigh alike
        return BridgedMotion(known, breaks=lost, estimated=has_seabed)

    if np.isnan(time_s).any():
        time_s = np.arange(len(lost)) / _TUNING.assumed_frame_rate
    breaks = _after_long_absence(has_seabed, time_s) & lost | _cuts(lost, time_s)
    estimated = lost & ~breaks
    known[estimated, :2] = _interpolate_shifts(known[:, :2], ~lost, estimated, time_s)
    return BridgedMotion(known, breaks, estimated)


def _is_footage(motion: Array, lost: Array, time_s: Array) -> bool:
    """Tells footage from separate pictures: by the frame rate or, in a folder, by travel in mostly small steps."""
    if len(lost) == 1:
        return False
    if np.isfinite(time_s).all():
        return bool(np.median(np.diff(time_s)) < _TUNING.max_frame_interval_s)
    position, _ = dead_reckon(motion)
    step_lengths = np.where(lost, np.inf, np.hypot(motion[:, 0], motion[:, 1]))[1:]
    small_steps = np.mean(step_lengths < _TUNING.max_footage_step_sides) > _TUNING.min_small_step_share
    extent = np.hypot(np.ptp(position.real), np.ptp(position.imag))
    return bool(small_steps and extent > _TUNING.min_footage_travel_sides)


def _after_long_absence(has_seabed: Array, time_s: Array) -> Array:
    """Marks the steps during which the seabed was out of sight for too long to tell where the camera went."""
    last_seen_s = np.maximum.accumulate(np.where(has_seabed, time_s, -np.inf))
    next_seen_s = np.minimum.accumulate(np.where(has_seabed, time_s, np.inf)[::-1])[::-1]
    return np.asarray(next_seen_s - np.r_[-np.inf, last_seen_s[:-1]] > _TUNING.max_absence_s)


def _cuts(lost: Array, time_s: Array) -> Array:
    """Marks lone lost steps amid footage that was followed. Murk, blur or a flash loses at least two."""
    lost_between_frames = np.r_[False, lost[1:]].astype(int)
    reach = _frames_in(_TUNING.clear_round_cut_s, time_s)
    lost_nearby = ndimage.convolve1d(lost_between_frames, np.ones(2 * reach + 1), mode="constant")
    return np.asarray(lost & (lost_nearby == 1))


def _frames_in(duration_s: float, time_s: Array) -> int:
    usual_interval_s = max(float(np.median(np.diff(time_s))), 1e-3)
    return max(1, round(duration_s / usual_interval_s))


def _interpolate_shifts(shifts: Array, measured: Array, wanted: Array, time_s: Array) -> Array:
    """Returns the wanted steps' shifts (n, 2), between the mean velocities of the measured steps on either side."""
    intervals_s = np.diff(time_s, prepend=time_s[0]).clip(1e-6)
    middles_s = time_s - intervals_s / 2
    summed_shifts = np.cumsum(np.vstack([(0, 0), shifts[measured]]), 0)
    summed_s = np.cumsum(np.r_[0, intervals_s[measured]])
    count = measured.sum()

    def mean_velocity(start: Array, end: Array) -> Array:
        start, end = start.clip(0), end.clip(max=count)
        return np.asarray((summed_shifts[end] - summed_shifts[start]) / (summed_s[end] - summed_s[start])[:, None])

    # These count measured steps. Where there is none on one side, the other side's velocity holds.
    following = np.cumsum(measured)[wanted]
    window = _frames_in(_TUNING.velocity_window_s, time_s)
    before = mean_velocity(following.clip(1) - window, following.clip(1))
    after = mean_velocity(following.clip(max=count - 1), following.clip(max=count - 1) + window)
    place = np.interp(middles_s[wanted], middles_s[measured], np.arange(count))
    share_after = (place - (following - 1))[:, None]
    return np.asarray((before + share_after * (after - before)) * intervals_s[wanted, None])
