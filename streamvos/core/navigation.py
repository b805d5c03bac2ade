"""A vehicle's logged position, depth and altitude, on the video's clock."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from streamvos.core.matching_tuning import LOG_INTERPOLATION
from streamvos.core.navigation_record import NavigationRecord
from streamvos.core.types import Array

Span = tuple[float, float]
"""A first and a last time, in seconds."""


@dataclass(frozen=True)
class TimeSeries:
    """One quantity against the video's clock."""

    time_s: Array
    values: Array

    def at(self, time_s: Array) -> Array:
        """Interpolates linearly at the given times. Gives NaN outside the log and in its long gaps."""
        if len(self.time_s) < 2:
            return np.full(len(time_s), np.nan, self.values.dtype)
        intervals_s = np.diff(self.time_s)
        median_interval_s = np.median(intervals_s)
        max_gap_s = max(LOG_INTERPOLATION.max_gap_s, LOG_INTERPOLATION.max_gap_intervals * median_interval_s)
        interval_index = (np.searchsorted(self.time_s, time_s) - 1).clip(0, len(intervals_s) - 1)
        in_gap = intervals_s[interval_index] > max_gap_s
        margin_s = LOG_INTERPOLATION.end_margin_intervals * median_interval_s
        outside = (time_s < self.time_s[0] - margin_s) | (time_s > self.time_s[-1] + margin_s)
        return np.where(in_gap | outside, np.nan, np.interp(time_s, self.time_s, self.values))

    def where(self, chosen: Array) -> TimeSeries:
        """Selects samples by a mask or by their indices."""
        return TimeSeries(self.time_s[chosen], self.values[chosen])

    def overlaps(self, span_s: Span) -> bool:
        """Tells whether it begins before the span ends, and ends after the span begins."""
        return bool(len(self.time_s) and self.time_s[0] < span_s[1] and self.time_s[-1] > span_s[0])


NOT_LOGGED = TimeSeries(np.empty(0), np.empty(0))


@dataclass(frozen=True)
class Navigation:
    """The series of a navigation log. One that was not logged is empty."""

    position_m: TimeSeries = NOT_LOGGED
    """Complex: east + i north, from `origin`."""
    depth_m: TimeSeries = NOT_LOGGED
    altitude_m: TimeSeries = NOT_LOGGED
    origin: tuple[float, float] = (0.0, 0.0)
    """Easting and northing, in metres."""
    epsg: int | None = None
    """The map projection that `origin` is in. None for a local grid."""
    axes_ambiguous: bool = False
    """The log called its axes x and y, which may be north and east or the other way round."""
    track_name: str | None = None
    """Which of the logged positions these are, in words."""
    clock_in_doubt: bool = False
    """The logs may be minutes off, so their positions can neither scale nor place the camera's path."""
    record: NavigationRecord | None = None
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class StatedClock:
    """How the logs lie against the video if their times are taken as they stand."""

    source: Literal["user", "camera", "none"]
    """What ties them: `--video-start` or a log made for the video; the video's own time; or nothing."""
    logged: TimeSeries
    """Has a value wherever the logs have one."""
    dated: bool
    zone_known: bool
    """The user gave the video's start with its time zone."""
    description: str
    """Names the logs, with their times and the video's."""
