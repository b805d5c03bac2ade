"""Columns of dates, as people type them and spreadsheets save them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, timedelta
from enum import Enum, auto
from pathlib import Path

from dateutil import parser

from streamvos.core.errors import InputError

_YEAR_LAST = re.compile(
    r"(?:[A-Za-z]+,? )?(?P<first>\d\d?)(?P<separator>[/.-]) ?(?P<second>\d\d?)\2 ?(?P<year>\d{4}|\d\d)(?:[ T,].*)?"
)
_SPREADSHEET_DAY = re.compile(r"[2-6]\d{4}(\.\d+)?")
_SPREADSHEET_EPOCH = date(1899, 12, 30)
_UNLIKE_DEFAULTS = (datetime(2000, 1, 1), datetime(2004, 3, 2))
"""A spelling that leaves out the day, the month or the year reads differently against each."""


class _Order(Enum):
    DAY_FIRST = auto()
    MONTH_FIRST = auto()


def parse_dates(cells: Sequence[str], source: Path | str) -> list[date | None]:
    """Reads a column of dates, with None for a blank cell. A time after a date is ignored.

    The whole column decides whether 05/03/2024 has its day or its month first. It is refused if both would fit.
    """
    cells = [" ".join(cell.split()) for cell in cells]
    orders = _orders_that_fit(cells)
    return [_parse_date(cell, orders, source) if cell else None for cell in cells]


def _orders_that_fit(cells: Sequence[str]) -> set[_Order]:
    """Keeps each order in which all of the column makes sense. Dates with dots never have the month first."""
    orders = set(_Order)
    for match in filter(None, map(_YEAR_LAST.fullmatch, cells)):
        if int(match["second"]) > 12:
            orders.discard(_Order.DAY_FIRST)
        if int(match["first"]) > 12 or match["separator"] == ".":
            orders.discard(_Order.MONTH_FIRST)
    return orders


def _parse_date(cell: str, orders: set[_Order], source: Path | str) -> date:
    readings: set[date] = set()
    with suppress(ValueError, OverflowError):
        readings = _readings(cell, orders)
    if len(readings) != 1:
        raise InputError(f"{source}: has the date {cell!r}, which is unclear. Write it like 2024-08-15.")
    reading = readings.pop()
    if reading.year > date.today().year and str(reading.year) not in cell and not _SPREADSHEET_DAY.fullmatch(cell):
        return reading.replace(year=reading.year - 100)  # a survey is never in the future
    return reading


def _readings(cell: str, orders: set[_Order]) -> set[date]:
    if _SPREADSHEET_DAY.fullmatch(cell):
        return {_SPREADSHEET_EPOCH + timedelta(days=float(cell))}
    if match := _YEAR_LAST.fullmatch(cell):
        first, second, year = map(int, match.group("first", "second", "year"))
        if len(match["year"]) == 2:
            year += 2000
        month_and_day = {_Order.DAY_FIRST: (second, first), _Order.MONTH_FIRST: (first, second)}
        return {date(year, *month_and_day[order]) for order in orders}
    if not re.search(r"^\d{4}|[A-Za-z]{3}", cell) or re.fullmatch(r"\d{6}", cell):
        return set()  # neither a leading year nor a month's name says which number is which
    return {parser.parse(cell, default=default, ignoretz=True).date() for default in _UNLIKE_DEFAULTS}
