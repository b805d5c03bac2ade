"""Scores what `classify` wrote, or anyone's ImageCLEF submission or COCO file, against true regions or masks."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from streamvos.core.classes import UNLABELLED
from streamvos.core.errors import InputError
from streamvos.core.images import resize_labels, same_aspect, size_of, size_within
from streamvos.core.types import Array, Size
from streamvos.evaluation.iou_and_map import PhotoScores
from streamvos.formats.annotations import imageclef
from streamvos.formats.annotations.connected_regions import connected_regions
from streamvos.formats.annotations.imageclef import WORKING_PIXELS
from streamvos.formats.annotations.outlines import COCO_NAME, Annotation, read_annotations
from streamvos.formats.class_list import BUILT_IN_LISTS, ClassList
from streamvos.formats.datasets import coralscapes
from streamvos.formats.datasets.dataset import visible_files
from streamvos.formats.datasets.mask_layouts import masks_root
from streamvos.formats.datasets.reader import infer_class_list, read_outline_files
from streamvos.formats.masks.mask_image import read_mask_image
from streamvos.formats.masks.mask_set import MaskSet
from streamvos.video.photos import IMAGE_SUFFIXES, list_images

_Truth = Annotation | Callable[[], Array]


def _stem(name: str) -> str:
    return Path(name).stem if Path(name).suffix.lower() in (".json", *IMAGE_SUFFIXES) else name


def _true_drawings(truth: Path) -> dict[str, Annotation]:
    files = visible_files(truth) if truth.is_dir() else [truth]
    return {_stem(drawing.name): drawing for _, drawing in read_outline_files(files)}


def _true_masks(truth: Path, classes: ClassList) -> dict[str, _Truth]:
    folder = masks_root(truth) or truth
    paths = list_images(folder)
    if coralscapes.is_coralscapes(truth):
        return {p.stem: lambda p=p: coralscapes.read_labels(truth, p.stem, classes.id_of) for p in paths}  # type: ignore[misc]
    own = ClassList.beside(folder, truth)
    masks, ids = MaskSet(paths, truth, own or classes), np.arange(256, dtype=np.uint8)
    for mask_class in own.classes if own else ():
        ids[mask_class.id] = classes.id_of(mask_class.name)
    return {p.stem: lambda p=p: ids[masks.labels(p, (0, 0))] for p in paths}  # type: ignore[misc]


def _classes(predicted: Path, drawings: list[Annotation], truths: list[Annotation]) -> ClassList:
    """A built-in list also knows which labels its classes gather."""
    listed = ClassList.beside(predicted) if predicted.is_dir() else infer_class_list([*drawings, *truths], predicted)
    if listed is None:
        raise InputError(f"{predicted}: is not finished. Run `streamvos classify` again, with --overwrite.")
    listed = next((known for known in map(ClassList.load, BUILT_IN_LISTS) if known.classes == listed.classes), listed)
    labels = {region.label for truth in truths for region in truth.regions}
    if labels and not any(map(listed.id_of, labels)):
        raise InputError(
            f"{predicted}: has none of the truth's classes, such as {min(labels)}. Train a model for them."
        )
    return listed


def _scaled(drawing: Annotation, size: Size, classes: ClassList) -> list[Any]:
    """Its regions, under the classes' own names."""
    scale = np.divide(size, drawing.size or size)
    return [
        replace(region, label=classes.classes[class_id - 1].name, rings=[ring * scale for ring in region.rings])
        for region in drawing.regions
        if (class_id := classes.id_of(region.label))
    ]


def evaluate_photos(predicted: Path, truth: Path) -> dict[str, Any]:
    """Pixels are compared at up to WORKING_PIXELS, and regions at the photo's own size."""
    if not truth.exists():
        raise InputError(f"{truth}: there is no such file. Check the path.")
    source = predicted / COCO_NAME if predicted.is_dir() else predicted
    drawings = read_annotations(source) if source.suffix.lower() == ".json" else imageclef.read_submission(source)
    outlined = _true_drawings(truth)
    classes = _classes(predicted, drawings, list(outlined.values()))
    truths = {**outlined} if outlined or truth.is_file() else _true_masks(truth, classes)
    scores, ours = PhotoScores(classes.classes), {_stem(drawing.name): drawing for drawing in drawings}
    if not set(ours) & set(truths):
        raise InputError(f"{truth}: has nothing for any predicted image. Name each mask or annotation after its image.")
    for name in (name for name in ours if name in truths):
        drawing, true = ours[name], truths[name]
        size = drawing.size or getattr(true, "size", None) or imageclef.PHOTO_SIZE
        small = size_within(size, WORKING_PIXELS)
        if isinstance(true, Annotation):
            labels = replace(true, size=true.size or size).labels(classes, small)
            regions = _scaled(true, size, classes)
        elif same_aspect(size_of(labels := true()), size):
            labels = resize_labels(labels, small)
            regions = connected_regions(labels, classes.classes, size)
        else:
            raise InputError(f"{truth}: the mask of {name} has a different aspect ratio from the image. Check it.")
        if predicted.is_dir():
            mask = resize_labels(read_mask_image(predicted / "masks" / f"{name}.png").values, small)
        else:
            mask = replace(drawing, size=size).labels(classes, small)
        scores.add_masks(mask, labels)
        scores.add_regions(_scaled(drawing, size, classes), regions, labels == UNLABELLED, size)
    return scores.summary() | {
        "not_predicted": sorted(set(truths) - set(ours)),
        "no_truth": sorted(set(ours) - set(truths)),
    }
