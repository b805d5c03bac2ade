"""Reads the point counts in a file or a folder, with all that says what their labels mean."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import numpy as np

from streamvos.core.errors import InputError
from streamvos.formats.annotations.point_counts import Labelset, PointAnnotations, read_coralnet, read_cpc
from streamvos.formats.class_list import CLASS_LIST_NAME, ClassList
from streamvos.formats.datasets.file_search import files_of_type, visible_files
from streamvos.formats.label_classes import LabelSource
from streamvos.formats.points.exported import refuse_model_labels
from streamvos.formats.tables import read_records

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


@dataclass(frozen=True)
class CountedPhoto:
    """The points of one photo, and the file that they are in."""

    file: Path
    points: PointAnnotations


@dataclass(frozen=True)
class PointCounts:
    """The points that a person labelled, on any number of photos."""

    path: Path
    photos: Sequence[CountedPhoto]
    labelset: Labelset
    class_list: ClassList | None
    files: Sequence[Path]
    """All that were read."""

    @property
    def folder(self) -> Path:
        """Where the labelset and the class list are looked for."""
        return _folder_of(self.path)

    def label_source(self, photos: Sequence[CountedPhoto], is_whole: bool = False) -> LabelSource:
        """Describes the labels on some of the photos. `is_whole` says that those are all there are."""
        used = Counter(label for photo in photos for label in photo.points.labels)
        return LabelSource(self.path, used, self.folder, self.class_list, self.labelset.groups, is_whole)


def _folder_of(path: Path) -> Path:
    return path if path.is_dir() else path.parent


def _point_files(path: Path) -> list[Path]:
    return files_of_type(visible_files(path) if path.is_dir() else [path], ".cpc", *_TABLE_SUFFIXES)


def holds_points(path: Path) -> bool:
    """Tells whether a file or a folder has CPCe files or CoralNet tables, labelled or not."""
    return any(
        file.suffix.lower() == ".cpc" or read_records(file, {"name", "row", "column"}) is not None
        for file in _point_files(path)
    )


def read_point_counts(path: Path) -> PointCounts:
    """Reads a CoralNet table, a CPCe file, or a folder of them. A labelset and a class list may lie beside them."""
    if not path.exists():
        raise InputError(f"{path}: there is no such file. Check the path.")
    folder = _folder_of(path)
    labelset_files = [file for file in sorted(folder.iterdir()) if _is_labelset(file)]
    labelset = Labelset.read(labelset_files)
    photos = [photo for file in _point_files(path) for photo in _read_file(file, labelset)]
    if not photos:
        raise InputError(
            f"{path}: holds no points that a person labelled. "
            "Pass CPCe's .cpc files, or a CoralNet table with Name, Row, Column and Label code."
        )
    for parent, in_folder in groupby(photos, key=lambda photo: photo.file.parent):
        refuse_model_labels(parent, [photo.points for photo in in_folder])
    class_list = ClassList.find_in(folder)
    files = [*dict.fromkeys(photo.file for photo in photos), *labelset_files]
    if class_list:
        files.append(folder / CLASS_LIST_NAME)
    return PointCounts(path, photos, labelset, class_list, files)


def _is_labelset(file: Path) -> bool:
    return "labelset" in file.name.lower() and file.suffix.lower() == ".csv" and not file.name.startswith(".")


def _read_file(file: Path, labelset: Labelset) -> list[CountedPhoto]:
    counted = [read_cpc(file)] if file.suffix.lower() == ".cpc" else read_coralnet(file, labelset)
    return [CountedPhoto(file, points) for points in counted if points.labels]


def one_count_each[K](photos: Sequence[tuple[K, CountedPhoto]]) -> dict[K, CountedPhoto]:
    """Keys counts by the picture that they are on. A copy of a count is dropped, and a different one refused."""
    counts: dict[K, CountedPhoto] = {}
    for key, photo in photos:
        first = counts.setdefault(key, photo)
        same_positions = np.array_equal(first.points.positions, photo.points.positions)
        if not same_positions or first.points.labels != photo.points.labels:
            raise InputError(
                f"{photo.file}: its count of {photo.points.names[0]} differs from that of {first.points.names[0]} in "
                f"{first.file}, which is the same picture. Keep one of them."
            )
    return counts
