"""Navigation tables, as topside software and spreadsheets write them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from streamvos.config.tuning.formats import FORMATS
from streamvos.core.errors import InputError
from streamvos.core.types import Array
from streamvos.formats.navigation.csv_columns import METRES_PER_UNIT, Column, read_columns
from streamvos.formats.navigation.csv_times import parse_times
from streamvos.formats.navigation.log import NavLog, Quantity

_TUNING = FORMATS.navigation
_METRES_PER_DEGREE = 111_200


def read_nav_csv(path: Path, units: str | None, video_start_unix_s: float | None) -> NavLog:
    """Reads a table of positions, depths or altitudes. `units` is for the lengths whose heading names none."""
    columns = read_columns(path)
    time_s = parse_times(columns["time"], columns.get("date"), video_start_unix_s)
    default_unit = units or _infer_length_unit(path, columns)

    def metres(role: str) -> Array:
        return columns[role].numbers() * METRES_PER_UNIT.get(columns[role].unit, METRES_PER_UNIT[default_unit])

    log = NavLog(path)
    if "latitude" in columns and "longitude" in columns:
        log.add(Quantity.LON_LAT, time_s, columns["longitude"].numbers() + 1j * columns["latitude"].numbers())
    for quantity, east, north in ((Quantity.EAST_NORTH, "east", "north"), (Quantity.XY, "y", "x")):
        if east in columns and north in columns:
            log.add(quantity, time_s, _blank_missing_fixes(metres(east) + 1j * metres(north)))
    if "depth" in columns:
        log.add(Quantity.DEPTH, time_s, metres("depth"))
    if "altitude" in columns and "confidence" in columns:
        confident = columns["confidence"].numbers() >= _TUNING.min_sounder_confidence_pct
        log.add(Quantity.ALTITUDE, time_s, np.where(confident, metres("altitude"), np.nan))
    # Outside an echo sounder's log, which has a confidence, a plain "distance" is the distance travelled.
    elif "altitude" in columns and columns["altitude"].name != "distance":
        log.add(Quantity.ALTITUDE, time_s, metres("altitude"))
    return log


def _blank_missing_fixes(positions_m: Array) -> Array:
    """Replaces (0, 0) with NaN among map coordinates. On a local track it is a real position."""
    far_share = (np.abs(positions_m) > _TUNING.map_coordinates_from_m).mean()
    if far_share > _TUNING.min_map_coordinates_share:
        return np.where(positions_m == 0, np.nan, positions_m)
    return positions_m


def _infer_length_unit(path: Path, columns: Mapping[str, Column]) -> str:
    """Assumes metres, except of QGroundControl, which writes lengths in the pilot's unit without naming it."""
    from_qgroundcontrol = "depth" in columns and columns["depth"].name == "altituderelative"
    unit = _unit_of_local_track(columns) if from_qgroundcontrol else "m"
    if unit is None:
        raise InputError(f"{path}: QGroundControl does not say if its lengths are metres or feet. Pass --nav-units.")
    return unit


def _unit_of_local_track(columns: Mapping[str, Column]) -> str | None:
    """Finds the unit in which x and y spread as far as the fixes in degrees do. None if that cannot be told."""
    roles = ("latitude", "longitude", "x", "y")
    if not all(role in columns for role in roles):
        return None
    latitude, longitude, x, y = (columns[role].numbers() for role in roles)
    valid = np.isfinite(latitude + longitude + x + y) & (latitude != 0)
    if valid.sum() <= _TUNING.unit_check_fixes:
        return None
    longitude_scale = np.cos(np.radians(latitude[valid][0]))
    spread_m = _METRES_PER_DEGREE * np.std(latitude[valid] + 1j * longitude[valid] * longitude_scale)
    if spread_m <= _TUNING.unit_check_spread_m:
        return None
    local_spread = np.std(x[valid] + 1j * y[valid])
    for unit in ("m", "ft"):
        if abs(local_spread * METRES_PER_UNIT[unit] / spread_m - 1) < _TUNING.unit_check_tolerance:
            return unit
    return None
