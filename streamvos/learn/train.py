"""`streamvos train`: read a data set, split it, fit a model, save it and score it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamvos.core.classes import describe_coral
from streamvos.core.devices import choose_device
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress, no_progress
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.dataset import Dataset
from streamvos.formats.datasets.reader import read_dataset
from streamvos.learn.fine_tuning import FineTuning, default_steps, default_views
from streamvos.learn.learner import Learner
from streamvos.learn.random_forest import RandomForest
from streamvos.learn.split import choose_split
from streamvos.learn.validation import can_propagate, score_videos, summarise_pictures
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.store.file_groups import single_file
from streamvos.store.output_folder import OutputFolder

log = logging.getLogger("streamvos")


@dataclass(frozen=True)
class TrainingResult:
    """How a new model scored on the validation set. The fields' names are the keys of `train --json`."""

    validation: list[str]
    """The names of the videos and photos that were scored."""
    pictures: dict[str, Any] | None
    """IoU and average precision on single images, as `streamvos eval` gives them. None if nothing was scored."""
    videos: dict[str, Any] | None
    """J and F of propagating each video from its first mask. None unless asked for."""
    refitted: bool
    """Whether the saved model was trained again after scoring, on the validation set too."""


def _make_learner(
    dataset: Dataset,
    name: str,
    start_model: Model | None,
    views: int | None,
    steps: int | None,
    device: str,
    progress: Progress,
) -> Learner:
    """Sets up the fine-tuning of `start_model` or, without one, a random forest."""
    if start_model is None:
        return RandomForest(dataset, name, progress)
    views = views or default_views(dataset)
    steps = steps or default_steps(views)
    encoder = Encoder(choose_device(device), start_model.card.backbone)
    return FineTuning(dataset, name, start_model, encoder, views, steps, progress)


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
) -> TrainingResult:
    """Trains a model on the data set in `data`, saves it as `out`, and scores it on a validation set.

    Where that set was drawn at random, and without `propagate`, the saved model is then refitted on all the data.
    """
    with OutputFolder(out.parent).replacing(single_file("model", out), overwrite) as staging:
        model_path = staging / out.name
        dataset = read_dataset(data, ClassList.load(classes) if classes else None)
        start_model = Model.load(start) if method == "decoder" else None
        split = choose_split(dataset, val, start_model.card if start_model else None)
        if split.has_leakage:
            log.info("What %s has learned from already is not scored, since the scores would be too good.", start)
        if propagate and not can_propagate(split.validation):
            raise InputError(f"{data}: --propagate needs a video to keep apart, new to the model and with many masks.")
        log.info("Read %d %s. Live coral is %s.", len(dataset.groups), dataset.kind, describe_coral(dataset.classes))

        learner = _make_learner(dataset, out.stem, start_model, views, steps, device, progress)
        model = learner.fit(split.training)
        model.save(model_path)

        result = TrainingResult(
            validation=[group.name for group in split.validation],
            pictures=summarise_pictures(model, dataset, split.validation, device, progress)
            if split.validation
            else None,
            videos=score_videos(model_path, dataset, split.validation, device, progress) if propagate else None,
            refitted=split.is_random and bool(split.validation) and not propagate,
        )
        if result.refitted:
            learner.fit(dataset.groups).save(model_path)
    return result
