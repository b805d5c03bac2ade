"""Data sets of point counts: CoralNet and CPCe."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from streamvos.config.tuning.formats import FORMATS
from streamvos.core.classes import UNLABELLED
from streamvos.core.errors import InputError
from streamvos.core.images import ArrayPicture, same_aspect, size_of
from streamvos.core.limits import MAX_CLASSES
from streamvos.formats.annotations.point_counts import PointAnnotations, read_coralnet, read_cpc, read_labelset
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.dataset import Dataset, ImageGroup, LabelledImage
from streamvos.formats.datasets.file_search import PhotoFinder, files_of_type
from streamvos.formats.label_names import LabelKind, label_kind
from streamvos.video.photos import open_image

_TUNING = FORMATS.datasets


def read_point_layout(
    root: Path, files: Sequence[Path], finder: PhotoFinder, class_list: ClassList | None
) -> Dataset | None:
    """Reads the point counts among `files` as a data set of sparse masks. None if there are none."""
    counted = [(label_file, points) for label_file, points in _read_point_files(files) if points.labels]
    if not counted:
        return None
    labels = {label for _, points in counted for label in points.labels}
    seabed_labels = {label for label in labels if label_kind(label) is not LabelKind.NOT_SEABED}
    functional_groups = _read_functional_groups(root)
    class_list = class_list or _infer_class_list(root, seabed_labels, functional_groups)
    points_by_photo = {finder.find(points.names, label_file): points for label_file, points in counted}
    groups = [
        ImageGroup.of_photo(photo, partial(_read_photo, photo, points, class_list))
        for photo, points in points_by_photo.items()
    ]
    return Dataset("points", class_list.classes, groups)


def _read_point_files(files: Sequence[Path]) -> Iterator[tuple[Path, PointAnnotations]]:
    for path in files_of_type(files, ".cpc"):
        yield path, read_cpc(path)
    for path in files_of_type(files, ".csv"):
        for points in read_coralnet(path) or ():
            yield path, points


def _read_functional_groups(root: Path) -> dict[str, str]:
    functional_groups: dict[str, str] = {}
    for path in root.glob("*"):
        if "labelset" in path.name.lower() and path.suffix.lower() == ".csv":
            functional_groups |= read_labelset(path)
    return functional_groups


def _infer_class_list(root: Path, labels: set[str], functional_groups: Mapping[str, str]) -> ClassList:
    """Makes a class of each label, or of each functional group if there are too many. The groups say which is coral."""
    if not functional_groups:
        return ClassList.from_labels(labels, root, unclear_is_coral=False)
    members_by_class = defaultdict(list)
    for label in sorted(labels):
        name = label if len(labels) <= MAX_CLASSES else functional_groups.get(label, "Other")
        members_by_class[name].append(label)
    entries = []
    for name, members in members_by_class.items():
        group = functional_groups.get(members[0], members[0])
        entries.append({"name": name, "coral": label_kind(group) is LabelKind.CORAL, "includes": members})
    return ClassList.from_entries(entries, root)


def _read_photo(path: Path, points: PointAnnotations, class_list: ClassList) -> LabelledImage:
    """Labels a small disc round each point, and leaves the rest unlabelled."""
    with open_image(path) as image:
        picture = ArrayPicture(np.array(image.convert("RGB")))
    extent = points.extent or picture.size
    if not same_aspect(extent, picture.size) or (points.positions > extent).any():
        raise InputError(f"{path}: its points do not fit it, so it is not the size that was counted. Use the original.")
    photo = LabelledImage.of(picture, np.full(picture.size[::-1], UNLABELLED, np.uint8), path)
    width, height = size_of(photo.labels)
    centres_px = (points.positions / extent * (width, height)).astype(int).tolist()
    radius_px = max(_TUNING.min_point_radius_px, round(_TUNING.point_radius_of_width * width))
    for centre, label in zip(centres_px, points.labels, strict=True):
        class_id = class_list.id_of(label)
        # Points on the tape, the wand or a shadow say nothing of the seabed under them.
        if class_id or label_kind(label) is not LabelKind.NOT_SEABED:
            cv2.circle(photo.labels, centre, radius_px, (class_id,), cv2.FILLED)
    return photo
