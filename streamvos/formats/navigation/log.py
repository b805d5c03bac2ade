"""The contents of one navigation file, on its own clock."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

import numpy as np

from streamvos.core.navigation import TimeSeries


class Quantity(StrEnum):
    """What a log can hold. Positions are complex, and lengths are in metres."""

    LON_LAT = "degrees"
    """Longitude + i latitude."""
    EAST_NORTH = "metres"
    """East + i north."""
    XY = "xy"
    """y + i x, which is east + i north if the log's axes are north, east and down."""
    DEPTH = "depth"
    ALTITUDE = "altitude"
    """Above the seabed."""


@dataclass
class NavLog:
    """A time series for each quantity in a file. Times are Unix times, or seconds on the log's own clock."""

    path: Path
    quantities: dict[Quantity, TimeSeries] = field(default_factory=dict)

    def add(self, name: str, time_s: object, values: object) -> None:
        """Keeps the valid samples of the Quantity `name`, if there are at least two and it has none yet."""
        quantity = Quantity(name)
        times = np.asarray(time_s, float)
        samples = np.asarray(values)
        valid = np.isfinite(times) & np.isfinite(samples)
        if quantity is Quantity.LON_LAT:  # 0, 0 is how receivers say that they have no fix
            valid &= (samples != 0) & (abs(samples.real) <= 360) & (abs(samples.imag) <= 90)
        if quantity is Quantity.ALTITUDE:
            valid &= samples > 0
        if valid.sum() >= 2 and quantity not in self.quantities:
            self.quantities[quantity] = TimeSeries(times[valid], samples[valid])

    @property
    def first_s(self) -> float:
        """The time of the earliest sample."""
        return float(min(series.time_s.min() for series in self.quantities.values()))

    @property
    def last_s(self) -> float:
        """The time of the latest sample."""
        return float(max(series.time_s.max() for series in self.quantities.values()))


def unix_time(moment: datetime) -> float:
    """Converts to Unix time. A time with no zone is taken as UTC, so that two clocks set alike agree."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
