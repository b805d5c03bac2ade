"""Scores a model on groups that it was not trained on."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from streamvos.config.run_options import RunOptions
from streamvos.config.tuning.training import TRAINING
from streamvos.core.classes import UNLABELLED, MaskClass
from streamvos.core.images import ArrayPicture, size_of
from streamvos.core.progress import Progress
from streamvos.core.sequences import evenly_spaced
from streamvos.core.types import Array
from streamvos.evaluation.iou_and_map import PhotoScores
from streamvos.evaluation.videos import evaluate_videos, mean_over_videos
from streamvos.formats.class_list import write_class_list
from streamvos.formats.datasets.dataset import Dataset, ImageGroup
from streamvos.formats.masks.mask_image import write_mask
from streamvos.formats.masks.user_masks import UserMasks
from streamvos.formats.points.photo_points import to_pixels
from streamvos.learn.sampling import read_evenly
from streamvos.models.model import Model
from streamvos.pipeline.inputs import RunInputs
from streamvos.pipeline.segment import segment
from streamvos.segmentation.photos import PhotoMask, PhotoSegmenter
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.recording import Recording

_TUNING = TRAINING.validation
_MIN_VIDEO_MASKS = 3
"""The first and last masks of a video are not scored."""


def _score_mask(predicted: PhotoMask, labels: Array, dataset: Dataset, scores: PhotoScores) -> None:
    unlabelled = labels == UNLABELLED
    not_seabed = (labels > len(dataset.classes)) & ~unlabelled
    truth = np.where(not_seabed, np.uint8(0), labels)
    scores.add_masks(predicted.frame_mask.mask, truth)
    scores.add_regions(predicted.regions(), scores.true_regions(truth), unlabelled, size_of(truth))


def score_pictures(
    model: Model, dataset: Dataset, groups: Sequence[ImageGroup], device: str, progress: Progress, scores: PhotoScores
) -> None:
    """Segments a sample of the groups' images, each on its own, and adds them to `scores`, which can span folds."""
    max_frames = _TUNING.max_images if dataset.has_points else _TUNING.max_frames_per_video
    frames_per_video = int(np.clip(_TUNING.max_images // len(groups), 1, max_frames))
    groups = evenly_spaced(groups, _TUNING.max_images)
    total = sum(min(group.count, frames_per_video) for group in groups)
    images = (image for group in groups for image in read_evenly(group, frames_per_video))
    with PhotoSegmenter(model, "default", device) as segmenter:
        segmented = segmenter.segment((ArrayPicture(image.rgb), image) for image in images)
        for done, (predicted, _, image) in enumerate(segmented, 1):
            if image.points is None:
                _score_mask(predicted, image.labels, dataset, scores)
            else:
                is_random = image.points.weights > 0
                x, y = to_pixels(image.points.shares[is_random], size_of(image.labels)).T
                scores.add_points(predicted.frame_mask.mask[y, x], image.points.class_ids[is_random])
            progress("Validating", done, total)


def summarise_pictures(
    model: Model, dataset: Dataset, groups: Sequence[ImageGroup], device: str, progress: Progress
) -> dict[str, Any]:
    """Gives the IoU and average precision of `score_pictures` on these groups alone."""
    scores = PhotoScores(dataset.classes)
    score_pictures(model, dataset, groups, device, progress, scores)
    return scores.summary()


def can_propagate(groups: Sequence[ImageGroup]) -> bool:
    """Tells whether there are groups, and all are videos with enough masks for `score_videos`."""
    return bool(groups) and all(group.video and group.count >= _MIN_VIDEO_MASKS for group in groups)


def _write_first_mask(frames: Path, true_masks: Path, classes: Sequence[MaskClass], folder: Path) -> None:
    """Makes a folder of masks as a user would give it, with a video's first mask in the data set's classes."""
    recording = Recording([frames])
    masks = UserMasks.for_recording(true_masks, recording, max_files=1)
    frame, labels = next(iter(masks.items()))
    labels = np.where(labels == UNLABELLED, labels, labels.clip(0, len(classes)))
    stem = recording.frame_names[frame] if recording.photos else frame
    folder.mkdir()
    write_class_list(folder, classes)
    write_mask(folder / f"{stem}.png", labels)


def _score_video(
    model_path: Path, dataset: Dataset, group: ImageGroup, device: str, progress: Progress
) -> dict[str, Any]:
    assert group.video
    frames, true_masks = group.video
    with tempfile.TemporaryDirectory() as scratch:
        first_mask_folder = Path(scratch, "first")
        _write_first_mask(frames, true_masks, dataset.classes, first_mask_folder)
        options = RunOptions.of(mask=first_mask_folder, mask_is="complete", model=model_path, device=device)
        results = ResultsFolder(Path(scratch))
        segment(RunInputs.prepare([frames], options), results, progress)
        return next(iter(evaluate_videos(results.path, true_masks)["videos"].values()))


def score_videos(
    model_path: Path, dataset: Dataset, groups: Sequence[ImageGroup], device: str, progress: Progress
) -> dict[str, Any]:
    """Gives J and F by CoralVOS's semi-supervised protocol: each video is propagated from its first mask."""
    return mean_over_videos(
        {group.name: _score_video(model_path, dataset, group, device, progress) for group in groups}
    )
