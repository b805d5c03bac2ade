"""The point-count files of CoralNet and CPCe."""

import csv
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from streamvos.core.errors import InputError
from streamvos.core.types import Array, Size
from streamvos.formats.tables import read_records

_CPC_UNITS_PER_PX = 15
_CPC_HEADER_LINES = 28
_PLACE = TypeAdapter(tuple[Annotated[float, Field(ge=0, le=1e6, multiple_of=1)], ...])
_WINDOWS_TEXT = "cp1252"


@dataclass(frozen=True)
class PointAnnotations:
    """Of one photo, as it is stored: neither tool turns a photo by its EXIF tag."""

    names: Sequence[str]
    """What the photo's file may be called, the likeliest first."""
    places: Array
    """(n, 2): x and y."""
    labels: Sequence[str]
    extent: tuple[float, float] | None = None
    """The photo's width and height in the unit of `places`, where that is not pixels."""


def read_coralnet(path: Path) -> list[PointAnnotations] | None:
    """None if the table is something else. Rows that a machine guessed, or that have no label, are left out."""
    records = read_records(path, {"name", "row", "column"})
    if records is None:
        return None
    found: dict[str, list[tuple[tuple[int, int], str]]] = {}
    for line, row in records.items():
        label = row.get("labelcode") or row.get("label")
        if not label or row.get("annotator", "").lower() == "robot":
            continue
        try:
            x, y = _PLACE.validate_python((row["column"], row["row"]))
        except ValidationError as error:
            raise InputError(
                f"{path}: line {line} has row {row['row']!r} and column {row['column']!r}. Write whole numbers."
            ) from error
        found.setdefault(row["name"], []).append(((int(x), int(y)), label))
    return [
        PointAnnotations(
            [PureWindowsPath(name).name], np.array([place for place, _ in rows]), [label for _, label in rows]
        )
        for name, rows in found.items()
    ]


def read_labelset(path: Path) -> dict[str, str]:
    """Each CoralNet label's functional group."""
    records = read_records(path, {"shortcode", "functionalgroup"}) or {}
    return {row["shortcode"]: row["functionalgroup"] for row in records.values()}


def read_cpc(path: Path) -> PointAnnotations:
    try:
        rows = [row for row in csv.reader(io.StringIO(path.read_text(_WINDOWS_TEXT, "replace"))) if row]
        count = int(rows[5][0])
        places = np.array(rows[6 : 6 + count], float).reshape(count, 2)
        labels = np.array([rows[6 + count + index][1].strip() for index in range(count)], str)
        extent = float(rows[0][2]), float(rows[0][3])
        if not min(extent) > 0:
            raise ValueError("the photo has no size")
    except (ValueError, IndexError, csv.Error) as error:
        raise InputError(f"{path}: is not a whole CPCe file ({error}). Save it again from CPCe.") from error
    names = [PureWindowsPath(rows[0][1]).name, path.name]
    return PointAnnotations(names, places[labels != ""], labels[labels != ""].tolist(), extent)


def write_cpc(path: Path, photo: Path, size: Size, places: Array, labels: Sequence[str]) -> None:
    width, height = (side * _CPC_UNITS_PER_PX for side in size)
    rows: list[Sequence[object]] = [
        ("", str(photo.absolute()), width, height, width, height),
        *((0, height), (width, height), (width, 0), (0, 0)),
        (len(places),),
        *(places * _CPC_UNITS_PER_PX).tolist(),
        *((str(number), label, "Notes", "") for number, label in enumerate(labels, 1)),
        *[("",)] * _CPC_HEADER_LINES,
    ]
    with path.open("w", encoding=_WINDOWS_TEXT, errors="replace", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
