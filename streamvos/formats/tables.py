"""CSV tables, as spreadsheets save them and as they open safely."""

import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from streamvos.core.atomic_files import write_text
from streamvos.core.errors import InputError
from streamvos.core.limits import check_table_size
from streamvos.core.text_files import read_text

if TYPE_CHECKING:
    import pandas as pd

_DELIMITERS = ",;\t|"
_MAX_TITLE_ROWS = 50
_COMMENT = re.compile("#[ #]")
_FORMULA_START = re.compile(r"\s*[=+\-@]|[\t\r]")
_DECIMALS = {"latitude": 8, "longitude": 8, "time_s": 6, "area_m2": 6, "area_relative": 6}
_DEFAULT_DECIMALS = 4


@dataclass(frozen=True)
class Table:
    """A table's cells, as text."""

    headings: list[str]
    rows: dict[int, list[str]]
    """By line number. A row may be shorter than the headings."""


def heading_key(heading: str) -> str:
    """Normalises a heading to its lower-case letters and digits."""
    return "".join(re.findall(r"[a-z0-9]+", heading.lower()))


def read_table(path: Path, is_heading: Callable[[list[str]], bool]) -> Table | None:
    """Reads the table under the first row that `is_heading`. None if there is no such row.

    Empty rows, comments and repeated headings are left out.
    """
    check_table_size(path)
    text = read_text(path)
    try:
        table = _parse_table(text, is_heading)
    except csv.Error as error:
        raise InputError(f"{path}: is not a CSV table ({error}). Save it as UTF-8 CSV.") from error
    if table is None:
        return None
    for line, row in table.rows.items():
        if not _is_blank(row[len(table.headings) :]):
            raise InputError(f"{path}: line {line} has more cells than the heading. Check its commas.")
    return table


def _parse_table(text: str, is_heading: Callable[[list[str]], bool]) -> Table | None:
    """Splits the text at whichever delimiter gives the most headings."""
    readers = [csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True) for delimiter in _DELIMITERS]
    headings_by_reader = {reader: next(filter(is_heading, islice(reader, _MAX_TITLE_ROWS)), []) for reader in readers}
    reader = max(readers, key=lambda reader: len(headings_by_reader[reader]))
    headings = headings_by_reader[reader]
    if not headings:
        return None
    rows = {}
    for row in reader:
        if row != headings and not _is_blank(row) and not _COMMENT.match(row[0]):
            rows[reader.line_num] = row
    return Table(headings, rows)


def _is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def read_records(path: Path, needed: set[str]) -> dict[int, dict[str, str]] | None:
    """Reads each row's cells by `heading_key`, under its line number. None if the table lacks a `needed` key."""
    table = read_table(path, lambda row: needed <= set(map(heading_key, row)))
    if table is None:
        return None
    keys = [heading_key(heading) for heading in table.headings]
    for key in needed:
        if keys.count(key) > 1:
            raise InputError(f"{path}: has two columns named {key}. Remove one.")
    blank = dict.fromkeys(keys, "")
    return {line: blank | dict(zip(keys, map(str.strip, row), strict=False)) for line, row in table.rows.items()}


def write_table(table: pd.DataFrame, path: Path, for_excel: bool = True) -> None:
    """Writes a CSV file that a spreadsheet opens safely, with its numbers rounded."""
    table = table.round({name: _DECIMALS.get(name, _DEFAULT_DECIMALS) for name in table})
    text_columns = {name: table[name].map(escape_formula) for name in table.select_dtypes(exclude=["number", "bool"])}
    escaped = table.assign(**text_columns).rename(columns=escape_formula)
    text = escaped.to_csv(index=False, float_format="%.12g", lineterminator="\n")
    # Excel reads UTF-8 as such only after a byte-order mark, which other programs take for part of a heading.
    write_text(path, "\ufeff" + text if for_excel and not text.isascii() else text)


def escape_formula(value: object) -> object:
    """Puts an apostrophe before text that starts like a formula, which a spreadsheet would run."""
    return f"'{value}" if isinstance(value, str) and _FORMULA_START.match(value) else value
