"""CSV tables, as spreadsheets save them and as they open safely."""

import csv
import io
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from streamvos.core.atomic_files import write_text
from streamvos.core.errors import InputError
from streamvos.core.limits import check_table_size

if TYPE_CHECKING:
    import pandas as pd

_DIGITS = {"latitude": 8, "longitude": 8, "time_s": 6, "area_m2": 6, "area_relative": 6}
_MAX_TITLE_ROWS = 50


def heading_key(heading: str) -> str:
    return "".join(re.findall(r"[a-z0-9]+", heading.lower()))


def read_table(path: Path, is_heading: Callable[[list[str]], bool]) -> tuple[list[str], dict[int, list[str]]] | None:
    """The first row that `is_heading`, and the rows under it by line number. None if there is no such row.

    Bytes that are not UTF-8 become U+FFFD, so they spoil only their own cell.
    """
    check_table_size(path)
    text, headed = path.read_text("utf-8-sig", "replace"), []
    try:
        for delimiter in ",;\t|":
            rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            titles = (row for _, row in zip(range(_MAX_TITLE_ROWS), rows, strict=False))
            if headings := next(filter(is_heading, titles), None):
                headed.append((headings, rows))
        if not headed:
            return None
        headings, rows = max(headed, key=lambda found: len(found[0]))
        numbered = ((rows.line_num, row) for row in rows if row != headings)
        body = {line: row for line, row in numbered if "".join(row).strip() and not re.match("#[ #]", row[0])}
    except csv.Error as error:
        raise InputError(f"{path}: is not a CSV table ({error}). Save it as UTF-8 CSV.") from error
    if long := [line for line, row in body.items() if "".join(row[len(headings) :]).strip()]:
        raise InputError(f"{path}: line {long[0]} has more cells than the heading. Check its commas.")
    return headings, body


def read_records(path: Path, needed: set[str]) -> dict[int, dict[str, str]] | None:
    """Each row's cells by `heading_key`, if the table has the `needed` ones."""
    found = read_table(path, lambda row: needed <= set(map(heading_key, row)))
    if found is None:
        return None
    keys = [heading_key(heading) for heading in found[0]]
    if twice := [key for key in needed if keys.count(key) > 1]:
        raise InputError(f"{path}: has two columns named {twice[0]}. Remove one.")
    blank = dict.fromkeys(keys, "")
    return {line: blank | dict(zip(keys, map(str.strip, row), strict=False)) for line, row in found[1].items()}


def as_cell(value: object) -> object:
    """A spreadsheet runs text that starts like a formula. An apostrophe in front keeps it text."""
    return f"'{value}" if isinstance(value, str) and re.match(r"\s*[=+\-@]|[\t\r]", value) else value


def write_table(table: "pd.DataFrame", path: Path) -> None:
    table = table.round({name: _DIGITS.get(name, 4) for name in table})
    texts = {name: table[name].map(as_cell) for name in table.select_dtypes(exclude=["number", "bool"])}
    text = table.assign(**texts).rename(columns=as_cell).to_csv(index=False, float_format="%.12g", lineterminator="\n")
    # Excel reads UTF-8 as such only after a byte-order mark, which plain ASCII does better without.
    write_text(path, text if text.isascii() else "\ufeff" + text)
