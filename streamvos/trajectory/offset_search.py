"""Looks for the clock offset at which a logged track's speed follows the camera's, by a likelihood ratio test.

Speeds are compared, and not positions, since they suffer neither from odometry's drift nor from a log's axes.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.navigation import Span, TimeSeries
from streamvos.core.types import Array
from streamvos.trajectory.odometry import Odometry

_TUNING = TRAJECTORY.clock
_OFFSETS_AT_ONCE = 4000


@dataclass(frozen=True)
class OffsetMatch:
    """The offset at which a track follows the camera's changes of speed far better than a steady speed would."""

    offset_s: float
    rivals_s: Array
    """All the offsets that fit about as well, with the best one."""
    baseline_s: float
    """The time over which the speeds were measured, which sets how fine the offset is."""

    @property
    def uncertainty_s(self) -> float:
        """How far from it other offsets fit as well."""
        return float(np.abs(self.rivals_s - self.offset_s).max() + self.baseline_s / _TUNING.steps_per_baseline)

    @property
    def is_unique(self) -> bool:
        """Whether only offsets next to it fit as well."""
        return self.uncertainty_s <= max(_TUNING.max_rival_baselines * self.baseline_s, _TUNING.max_rival_s)

    def allows(self, offset_s: float) -> bool:
        """Tells whether this offset is among those that fit as well."""
        return bool(np.abs(self.rivals_s - offset_s).min() <= self.baseline_s / _TUNING.steps_per_baseline)


@dataclass(frozen=True)
class _CameraSpeeds:
    """How far the camera goes along its course within a baseline, from each of several times."""

    baseline_s: float
    start_steps: Array
    """Those times, in steps."""
    distances: Array

    @property
    def step_s(self) -> float:
        """The spacing of the offsets that are tried."""
        return self.baseline_s / _TUNING.steps_per_baseline

    @property
    def baselines(self) -> float:
        """How many baselines the speeds span without overlap."""
        gaps = np.diff(self.start_steps) / _TUNING.steps_per_baseline
        return float(1 + gaps.clip(max=1).sum())


def search_offset(
    tracks_m: Sequence[TimeSeries], odometry: Odometry, time_s: Array, ranges_s: Sequence[Span]
) -> OffsetMatch | None:
    """Tries each track at each baseline, over these ranges of offsets. None if no match is significant."""
    best_evidence = -np.inf
    best = None
    for baseline_s in _TUNING.baselines_s:
        camera = _camera_speeds(odometry, time_s, baseline_s)
        if not len(camera.distances) or camera.baselines < _TUNING.min_baselines:
            continue
        for track_m in tracks_m:
            offsets_s, evidence = _scan(track_m, camera, ranges_s)
            # The more offsets are tried, the better the best of them fits by chance.
            searched = max(1, len(offsets_s) * camera.step_s / (2 * _TUNING.max_clock_error_s))
            top = evidence.max(initial=-np.inf)
            if top > max(best_evidence, _TUNING.min_evidence + 2 * np.log(searched)):
                best_evidence = top
                rivals_s = offsets_s[evidence >= top - _TUNING.rival_evidence]
                best = OffsetMatch(round(float(offsets_s[evidence.argmax()]), 1), rivals_s, baseline_s)
    return best


def _camera_speeds(odometry: Odometry, time_s: Array, baseline_s: float) -> _CameraSpeeds:
    """Measures the camera's travel at even times, but not across a break or a gap, or where its motion was lost."""
    steps_per_baseline = _TUNING.steps_per_baseline
    step_s = baseline_s / steps_per_baseline
    steps = np.arange(np.ceil(time_s[0] / step_s), (time_s[-1] - baseline_s) / step_s).astype(int)
    ends_s = np.stack([steps * step_s, steps * step_s + baseline_s])
    first_rows, last_rows = np.searchsorted(time_s, ends_s).clip(max=len(time_s) - 1)
    intervals_s = np.diff(time_s, prepend=time_s[0])
    unmeasured = odometry.estimated | (intervals_s > TRAJECTORY.lost_motion.max_frame_interval_s)
    unmeasured_s = np.cumsum(np.where(unmeasured, intervals_s, 0))
    measured = unmeasured_s[last_rows] - unmeasured_s[first_rows] < _TUNING.max_unmeasured_share * baseline_s
    usable = np.flatnonzero(measured & (odometry.stretch[first_rows] == odometry.stretch[last_rows]))
    chosen = usable[:: max(1, math.ceil(len(usable) / _TUNING.max_speeds))]
    before, after = np.interp(ends_s[:, chosen], time_s, odometry.path)
    return _CameraSpeeds(baseline_s, steps[chosen], _along_course(after - before, steps[chosen]))


