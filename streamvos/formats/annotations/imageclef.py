"""ImageCLEFcoral's ground truth and submissions: boxes or polygons, as text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamvos.core.atomic_files import write_text
from streamvos.core.errors import InputError
from streamvos.core.limits import check_table_size
from streamvos.core.text_files import read_text
from streamvos.core.types import Array
from streamvos.formats.annotations.outlines import Annotation, Region, box_ring, parse_ring

PHOTO_SIZE = (4032, 3024)
WORKING_PIXELS = 1008 * 756
"""The task's photos shrunk by four, which is the size that its 2019 entry worked at."""
_TRUTH_ROW = re.compile(r"\s*(?P<image>\S+)\s+\d+\s+(?P<label>\S*[^\d\s.]\S*)\s+[\d.]+(?P<ring>(?:\s+-?[\d.]+)*)\s*")
_BOX = re.compile(r"([\d.]+)x([\d.]+)\+(-?[\d.]+)\+(-?[\d.]+)")


class _TruthRow(NamedTuple):
    image: str
    label: str
    ring: Array


def is_ground_truth(path: Path) -> bool:
    """Tells whether either of a text file's first two lines is a row of ground truth."""
    return any(_TRUTH_ROW.fullmatch(line) for _, line in islice(_numbered_lines(path), 2))


def read_ground_truth(path: Path) -> list[Annotation]:
    """Reads a file with one box or polygon a line."""
    rows = []
    for number, line in _numbered_lines(path):
        try:
            rows.append(_parse_truth_row(line))
        except ValueError as error:
            raise InputError(
                f"{path}: line {number} is not `image number class confidence x1 y1 x2 y2 ...`. Correct or remove it."
            ) from error
    # Among polygons, a row with two corners is a slip of the hand, not a box.
    are_boxes = all(len(row.ring) == 2 for row in rows)
    regions_by_image = defaultdict(list)
    for row in rows:
        ring = box_ring(*row.ring.ravel()) if are_boxes else row.ring
        regions_by_image[row.image].append(Region(row.label, [ring]))
    return [Annotation(image, None, regions) for image, regions in regions_by_image.items()]


def read_submission(path: Path) -> list[Annotation]:
    """Reads a file with one image a line, and its regions grouped by class."""
    regions_by_image: dict[str, list[Region]] = {}
    for number, line in _numbered_lines(path):
        image, *class_groups = line.strip().split(";")
        regions = regions_by_image.setdefault(image, [])
        try:
            for class_group in filter(str.strip, class_groups):
                label, entries = class_group.split(maxsplit=1)
                regions += [_parse_submitted_region(label, entry) for entry in entries.split(",")]
        except ValueError as error:
            raise InputError(
                f"{path}: line {number} is not `image;class confidence:WxH+x+y,...`. Correct or remove it."
            ) from error
    return [Annotation(image, None, regions) for image, regions in regions_by_image.items()]


def write_submission(path: Path, annotations: Sequence[Annotation], as_boxes: bool) -> None:
    """Writes each region's first ring as a polygon, or as its bounding box."""
    lines = []
    for annotation in annotations:
        entries_by_label = defaultdict(list)
        for region in annotation.regions:
            label = re.sub(r"[\s;]", "_", region.label)
            entries_by_label[label].append(f"{region.confidence:.3f}:{_format_ring(region.rings[0], as_boxes)}")
        image = re.sub(r"[;\r\n]", "_", Path(annotation.name).stem)
        class_groups = [f"{label} {','.join(entries)}" for label, entries in entries_by_label.items()]
        lines.append(";".join([image, *class_groups]) + "\n")
    write_text(path, "".join(lines))


def _numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    check_table_size(path)
    lines = read_text(path).splitlines()
    return ((number, line) for number, line in enumerate(lines, 1) if line.strip())


def _parse_truth_row(line: str) -> _TruthRow:
    match = _TRUTH_ROW.fullmatch(line)
    if not match:
        raise ValueError("not a row of ground truth")
    return _TruthRow(match["image"], match["label"], parse_ring(match["ring"].split()))


def _parse_submitted_region(label: str, entry: str) -> Region:
    confidence, coordinates = entry.strip().split(":")
    if box := _BOX.fullmatch(coordinates):
        width, height, left, top = map(float, box.groups())
        ring = box_ring(left, top, left + width, top + height)
    else:
        ring = parse_ring(coordinates.split("+"))
    return Region(label, [ring], float(confidence))


def _format_ring(ring: Array, as_box: bool) -> str:
    vertices = np.rint(ring).astype(int)
    if not as_box:
        return "+".join(map(str, vertices.ravel()))
    left, top = vertices.min(0)
    width, height = np.ptp(vertices, axis=0)
    return f"{width}x{height}+{left}+{top}"
