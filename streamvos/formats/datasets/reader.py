"""Tells what kind of data set a folder holds, and reads it."""

from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.coralscapes import is_coralscapes, read_coralscapes
from streamvos.formats.datasets.dataset import Dataset
from streamvos.formats.datasets.file_search import PhotoFinder, visible_files
from streamvos.formats.datasets.mask_layouts import read_mask_layout
from streamvos.formats.datasets.outline_layouts import read_outline_layout
from streamvos.formats.datasets.point_layouts import read_point_layout
from streamvos.formats.points.reader import holds_points


class NoLabelsError(InputError):
    """A folder holds nothing that is known as labels."""


def read_dataset(data: Path, class_list: ClassList | None = None) -> Dataset:
    """Reads a folder, or one labelled video or label file. Masks win over points, and points over outlines."""
    if not data.exists():
        raise InputError(f"{data}: there is no such data set. Check the path.")
    root = data if data.is_dir() else data.parent
    if is_coralscapes(root):
        return read_coralscapes(root, class_list or ClassList.load("benthic"))
    all_files = visible_files(root)
    files = all_files if data.is_dir() else [data]
    if dataset := read_mask_layout(root, files, class_list):
        return dataset
    finder = PhotoFinder(root, all_files)
    if holds_points(data):
        return read_point_layout(data, finder, class_list)
    if dataset := read_outline_layout(root, files, finder, class_list):
        return dataset
    raise NoLabelsError(
        f"{data}: holds no labels that can be trained on. It takes images/ and masks/, labelled videos, "
        "LabelMe, COCO or ImageCLEF outlines, CoralNet or CPCe points that a person confirmed, and audited results."
    )
