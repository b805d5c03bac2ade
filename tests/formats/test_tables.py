"""Tables and dates, as spreadsheets and people save them."""

from datetime import date

import pytest

from streamvos import InputError
from streamvos.formats.dates import parse_dates
from streamvos.formats.tables import read_records


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(("delimiter", "newline"), [(",", "\n"), ("\t", "\r\n"), (";", "\r")])
def test_a_table_reads_the_same_in_any_encoding(tmp_path, encoding, delimiter, newline):
    (tmp_path / "t.csv").write_bytes(f"Site{delimiter}Video{newline}Baía – 5°{delimiter}a.mp4".encode(encoding))  # noqa: RUF001
    assert read_records(tmp_path / "t.csv", {"video"}) == {2: {"site": "Baía – 5°", "video": "a.mp4"}}  # noqa: RUF001


def test_ordinary_spellings_of_a_date():
    spellings = """2024-03-05|2024/3/5|2024.03.05|20240305|2024-03-05T14:03:20Z|05-Mar-24|5 March 2024|March 5, 2024|
        Tuesday, 5 March 2024|5th Mar 2024|05.03.2024|5/3/24 00:00|45356"""
    assert set(parse_dates(spellings.split("|"), "t.csv")) == {date(2024, 3, 5)}
    assert parse_dates(["15/03/98", "", "15-Mar-75"], "t.csv") == [date(1998, 3, 15), None, date(1975, 3, 15)]
    assert parse_dates(["3/5/2024", "3/15/2024"], "t.csv")[0] == date(2024, 3, 5)


@pytest.mark.parametrize(
    "cells", [["05/03/2024"], ["15/03/2024", "03/15/2024"], ["March 2024"], ["5 March"], ["050324"], ["2024-13-45"]]
)
def test_a_date_that_could_be_another_is_refused(cells):
    with pytest.raises(InputError, match="unclear"):
        parse_dates(cells, "t.csv")
