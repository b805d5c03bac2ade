"""Tells what kind of data set a folder holds, and reads those made of outlines or points."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from streamvos.core.classes import UNLABELLED
from streamvos.core.errors import InputError
from streamvos.core.images import ArrayPicture, same_aspect
from streamvos.core.limits import MAX_CLASSES
from streamvos.formats.annotations import imageclef
from streamvos.formats.annotations.outlines import Annotation, outline_files, read_annotations
from streamvos.formats.annotations.point_counts import PointAnnotations, read_coralnet, read_cpc, read_labelset
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets import coralscapes
from streamvos.formats.datasets.dataset import Dataset, ImageGroup, LabelledImage, PhotoFinder, visible_files
from streamvos.formats.datasets.mask_layouts import read_mask_layout
from streamvos.formats.label_names import LabelKind, label_kind
from streamvos.video.photos import PhotoPicture, list_images, open_image

# A point's label is taken to hold this far round it, in widths of the photo. More gives more to learn from, and more
# wrong labels along edges.
_POINT_RADIUS = 0.008


def _single(path: Path, read: Callable[[], LabelledImage]) -> ImageGroup:
    return ImageGroup(path.stem, 1, lambda places: (read() for _ in places))


def coralscapes_ids(listed: ClassList) -> Callable[[str], int]:
    return lambda name: len(listed.classes) + 1 if name in coralscapes.NOT_SEABED_LABELS else listed.id_of(name)


def _coralscapes(root: Path, listed: ClassList) -> Dataset:
    def read(path: Path) -> LabelledImage:
        return LabelledImage.of(
            PhotoPicture(path), coralscapes.read_labels(root, path.stem, coralscapes_ids(listed)), path
        )

    groups = [_single(path, partial(read, path)) for path in list_images(root / "images")]
    return Dataset("Coralscapes", listed.classes, groups, knows_seabed=True, credit=coralscapes.CREDIT)


def infer_class_list(drawings: Sequence[Annotation], source: Path) -> ClassList:
    labels, known = {region.label for drawing in drawings for region in drawing.regions}, ClassList.load("imageclef")
    return known if labels and all(map(known.id_of, labels)) else ClassList.from_labels(labels, source)


def read_outline_files(files: Sequence[Path]) -> Iterator[tuple[Path, Annotation]]:
    """ImageCLEF gives the same regions as boxes and as polygons, in two files. The polygons say more."""
    texts = [p for p in files if p.suffix.lower() in (".txt", ".csv") and imageclef.is_ground_truth(p)]
    best: dict[str, tuple[Path, Annotation]] = {}
    for path in sorted(texts, key=lambda path: path.stat().st_size):
        best |= {drawing.name: (path, drawing) for drawing in imageclef.read_ground_truth(path)}
    yield from best.values()
    for folder in sorted({path.parent for path in files if path.suffix.lower() == ".json"}):
        yield from ((path, d) for path in outline_files(folder) if path in files for d in read_annotations(path))


def _outlines(root: Path, files: Sequence[Path], finder: PhotoFinder, listed: ClassList | None) -> Dataset | None:
    found = list(read_outline_files(files))
    if not found:
        return None
    classes = listed or infer_class_list([drawing for _, drawing in found], root)

    def read(path: Path, drawing: Annotation) -> LabelledImage:
        picture = PhotoPicture(path)
        return LabelledImage.of(picture, drawing.labels(classes, drawing.size or picture.size), drawing.name)

    photos = [(finder.find([drawing.name], path), drawing) for path, drawing in found]
    return Dataset("outlines", classes.classes, [_single(path, partial(read, path, d)) for path, d in photos])


def _point_classes(root: Path, labels: set[str], groups: dict[str, str]) -> ClassList:
    """One class a label, with CoralNet's functional groups saying which are coral. Too many labels go by group."""
    if not groups:
        return ClassList.from_labels(labels, root, unclear_is_coral=False)
    gathered: dict[str, list[str]] = {}
    for label in sorted(labels):
        gathered.setdefault(label if len(labels) <= MAX_CLASSES else groups.get(label, "Other"), []).append(label)
    entries = [
        {"name": name, "coral": label_kind(groups.get(members[0], members[0])) is LabelKind.CORAL, "includes": members}
        for name, members in gathered.items()
    ]
    return ClassList.of(entries, root)


def _pointed_photo(path: Path, points: PointAnnotations, classes: ClassList) -> LabelledImage:
    with open_image(path) as image:
        picture = ArrayPicture(np.array(image.convert("RGB")))
    extent = points.extent or picture.size
    if not same_aspect(extent, picture.size) or (points.places > extent).any():
        raise InputError(f"{path}: its points do not fit it, so it is not the size that was counted. Use the original.")
    photo = LabelledImage.of(picture, np.full(picture.size[::-1], UNLABELLED, np.uint8), path)
    height, width = photo.labels.shape
    for place, label in zip((points.places / extent * (width, height)).astype(int), points.labels, strict=True):
        # Points on the tape, the wand or a shadow say nothing of the seabed under them.
        if classes.id_of(label) or label_kind(label) is not LabelKind.NOT_SEABED:
            cv2.circle(photo.labels, place.tolist(), max(3, round(_POINT_RADIUS * width)), (classes.id_of(label),), -1)
    return photo


def _points(root: Path, files: Sequence[Path], finder: PhotoFinder, listed: ClassList | None) -> Dataset | None:
    tables = [path for path in files if path.suffix.lower() == ".csv"]
    found = [(path, read_cpc(path)) for path in files if path.suffix.lower() == ".cpc"]
    found += [(path, points) for path in tables for points in read_coralnet(path) or ()]
    found = [(path, points) for path, points in found if points.labels]
    if not found:
        return None
    labels = {label for _, points in found for label in points.labels if label_kind(label) is not LabelKind.NOT_SEABED}
    labelsets = (path for path in root.glob("*") if "labelset" in path.name.lower() and path.suffix.lower() == ".csv")
    groups = {label: group for path in labelsets for label, group in read_labelset(path).items()}
    classes = listed or _point_classes(root, labels, groups)
    photos = {finder.find(points.names, path): points for path, points in found}
    return Dataset(
        "points", classes.classes, [_single(p, partial(_pointed_photo, p, photos[p], classes)) for p in photos]
    )


def read_dataset(data: Path, listed: ClassList | None = None) -> Dataset:
    """`data` is a folder, or one labelled video or label file. `listed` names and groups its classes."""
    if not data.exists():
        raise InputError(f"{data}: there is no such data set. Check the path.")
    root = data if data.is_dir() else data.parent
    if coralscapes.is_coralscapes(root):
        return _coralscapes(root, listed or ClassList.load("benthic"))
    everything = visible_files(root)
    files, finder = everything if data.is_dir() else [data], PhotoFinder(root, everything)
    found = read_mask_layout(root, files, listed)
    listed = listed or (None if found else ClassList.beside(root))
    found = found or _points(root, files, finder, listed) or _outlines(root, files, finder, listed)
    if found is None:
        raise InputError(
            f"{data}: holds no labels that can be trained on. It takes images/ and masks/, labelled videos, "
            "LabelMe, COCO or ImageCLEF outlines, and CoralNet or CPCe points that a person confirmed."
        )
    return found
