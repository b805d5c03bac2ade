"""One navigation file's contents, and the readers for GPX tracks and ArduSub telemetry logs."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from streamvos.core.navigation import TimeSeries


@dataclass
class NavLog:
    """Times are Unix times, or seconds on the log's own clock."""

    path: Path
    quantities: dict[str, TimeSeries] = field(default_factory=dict)
    """Any of: `degrees` (longitude + i latitude), `metres` (east + i north), `xy` (y + i x), `depth`, `altitude`."""

    def add(self, name: str, time_s: object, values: object) -> None:
        times, numbers = np.asarray(time_s, float), np.asarray(values)
        good = np.isfinite(times) & np.isfinite(numbers)
        if name == "degrees":  # 0, 0 is how receivers say that they have no fix
            good &= (numbers != 0) & (abs(numbers.real) <= 360) & (abs(numbers.imag) <= 90)
        if name == "altitude":
            good &= numbers > 0
        if good.sum() >= 2 and name not in self.quantities:
            self.quantities[name] = TimeSeries(times[good], numbers[good])


def unix_time(moment: datetime) -> float:
    """A time with no zone is taken as it reads, so that two clocks set alike agree."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
