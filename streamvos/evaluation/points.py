"""Scores results, or what `classify` wrote, against a person's point counts."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from streamvos.core.classes import NOT_SEABED
from streamvos.core.errors import InputError
from streamvos.core.images import size_of
from streamvos.core.types import Array
from streamvos.evaluation.iou_and_map import PhotoScores
from streamvos.evaluation.shared_classes import classified_classes, shared_classes
from streamvos.formats.annotations.coco import COCO_NAME
from streamvos.formats.class_list import ClassList, label_key
from streamvos.formats.datasets.file_search import PhotoFinder, name_key, photo_keys, visible_files
from streamvos.formats.datasets.mask_layouts import masks_root
from streamvos.formats.label_classes import LabelSource, show_classes
from streamvos.formats.masks.mask_image import read_mask_image
from streamvos.formats.masks.mask_set import class_id_table
from streamvos.formats.points.photo_points import to_pixels, upright_shares
from streamvos.formats.points.reader import CountedPhoto, PointCounts, holds_points, one_count_each, read_point_counts
from streamvos.formats.points.recording_points import frame_shares, match_frames
from streamvos.store.input_files import reopen_source
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.photos import list_images

log = logging.getLogger("streamvos")


@dataclass(frozen=True)
class _ScoredPhoto:
    """A count, and what was predicted under each of its points."""

    count: CountedPhoto
    predicted: Array
    """Class ids, 0 or NOT_SEABED."""


def truth_is_points(truth: Path) -> bool:
    """Tells point counts from other truth. As in training, a folder's masks win over its points."""
    return truth.exists() and not (truth.is_dir() and masks_root(truth)) and holds_points(truth)


def evaluate_points(predicted: Path, truth: Path) -> dict[str, Any]:
    """Computes each class's cover, recall and IoU on the points that are on the seabed, and a confusion matrix."""
    counts = read_point_counts(truth)
    if ResultsFolder(predicted).has_store:
        store = MaskStore.open(ResultsFolder(predicted).store)
        own_list = ClassList.for_classes(store.attributes.classes, predicted)
        photos = _score_results(store, counts)
    elif (predicted / COCO_NAME).is_file():
        own_list = classified_classes(predicted)
        photos = _score_classified(predicted, counts)
    else:
        raise InputError(f"{predicted}: points score one results folder, or a folder that `classify` wrote. Pass that.")

    source = counts.label_source([photo.count for photo in photos])
    predicted_list, true_list = shared_classes(own_list, source)
    show_classes(source, true_list)
    predicted_ids = class_id_table(own_list, predicted_list)
    predicted_ids[NOT_SEABED] = 0  # seabed that the masks leave out is a miss
    scores = PhotoScores(true_list.classes)
    for photo in photos:
        true_ids = np.array([true_list.stated_id(label) or 0 for label in photo.count.points.labels])
        scores.add_points(predicted_ids[photo.predicted], true_ids)
    return scores.summary() | {"confusion": _confusion_matrix(photos, source, own_list)}


def _score_results(store: MaskStore, counts: PointCounts) -> list[_ScoredPhoto]:
    """Reads the stored labels under the points, on frames that taught the run nothing."""
    store.require_complete()
    recording = reopen_source(store)
    by_frame = {frame: count for frame, count in match_frames(counts, recording).items() if frame in store}
    taught = {point.frame for point in store.attributes.taught_points} | set(store.frames[store.series.labelled])
    if not by_frame.keys() - taught:
        raise InputError(
            f"{counts.path}: every picture that it counts taught these results, or was trimmed from them, so none can "
            "judge them. Count others."
        )
    if left_out := by_frame.keys() & taught:
        log.info("Left out %d of the %d counted pictures, since they taught the masks.", len(left_out), len(by_frame))
    return [
        _ScoredPhoto(count, _labels_at(store.labels(frame), frame_shares(count, frame, recording)))
        for frame, count in by_frame.items()
        if frame not in taught
    ]


def _score_classified(folder: Path, counts: PointCounts) -> list[_ScoredPhoto]:
    """Reads the masks under the points. The photos are needed too, for their size and their EXIF turn."""
    masks = {name_key(path.stem): path for path in list_images(folder / "masks")}
    matched = [
        (masks[key], count)
        for count in counts.photos
        if (key := next(filter(masks.__contains__, photo_keys(count.points.names)), None))
    ]
    if not matched:
        raise InputError(f"{counts.path}: has no points on any photo of {folder}. Name them after the photos.")
    if len(matched) < len(counts.photos):
        log.info("Left out %d counted photos that were not classified.", len(counts.photos) - len(matched))
    files = [file for file in visible_files(counts.folder) if not file.resolve().is_relative_to(folder.resolve())]
    finder = PhotoFinder(counts.folder, files)
    scored = []
    for mask, count in one_count_each(matched).items():
        shares = upright_shares(count.points, finder.find(count.points.names, count.file), count.file)
        scored.append(_ScoredPhoto(count, _labels_at(read_mask_image(mask).values, shares)))
    return scored


def _labels_at(labels: Array, shares: Array) -> Array:
    x, y = to_pixels(shares, size_of(labels)).T
    return np.asarray(labels[y, x])


def _confusion_matrix(
    photos: Sequence[_ScoredPhoto], source: LabelSource, predicted: ClassList
) -> dict[str, dict[str, int]]:
    """Counts the points of each of the person's classes, by the class that was predicted."""
    row_names = {label_key(label): source.class_name(label) for label in source.labels()}
    column_names = {mask_class.id: mask_class.name for mask_class in predicted.classes} | {0: "(background)"}
    cells: Counter[tuple[str, int]] = Counter()
    for photo in photos:
        rows = (row_names[label_key(label)] for label in photo.count.points.labels)
        cells.update(zip(rows, photo.predicted.tolist(), strict=True))
    if any(class_id == NOT_SEABED for _, class_id in cells):
        column_names[NOT_SEABED] = "(not seabed)"
    return {row: {name: cells[row, class_id] for class_id, name in column_names.items()} for row in row_names.values()}
