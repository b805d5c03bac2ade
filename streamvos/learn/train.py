"""`streamvos train`: read a data set, keep some of it apart, fit, score and save."""

import logging
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from streamvos.core.classes import describe_coral
from streamvos.core.devices import choose_device
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress, no_progress
from streamvos.evaluation.iou_and_map import PhotoScores
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.dataset import Dataset, ImageGroup
from streamvos.formats.datasets.reader import read_dataset
from streamvos.learn.leakage import has_learned_from
from streamvos.learn.methods import FineTuning, Method, RandomForest
from streamvos.learn.validation import score_pictures, score_videos
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model

log = logging.getLogger("streamvos")
_VIEWS_A_PICTURE, _MIN_VIEWS, _MAX_VIEWS = 16, 96, 1800
_VALIDATION_SHARE = 0.2


def default_views(dataset: Dataset) -> int:
    """Frames of one video repeat each other, so they count for less than photos."""
    pictures = sum(group.count**0.5 for group in dataset.groups)
    return int(np.clip(_VIEWS_A_PICTURE * pictures, _MIN_VIEWS, _MAX_VIEWS))


def default_steps(views: int) -> int:
    return max(min(views, 600), views // 2)


def _named(dataset: Dataset, names: Sequence[str]) -> list[ImageGroup]:
    if unknown := set(names) - {group.name for group in dataset.groups}:
        raise InputError(f"--val {min(unknown)}: no video or image has that name. One is {dataset.groups[0].name}.")
    kept = [group for group in dataset.groups if group.name in names]
    if len(kept) == len(dataset.groups):
        raise InputError("Everything is kept apart for validation, so there is nothing to train on.")
    return kept


def _drawn(dataset: Dataset, is_new: Callable[[ImageGroup], bool]) -> list[ImageGroup]:
    count = min(max(1, round(_VALIDATION_SHARE * len(dataset.groups))), len(dataset.groups) - 1)
    shuffled = (dataset.groups[i] for i in np.random.default_rng(0).permutation(len(dataset.groups)))
    return sorted(islice(filter(is_new, shuffled), count), key=dataset.groups.index)


def train(
    data: Path,
    out: Path,
    *,
    classes: str | None = None,
    method: str = "decoder",
    start: str = "coral",
    val: Sequence[str] = (),
    propagate: bool = False,
    views: int | None = None,
    steps: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> dict[str, Any]:
    """Gives the scores. Where the choice of what to keep apart was ours, the saved model then learns from that too."""
    if out.is_dir() or (out.exists() and not overwrite):
        raise InputError(f"{out}: is already there. Choose another file for --out, or pass --overwrite.")
    dataset = read_dataset(data, ClassList.load(classes) if classes else None)
    chosen, start_model = val or dataset.validation, Model.load(start) if method == "decoder" else None

    def is_new(group: ImageGroup) -> bool:
        return not (start_model and has_learned_from(start_model.card, dataset, group))

    apart = _named(dataset, chosen) if chosen else _drawn(dataset, is_new)
    scored = list(filter(is_new, apart)) if chosen else apart
    if len(scored) < len(apart) or (not scored and len(dataset.groups) > 1):
        log.info("What %s has learned from already is not scored, since the scores would be too good.", start)
    if propagate and not (scored and all(group.video and group.count > 2 for group in scored)):
        raise InputError(f"{data}: --propagate needs a video to keep apart, new to the model and with many masks.")
    out.parent.mkdir(parents=True, exist_ok=True)
    log.info("Read %d %s. Live coral is %s.", len(dataset.groups), dataset.kind, describe_coral(dataset.classes))
    learner: Method = RandomForest(dataset, out.stem, progress)
    if start_model:
        views = views or default_views(dataset)
        encoder = Encoder(choose_device(device))
        learner = FineTuning(dataset, out.stem, start_model, encoder, views, steps or default_steps(views), progress)
    model = learner.fit([group for group in dataset.groups if group not in apart])
    model.save(out)
    scores: dict[str, Any] = {"validation": [group.name for group in scored], "pictures": None, "videos": None}
    if scored:
        tally = PhotoScores(dataset.classes)
        score_pictures(model, dataset, scored, device, progress, tally)
        scores["pictures"] = tally.summary()
    if propagate:
        scores["videos"] = score_videos(out, dataset, scored, device, progress)
    scores["refitted"] = bool(apart and not chosen and not propagate)
    if scores["refitted"]:
        learner.fit(dataset.groups).save(out)
    return scores
