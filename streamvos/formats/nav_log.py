"""One navigation file's contents, and the readers for GPX tracks and ArduSub telemetry logs."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from recon.navigation import Samples
from streamvos.errors import InputError


@dataclass
class NavLog:
    """Times are Unix times, or seconds on the log's own clock."""

    path: Path
    quantities: dict[str, Samples] = field(default_factory=dict)
    """Any of: `degrees` (longitude + i latitude), `metres` (east + i north), `xy` (y + i x), `depth`, `altitude`."""

    def add(self, name: str, time_s: object, values: object) -> None:
        times, numbers = np.asarray(time_s, float), np.asarray(values)
        good = np.isfinite(times) & np.isfinite(numbers)
        if name == "degrees":  # 0, 0 is how receivers say that they have no fix
            good &= (numbers != 0) & (abs(numbers.real) <= 360) & (abs(numbers.imag) <= 90)
        if name == "altitude":
            good &= numbers > 0
        if good.sum() >= 2 and name not in self.quantities:
            self.quantities[name] = Samples(times[good], numbers[good])


def unix_time(moment: datetime) -> float:
    """A time with no zone is taken as it reads, so that two clocks set alike agree."""
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def read_gpx(path: Path) -> NavLog:
    import gpxpy
    from gpxpy.gpx import GPXException

    try:
        gpx = gpxpy.parse(path.read_text("utf-8-sig", "replace"))
    except GPXException as error:
        raise InputError(f"{path}: is not valid GPX ({error}). Export the track again.") from error
    points = [point for track in gpx.tracks for part in track.segments for point in part.points]
    timed = [(unix_time(point.time), complex(point.longitude, point.latitude)) for point in points if point.time]
    log = NavLog(path)
    log.add("degrees", [time_s for time_s, _ in timed], [place for _, place in timed])
    return log


_DOWNWARD = 25  # MAV_SENSOR_ROTATION_PITCH_270


def read_tlog(path: Path) -> NavLog:
    from pymavlink import mavutil

    rows: dict[str, list[tuple[float, complex]]] = {}
    connection = mavutil.mavlogfile(str(path), robust_parsing=True)
    try:
        while message := connection.recv_msg():
            found: dict[str, complex] = {}
            match message.get_type():
                case "GLOBAL_POSITION_INT":
                    found = {"degrees": complex(message.lon, message.lat) / 1e7, "depth": -message.relative_alt / 1e3}
                case "LOCAL_POSITION_NED":
                    found = {"metres": complex(message.y, message.x), "depth local": message.z}
                case "DISTANCE_SENSOR" if message.orientation == _DOWNWARD:
                    found = {"altitude": message.current_distance / 100}
                case "RANGEFINDER":
                    found = {"altitude second": message.distance}
            for name, value in found.items():
                rows.setdefault(name, []).append((message._timestamp, value))
    finally:
        connection.close()
    log = NavLog(path)
    for name in sorted(rows):  # where two messages give one quantity, the plain name wins
        log.add(name.split()[0], *zip(*rows[name], strict=True))
    return log
