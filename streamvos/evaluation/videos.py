"""Scores a results folder, or anyone's PNG masks, against true masks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from streamvos.core.classes import UNLABELLED, MaskClass, foreground_ids
from streamvos.core.errors import InputError
from streamvos.core.images import label_histogram, resize_labels, same_aspect, size_of
from streamvos.core.threads import parallel_map
from streamvos.core.types import Array
from streamvos.evaluation.j_and_f import JFScore, score_classes, score_mask
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.mask_layouts import masks_root
from streamvos.formats.masks.mask_image import read_mask_image
from streamvos.formats.masks.user_masks import frame_number_in, index_by_frame
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.photos import list_images


@dataclass(frozen=True)
class _Video:
    path: Path
    frames: Mapping[int, Any]
    read: Callable[[Any], Array]
    """From an entry of `frames` to class ids."""
    classes: Sequence[MaskClass] | None
    trimmed: bool = False


def _coral(labels: Array, classes: Sequence[MaskClass] | None) -> Array:
    return np.isin(labels, foreground_ids(classes)) if classes and not all(c.coral for c in classes) else labels > 0


def _is_results(folder: Path) -> bool:
    return ResultsFolder(folder).store.is_dir()


def _open_video(folder: Path) -> tuple[str, _Video]:
    if not _is_results(folder):
        name = folder.resolve().name.removesuffix(".masks")
        listed, frames = ClassList.beside(folder), index_by_frame(list_images(folder))
        return name, _Video(
            folder, frames, lambda path: read_mask_image(path).values, listed.classes if listed else None
        )
    store = MaskStore.open(ResultsFolder(folder).store)
    store.require_complete()
    source = store.attributes.source
    numbers = [frame_number_in(name) for name in source.frame_names]
    numbered = {numbers[frame] if numbers else frame: frame for frame in store.frames.tolist()}
    return source.name, _Video(
        folder,
        {n: f for n, f in numbered.items() if n is not None},
        store.mask,
        store.attributes.classes,
        source.trim.cuts,
    )


def _video_folders(root: Path) -> list[Path]:
    if not root.is_dir():
        raise InputError(f"{root}: is not a folder. Pass a results folder, or a folder of masks.")
    if _is_results(root):
        return [root]
    if masks := masks_root(root):
        return _video_folders(masks)
    folders = [path for path in sorted(root.iterdir()) if path.is_dir() and (_is_results(path) or list_images(path))]
    if not folders and not list_images(root):
        raise InputError(f"{root}: holds no masks. Pass a results folder, or masks laid out as VIDEO/00000.png.")
    return folders or [root]


def _videos(root: Path) -> dict[str, _Video]:
    videos: dict[str, _Video] = {}
    for name, video in map(_open_video, _video_folders(root)):
        if name in videos:
            raise InputError(f"{video.path}: holds the same video as {videos[name].path.name}. Score one at a time.")
        videos[name] = video
    return videos


def _score_frame(predicted: _Video, truth: _Video, frame: int) -> tuple[JFScore, dict[int, JFScore]]:
    ours, theirs = predicted.read(predicted.frames[frame]), truth.read(truth.frames[frame])
    if not same_aspect(size_of(ours), size_of(theirs)):
        raise InputError(
            f"{predicted.path}: frame {frame} is {ours.shape[1]}x{ours.shape[0]} and its truth "
            f"{theirs.shape[1]}x{theirs.shape[0]}, a different aspect ratio. Check that they are of one video."
        )
    ours = resize_labels(ours, size_of(theirs))
    ours = ours * (ours != UNLABELLED)
    ignored = theirs == UNLABELLED if theirs.max() == UNLABELLED else None
    theirs = theirs * (theirs != UNLABELLED)
    # True masks that hold classes but no list of them are taken to number them as the prediction does.
    classes = truth.classes or (predicted.classes if theirs.max() > 1 else None)
    overall = score_mask(_coral(ours, predicted.classes), _coral(theirs, classes), ignored)
    truth_has_classes = theirs.max() > 1 or (classes and len(classes) > 1)
    if not truth_has_classes and (ours.max() <= 1 or not all(c.coral for c in predicted.classes or ())):
        return overall, {1: overall}
    present = (
        1 + np.flatnonzero((label_histogram(ours, UNLABELLED) + label_histogram(theirs, UNLABELLED))[1:])
    ).tolist()
    return overall, dict(zip(present, score_classes(ours, theirs, present, ignored), strict=True)) if present else {}


def _means(scores: list[JFScore]) -> dict[str, Any]:
    j, f, error = np.array([(s.j_pct, s.f_pct, s.cover_error_pct) for s in scores]).T
    means = {"J": j, "F": f, "J&F": (j + f) / 2, "cover_error_pct": abs(error), "cover_bias_pct": error}
    return {name: float(values.mean()) for name, values in means.items()}


def _score_video(predicted: _Video, truth: _Video) -> dict[str, Any]:
    # The first and last frames are left out, as in DAVIS. Where the truth is sparse, they may not be among its frames.
    first = min(min(truth.frames), min(predicted.frames))
    sparse = max(truth.frames) - min(truth.frames) >= len(truth.frames)
    last = max(*truth.frames, *predicted.frames) if sparse or len(truth.frames) < 3 else max(truth.frames)
    frames = [frame for frame in truth.frames if frame not in (first, last)]
    frames = [frame for frame in frames if frame in predicted.frames or not predicted.trimmed]
    if not frames:
        raise InputError(f"{truth.path}: has no masks but the first and last, which are never scored. Add more.")
    if missing := [frame for frame in frames if frame not in predicted.frames]:
        raise InputError(
            f"{predicted.path}: has no mask for {len(missing)} frames of the truth, from frame {missing[0]}. "
            "Check that both are of one video, and numbered alike."
        )
    scores = list(parallel_map(lambda frame: _score_frame(predicted, truth, frame), frames))
    result = _means([overall for overall, _ in scores]) | {"frames": len(frames)}
    by_class = {i: [s[i] for _, s in scores if i in s] for i in sorted({i for _, s in scores for i in s})}
    if len(by_class) > 1:
        result["classes"] = {str(i): _means(values) for i, values in by_class.items()}
    return result


def mean_over_videos(videos: dict[str, dict[str, Any]]) -> dict[str, Any]:
    keys = ("J", "F", "J&F", "cover_error_pct", "cover_bias_pct")
    return {key: float(np.mean([video[key] for video in videos.values()])) for key in keys} | {"videos": videos}


def evaluate_videos(predicted: Path, truth: Path) -> dict[str, Any]:
    """Figures in percent: the mean over videos, and each video's under `videos`."""
    ours, theirs = _videos(predicted), _videos(truth)
    if len(ours) == len(theirs) == 1:
        ours = {name: video for name in theirs for video in ours.values()}
    if unknown := sorted(set(ours) - set(theirs)):
        raise InputError(f"{truth}: has no masks for {unknown[0]}. Name each video's folder alike on both sides.")
    videos = {name: _score_video(video, theirs[name]) for name, video in ours.items()}
    return mean_over_videos(videos) | {"not_predicted": sorted(set(theirs) - set(ours))}
