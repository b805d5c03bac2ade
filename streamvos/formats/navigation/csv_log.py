"""Navigation tables, as topside software and spreadsheets write them."""

import re
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from streamvos.core.errors import InputError
from streamvos.core.types import Array
from streamvos.formats.navigation.log import NavLog
from streamvos.formats.tables import read_table

METRES_IN = {"m": 1.0, "ft": 0.3048, "cm": 0.01, "mm": 0.001}
_SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "min": 60.0}
_UNIT_WORDS = {"metres": "m", "meters": "m", "feet": "ft", "sec": "s", "seconds": "s", "degrees": "deg", "dd": "deg"}
_UNITS = {*METRES_IN, *_SECONDS_IN, *_UNIT_WORDS, "deg", "utc", "local"}
_NAMES = {
    "time": "time timestamp datetime t elapsed elapsedtime unixtime unix epoch videotime gpstime seconds",
    "date": "date",
    "latitude": "lat latitude gpslat gpslatitude",
    "longitude": "lon lng long longitude gpslon gpslongitude",
    "east": "east easting eastings utme",
    "north": "north northing northings utmn",
    "x": "x localpositionx localx dvlx",
    "y": "y localpositiony localy dvly",
    "depth": "depth altituderelative z",
    "altitude": "altitude alt distance altimeter",
    "confidence": "confidence",
}
_NO_VALUE = re.compile(r"[-.\s]*|n/?a|#.*|nan|null|none", re.IGNORECASE)
_MIN_CONFIDENCE_PCT = 80
_UNIX_EPOCH_DAY = 25569


def _name_and_unit(heading: str) -> tuple[str, str]:
    words = re.findall(r"[a-z]+", heading.lower())
    unit = words.pop() if len(words) > 1 and words[-1] in _UNITS else ""
    return "".join(words), _UNIT_WORDS.get(unit, unit)


@dataclass(frozen=True)
class _Column:
    heading: str
    cells: pd.Series
    """Text, indexed by line number."""


def _places(headings: list[str]) -> dict[str, int]:
    """Each known quantity's column. Empty unless there is a time and something else."""
    names = [_name_and_unit(heading)[0] for heading in headings]
    found = {key: [names.index(n) for n in known.split() if n in names] for key, known in _NAMES.items()}
    places = {key: indices[0] for key, indices in found.items() if indices}
    if "time" not in places and "date" in places:
        places["time"] = places.pop("date")
    return places if "time" in places and set(places) - {"time", "date"} else {}


