"""The point-count files of CoralNet and CPCe."""

import csv
import io
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from streamvos.core.errors import InputError
from streamvos.core.types import Array, Size
from streamvos.formats.tables import read_records

_PIXEL_COORDINATES = TypeAdapter(tuple[Annotated[float, Field(ge=0, le=1e6, multiple_of=1)], ...])

# A .cpc file has a row about the photo, the four corners of the counted area, the number of points, each point's
# position, each point's label, and then the survey's header fields.
_CPC_COUNT_ROW = 5
_CPC_HEADER_FIELDS = 28
_CPC_UNITS_PER_PX = 15
_CPC_ENCODING = "cp1252"


@dataclass(frozen=True)
class PointAnnotations:
    """The labelled points of one photo, as it is stored: neither tool turns a photo by its EXIF tag."""

    names: Sequence[str]
    """What the photo's file may be called, the likeliest first."""
    positions: Array
    """(n, 2): x and y."""
    labels: Sequence[str]
    extent: tuple[float, float] | None = None
    """The photo's width and height in the points' unit, where that is not pixels."""


def read_coralnet(path: Path) -> list[PointAnnotations] | None:
    """Reads the points that a person labelled from a CoralNet export. None if the table is something else."""
    records = read_records(path, {"name", "row", "column"})
    if records is None:
        return None
    positions = defaultdict(list)
    labels = defaultdict(list)
    for line, record in records.items():
        label = record.get("labelcode") or record.get("label")
        if not label or record.get("annotator", "").lower() == "robot":
            continue
        try:
            x, y = _PIXEL_COORDINATES.validate_python((record["column"], record["row"]))
        except ValidationError as error:
            raise InputError(
                f"{path}: line {line} has row {record['row']!r} and column {record['column']!r}. Write whole numbers."
            ) from error
        positions[record["name"]].append((int(x), int(y)))
        labels[record["name"]].append(label)
    return [PointAnnotations([PureWindowsPath(name).name], np.array(positions[name]), labels[name]) for name in labels]


def read_labelset(path: Path) -> dict[str, str]:
    """Reads the functional group of each label in a CoralNet labelset."""
    records = read_records(path, {"shortcode", "functionalgroup"}) or {}
    return {record["shortcode"]: record["functionalgroup"] for record in records.values()}


def read_cpc(path: Path) -> PointAnnotations:
    """Reads the labelled points of a CPCe file."""
    try:
        rows = [row for row in csv.reader(io.StringIO(path.read_text(_CPC_ENCODING, "replace"))) if row]
        count = int(rows[_CPC_COUNT_ROW][0])
        first_position = _CPC_COUNT_ROW + 1
        first_label = first_position + count
        positions = np.array(rows[first_position:first_label], float).reshape(count, 2)
        labels = np.array([rows[first_label + index][1].strip() for index in range(count)], str)
        photo_row = rows[0]  # the code file, the photo's path, its width and its height
        extent = float(photo_row[2]), float(photo_row[3])
        if not min(extent) > 0:
            raise ValueError("the photo has no size")
    except (ValueError, IndexError, csv.Error) as error:
        raise InputError(f"{path}: is not a whole CPCe file ({error}). Save it again from CPCe.") from error
    labelled = labels != ""
    names = [PureWindowsPath(photo_row[1]).name, path.name]
    return PointAnnotations(names, positions[labelled], labels[labelled].tolist(), extent)


def write_cpc(path: Path, photo: Path, size: Size, positions_px: Array, labels: Sequence[str]) -> None:
    """Writes a CPCe file for (n, 2) points, x and y, whose counted area is the full photo."""
    width, height = (side * _CPC_UNITS_PER_PX for side in size)
    with path.open("w", encoding=_CPC_ENCODING, errors="replace", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(["", str(photo.absolute()), width, height, width, height])
        writer.writerows([(0, height), (width, height), (width, 0), (0, 0)])
        writer.writerow([len(positions_px)])
        writer.writerows((positions_px * _CPC_UNITS_PER_PX).tolist())
        writer.writerows([str(number), label, "Notes", ""] for number, label in enumerate(labels, 1))
        writer.writerows([[""]] * _CPC_HEADER_FIELDS)
