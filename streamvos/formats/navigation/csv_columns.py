"""Finds the columns of a navigation table by their headings, and parses their numbers."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from streamvos.core.errors import InputError
from streamvos.core.types import Array
from streamvos.formats.tables import read_table

METRES_PER_UNIT = {"m": 1.0, "ft": 0.3048, "cm": 0.01, "mm": 0.001}
SECONDS_PER_UNIT = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "min": 60.0}
_UNIT_WORDS = {
    **dict.fromkeys(("metres", "meters", "metre", "meter"), "m"),
    **dict.fromkeys(("sec", "secs", "seconds"), "s"),
    **dict.fromkeys(("degrees", "dd"), "deg"),
    "feet": "ft",
    "minutes": "min",
}
_UNITS = {*METRES_PER_UNIT, *SECONDS_PER_UNIT, *_UNIT_WORDS, "deg", "utc", "gmt", "local"}
_HEMISPHERE = r"n|s|e|w|north|south|east|west"
_COORDINATE_WITH_HEMISPHERE = re.compile(rf"(lat|latitude|lon|long|longitude)(?: deg| degrees)? ({_HEMISPHERE})")
_NAMES_BY_ROLE = {
    "time": "time timestamp datetime t elapsed elapsedtime unixtime unix epoch videotime gpstime seconds utc",
    "date": "date",
    "latitude": "lat latitude gpslat gpslatitude",
    "longitude": "lon lng long longitude gpslon gpslongitude",
    "east": "east easting eastings utme",
    "north": "north northing northings utmn",
    "x": "x localpositionx localx dvlx",
    "y": "y localpositiony localy dvly",
    "depth": "depth altituderelative z",
    "altitude": "altimeter altitudeaboveseabed heightaboveseabed altitude alt distance",
    "confidence": "confidence",
    "north or south": "ns latns latdir latref lathemisphere latitudens latitudedir latituderef gpslatituderef",
    "east or west": "ew lonew londir lonref lonhemisphere longitudeew longitudedir longituderef gpslongituderef",
    "heading": "orientation heading",
    "valid": "positionvalid fixquality",
    "satellites": "numsats satellites sats hdop",
}
"""In order of preference."""
_MEASURED_ROLES = {"latitude", "longitude", "east", "north", "x", "y", "depth", "altitude"}
_GROUPED = r"^(?P<whole>-?[1-9]\d{0,2}(?P<mark>[.\s'])\d{3}(?:(?P=mark)\d{3})*?)(?P<fraction>\.\d+|)$"
_NO_VALUE = re.compile(r"[-.\s]*|n/?a|#.*|nan|null|none", re.IGNORECASE)


@dataclass(frozen=True)
class Column:
    """One column of a table, as text."""

    path: Path
    heading: str
    cells: pd.Series
    """Indexed by line number."""

    @property
    def name(self) -> str:
        """The heading's letters in lower case, without its unit."""
        return _name_and_unit(self.heading)[0]

    @property
    def unit(self) -> str:
        """The symbol of the unit or the hemisphere that ends the heading. Empty if none does."""
        return _name_and_unit(self.heading)[1]

    def numbers(self) -> Array:
        """Parses the cells, with a decimal point or comma. NaN where there is no value."""
        cells = self.with_decimal_points()
        parsed = pd.to_numeric(cells, errors="coerce")
        # A mark before three digits groups thousands if another mark follows. No log has thousandths of a millimetre.
        grouped = cells[parsed.isna() | (self.unit == "mm")].str.extract(_GROUPED).dropna()
        ungrouped = grouped["whole"].str.replace(r"[.\s']", "", regex=True) + grouped["fraction"]
        parsed = pd.to_numeric(ungrouped).combine_first(parsed)
        self.check_parsed(parsed, "a plain number")
        return np.where(np.isfinite(parsed), parsed, np.nan)

    def with_decimal_points(self) -> pd.Series:
        """Gives the cells with the decimal point and the minus sign that Python reads."""
        return self.cells.str.replace(",", ".").str.replace("\N{MINUS SIGN}", "-")

    def check_parsed(self, parsed: pd.Series, expected: str) -> None:
        """Refuses the first cell that has a value and did not parse."""
        # The last is excused: a logger that was cut off leaves half of its last line.
        failed = (parsed.isna() & ~self.cells.str.fullmatch(_NO_VALUE)).iloc[:-1]
        if failed.any():
            line = failed.idxmax()
            raise InputError(
                f"{self.path}: line {line} has {self.cells[line]!r} under {self.heading!r}. Write {expected}."
            )