class _Table:
    def __init__(self, path: Path) -> None:
        self.path = path
        found = read_table(path, lambda row: bool(_places(row)))
        if found is None:
            raise InputError(
                f"{path}: has no heading row with a time and a position, depth or altitude. "
                "Name the columns like time, lat, lon, depth, and save it as UTF-8 CSV."
            )
        headings, body = found[0], {line: row for line, row in found[1].items() if row[0][:1] != "#"}
        self.columns = {
            key: _Column(
                headings[i], pd.Series(["".join(r[i : i + 1]).strip() for r in body.values()], list(body), str)
            )
            for key, i in _places(headings).items()
        }
        if (~self.columns["time"].cells.str.fullmatch(_NO_VALUE)).sum() < 2:
            raise InputError(f"{path}: has no rows with a time under its heading. Export the log again.")

    def _refuse_bad(self, column: _Column, parsed: pd.Series, wanted: str) -> None:
        # A logger that was cut off leaves half of its last line.
        bad = (parsed.isna() & ~column.cells.str.fullmatch(_NO_VALUE)).iloc[:-1]
        if bad.any():
            line = bad.idxmax()
            raise InputError(
                f"{self.path}: line {line} has {column.cells[line]!r} under {column.heading!r}. Write {wanted}."
            )

    def _parse_numbers(self, column: _Column) -> pd.Series:
        return pd.to_numeric(column.cells.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-"), errors="coerce")

    def numbers(self, key: str) -> Array:
        column = self.columns[key]
        parsed = self._parse_numbers(column)
        self._refuse_bad(column, parsed, "a plain number, and degrees as signed decimals")
        return np.asarray(parsed, float)

    def unit(self, key: str) -> str:
        return _name_and_unit(self.columns[key].heading)[1]

    def times(self, near_unix_s: float | None) -> Array:
        column = self.columns["time"]
        if column.cells.str.contains(":").mean() < 0.5:
            seconds = self.numbers("time")
            if 30_000 < np.nanmin(seconds) < 70_000 and np.nanmax(seconds) - np.nanmin(seconds) < 1:
                return (seconds - _UNIX_EPOCH_DAY) * 86400  # a spreadsheet's dates, saved as numbers
            # Unix times in milliseconds, microseconds or nanoseconds give themselves away by their size.
            thousands = max(0, round(np.log10(max(np.nanmedian(seconds), 1) / 1.5e9) / 3))
            return seconds * (1e-3**thousands if thousands else _SECONDS_IN.get(self.unit("time"), 1))
        cells = column.cells.str.replace(r"(?<=:\d\d),", ".", regex=True)
        if "date" in self.columns:
            cells = self.columns["date"].cells + " " + cells
        elif cells.str.fullmatch(r"\d+:\d\d(:\d\d)?(\.\d+)?").mean() > 0.5:
            elapsed = pd.to_timedelta(cells.where(cells.str.count(":") > 1, "0:" + cells), errors="coerce")
            self._refuse_bad(column, elapsed, "a time like 14:03:22.5")
            seconds = np.asarray(elapsed.dt.total_seconds())
            # From 0 it counts the dive. Otherwise it is the time of day, on the video's date.
            return seconds if np.nanmin(seconds) < 600 else seconds + (near_unix_s or 1e9) // 86400 * 86400
        with warnings.catch_warnings(action="ignore"):
            orders = [False] if cells.str.match(r"\d{4}").mean() > 0.5 else [False, True]
            readings = [pd.to_datetime(cells, format="mixed", dayfirst=o, utc=True, errors="coerce") for o in orders]
        self._refuse_bad(column, readings[0], "seconds, or a time like 2024-08-15 14:03:22")
        options = [np.asarray((reading - pd.Timestamp(0, tz="UTC")).dt.total_seconds()) for reading in readings]
        # 01/02/2024 is the day on which the log runs on unbroken, and on which the video was filmed.
        return min(
            options, key=lambda s: np.nanmax(s) - np.nanmin(s) + abs(np.nanmin(s) - (near_unix_s or np.nanmin(s)))
        )


def _display_unit(table: _Table) -> str:
    """QGroundControl writes lengths in the pilot's unit without naming it, but its degrees are always degrees."""
    if {"latitude", "longitude", "x", "y"} <= set(table.columns):
        latitude, longitude, x, y = (table.numbers(key) for key in ("latitude", "longitude", "x", "y"))
        good = np.isfinite(latitude + longitude + x + y) & (latitude != 0)
        if good.sum() > 10:
            spread_m = 111_200 * np.std(latitude[good] + 1j * longitude[good] * np.cos(np.radians(latitude[good][0])))
            for unit in ("m", "ft"):
                if spread_m > 0.5 and abs(np.std(x[good] + 1j * y[good]) * METRES_IN[unit] / spread_m - 1) < 0.25:
                    return unit
    raise InputError(f"{table.path}: QGroundControl does not say if its lengths are metres or feet. Pass --nav-units.")


def read_nav_csv(path: Path, units: str | None, near_unix_s: float | None) -> NavLog:
    """`units` is for the lengths whose heading names none."""
    table, log = _Table(path), NavLog(path)
    columns, time_s = table.columns, table.times(near_unix_s)
    if units is None:
        from_qgc = "depth" in columns and _name_and_unit(columns["depth"].heading)[0] == "altituderelative"
        units = _display_unit(table) if from_qgc else "m"

    def metres(key: str) -> Array:
        return table.numbers(key) * METRES_IN.get(table.unit(key), METRES_IN[units])

    if {"latitude", "longitude"} <= set(columns):
        log.add("degrees", time_s, table.numbers("longitude") + 1j * table.numbers("latitude"))
    for name, east, north in (("metres", "east", "north"), ("xy", "y", "x")):
        if {east, north} <= set(columns):
            places = metres(east) + 1j * metres(north)
            on_a_map = (np.abs(places) > 1e4).mean() > 0.2
            log.add(name, time_s, np.where((places == 0) & on_a_map, np.nan, places))
    if "depth" in columns:
        log.add("depth", time_s, metres("depth"))
    # A plain "distance" is the height above the seabed only in an echo sounder's log; elsewhere it is the way covered.
    if "altitude" in columns and (
        "confidence" in columns or _name_and_unit(columns["altitude"].heading)[0] != "distance"
    ):
        sure = table.numbers("confidence") >= _MIN_CONFIDENCE_PCT if "confidence" in columns else True
        log.add("altitude", time_s, np.where(sure, metres("altitude"), np.nan))
    return log
