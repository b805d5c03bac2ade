"""Scores a model on groups that it was not trained on."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from recon.pictures import ArrayPicture, size_of
from recon.workspace import Progress
from streamvos.classes import UNKNOWN
from streamvos.evaluate import evaluate, over_videos
from streamvos.formats.class_list import write_class_list
from streamvos.formats.dataset import Dataset, Group, evenly
from streamvos.formats.mask_image import write_mask
from streamvos.formats.user_masks import UserMasks
from streamvos.job import Job
from streamvos.measure.stills import StillScores
from streamvos.options import RunOptions
from streamvos.segment.model import Model
from streamvos.segment.stills import StillSegmenter
from streamvos.segmenting import segment
from streamvos.store.folder import ResultsFolder
from streamvos.video.recording import Recording

_MOST_PICTURES, _MOST_A_VIDEO = 200, 12


def score_pictures(
    model: Model, dataset: Dataset, groups: Sequence[Group], device: str, progress: Progress, scores: StillScores
) -> None:
    groups, each = evenly(groups, _MOST_PICTURES), int(np.clip(_MOST_PICTURES // len(groups), 1, _MOST_A_VIDEO))
    photos = (photo for group in groups for photo in group.read(evenly(range(group.count), each)))
    stills = StillSegmenter(model, "default", device).segment((ArrayPicture(p.rgb), p.labels) for p in photos)
    for done, (still, _, truth) in enumerate(stills, 1):
        truth = np.where((truth > len(dataset.classes)) & (truth != UNKNOWN), np.uint8(0), truth)
        scores.add_masks(still.result.mask, truth)
        if dataset.kind != "points":
            scores.add_regions(still.regions(), scores.true_regions(truth), truth == UNKNOWN, size_of(truth))
        progress("Validating", done, sum(min(group.count, each) for group in groups))


def score_videos(
    model: Path, dataset: Dataset, groups: Sequence[Group], device: str, progress: Progress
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
            merged = np.where(labels == UNKNOWN, labels, labels.clip(0, len(dataset.classes)))
            write_mask(given / f"{recording.frame_names[first] if recording.photos else first}.png", merged)
            folder = ResultsFolder(Path(scratch))
            segment(Job.prepare([frames], RunOptions.of(mask=given, model=model, device=device)), folder, progress)
            videos[group.name] = next(iter(evaluate(folder.path, truth)["videos"].values()))
    return over_videos(videos)