def read_columns(path: Path) -> tuple[dict[str, Column], list[str]]:
    """Reads the columns that have a known role, by role, and lists all the headings. There is always a "time"."""
    table = read_table(path, lambda row: bool(_indices_by_role(row)))
    if table is None:
        raise InputError(
            f"{path}: has no heading row with a time and a position, depth or altitude. "
            "Name the columns like time, lat, lon, depth, and save it as CSV."
        )
    rows = {line: row for line, row in table.rows.items() if not row[0].startswith("#")}
    headings = [heading.strip() for heading in table.headings]
    indices = _indices_by_role(headings)
    if rows and (with_units := _with_units_row(headings, rows[min(rows)], indices)):
        headings = with_units
        del rows[min(rows)]

    def column(index: int) -> Column:
        cells = [row[index].strip() if index < len(row) else "" for row in rows.values()]
        return Column(path, headings[index], pd.Series(cells, index=list(rows), dtype=str))

    columns = {role: column(index) for role, index in indices.items()}
    # Whatever its heading, a column of hemispheres is known by its place after the coordinate.
    for coordinate, role in (("latitude", "north or south"), ("longitude", "east or west")):
        if coordinate in indices and role not in indices and indices[coordinate] + 1 < len(headings):
            following = column(indices[coordinate] + 1)
            if following.cells.str.fullmatch(_HEMISPHERE, case=False).mean() > 0.5:
                columns[role] = following
    has_time = ~columns["time"].cells.str.fullmatch(_NO_VALUE)
    if has_time.sum() < 2:
        raise InputError(f"{path}: has no rows with a time under its heading. Export the log again.")
    return columns, headings


def _with_units_row(headings: list[str], row: list[str], indices: dict[str, int]) -> list[str] | None:
    """Adds to the headings the units in the row under them. None if that row is anything else."""
    if any(re.search(r"\d", cell) for cell in row):
        return None
    with_units = list(headings)
    for role, index in indices.items():
        cell = row[index].strip(" ()[]") if index < len(row) else ""
        if cell.lower() in _UNITS:
            with_units[index] += "" if _name_and_unit(headings[index])[1] else f" ({cell})"
        elif cell and role in _MEASURED_ROLES - {"latitude", "longitude"}:
            return None
    return with_units


def _indices_by_role(headings: list[str]) -> dict[str, int]:
    """Finds the column for each role. Empty unless there is a time and something else."""
    names = [_name_and_unit(heading)[0] for heading in headings]
    indices = {}
    for role, known_names in _NAMES_BY_ROLE.items():
        present = [name for name in known_names.split() if name in names]
        if present:
            indices[role] = names.index(present[0])
    if "time" not in indices and "date" in indices:
        indices["time"] = indices.pop("date")
    return indices if "time" in indices and set(indices) & _MEASURED_ROLES else {}


def _name_and_unit(heading: str) -> tuple[str, str]:
    words = re.findall(r"[a-z]+", heading.lower())
    if coordinate := _COORDINATE_WITH_HEMISPHERE.fullmatch(" ".join(words)):
        return coordinate[1], coordinate[2]
    has_unit = len(words) > 1 and words[-1] in _UNITS and words[-2:] != ["n", "s"]  # N/S is not in seconds
    unit = words.pop() if has_unit else ""
    return "".join(words), _UNIT_WORDS.get(unit, unit)
