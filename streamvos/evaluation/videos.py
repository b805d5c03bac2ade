"""Scores a results folder, or anyone's PNG masks, against true masks, by the DAVIS protocol."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from streamvos.core.classes import UNLABELLED, MaskClass, foreground_ids
from streamvos.core.errors import InputError
from streamvos.core.images import label_histogram, resize_labels, same_aspect, size_of
from streamvos.core.threads import parallel_map
from streamvos.core.types import Array
from streamvos.evaluation.j_and_f import JFScore, score_classes, score_mask
from streamvos.evaluation.video_masks import VideoMasks, open_videos


@dataclass(frozen=True)
class _FrameScores:
    coral: JFScore
    """Of all coral classes taken as one."""
    by_class: dict[int, JFScore]


def evaluate_videos(predicted: Path, truth: Path) -> dict[str, Any]:
    """Computes J, F and the cover error in percent: the mean over videos, and each video's under `videos`."""
    predictions = open_videos(predicted)
    truths = open_videos(truth)
    if len(predictions) == len(truths) == 1:  # they belong together, whatever their names
        predictions = dict(zip(truths, predictions.values(), strict=True))
    if unknown := set(predictions) - set(truths):
        raise InputError(f"{truth}: has no masks for {min(unknown)}. Name each video's folder alike on both sides.")
    videos = {name: _score_video(prediction, truths[name]) for name, prediction in predictions.items()}
    return mean_over_videos(videos) | {"not_predicted": sorted(set(truths) - set(predictions))}


def mean_over_videos(videos: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Averages the videos' scores with equal weights, and keeps each one's under `videos`."""
    keys = ("J", "F", "J&F", "cover_error_pct", "cover_bias_pct")
    return {key: float(np.mean([video[key] for video in videos.values()])) for key in keys} | {"videos": videos}


def _score_video(predicted: VideoMasks, truth: VideoMasks) -> dict[str, Any]:
    frames = _frames_to_score(predicted, truth)
    frame_scores = list(parallel_map(partial(_score_frame, predicted, truth), frames))
    result = _mean_over_frames([scores.coral for scores in frame_scores]) | {"frames": len(frames)}
    by_class = defaultdict(list)
    for scores in frame_scores:
        for class_id, score in scores.by_class.items():
            by_class[class_id].append(score)
    if len(by_class) > 1:
        result["classes"] = {str(class_id): _mean_over_frames(by_class[class_id]) for class_id in sorted(by_class)}
    return result


def _frames_to_score(predicted: VideoMasks, truth: VideoMasks) -> list[int]:
    """Lists the true frames, but for the video's first and last, as in DAVIS, and those that a run trimmed off."""
    true_frames = list(truth.readers)
    all_frames = [*true_frames, *predicted.readers]
    # Sparse truth may not reach the video's last frame. Truth for every frame is taken to end where the video does.
    has_gaps = max(true_frames) - min(true_frames) >= len(true_frames)
    is_sparse = has_gaps or len(true_frames) < 3
    ends = (min(all_frames), max(all_frames if is_sparse else true_frames))
    frames = [frame for frame in true_frames if frame not in ends]
    if predicted.trimmed:
        frames = [frame for frame in frames if frame in predicted.readers]
    if not frames:
        raise InputError(f"{truth.path}: has no masks but the first and last, which are never scored. Add more.")
    if missing := [frame for frame in frames if frame not in predicted.readers]:
        raise InputError(
            f"{predicted.path}: has no mask for {len(missing)} frames of the truth, from frame {missing[0]}. "
            "Check that both are of one video, and numbered alike."
        )
    return frames


def _score_frame(predicted: VideoMasks, truth: VideoMasks, frame: int) -> _FrameScores:
    labels = predicted.readers[frame]()
    true_labels = truth.readers[frame]()
    if not same_aspect(size_of(labels), size_of(true_labels)):
        raise InputError(
            f"{predicted.path}: frame {frame} is {labels.shape[1]}x{labels.shape[0]} and its truth "
            f"{true_labels.shape[1]}x{true_labels.shape[0]}, a different aspect ratio. "
            "Check that they are of one video."
        )
    ignored = true_labels == UNLABELLED if true_labels.max() == UNLABELLED else None
    labels = _unlabelled_to_background(resize_labels(labels, size_of(true_labels)))
    true_labels = _unlabelled_to_background(true_labels)

    # True masks that hold classes but no list of them are taken to number them as the prediction does.
    holds_classes = true_labels.max() > 1
    true_classes = truth.classes or (predicted.classes if holds_classes else None)
    coral = score_mask(_coral_mask(labels, predicted.classes), _coral_mask(true_labels, true_classes), ignored)

    truth_is_binary = not holds_classes and len(true_classes or ()) <= 1
    if truth_is_binary and (labels.max() <= 1 or not _all_coral(predicted.classes)):
        return _FrameScores(coral, {1: coral})
    return _FrameScores(coral, _score_present_classes(labels, true_labels, ignored))


def _unlabelled_to_background(labels: Array) -> Array:
    return cv2.threshold(labels, UNLABELLED - 1, 0, cv2.THRESH_TOZERO_INV)[1]


def _all_coral(classes: Sequence[MaskClass] | None) -> bool:
    """Tells whether every class is coral, as is assumed of masks with no class list."""
    return all(mask_class.coral for mask_class in classes or ())


def _coral_mask(labels: Array, classes: Sequence[MaskClass] | None) -> Array:
    if classes is None or _all_coral(classes):
        return labels > 0
    return np.isin(labels, foreground_ids(classes))


def _score_present_classes(labels: Array, true_labels: Array, ignored: Array | None) -> dict[int, JFScore]:
    """Scores each class that either mask holds."""
    counts = label_histogram(labels, UNLABELLED) + label_histogram(true_labels, UNLABELLED)
    ids = [class_id for class_id in np.flatnonzero(counts).tolist() if class_id != 0]
    if not ids:
        return {}
    return dict(zip(ids, score_classes(labels, true_labels, ids, ignored), strict=True))


def _mean_over_frames(scores: Sequence[JFScore]) -> dict[str, Any]:
    j = np.array([score.j_pct for score in scores])
    f = np.array([score.f_pct for score in scores])
    error = np.array([score.cover_error_pct for score in scores])
    per_frame = {"J": j, "F": f, "J&F": (j + f) / 2, "cover_error_pct": abs(error), "cover_bias_pct": error}
    return {name: float(values.mean()) for name, values in per_frame.items()}
