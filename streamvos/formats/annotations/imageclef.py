"""ImageCLEFcoral's ground truth and submissions: boxes or polygons, as text."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from streamvos.core.atomic_files import write_text
from streamvos.core.errors import InputError
from streamvos.core.limits import check_table_size
from streamvos.core.types import Array
from streamvos.formats.annotations.outlines import Annotation, Region, box_ring, ring_of

WORKING_PIXELS = 1008 * 756
"""The task's photos shrunk by four, which is the size that its 2019 entry worked at."""
PHOTO_SIZE = (4032, 3024)
_TRUTH_ROW = re.compile(r"\s*(\S+)\s+\d+\s+(\S*[^\d\s.]\S*)\s+([\d.]+)((?:\s+-?[\d.]+)*)\s*")
_BOX = re.compile(r"([\d.]+)x([\d.]+)\+(-?[\d.]+)\+(-?[\d.]+)")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    check_table_size(path)
    lines = enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1)
    return ((number, line) for number, line in lines if line.strip())


def is_ground_truth(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return any(_TRUTH_ROW.fullmatch(line) for line in file.read(20_000).splitlines()[:2])


def _drawings(rows: Sequence[tuple[str, Region]], empty: Sequence[str] = ()) -> list[Annotation]:
    regions: dict[str, list[Region]] = {name: [] for name in empty}
    for name, region in rows:
        regions.setdefault(name, []).append(region)
    return [Annotation(name, None, found) for name, found in regions.items()]


def read_ground_truth(path: Path) -> list[Annotation]:
    rows: list[tuple[str, str, Array]] = []
    for number, line in _lines(path):
        try:
            if not (match := _TRUTH_ROW.fullmatch(line)):
                raise ValueError
            rows.append((match[1], match[2], ring_of(match[4].split())))
        except ValueError as error:
            raise InputError(
                f"{path}: line {number} is not `image number class confidence x1 y1 x2 y2 ...`. Correct or remove it."
            ) from error
    # Among polygons, a row with two corners is a slip of the hand, not a box.
    boxes = all(len(ring) == 2 for _, _, ring in rows)
    return _drawings([(name, Region(label, [box_ring(*r.ravel()) if boxes else r])) for name, label, r in rows])


def _submitted_region(label: str, text: str) -> Region:
    confidence, place = text.strip().split(":")
    if box := _BOX.fullmatch(place):
        width, height, left, top = map(float, box.groups())
        return Region(label, [box_ring(left, top, left + width, top + height)], float(confidence))
    return Region(label, [ring_of(place.split("+"))], float(confidence))


def read_submission(path: Path) -> list[Annotation]:
    rows, names = [], []
    for number, line in _lines(path):
        name, *groups = line.strip().split(";")
        names.append(name)
        try:
            for label, found in (group.split(maxsplit=1) for group in groups if group.strip()):
                rows += [(name, _submitted_region(label, text)) for text in found.split(",")]
        except ValueError as error:
            raise InputError(
                f"{path}: line {number} is not `image;class confidence:WxH+x+y,...`. Correct or remove it."
            ) from error
    return _drawings(rows, names)


def _place(region: Region, as_box: bool) -> str:
    corners = np.rint(region.rings[0]).astype(int)
    (left, top), (width, height) = corners.min(0), np.ptp(corners, axis=0)
    return f"{width}x{height}+{left}+{top}" if as_box else "+".join(map(str, corners.ravel()))


def write_submission(path: Path, drawings: Sequence[Annotation], as_boxes: bool) -> None:
    lines = []
    for drawing in drawings:
        by_label: dict[str, list[str]] = {}
        for region in drawing.regions:
            label = re.sub(r"[\s;]", "_", region.label)
            by_label.setdefault(label, []).append(f"{region.confidence:.3f}:{_place(region, as_boxes)}")
        name = re.sub(r"[;\r\n]", "_", Path(drawing.name).stem)
        lines.append(";".join([name, *(f"{label} {','.join(found)}" for label, found in by_label.items())]) + "\n")
    write_text(path, "".join(lines))
