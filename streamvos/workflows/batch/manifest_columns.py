"""A manifest's cells, under the headings and in the spellings that people use."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.formats.dates import parse_dates
from streamvos.formats.tables import heading_key, read_table

log = logging.getLogger("streamvos")


def _spellings(stems: str, endings: str = "") -> list[str]:
    """Lists each stem alone and with each ending. The plainest comes first."""
    return [stem + ending for stem in stems.split() for ending in ("", *endings.split())]


_NAME = "name id code no nr number label"
_FILE = "file files filename filenames name path folder"
_METRES = "m metres meters inm"
_SECONDS = "s sec secs seconds hmmss hhmmss mmss"
_HEADINGS = {
    "site": _spellings("site divesite surveysite station reef location", _NAME),
    "transect": _spellings("transect replicate", _NAME),
    "date": _spellings("date surveydate sampledate samplingdate divedate dateofsurvey datesurveyed datetime"),
    "year": _spellings("year surveyyear sampledateyear"),
    "month": _spellings("month surveymonth sampledatemonth"),
    "day": _spellings("day surveyday sampledateday"),
    "video": [*_spellings("video videos footage recording clip", _FILE), *_spellings("file files filename path")],
    "photos": _spellings("photos photo images image", "folder path"),
    "mask": _spellings("mask masks", _FILE),
    "mask_is": ["maskis"],
    "points": _spellings("points", _FILE),
    "ignore": _spellings("ignore", "mask"),
    "nav": _spellings("nav navigation navlog navigationlog", _FILE),
    "nav_offset": _spellings("navoffset navigationoffset clockoffset", _SECONDS),
    "nav_system": _spellings("navsystem", "id"),
    "video_start": ["videostart"],
    "start": _spellings("start starttime timestart", _SECONDS),
    "end": _spellings("end endtime timeend stop stoptime", _SECONDS),
    "skip": ["skip"],
    "length": _spellings("length transectlength transectlengthsurveyed", _METRES),
    "altitude": _spellings("altitude cameraaltitude cameraheight", _METRES),
    "management": _spellings("management", "name regime"),
    "observers": _spellings("observeremails observeremail observers observer"),
    "depth": _spellings("depth", _METRES),
    "quadrat_size": _spellings("quadratsize quadratarea", "m m2"),
}
"""Each column's possible `heading_key`s. Where a table has several, the first of them is read."""
_PARTIAL_ISO_DATE = re.compile(r"\d{4}(-(0\d|1[012]))?")
_NO_VALUE = ("na", "n/a", "#n/a", "nan", "none", "null", "-")
_NAME_COLUMNS = ("site", "transect")

Row = dict[str, str]


def _find_columns(headings: Sequence[str]) -> dict[str, int]:
    keys = [heading_key(heading) for heading in headings]
    found = {}
    for column, spellings in _HEADINGS.items():
        if key := next((spelling for spelling in spellings if spelling in keys), None):
            found[column] = keys.index(key)
    date_parts = ("year", "month", "day")
    if "date" in found or "year" not in found:
        return {column: index for column, index in found.items() if column not in date_parts}
    return found


def _is_heading(cells: list[str]) -> bool:
    return not {"video", "photos"}.isdisjoint(_find_columns(cells))


def _cell(column: str, text: str) -> str:
    """Blanks what R and people write for no value, except where it could be a name."""
    text = text.strip()
    return "" if text.lower() in _NO_VALUE and column not in _NAME_COLUMNS else text


def _date_cell(row: Row) -> str:
    """Takes a row's date, or puts it together from its year, month and day."""
    return row["date"] or "-".join(row[part].zfill(2) for part in ("year", "month", "day") if row[part])


def _with_iso_dates(rows: dict[int, Row], path: Path) -> dict[int, Row]:
    """Rewrites the dates as ISO 8601. A year, or a year and month, stays as it is."""
    cells = [_date_cell(row) for row in rows.values()]
    whole_dates = parse_dates(["" if _PARTIAL_ISO_DATE.fullmatch(cell) else cell for cell in cells], path)
    return {
        line: row | {"date": whole_date.isoformat() if whole_date else cell}
        for (line, row), cell, whole_date in zip(rows.items(), cells, whole_dates, strict=True)
    }


def read_rows(path: Path) -> dict[int, Row]:
    """Reads each row under its line number, with a cell for every column that is known. The others are named."""
    table = read_table(path, _is_heading)
    if table is None or not table.rows:
        raise InputError(f"{path}: has no rows under a heading with a `video` or `photos` column. Save it as CSV.")
    columns = _find_columns(table.headings)
    keys = [heading_key(heading) for heading in table.headings]
    for index in columns.values():
        if keys.count(keys[index]) > 1:
            raise InputError(f"{path}: has two columns named {table.headings[index].strip()}. Remove one.")
    unread = [heading.strip() for index, heading in enumerate(table.headings) if index not in columns.values()]
    if names := ", ".join(f'"{heading}"' for heading in unread if heading):
        log.warning("%s: these columns are not read: %s.", path, names)
    blank = dict.fromkeys(_HEADINGS, "")
    rows = {
        line: blank | {column: _cell(column, cells[index]) for column, index in columns.items() if index < len(cells)}
        for line, cells in table.rows.items()
    }
    return _with_iso_dates(rows, path)
