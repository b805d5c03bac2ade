"""Parses a navigation table's times, whether they are numbers, clock times or dates."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.types import Array
from streamvos.formats.navigation.csv_columns import SECONDS_PER_UNIT, Column
from streamvos.formats.navigation.log import MIN_UNIX_S, UNKNOWN_DAY_UNIX_S

_UNIT_NAMES = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "min": "minutes"}
_DAY_S = 86400
_SPREADSHEET_DAYS = (30_000, 70_000)  # 1982 to 2091
_SPREADSHEET_DAY_OF_UNIX_EPOCH = 25569
_TYPICAL_UNIX_S = 1.5e9
_CLOCK = r"(?i)^(\d+:\d\d(?::\d\d)?(?:\.\d+)?)\s*(?:([ap])\.?\s?m\.?)?\s*(z|utc|gmt)?$"


@dataclass(frozen=True)
class Times:
    """A table's times."""

    seconds: Array
    """Unix times, or seconds on the log's own clock."""
    form: str
    """How they were read, in words."""
    date_assumed: bool = False


def parse_times(time: Column, date: Column | None, near_unix_s: float | None) -> Times:
    """Parses in the form that most of the cells have. A day that they leave open is the one nearest `near_unix_s`."""
    if time.cells.str.contains(":").mean() < 0.5:
        return _parse_numeric(time)
    cells = time.cells.str.replace(r"(?<=:\d\d),", ".", regex=True)
    clock = cells.str.extract(_CLOCK)
    if clock[0].notna().mean() <= 0.5:
        return _parse_dated(time, cells, near_unix_s)
    if date is not None:
        return _parse_dated(time, (_plain_dates(date) + " " + cells).where(cells != ""), near_unix_s)
    return _parse_clock(time, clock, near_unix_s)


def _plain_dates(date: Column) -> pd.Series:
    """Undoes what a spreadsheet may make of a date: a number of days, or its midnight."""
    days = pd.to_numeric(date.cells.where(date.cells.str.fullmatch(r"\d{5}"))) - _SPREADSHEET_DAY_OF_UNIX_EPOCH
    written = date.cells.str.replace(r"[ T]00:00(:00)?$", "", regex=True)
    return written.where(days.isna(), pd.to_datetime(days, unit="D").dt.strftime("%Y-%m-%d"))


def _parse_numeric(time: Column) -> Times:
    numbers = time.numbers()
    first, last = np.nanmin(numbers), np.nanmax(numbers)
    if _SPREADSHEET_DAYS[0] < first < _SPREADSHEET_DAYS[1] and last - first < 1:
        return Times((numbers - _SPREADSHEET_DAY_OF_UNIX_EPOCH) * _DAY_S, "a spreadsheet's days")
    # Unix times in milliseconds, microseconds or nanoseconds give themselves away by their size.
    powers_of_1000 = round(np.log10(np.clip(np.nanmedian(numbers), 1, 1e19) / _TYPICAL_UNIX_S) / 3)
    if powers_of_1000 > 0:
        return Times(numbers * 1e-3**powers_of_1000, "Unix time")
    unit = time.unit if time.unit in SECONDS_PER_UNIT else "s"
    seconds = numbers * SECONDS_PER_UNIT[unit]
    return Times(seconds, "Unix time" if np.nanmin(seconds) >= MIN_UNIX_S else f"elapsed {_UNIT_NAMES[unit]}")


def _parse_clock(time: Column, clock: pd.DataFrame, near_unix_s: float | None) -> Times:
    """Parses the groups of `_CLOCK`. Bare times from near 0 are elapsed, and all others are times of day."""
    digits, half_of_day, zone = (clock[group].fillna("") for group in clock)
    of_day = (half_of_day != "") | (zone != "")
    completed = digits.where(digits.str.count(":") > 1, (digits + ":00").where(of_day, "0:" + digits))
    parsed = pd.to_timedelta(completed.where(digits != ""), errors="coerce")
    time.check_parsed(parsed, "a time like 14:03:22.5")
    seconds = np.array(parsed.dt.total_seconds())
    valid = np.isfinite(seconds)
    starts_near_zero = seconds[valid].min() < TRAJECTORY.navigation_logs.max_elapsed_start_s
    if starts_near_zero and np.ptp(seconds[valid]) < _DAY_S / 2 and not of_day.any():
        return Times(seconds, "elapsed time")
    after_noon_s = np.where(half_of_day.str.lower() == "p", _DAY_S / 2, 0)
    seconds = np.where(half_of_day != "", seconds % (_DAY_S / 2) + after_noon_s, seconds)
    seconds[valid] = np.unwrap(seconds[valid], period=_DAY_S)  # past midnight
    middle_s = (np.nanmin(seconds) + np.nanmax(seconds)) / 2
    days = round(((near_unix_s or UNKNOWN_DAY_UNIX_S) - middle_s) / _DAY_S)
    return Times(seconds + days * _DAY_S, "times of day", date_assumed=True)


def _parse_dated(time: Column, cells: pd.Series, near_unix_s: float | None) -> Times:
    """Parses dates with times. 01/02/2024 is the day on which the log runs unbroken, and the video was filmed."""
    parsed = _to_datetimes(cells, day_first=False)
    time.check_parsed(parsed, "seconds, or a time like 2024-08-15 14:03:22")
    month_first = Times(_to_unix_s(parsed), "dates")
    starts_with_year = cells.str.match(r"\d{4}").mean() > 0.5
    if starts_with_year:
        return month_first
    day_first_s = _to_unix_s(_to_datetimes(cells, day_first=True))
    if np.array_equal(day_first_s, month_first.seconds, equal_nan=True):
        return month_first

    def implausibility_s(times: Times) -> float:
        first, last = np.nanmin(times.seconds), np.nanmax(times.seconds)
        return last - first + abs(first - (near_unix_s or first))

    readings = (
        Times(month_first.seconds, "dates, month first", date_assumed=True),
        Times(day_first_s, "dates, day first", date_assumed=True),
    )
    return min(readings, key=implausibility_s)


def _to_datetimes(cells: pd.Series, day_first: bool) -> pd.Series:
    with warnings.catch_warnings(action="ignore"):
        return pd.to_datetime(cells, format="mixed", dayfirst=day_first, utc=True, errors="coerce")


def _to_unix_s(datetimes: pd.Series) -> Array:
    return np.asarray((datetimes - pd.Timestamp(0, tz="UTC")).dt.total_seconds())
