"""Scores what `classify` wrote, or anyone's ImageCLEF submission or COCO file, against true regions or masks."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from streamvos.core.classes import UNLABELLED
from streamvos.core.errors import InputError
from streamvos.core.images import resize_labels, same_aspect, size_of, size_within
from streamvos.core.types import Array, Size
from streamvos.evaluation.iou_and_map import PhotoScores
from streamvos.formats.annotations import imageclef
from streamvos.formats.annotations.coco import COCO_NAME
from streamvos.formats.annotations.connected_regions import connected_regions
from streamvos.formats.annotations.json_files import read_annotations
from streamvos.formats.annotations.outlines import Annotation, Region
from streamvos.formats.class_list import BUILT_IN_LISTS, ClassList
from streamvos.formats.datasets import coralscapes
from streamvos.formats.datasets.file_search import visible_files
from streamvos.formats.datasets.mask_layouts import masks_root
from streamvos.formats.datasets.outline_layouts import infer_class_list, read_outline_files
from streamvos.formats.masks.mask_image import read_mask_image
from streamvos.formats.masks.mask_set import MaskSet
from streamvos.video.photos import IMAGE_SUFFIXES, list_images

_ReadMask = Callable[[], Array]


@dataclass(frozen=True)
class _PhotoTruth:
    """A photo's true classes, in both of the forms that are scored."""

    labels: Array
    """At `_scoring_size`."""
    regions: list[Region]
    """In the photo's own pixels."""


def evaluate_photos(predicted: Path, truth: Path) -> dict[str, Any]:
    """Computes IoU and mAP over the photos that both sides have, and lists those that only one has."""
    if not truth.exists():
        raise InputError(f"{truth}: there is no such file. Check the path.")
    annotations = _read_predictions(predicted)
    true_outlines = _read_true_outlines(truth)
    class_list = _choose_class_list(predicted, annotations, true_outlines.values())
    truths: Mapping[str, Annotation | _ReadMask]
    truths = true_outlines if true_outlines or truth.is_file() else _open_true_masks(truth, class_list)
    predictions = {_image_stem(annotation.name): annotation for annotation in annotations}
    names = [name for name in predictions if name in truths]
    if not names:
        raise InputError(f"{truth}: has nothing for any predicted image. Name each mask or annotation after its image.")

    scores = PhotoScores(class_list.classes)
    for name in names:
        size = _photo_size(predictions[name], true_outlines.get(name))
        source = truths[name]
        if isinstance(source, Annotation):
            true = _PhotoTruth(_rasterise(source, size, class_list), _class_regions(source, size, class_list))
        else:
            true = _from_true_mask(source(), size, class_list, f"{truth}: the mask of {name}")
        if predicted.is_dir():
            labels = resize_labels(read_mask_image(predicted / "masks" / f"{name}.png").values, _scoring_size(size))
        else:
            labels = _rasterise(predictions[name], size, class_list)
        regions = _class_regions(predictions[name], size, class_list)
        scores.add_masks(labels, true.labels)
        scores.add_regions(regions, true.regions, true.labels == UNLABELLED, size)
    return scores.summary() | {
        "not_predicted": sorted(set(truths) - set(predictions)),
        "no_truth": sorted(set(predictions) - set(truths)),
    }


def _read_predictions(predicted: Path) -> list[Annotation]:
    path = predicted / COCO_NAME if predicted.is_dir() else predicted
    return read_annotations(path) if path.suffix.lower() == ".json" else imageclef.read_submission(path)


def _read_true_outlines(truth: Path) -> dict[str, Annotation]:
    files = visible_files(truth) if truth.is_dir() else [truth]
    return {_image_stem(annotation.name): annotation for _, annotation in read_outline_files(files)}


def _image_stem(name: str) -> str:
    """Removes only a known suffix, since ImageCLEF's names have none and may hold dots."""
    return Path(name).stem if Path(name).suffix.lower() in (".json", *IMAGE_SUFFIXES) else name


def _choose_class_list(predicted: Path, predictions: list[Annotation], truths: Collection[Annotation]) -> ClassList:
    """Takes the classes that `classify` listed, or else those that the files name."""
    own = ClassList.find_in(predicted) if predicted.is_dir() else infer_class_list([*predictions, *truths], predicted)
    if own is None:
        raise InputError(f"{predicted}: is not finished. Run `streamvos classify` again, with --overwrite.")
    # A built-in list of the same classes also knows which labels they gather.
    built_in_lists = map(ClassList.load, BUILT_IN_LISTS)
    class_list = next((built_in for built_in in built_in_lists if built_in.classes == own.classes), own)
    true_labels = {region.label for truth in truths for region in truth.regions}
    if true_labels and not any(class_list.id_of(label) for label in true_labels):
        raise InputError(
            f"{predicted}: has none of the truth's classes, such as {min(true_labels)}. Train a model for them."
        )
    return class_list


def _open_true_masks(truth: Path, class_list: ClassList) -> dict[str, _ReadMask]:
    """Gives a reader for each true mask, by stem, that numbers its classes as `class_list` does."""
    folder = masks_root(truth) or truth
    paths = list_images(folder)
    if coralscapes.is_coralscapes(truth):
        return {path.stem: partial(coralscapes.read_labels, truth, path.stem, class_list.id_of) for path in paths}
    true_list = ClassList.find_in(folder, truth)
    mask_set = MaskSet(paths, truth, true_list or class_list)
    lookup = np.arange(256, dtype=np.uint8)
    if true_list:
        for mask_class in true_list.classes:
            lookup[mask_class.id] = class_list.id_of(mask_class.name)

    def read(path: Path) -> Array:
        return lookup[mask_set.image_labels(path)]

    return {path.stem: partial(read, path) for path in paths}


def _photo_size(prediction: Annotation, truth: Annotation | None) -> Size:
    """Takes the size that either file states. ImageCLEF's files state none."""
    return prediction.size or (truth.size if truth else None) or imageclef.PHOTO_SIZE


def _scoring_size(photo_size: Size) -> Size:
    """Gives the size at which pixels are compared. Regions are compared at the photo's own."""
    return size_within(photo_size, imageclef.WORKING_PIXELS)


def _rasterise(annotation: Annotation, photo_size: Size, class_list: ClassList) -> Array:
    return replace(annotation, size=annotation.size or photo_size).labels(class_list, _scoring_size(photo_size))


def _class_regions(annotation: Annotation, photo_size: Size, class_list: ClassList) -> list[Region]:
    """Scales the regions to the photo and renames them after their classes. Those of no class are dropped."""
    scale = np.divide(photo_size, annotation.size or photo_size)
    regions = []
    for region in annotation.regions:
        if class_id := class_list.id_of(region.label):
            name = class_list.classes[class_id - 1].name
            regions.append(replace(region, label=name, rings=[ring * scale for ring in region.rings]))
    return regions


def _from_true_mask(mask: Array, photo_size: Size, class_list: ClassList, description: str) -> _PhotoTruth:
    if not same_aspect(size_of(mask), photo_size):
        raise InputError(f"{description} has a different aspect ratio from the image. Check it.")
    labels = resize_labels(mask, _scoring_size(photo_size))
    return _PhotoTruth(labels, connected_regions(labels, class_list.classes, photo_size))
