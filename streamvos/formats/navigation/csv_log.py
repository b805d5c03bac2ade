"""Navigation tables, as topside software and spreadsheets write them."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.errors import InputError
from streamvos.core.types import Array
from streamvos.formats.navigation.csv_columns import METRES_PER_UNIT, Column, read_columns
from streamvos.formats.navigation.csv_degrees import DEGREE_ROLES, parse_lon_lat
from streamvos.formats.navigation.csv_times import parse_times
from streamvos.formats.navigation.log import NavLog, Quantity
from streamvos.formats.navigation.utm import in_own_zone

_TUNING = TRAJECTORY.navigation_logs


def read_nav_csv(path: Path, units: str | None, near_unix_s: float | None) -> NavLog:
    """Reads a table of positions, depths or altitudes. `units` is for the lengths whose heading names none."""
    columns, headings = read_columns(path)
    table = _NavTable(path, columns, units or _infer_length_unit(path, columns), near_unix_s)
    table.add_positions()
    if "depth" in columns:
        table.add(Quantity.DEPTH, table.metres("depth"), "depth")
    if "altitude" in columns:
        table.add_altitudes()
    table.log.not_read = [heading for heading in headings if heading and heading not in table.used_headings]
    return table.log


class _NavTable:
    """Fills a log from a table's columns, and keeps account of those that it uses."""

    def __init__(self, path: Path, columns: Mapping[str, Column], default_unit: str, near_unix_s: float | None) -> None:
        self._columns = columns
        self._default_unit = default_unit
        times = parse_times(columns["time"], columns.get("date"), near_unix_s)
        self._time_s = times.seconds
        headings = self._headings("date", "time")
        self.used_headings = set(headings)
        self.log = NavLog(path, time_origin=f"{', '.join(headings)}, as {times.form}", date_assumed=times.date_assumed)

    def metres(self, role: str) -> Array:
        """Parses a column of lengths."""
        return self._columns[role].numbers() * METRES_PER_UNIT[self._unit(role)]

    def add(self, quantity: Quantity, values: Array, *roles: str) -> None:
        """Adds a quantity that was read from the columns with these roles, of which the first gives the unit."""
        headings = self._headings(*roles)
        unit = "degrees" if quantity in (Quantity.LON_LAT, Quantity.HEADING) else self._unit(roles[0])
        self.log.add(quantity, f"{', '.join(headings)}, in {unit}", self._time_s, values)
        if quantity in self.log.quantities:
            self.used_headings.update(headings)

    def add_positions(self) -> None:
        """Adds each kind of position that the table has, in the rows that it does not mark as having no fix."""
        columns = self._columns
        no_fix: Array | bool = False
        if "valid" in columns:
            no_fix = np.asarray(columns["valid"].cells.str.fullmatch(r"0([.,]0*)?|false|no", case=False))
        if self._has("latitude", "longitude"):
            self.add(Quantity.LON_LAT, np.where(no_fix, np.nan, parse_lon_lat(columns)), *DEGREE_ROLES, "valid")
        if self._has("latitude", "longitude", "heading") and "depth" not in columns:  # it may be a boat's
            self.add(Quantity.HEADING, columns["heading"].numbers(), "heading")
        # This is how Water Linked names the columns of its acoustic position.
        acoustic = "valid" in columns and columns["valid"].name == "positionvalid"
        xy = Quantity.FROM_BOAT if acoustic else Quantity.XY
        for quantity, north, east in ((Quantity.EAST_NORTH, "north", "east"), (xy, "x", "y")):
            if self._has(north, east):
                positions_m = _blank_missing_fixes(self.metres(east) + 1j * self.metres(north))
                self.add(quantity, np.where(no_fix, np.nan, positions_m), north, east, "valid")

    def add_altitudes(self) -> None:
        """Adds the heights above the seabed, unless the column is of something else by that name."""
        column = self._columns["altitude"]
        if "confidence" in self._columns:
            confident = self._columns["confidence"].numbers() >= _TUNING.min_sounder_confidence_pct
            self.add(Quantity.ALTITUDE, np.where(confident, self.metres("altitude"), np.nan), "altitude", "confidence")
            self.log.note_dropped_echoes(int(np.sum(~confident)), len(confident))
        elif column.name in ("altitude", "alt") and self._is_from_gps():
            self.log.notes.append(
                f"{column.heading!r} is taken for a GPS's height above sea level, and gives no scale. "
                "If it is the height above the seabed, name it altimeter."
            )
        # Outside an echo sounder's log, which has a confidence, a plain "distance" is the distance travelled.
        elif column.name == "distance":
            self.log.notes.append(
                f"{column.heading!r} is taken for the distance travelled. If it is a sounder's, name it altimeter."
            )
        else:
            self.add(Quantity.ALTITUDE, self.metres("altitude"), "altitude")

    def _is_from_gps(self) -> bool:
        """Tells whether the table has a satellite receiver's columns, or a place on the map and no depth."""
        on_map = self._has("latitude", "longitude") or self._has("east", "north")
        return self._has("satellites") or (on_map and not self._has("depth"))

    def _has(self, *roles: str) -> bool:
        return all(role in self._columns for role in roles)

    def _headings(self, *roles: str) -> list[str]:
        return [self._columns[role].heading for role in roles if role in self._columns and self._columns[role].heading]

    def _unit(self, role: str) -> str:
        unit = self._columns[role].unit
        return unit if unit in METRES_PER_UNIT else self._default_unit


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
    lon_lat = parse_lon_lat(columns)
    local = columns["x"].numbers() + 1j * columns["y"].numbers()
    valid = np.isfinite(lon_lat + local) & (lon_lat != 0)
    if valid.sum() <= _TUNING.unit_check_fixes:
        return None
    spread_m = np.std(in_own_zone(lon_lat[valid]))
    if spread_m <= _TUNING.unit_check_spread_m:
        return None
    local_spread = np.std(local[valid])
    for unit in ("m", "ft"):
        if abs(local_spread * METRES_PER_UNIT[unit] / spread_m - 1) < _TUNING.unit_check_tolerance:
            return unit
    return None
