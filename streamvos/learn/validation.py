"""Scores a model on groups that it was not trained on."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from streamvos.config.run_options import RunOptions
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import ArrayPicture, size_of
from streamvos.core.progress import Progress
from streamvos.core.sequences import evenly_spaced
from streamvos.evaluation.iou_and_map import PhotoScores
from streamvos.evaluation.videos import evaluate_videos, mean_over_videos
from streamvos.formats.class_list import write_class_list
from streamvos.formats.datasets.dataset import Dataset, ImageGroup
from streamvos.formats.masks.mask_image import write_mask
from streamvos.formats.masks.user_masks import UserMasks
from streamvos.models.model import Model
from streamvos.pipeline.inputs import RunInputs
from streamvos.pipeline.segment import segment
from streamvos.segmentation.photos import PhotoSegmenter
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.recording import Recording

_MAX_PICTURES, _MAX_A_VIDEO = 200, 12


def score_pictures(
    model: Model, dataset: Dataset, groups: Sequence[ImageGroup], device: str, progress: Progress, scores: PhotoScores
) -> None:
    groups, each = evenly_spaced(groups, _MAX_PICTURES), int(np.clip(_MAX_PICTURES // len(groups), 1, _MAX_A_VIDEO))
    photos = (photo for group in groups for photo in group.read(evenly_spaced(range(group.count), each)))
    stills = PhotoSegmenter(model, "default", device).segment((ArrayPicture(p.rgb), p.labels) for p in photos)
    for done, (still, _, truth) in enumerate(stills, 1):
        truth = np.where((truth > len(dataset.classes)) & (truth != UNLABELLED), np.uint8(0), truth)
        scores.add_masks(still.result.mask, truth)
        if dataset.kind != "points":
            scores.add_regions(still.regions(), scores.true_regions(truth), truth == UNLABELLED, size_of(truth))
        progress("Validating", done, sum(min(group.count, each) for group in groups))


def score_videos(
    model: Path, dataset: Dataset, groups: Sequence[ImageGroup], device: str, progress: Progress
) -> dict[str, Any]:
    """CoralVOS's protocol: each video is propagated from its first mask."""
    videos: dict[str, Any] = {}
    for group in groups:
        assert group.video
        frames, truth = group.video
        with tempfile.TemporaryDirectory() as scratch:
            recording, given = Recording([frames]), Path(scratch, "first")
            masks = UserMasks(truth, recording.size, recording.frame_names, recording.square_size, most=1)
            first, labels = next(iter(masks.items()))
            given.mkdir()
            write_class_list(given, dataset.classes)
            merged = np.where(labels == UNLABELLED, labels, labels.clip(0, len(dataset.classes)))
            write_mask(given / f"{recording.frame_names[first] if recording.photos else first}.png", merged)
            folder = ResultsFolder(Path(scratch))
            segment(
                RunInputs.prepare([frames], RunOptions.of(mask=given, model=model, device=device)), folder, progress
            )
            videos[group.name] = next(iter(evaluate_videos(folder.path, truth)["videos"].values()))
    return mean_over_videos(videos)
