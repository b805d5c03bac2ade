"""`streamvos train`: read a data set, split it, fit a model, save it and score it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamvos.config.tuning.training import TRAINING
from streamvos.core.classes import describe_coral
from streamvos.core.devices import choose_device
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress, no_progress
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.dataset import Dataset
from streamvos.formats.datasets.reader import NoLabelsError, read_dataset
from streamvos.learn.audit_answers import audited_folders, read_audit_answers
from streamvos.learn.fine_tuning import FineTuning, default_steps, default_views
from streamvos.learn.learner import Learner
from streamvos.learn.point_fine_tuning import PointFineTuning
from streamvos.learn.random_forest import RandomForest
from streamvos.learn.split import choose_split
from streamvos.learn.validation import can_propagate, score_videos, summarise_pictures
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.store.file_groups import single_file
from streamvos.store.output_folder import OutputFolder
from streamvos.store.results_folder import ResultsFolder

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
    poor_classes: list[str]
    """Those that it mostly misses, or far overcounts, on the validation set."""
    unscored_classes: list[str]
    """Those of which the validation set has none."""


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
    step_share = TRAINING.points.step_share if dataset.has_points else 1
    steps = steps or round(step_share * default_steps(views))
    encoder = Encoder(choose_device(device), start_model.card.backbone)
    method = PointFineTuning if dataset.has_points else FineTuning
    return method(dataset, name, start_model, encoder, views, steps, progress)


def _read_labels(data: Path, wanted: ClassList | None) -> Dataset:
    """Reads a data set or, from results and from a folder that has no other labels, the answers of audits."""
    if ResultsFolder(data).has_store:
        return read_audit_answers(data, wanted)
    try:
        dataset = read_dataset(data, wanted)
    except NoLabelsError:
        if not audited_folders(data):
            raise
        return read_audit_answers(data, wanted)
    if audited := audited_folders(data):
        log.info("The answers of audits, as in %s, are not read beside other labels.", audited[0].path)
    return dataset


def poorly_learned(scores: dict[str, Any] | None) -> list[str]:
    """Lists the classes that the validation set has, and that the model mostly misses or far overcounts."""
    tuning = TRAINING.validation
    return [
        name
        for name, row in (scores["classes"] if scores else {}).items()
        if row["recall"] is not None
        and (row["recall"] < tuning.min_recall or row["found_pct"] > tuning.max_cover_ratio * row["true_pct"])
    ]


def train(
    data: Path,
    out: Path,
    *,
    classes: str | None = None,
    method: str = "decoder",
    start: str | None = None,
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
    if method == "forest" and (start or views or steps):
        raise InputError("--from, --views and --steps are for fine-tuning. Leave them out with --method forest.")
    start = start or "coral"
    with OutputFolder(out.parent).replacing(single_file("model", out), overwrite) as staging:
        model_path = staging / out.name
        dataset = _read_labels(data, ClassList.load(classes) if classes else None)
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

        pictures = summarise_pictures(model, dataset, split.validation, device, progress) if split.validation else None
        scored = [name for name, row in (pictures["classes"] if pictures else {}).items() if row["true_count"]]
        result = TrainingResult(
            validation=[group.name for group in split.validation],
            pictures=pictures,
            videos=score_videos(model_path, dataset, split.validation, device, progress) if propagate else None,
            refitted=split.is_random and bool(split.validation) and not propagate,
            poor_classes=poorly_learned(pictures),
            unscored_classes=[mask_class.name for mask_class in dataset.classes if mask_class.name not in scored],
        )
        if result.refitted:
            learner.fit(dataset.groups).save(model_path)
    return result