def _along_course(moves: Array, steps: Array) -> Array:
    """Projects moves (..., steps) onto their moving average, which leaves out sway and makes backing up negative."""
    reach = _TUNING.course_baselines * _TUNING.steps_per_baseline / 2
    first, end = np.searchsorted(steps, [steps - reach, steps + reach])
    sums = np.cumulative_sum(np.where(np.isfinite(moves), moves, 0), axis=-1, include_initial=True)
    course = sums[..., end] - sums[..., first]
    return (moves * course.conj()).real / (abs(course) + 1e-12)


def _scan(track_m: TimeSeries, camera: _CameraSpeeds, ranges_s: Sequence[Span]) -> tuple[Array, Array]:
    """Returns the offsets at which the track has enough of the camera's times, and the evidence for each."""
    offsets_s, evidence = [np.empty(0)], [np.empty(0)]
    for offset_steps in _offset_steps(track_m, camera, ranges_s):
        steps = offset_steps[:, None] + camera.start_steps
        times_s = np.arange(steps[0, 0], steps[-1, -1] + 1) * camera.step_s
        moves_m = track_m.at(times_s + camera.baseline_s) - track_m.at(times_s)
        distances_m = _along_course(moves_m[steps - steps[0, 0]], camera.start_steps)
        enough = np.isfinite(distances_m).mean(1) >= _TUNING.min_logged_share
        offsets_s.append(offset_steps[enough] * camera.step_s)
        evidence.append(_evidence(distances_m[enough], camera))
    return np.concatenate(offsets_s), np.concatenate(evidence)


def _offset_steps(track_m: TimeSeries, camera: _CameraSpeeds, ranges_s: Sequence[Span]) -> Iterator[Array]:
    """Yields the offsets in the ranges at which the track and the video meet, in steps and a few at a time."""
    earliest, latest = track_m.time_s[[0, -1]] / camera.step_s - camera.start_steps[[-1, 0]]
    for low_s, high_s in ranges_s:
        low, high = int(max(low_s / camera.step_s, earliest)), int(min(high_s / camera.step_s, latest))
        for first in range(low, high, _OFFSETS_AT_ONCE):
            last = min(first + _OFFSETS_AT_ONCE, high)
            span_s = (camera.start_steps[[0, -1]] + (first, last)) * camera.step_s
            if np.ptp(np.searchsorted(track_m.time_s, span_s)):  # a log may pause for days
                yield np.arange(first, last)


def _evidence(distances_m: Array, camera: _CameraSpeeds) -> Array:
    """Returns twice the log likelihood ratio of two models of the camera's speed: the log's, and a steady one.

    `distances_m` is (offsets, speeds), NaN where the log has none.
    """
    logged = np.isfinite(distances_m)
    counts = logged.sum(1)
    ninetieth_m = np.take_along_axis(np.sort(abs(distances_m), 1), (0.9 * (counts[:, None] - 1)).astype(int), 1)
    limit_m = _TUNING.jump_ratio * ninetieth_m
    log = np.where(logged, distances_m.clip(-limit_m, limit_m), 0)
    seen = np.where(logged, camera.distances, 0)

    blocks = max(1, min(log.shape[1] // _TUNING.speeds_per_block, int(camera.baselines / _TUNING.min_block_baselines)))
    block_starts = np.arange(blocks) * log.shape[1] // blocks
    total = np.square(seen).sum(1)

    def residual(predictor: Array) -> Array:
        """The sum of squares that is left by least squares through the origin, in each block."""
        products, squares = (np.add.reduceat(predictor * other, block_starts, 1) for other in (seen, predictor))
        return total - (products.clip(0) ** 2 / (squares + 1e-12)).sum(1)

    floor = _TUNING.min_speed_error_share**2 * total + 1e-12
    independent = min(camera.baselines, _TUNING.max_independent_speeds) * counts / log.shape[1]
    return independent * np.log((residual(logged.astype(float)) + floor) / (residual(log) + floor))
