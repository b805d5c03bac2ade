"""A vehicle's logged position, depth and altitude, on the video's clock."""

from dataclasses import dataclass

import numpy as np

from streamvos.core.types import Array

_LONGEST_GAP_S = 20.0


@dataclass(frozen=True)
class TimeSeries:
    """One quantity against the video's clock."""

    time_s: Array
    values: Array

    def at(self, time_s: Array) -> Array:
        """NaN outside the log and in its gaps."""
        if len(self.time_s) < 2:
            return np.full(len(time_s), np.nan, self.values.dtype)
        steps = np.diff(self.time_s)
        usual = np.median(steps)
        gap = steps[(np.searchsorted(self.time_s, time_s) - 1).clip(0, len(steps) - 1)] > max(_LONGEST_GAP_S, 3 * usual)
        outside = (time_s < self.time_s[0] - usual / 4) | (time_s > self.time_s[-1] + usual / 4)
        return np.where(gap | outside, np.nan, np.interp(time_s, self.time_s, self.values))


@dataclass(frozen=True)
class Navigation:
    position_m: TimeSeries
    """Complex: east + i north, from `origin`."""
    depth_m: TimeSeries
    altitude_m: TimeSeries
    origin: tuple[float, float] = (0.0, 0.0)
    epsg: int | None = None
    axes_unsure: bool = False
    """The log called its axes x and y, which may be north and east or the other way round."""
