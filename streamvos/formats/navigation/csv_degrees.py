"""Parses a navigation table's latitudes and longitudes, in the ways that receivers and people write them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from streamvos.core.errors import InputError
from streamvos.core.types import Array
from streamvos.formats.navigation.csv_columns import Column

DEGREE_ROLES = ("latitude", "north or south", "longitude", "east or west")
_NUMBER = r"\d+(?:\.\d+)?"
_MARKS = "\\s\N{DEGREE SIGN}\N{MASCULINE ORDINAL INDICATOR}'\"\N{PRIME}\N{DOUBLE PRIME}\u2019\u201d"
_SEXAGESIMAL = (
    rf"(?i)^(?P<before>[NSEW+-])?\s*(?P<degrees>{_NUMBER})(?:[{_MARKS}:-]+(?P<minutes>{_NUMBER}))?"
    rf"(?:[{_MARKS}:-]+(?P<seconds>{_NUMBER}))?[{_MARKS}]*(?P<after>[NSEW])?$"
)
_MAVLINK_UNITS_PER_DEGREE = 1e7
_MAX_NMEA = 18_000


def parse_lon_lat(columns: Mapping[str, Column]) -> Array:
    """Parses to longitude + i latitude in signed degrees. NaN where there is no value."""
    latitude, longitude = (_signed_numbers(columns[role]) for role in ("latitude", "longitude"))
    has_fix = np.isfinite(latitude + longitude) & (latitude != 0)
    usual_latitude, usual_longitude = (
        np.median(np.abs([latitude, longitude])[:, has_fix], 1) if has_fix.any() else (0, 0)
    )
    if usual_latitude > 90 or usual_longitude > 360:
        latitude, longitude = _from_packed(latitude, longitude, has_fix, columns)
    latitude = _in_hemisphere(latitude, columns["latitude"], columns.get("north or south"), negative="s")
    longitude = _in_hemisphere(longitude, columns["longitude"], columns.get("east or west"), negative="w")
    return longitude + 1j * latitude


def _signed_numbers(column: Column) -> Array:
    """Parses plain numbers, and degrees with minutes, seconds or a hemisphere's letter."""
    cells = column.with_decimal_points()
    parsed = pd.to_numeric(cells, errors="coerce").astype(float)
    parts = cells[parsed.isna()].str.extract(_SEXAGESIMAL)
    minutes, seconds = (parts[name].astype(float).fillna(0) for name in ("minutes", "seconds"))
    degrees = (parts["degrees"].astype(float) + minutes / 60 + seconds / 3600).where((minutes < 60) & (seconds < 60))
    negative = (parts["before"].fillna("") + parts["after"].fillna("")).str.contains("[sw-]", case=False)
    parsed = parsed.fillna(degrees.where(~negative, -degrees))
    column.check_parsed(parsed, "degrees, like -16.5 or 16 30.0 S")
    return np.where(np.isfinite(parsed), parsed, np.nan)


def _from_packed(latitude: Array, longitude: Array, has_fix: Array, columns: Mapping[str, Column]) -> Array:
    """Unpacks numbers that are too large for degrees: NMEA's ddmm.mmm, or MAVLink's whole ten-millionths."""
    packed = np.stack([latitude, longitude])
    fixes = np.abs(packed[:, has_fix])
    if "north or south" in columns and fixes.max() <= _MAX_NMEA and (fixes % 100 < 60).all():
        degrees = np.trunc(packed / 100)
        return degrees + (packed - 100 * degrees) / 60
    if (fixes % 1 == 0).all() and np.median(fixes.max(0)) > _MAVLINK_UNITS_PER_DEGREE:
        return packed / _MAVLINK_UNITS_PER_DEGREE
    column = columns["latitude"]
    raise InputError(
        f"{column.path}: {latitude[has_fix][0]:.10g} and {longitude[has_fix][0]:.10g} are not a latitude and a "
        "longitude. Write them in degrees, and check that their headings are not swapped."
    )


def _in_hemisphere(degrees: Array, column: Column, hemispheres: Column | None, negative: str) -> Array:
    """Makes the degrees negative where their heading or the column of hemispheres starts with that letter."""
    is_negative = hemispheres.cells.str.lower().str.startswith(negative) if hemispheres else column.unit[:1] == negative
    return np.where(is_negative, -np.abs(degrees), degrees)
