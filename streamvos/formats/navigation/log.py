"""The contents of one navigation file, on its own clock."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path

import numpy as np

from streamvos.core.navigation import TimeSeries

MIN_UNIX_S = 1e8
"""In 1973. Smaller times are seconds on a log's own clock."""
_MAX_UNIX_S = 1e10
UNKNOWN_DAY_UNIX_S = 2e8
"""Gives times of day a date where the video has none. It is in 1976, and is never shown."""
_UNKNOWN_DAY_REACH_S = 3 * 86400


class Quantity(StrEnum):
    """What a log can hold. Positions are complex, and lengths are in metres."""

    LON_LAT = "degrees"
    """Longitude + i latitude."""
    EAST_NORTH = "metres"
    """East + i north."""
    XY = "xy"
    """y + i x, which is east + i north if the log's axes are north, east and down."""
    FROM_BOAT = "from boat"
    """To starboard + i ahead, from the receivers of an acoustic positioning system."""
    HEADING = "heading"
    """In degrees, clockwise from north."""
    DEPTH = "depth"
    ALTITUDE = "altitude"
    """Above the seabed."""


@dataclass(eq=False)
class NavLog:
    """A time series for each quantity in a file. Times are Unix times, or seconds on the log's own clock."""

    path: Path
    quantities: dict[Quantity, TimeSeries] = field(default_factory=dict)
    origins: dict[Quantity, str] = field(default_factory=dict)
    """The columns or messages that gave each quantity, with their unit."""
    time_origin: str = "its time stamps, in UTC"
    not_read: list[str] = field(default_factory=list)
    """A table's other headings."""
    vehicle: str | None = None
    notes: list[str] = field(default_factory=list)
    """What was left out or assumed, in sentences."""
    date_assumed: bool = False
    """The file's times alone do not say on which day it was logged."""

    def add(self, quantity: Quantity, origin: str, time_s: object, values: object) -> None:
        """Keeps a quantity's first valid sample at each time, if there are at least two and it has none yet."""
        times = np.asarray(time_s, float)
        samples = np.asarray(values)
        valid = (abs(times) < _MAX_UNIX_S) & np.isfinite(samples)
        if quantity is Quantity.LON_LAT:  # 0, 0 is how receivers say that they have no fix
            valid &= (samples != 0) & (abs(samples.real) <= 360) & (abs(samples.imag) <= 90)
        if quantity is Quantity.ALTITUDE:
            valid &= samples > 0
        times, first_indices = np.unique(times[valid], return_index=True)
        if len(times) >= 2 and quantity not in self.quantities:
            self.quantities[quantity] = TimeSeries(times, samples[valid][first_indices])
            self.origins[quantity] = origin

    def note_dropped_echoes(self, dropped: int, total: int) -> None:
        """Notes how many of an echo sounder's readings it did not trust itself."""
        if dropped:
            self.notes.append(f"{dropped} of {total} echoes are left out, as the sounder itself doubts them.")

    @property
    def dated(self) -> bool:
        """Whether its times are Unix times."""
        return self.first_s >= MIN_UNIX_S

    @property
    def first_s(self) -> float:
        """The time of the earliest sample."""
        return float(min(series.time_s.min() for series in self.quantities.values()))

    @property
    def last_s(self) -> float:
        """The time of the latest sample."""
        return float(max(series.time_s.max() for series in self.quantities.values()))


def format_time(time_s: float) -> str:
    """Words a time on a log's clock."""
    if not MIN_UNIX_S <= time_s < _MAX_UNIX_S:
        return f"{round(time_s, 1) + 0:.12g} s"
    moment = datetime.fromtimestamp(round(time_s), UTC)
    has_date = abs(time_s - UNKNOWN_DAY_UNIX_S) > _UNKNOWN_DAY_REACH_S
    return f"{moment:%Y-%m-%d %H:%M:%S}" if has_date else f"{moment:%H:%M:%S}"


def unix_time(moment: datetime) -> float:
    """Converts to Unix time. A time with no zone is taken as UTC, so that two clocks set alike agree."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
