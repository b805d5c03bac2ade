"""Data sets of point counts: CoralNet and CPCe."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from streamvos.config.tuning.formats import FORMATS
from streamvos.core.classes import NOT_SEABED, UNLABELLED
from streamvos.core.errors import InputError
from streamvos.core.images import Picture, size_within
from streamvos.core.types import Array
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.dataset import Dataset, ImageGroup, LabelledImage
from streamvos.formats.datasets.file_search import PhotoFinder
from streamvos.formats.label_classes import assign_classes, show_classes
from streamvos.formats.points.photo_points import to_pixels, upright_shares
from streamvos.formats.points.reader import CountedPhoto, one_count_each, read_point_counts
from streamvos.video.photos import PhotoPicture

_TUNING = FORMATS.datasets


def read_point_layout(data: Path, finder: PhotoFinder, wanted: ClassList | None) -> Dataset:
    """Reads the point counts in a file or a folder as a data set of sparse masks."""
    counts = read_point_counts(data)
    by_photo = one_count_each([(finder.find(photo.points.names, photo.file), photo) for photo in counts.photos])
    source = counts.label_source(list(by_photo.values()), is_whole=True)
    class_list = assign_classes(source, wanted)
    show_classes(source, class_list)
    groups = []
    for path, photo in by_photo.items():
        class_ids = [class_list.stated_id(label) or 0 for label in photo.points.labels]
        if on_seabed := [class_id for class_id in class_ids if class_id != NOT_SEABED]:
            groups.append(ImageGroup.of_photo(path, partial(_read_photo, path, photo, class_ids), on_seabed))
    if not groups:
        raise InputError(f"{data}: none of its points is on the seabed. Check the labels.")
    return Dataset("points", class_list.classes, groups)


def _read_photo(path: Path, photo: CountedPhoto, class_ids: Sequence[int]) -> LabelledImage:
    return image_with_points(PhotoPicture(path), upright_shares(photo.points, path, photo.file), class_ids)


def image_with_points(picture: Picture, shares: Array, class_ids: Sequence[int]) -> LabelledImage:
    """Labels a small disc round each point, at (n, 2) shares of the width and height. The rest is unlabelled."""
    size = size_within(picture.size, _TUNING.max_image_pixels)
    points = np.column_stack([to_pixels(shares, size), class_ids])
    points = points[points[:, 2] != NOT_SEABED]  # the tape, the wand or a shadow say nothing of the seabed under them
    labels = np.full(size[::-1], UNLABELLED, np.uint8)
    radius_px = max(_TUNING.min_point_radius_px, round(_TUNING.point_radius_of_width * size[0]))
    for x, y, class_id in points.tolist():
        cv2.circle(labels, (x, y), radius_px, (class_id,), cv2.FILLED)
    return LabelledImage(picture.rgb(size), labels, points)
