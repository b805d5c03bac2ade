"""Splits a data set into training and validation groups. A video is never divided between them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from streamvos.config.tuning.training import TRAINING
from streamvos.core.errors import InputError
from streamvos.formats.datasets.dataset import Dataset, ImageGroup
from streamvos.learn.leakage import was_trained_on
from streamvos.models.card import ModelCard


@dataclass(frozen=True)
class Split:
    """Which groups are trained on, and which are scored."""

    training: list[ImageGroup]
    validation: list[ImageGroup]
    """Kept out of training, and new to the starting model."""
    is_random: bool
    """Whether we drew the validation groups, since neither the user nor the data set named any."""
    has_leakage: bool
    """Whether the starting model was trained on a named group, or on every group that could have been drawn."""


def _named_groups(dataset: Dataset, names: Sequence[str]) -> list[ImageGroup]:
    unknown = set(names) - {group.name for group in dataset.groups}
    if unknown:
        raise InputError(f"--val {min(unknown)}: no video or image has that name. One is {dataset.groups[0].name}.")
    named = [group for group in dataset.groups if group.name in names]
    if len(named) == len(dataset.groups):
        raise InputError("Everything is kept apart for validation, so there is nothing to train on.")
    return named


def _random_groups(dataset: Dataset, is_unseen: Callable[[ImageGroup], bool]) -> list[ImageGroup]:
    """Draws the validation share from the unseen groups, always leaving a group to train on."""
    total = len(dataset.groups)
    count = min(max(1, round(TRAINING.validation.share * total)), total - 1)
    shuffled = (dataset.groups[index] for index in np.random.default_rng(0).permutation(total).tolist())
    # Lazily, since checking a group means reading its images.
    drawn = islice(filter(is_unseen, shuffled), count)
    return sorted(drawn, key=dataset.groups.index)


def choose_split(dataset: Dataset, validation_names: Sequence[str], start_card: ModelCard | None) -> Split:
    """Holds out the named groups, or else the data set's own validation set, or else a random share.

    What the starting model was trained on is never scored.
    """

    def is_unseen(group: ImageGroup) -> bool:
        return start_card is None or not was_trained_on(start_card, dataset, group)

    names = validation_names or dataset.validation
    if names:
        held_out = _named_groups(dataset, names)
        validation = [group for group in held_out if is_unseen(group)]
        has_leakage = len(validation) < len(held_out)
    else:
        held_out = _random_groups(dataset, is_unseen)
        validation = held_out
        has_leakage = not validation and len(dataset.groups) > 1
    training = [group for group in dataset.groups if group not in held_out]
    return Split(training, validation, is_random=not names, has_leakage=has_leakage)
