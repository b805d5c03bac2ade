"""`streamvos train`: read a data set, keep some of it apart, fit, score and save."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from recon.workspace import Progress, no_progress
from streamvos.classes import describe_coral
from streamvos.errors import InputError
from streamvos.formats.class_list import ClassList
from streamvos.formats.dataset import Dataset, Group
from streamvos.formats.datasets import read_dataset
from streamvos.learn.methods import FineTuning, Method, RandomForest
from streamvos.learn.validation import score_pictures, score_videos
from streamvos.measure.stills import StillScores
from streamvos.segment.devices import choose_device
from streamvos.segment.encoder import Encoder
from streamvos.segment.model import Model

log = logging.getLogger("streamvos")
_VIEWS_A_PICTURE, _LEAST_VIEWS, _MOST_VIEWS = 16, 96, 1800
_VALIDATION_SHARE = 0.2


def default_views(dataset: Dataset) -> int:
    """Frames of one video repeat each other, so they count for less than photos."""
    pictures = sum(group.count**0.5 for group in dataset.groups)
    return int(np.clip(_VIEWS_A_PICTURE * pictures, _LEAST_VIEWS, _MOST_VIEWS))


def default_steps(views: int) -> int:
    return max(min(views, 600), views // 2)


def _kept_apart(dataset: Dataset, names: Sequence[str]) -> list[Group]:
    if unknown := set(names) - {group.name for group in dataset.groups}:
        raise InputError(f"--val {min(unknown)}: no video or image has that name. One is {dataset.groups[0].name}.")
    if names:
        kept = [group for group in dataset.groups if group.name in names]
        if len(kept) == len(dataset.groups):
            raise InputError("Everything is kept apart for validation, so there is nothing to train on.")
        return kept
    count = min(max(1, round(_VALIDATION_SHARE * len(dataset.groups))), len(dataset.groups) - 1)
    return [dataset.groups[i] for i in sorted(np.random.default_rng(0).permutation(len(dataset.groups))[:count])]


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
    chosen = val or dataset.validation
    apart = _kept_apart(dataset, chosen)
    if propagate and not (apart and all(group.video and group.count > 2 for group in apart)):
        raise InputError(f"{data}: --propagate needs two or more videos with masks on many frames.")
    out.parent.mkdir(parents=True, exist_ok=True)
    log.info("Read %d %s. Live coral is %s.", len(dataset.groups), dataset.kind, describe_coral(dataset.classes))
    learner: Method = RandomForest(dataset, out.stem, progress)
    if method == "decoder":
        views = views or default_views(dataset)
        encoder = Encoder(choose_device(device))
        learner = FineTuning(
            dataset, out.stem, Model.load(start), encoder, views, steps or default_steps(views), progress
        )
    model = learner.fit([group for group in dataset.groups if group not in apart])
    model.save(out)
    scores: dict[str, Any] = {"validation": [group.name for group in apart], "pictures": None, "videos": None}
    if apart:
        tally = StillScores(dataset.classes)
        score_pictures(model, dataset, apart, device, progress, tally)
        scores["pictures"] = tally.summary()
    if propagate:
        scores["videos"] = score_videos(out, dataset, apart, device, progress)
    scores["refitted"] = bool(apart and not chosen and not propagate)
    if scores["refitted"]:
        learner.fit(dataset.groups).save(out)
    return scores
