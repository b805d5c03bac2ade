"""Trains the built-in recipe without a fold of Coralscapes. Views and models are kept in benchmarks/work.

`STREAMVOS_TEXTURES` names the folder that scripts/fetch_textures.py wrote.
"""

import os
from functools import cache
from pathlib import Path

import torch
from common import DATA, WORK

from streamvos.core.atomic_files import atomic_write
from streamvos.core.devices import choose_device
from streamvos.learn.built_in_data import TrainingPictures
from streamvos.learn.coral import GROUPS, fit_model, sample_group
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model


@cache
def pictures():
    """Reads everything that the recipe trains on."""
    return TrainingPictures.read(DATA, Path(os.environ["STREAMVOS_TEXTURES"]))


def samples(group, encoder):
    """Gives a group's encoded views, making them the first time."""
    path = WORK / "views" / f"{group.source}-{group.fold}.pt"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        with atomic_write(path) as partial:
            torch.save(sample_group(pictures(), group, encoder), partial)
    return torch.load(path, mmap=True, weights_only=False)


def model_without(fold):
    """Gives a model that saw nothing of this fold, training it the first time."""
    path = WORK / f"without-fold-{fold}.safetensors"
    if not path.exists():
        encoder = Encoder(choose_device())
        groups = [group for group in GROUPS if group.fold != fold]
        fit_model([sample for group in groups for sample in samples(group, encoder)], encoder).save(path)
    return Model.load(path)
