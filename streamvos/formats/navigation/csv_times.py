"""Parses a navigation table's times, whether they are numbers, clock times or dates."""

import warnings

import numpy as np
import pandas as pd

from streamvos.config.tuning.formats import FORMATS
from streamvos.core.types import Array
from streamvos.formats.navigation.csv_columns import SECONDS_PER_UNIT, Column

_DAY_S = 86400
_SPREADSHEET_DAYS = (30_000, 70_000)  # 1982 to 2091
_SPREADSHEET_DAY_OF_UNIX_EPOCH = 25569
_TYPICAL_UNIX_S = 1.5e9
_PLACEHOLDER_UNIX_S = 1e9
"""Gives times of day a date where the video has none."""


def parse_times(time: Column, date: Column | None, video_start_unix_s: float | None) -> Array:
    """Parses to Unix times, or to seconds on the log's own clock. Most of the cells decide the format."""
    if time.cells.str.contains(":").mean() < 0.5:
        return _parse_numeric(time)
    cells = time.cells.str.replace(r"(?<=:\d\d),", ".", regex=True)
    if date is not None:
        return _parse_dated(time, date.cells + " " + cells, video_start_unix_s)
    if cells.str.fullmatch(r"\d+:\d\d(:\d\d)?(\.\d+)?").mean() > 0.5:
        return _parse_clock(time, cells, video_start_unix_s)
    return _parse_dated(time, cells, video_start_unix_s)


def _parse_numeric(time: Column) -> Array:
    numbers = time.numbers()
    first, last = np.nanmin(numbers), np.nanmax(numbers)
    if _SPREADSHEET_DAYS[0] < first < _SPREADSHEET_DAYS[1] and last - first < 1:
        return (numbers - _SPREADSHEET_DAY_OF_UNIX_EPOCH) * _DAY_S
    # Unix times in milliseconds, microseconds or nanoseconds give themselves away by their size.
    powers_of_1000 = round(np.log10(max(np.nanmedian(numbers), 1) / _TYPICAL_UNIX_S) / 3)
    if powers_of_1000 > 0:
        return numbers * 1e-3**powers_of_1000
    return numbers * SECONDS_PER_UNIT.get(time.unit, 1)


def _parse_clock(time: Column, cells: pd.Series, video_start_unix_s: float | None) -> Array:
    """Parses h:mm:ss or m:ss. From near 0 it is elapsed time, and otherwise the time of day on the video's date."""
    with_hours = cells.where(cells.str.count(":") > 1, "0:" + cells)
    parsed = pd.to_timedelta(with_hours, errors="coerce")
    time.check_parsed(parsed, "a time like 14:03:22.5")
    seconds = np.asarray(parsed.dt.total_seconds())
    if np.nanmin(seconds) < FORMATS.navigation.max_elapsed_start_s:
        return seconds
    midnight_unix_s = (video_start_unix_s or _PLACEHOLDER_UNIX_S) // _DAY_S * _DAY_S
    return seconds + midnight_unix_s


def _parse_dated(time: Column, cells: pd.Series, video_start_unix_s: float | None) -> Array:
    """Parses dates with times. 01/02/2024 is the day on which the log runs unbroken, and the video was filmed."""
    parsed = _to_datetimes(cells, day_first=False)
    time.check_parsed(parsed, "seconds, or a time like 2024-08-15 14:03:22")
    month_first_s = _to_unix_s(parsed)
    starts_with_year = cells.str.match(r"\d{4}").mean() > 0.5
    if starts_with_year:
        return month_first_s

    def implausibility_s(unix_s: Array) -> float:
        first, last = np.nanmin(unix_s), np.nanmax(unix_s)
        return last - first + abs(first - (video_start_unix_s or first))

    day_first_s = _to_unix_s(_to_datetimes(cells, day_first=True))
    return min(month_first_s, day_first_s, key=implausibility_s)


def _to_datetimes(cells: pd.Series, day_first: bool) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(cells, format="mixed", dayfirst=day_first, utc=True, errors="coerce")


def _to_unix_s(datetimes: pd.Series) -> Array:
    return np.asarray((datetimes - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
