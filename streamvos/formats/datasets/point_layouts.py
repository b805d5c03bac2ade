"""Data sets of point counts: CoralNet and CPCe."""

from pathlib import Path

import cv2
import numpy as np

from streamvos.config.tuning.formats import FORMATS
from streamvos.core.classes import NOT_SEABED, UNLABELLED
from streamvos.core.errors import InputError
from streamvos.core.images import Picture, size_within
from streamvos.core.types import Array
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.dataset import Dataset, ImageGroup, ImagePoints, LabelledImage
from streamvos.formats.datasets.file_search import PhotoFinder
from streamvos.formats.label_classes import assign_classes, show_classes
from streamvos.formats.points.photo_points import to_pixels, upright_shares
from streamvos.formats.points.reader import one_count_each, read_point_counts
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
        class_ids = np.array([class_list.stated_id(label) or 0 for label in photo.points.labels])
        if points := points_on_seabed(
            upright_shares(photo.points, path, photo.file), class_ids, np.ones(len(class_ids))
        ):
            groups.append(photo_with_points(path, points))
    if not groups:
        raise InputError(f"{data}: none of its points is on the seabed. Check the labels.")
    return Dataset("points", class_list.classes, groups)


def points_on_seabed(shares: Array, class_ids: Array, weights: Array) -> ImagePoints | None:
    """Drops the points on the tape, the wand or a shadow, which say nothing of the seabed. None if that is all."""
    kept = class_ids != NOT_SEABED
    return ImagePoints(shares[kept], class_ids[kept], weights[kept]) if kept.any() else None


def photo_with_points(path: Path, points: ImagePoints) -> ImageGroup:
    """Makes a group of one photo that is labelled by points."""
    return ImageGroup.of_photo(path, lambda: image_with_points(PhotoPicture(path), points), points)


def image_with_points(picture: Picture, points: ImagePoints) -> LabelledImage:
    """Labels a small disc round each point, and leaves the rest unlabelled."""
    size = size_within(picture.size, _TUNING.max_image_pixels)
    labels = np.full(size[::-1], UNLABELLED, np.uint8)
    radius_px = max(_TUNING.min_point_radius_px, round(_TUNING.point_radius_of_width * size[0]))
    for centre, class_id in zip(to_pixels(points.shares, size).tolist(), points.class_ids.tolist(), strict=True):
        cv2.circle(labels, centre, radius_px, (class_id,), cv2.FILLED)
    return LabelledImage(picture.rgb(size), labels, points)
