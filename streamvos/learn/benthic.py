"""Trains the built-in benthic model, from the coral model: python -m streamvos.learn.benthic CORALSCAPES_FOLDER"""

from dataclasses import replace
from pathlib import Path

import typer

from streamvos.config.tuning.training import TRAINING
from streamvos.core.devices import choose_device
from streamvos.core.progress import no_progress
from streamvos.formats.datasets.dataset import Dataset
from streamvos.formats.datasets.reader import read_dataset
from streamvos.learn.fine_tuning import FineTuning
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.models.weight_files import BUILT_IN

_TUNING = TRAINING.built_in


def new_fine_tuning(coralscapes: Dataset, coral: Model) -> FineTuning:
    """Sets up the fine-tuning of a coral model on the benthic classes."""
    encoder = Encoder(choose_device(), coral.card.backbone)
    return FineTuning(coralscapes, "benthic", coral, encoder, _TUNING.benthic_views, _TUNING.benthic_steps, no_progress)


def as_names_only(model: Model) -> Model:
    """Leaves the outlines to the coral model, since fine-tuning on one sea forgets the other seabeds."""
    return replace(model, card=model.card.model_copy(update={"names_only": True}))


def main(coralscapes: Path, out: Path = BUILT_IN["benthic"]) -> None:
    """Train the built-in benthic model on all of Coralscapes, and save it."""
    dataset = read_dataset(coralscapes)
    as_names_only(new_fine_tuning(dataset, Model.load("coral")).fit(dataset.groups)).save(out)


if __name__ == "__main__":
    typer.run(main)
