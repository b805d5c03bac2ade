"""Scores what `classify` wrote, or anyone's ImageCLEF submission or COCO file, against true regions or masks."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from streamvos.core.classes import CORAL, UNLABELLED
from streamvos.core.errors import InputError
from streamvos.core.images import resize_labels, same_aspect, size_of, size_within
from streamvos.core.types import Array, Size
from streamvos.evaluation.iou_and_map import PhotoScores
from streamvos.evaluation.shared_classes import classified_classes, shared_classes
from streamvos.formats.annotations import imageclef
from streamvos.formats.annotations.coco import COCO_NAME
from streamvos.formats.annotations.connected_regions import connected_regions
from streamvos.formats.annotations.json_files import read_annotations
from streamvos.formats.annotations.outlines import Annotation, Region
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets import coralscapes
from streamvos.formats.datasets.file_search import visible_files, without_suffix
from streamvos.formats.datasets.mask_layouts import masks_root
from streamvos.formats.datasets.outline_layouts import outline_labels, read_outline_files
from streamvos.formats.label_classes import LabelSource, assign_classes, show_classes
from streamvos.formats.masks.mask_image import read_mask_image
from streamvos.formats.masks.mask_set import MaskSet, class_id_table
from streamvos.video.photos import list_images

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
    predictions = {without_suffix(annotation.name): annotation for annotation in _read_predictions(predicted)}
    true_outlines = _read_true_outlines(truth)
    has_outlines = bool(true_outlines) or truth.is_file()
    true_labels = outline_labels(true_outlines.values(), truth, is_whole=False) if has_outlines else _mask_labels(truth)
    own_list = _predicted_class_list(predicted, predictions.values(), true_labels if has_outlines else None)
    predicted_list, class_list = shared_classes(own_list, true_labels)
    truths: Mapping[str, Annotation | _ReadMask]
    truths = true_outlines if has_outlines else _open_true_masks(truth, true_labels.class_list, class_list)
    names = [name for name in predictions if name in truths]
    if not names:
        raise InputError(f"{truth}: has nothing for any predicted image. Name each mask or annotation after its image.")
    if true_outlines:
        show_classes(true_labels, class_list)

    scores = PhotoScores(class_list.classes)
    for name in names:
        size = _photo_size(predictions[name], true_outlines.get(name))
        source = truths[name]
        if isinstance(source, Annotation):
            true = _PhotoTruth(_rasterise(source, size, class_list), _class_regions(source, size, class_list))
        else:
            true = _from_true_mask(source(), size, class_list, f"{truth}: the mask of {name}")
        if predicted.is_dir():
            mask = read_mask_image(predicted / "masks" / f"{name}.png").values
            labels = class_id_table(own_list, predicted_list)[resize_labels(mask, _scoring_size(size))]
        else:
            labels = _rasterise(predictions[name], size, predicted_list)
        regions = _class_regions(predictions[name], size, predicted_list)
        scores.add_masks(labels, true.labels)
        scores.add_regions(regions, true.regions, true.labels == UNLABELLED, size)
    return scores.summary() | {
        "not_predicted": sorted(set(truths) - set(predictions)),
        "no_truth": sorted(set(predictions) - set(truths)),
    }


def _read_predictions(predicted: Path) -> list[Annotation]:
    """Reads the regions that `classify` wrote, or a COCO file, or either of ImageCLEF's formats."""
    path = predicted / COCO_NAME if predicted.is_dir() else predicted
    if path.suffix.lower() == ".json":
        return read_annotations(path)
    if not imageclef.is_ground_truth(path):
        return imageclef.read_submission(path)
    # Its slips of the hand, with no area, are not counted on the truth's side either.
    return [
        replace(annotation, regions=[region for region in annotation.regions if region.geometry().area > 0])
        for annotation in imageclef.read_ground_truth(path)
    ]


def _read_true_outlines(truth: Path) -> dict[str, Annotation]:
    files = visible_files(truth) if truth.is_dir() else [truth]
    return {without_suffix(annotation.name): annotation for _, annotation in read_outline_files(files)}


def _mask_labels(truth: Path) -> LabelSource:
    """Describes the classes of true masks. With no class list, one class is coral, and several are the prediction's."""
    if coralscapes.is_coralscapes(truth):
        return coralscapes.coralscapes_labels(truth)
    folder = masks_root(truth) or truth
    own = ClassList.find_in(folder, truth)
    if own is None and MaskSet(list_images(folder), truth).classes == CORAL:
        own = ClassList.from_entries(["coral"], truth)
    return LabelSource.of_classes(own) if own else LabelSource(truth, {}, None)


def _predicted_class_list(
    predicted: Path, predictions: Iterable[Annotation], true_labels: LabelSource | None
) -> ClassList:
    """Takes the prediction's own classes. Outlines that have no class list share the classes of the true ones."""
    if predicted.is_dir():
        return classified_classes(predicted)
    source = outline_labels(predictions, predicted, is_whole=False)
    if source.class_list is None and true_labels:
        source = replace(true_labels, counts={**source.counts, **true_labels.counts})
    return assign_classes(source)


def _open_true_masks(truth: Path, own: ClassList | None, class_list: ClassList) -> dict[str, _ReadMask]:
    """Gives a reader for each true mask, by stem, that numbers its classes as `class_list` does."""
    paths = list_images(masks_root(truth) or truth)
    if coralscapes.is_coralscapes(truth):
        return {path.stem: partial(coralscapes.read_labels, truth, path.stem, class_list.id_of) for path in paths}
    mask_set = MaskSet(paths, truth, own, class_list)
    return {path.stem: partial(mask_set.image_labels, path) for path in paths}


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
            regions.append(Region(name, [ring * scale for ring in region.outline()], region.confidence))
    return regions


def _from_true_mask(mask: Array, photo_size: Size, class_list: ClassList, description: str) -> _PhotoTruth:
    if not same_aspect(size_of(mask), photo_size):
        raise InputError(f"{description} has a different aspect ratio from the image. Check it.")
    labels = resize_labels(mask, _scoring_size(photo_size))
    return _PhotoTruth(labels, connected_regions(labels, class_list.classes, photo_size))
