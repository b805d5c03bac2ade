"""The point-count files of CoralNet and CPCe."""

import csv
import io
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Self

import numpy as np

from streamvos.core.errors import InputError
from streamvos.core.images import same_aspect
from streamvos.core.limits import check_table_size
from streamvos.core.text_files import read_text
from streamvos.core.types import Array, Size
from streamvos.formats.class_list import label_key
from streamvos.formats.tables import read_records

log = logging.getLogger("streamvos")

_LABEL_COLUMNS = ("labelcode", "label", "shortcode", "code")
_MACHINES = ("robot", "alleviate")
_WHOLE_NUMBER = re.compile(r"([0-9]{1,6})(?:[.,]00?)?")  # 2.000 may be two, or two thousand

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

    def shares(self, stored_size: Size, source: Path) -> Array:
        """Gives (n, 2) x and y as shares of the width and height of a photo of this size, if they fit it."""
        extent = self.extent or stored_size
        if not same_aspect(extent, stored_size) or (self.positions > extent).any() or (self.positions < 0).any():
            raise InputError(
                f"{source}: the points of {self.names[0]} do not fit its {stored_size[0]}x{stored_size[1]} pixels, "
                "so that is not the size that was counted. Use the original."
            )
        pixel = np.divide(extent, stored_size)
        return np.minimum(self.positions + pixel / 2, extent - pixel / 2) / extent


@dataclass(frozen=True)
class Labelset:
    """What CoralNet's labelset.csv says of the labels."""

    codes: Mapping[str, str] = field(default_factory=dict)
    """By `Label ID`."""
    groups: Mapping[str, str] = field(default_factory=dict)
    """The functional group of each code's `label_key`. Empty in the labelset that CoralNet itself writes."""

    @classmethod
    def read(cls, paths: Iterable[Path]) -> Self:
        """Reads and joins these files."""
        records = [record for path in paths for record in (read_records(path, {"shortcode"}) or {}).values()]
        return cls(
            codes={record["labelid"]: record["shortcode"] for record in records if record.get("labelid")},
            groups={label_key(record["shortcode"]): record.get("functionalgroup", "") for record in records},
        )


def read_coralnet(path: Path, labelset: Labelset | None = None) -> list[PointAnnotations]:
    """Reads the points that a person labelled from a CoralNet export. Empty if the table is something else."""
    records = read_records(path, {"name", "row", "column"}) or {}
    codes = labelset.codes if labelset else {}
    labels = {line: label for line, record in records.items() if (label := _label_in(record, codes, path))}
    if labels:
        labels = _without_machine_guesses(labels, records, path)
    lines_by_photo = defaultdict(list)
    for line in labels:
        lines_by_photo[records[line]["name"]].append(line)
    return [
        PointAnnotations(
            names=[PureWindowsPath(name).name],
            positions=np.array([_position_in(records[line], path, line) for line in lines]),
            labels=[labels[line] for line in lines],
        )
        for name, lines in lines_by_photo.items()
    ]


def _label_in(record: Mapping[str, str], codes: Mapping[str, str], path: Path) -> str:
    label = next(filter(None, map(record.get, _LABEL_COLUMNS)), "")
    label_id = record.get("labelid")
    if label or not label_id:
        return label
    if label_id not in codes:
        raise InputError(f"{path}: has only the Label ID {label_id}. Put a labelset.csv that names it beside the file.")
    return codes[label_id]


def _without_machine_guesses(
    labels: Mapping[int, str], records: Mapping[int, Mapping[str, str]], path: Path
) -> dict[int, str]:
    """Keeps the labels, by line, that a person gave or confirmed."""
    columns = next(iter(records.values()))
    if "annotator" not in columns:
        remedy = "export from CoralNet with the Annotator column, or confirmed annotations only"
        if any(column.startswith(("machinesuggestion", "machineconfidence")) for column in columns):
            raise InputError(
                f"{path}: has a machine's suggestions, and no Annotator column to tell its labels from a person's. "
                "Export it again with that column."
            )
        log.warning("%s has no Annotator column, so every label is taken as a person's. If not, %s.", path, remedy)
        return dict(labels)
    kept = {line: label for line, label in labels.items() if records[line]["annotator"].lower() not in _MACHINES}
    if len(kept) < len(labels):
        log.info(
            "Left out %d of the %d labels in %s: a machine guessed them.", len(labels) - len(kept), len(labels), path
        )
    return kept


def _position_in(record: Mapping[str, str], path: Path, line: int) -> tuple[int, int]:
    x = _WHOLE_NUMBER.fullmatch(record["column"])
    y = _WHOLE_NUMBER.fullmatch(record["row"])
    if not x or not y:
        raise InputError(
            f"{path}: line {line} has row {record['row']!r} and column {record['column']!r}. "
            "Write whole numbers, with no separators."
        )
    return int(x[1]), int(y[1])


def read_cpc(path: Path) -> PointAnnotations:
    """Reads the labelled points of a CPCe file."""
    check_table_size(path)
    try:
        rows = [row for row in csv.reader(io.StringIO(read_text(path))) if row]
        count = int(rows[_CPC_COUNT_ROW][0])
        first_position = _CPC_COUNT_ROW + 1
        first_label = first_position + count
        positions = np.array(rows[first_position:first_label], float).reshape(count, 2)
        labels = np.array([rows[first_label + index][1].strip() for index in range(count)], str)
        photo_row = rows[0]  # the code file, the photo's path, its width and its height
        extent = float(photo_row[2]), float(photo_row[3])
        if not min(extent) > 0:
            raise ValueError("the photo has no size")
        if not np.isfinite([*extent, *positions.ravel()]).all():
            raise ValueError("a position is not a number")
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
