"""A vehicle's logged position, depth and altitude, on the video's clock."""

from dataclasses import dataclass

import numpy as np

from streamvos.core.matching_tuning import LOG_INTERPOLATION
from streamvos.core.types import Array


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


@dataclass(frozen=True)
class Navigation:
    """The series of a navigation log. One that was not logged is empty."""

    position_m: TimeSeries
    """Complex: east + i north, from `origin`."""
    depth_m: TimeSeries
    altitude_m: TimeSeries
    origin: tuple[float, float] = (0.0, 0.0)
    """Easting and northing, in metres."""
    epsg: int | None = None
    """The map projection that `origin` is in. None for a local grid."""
    axes_ambiguous: bool = False
    """The log called its axes x and y, which may be north and east or the other way round."""
