"""Trains the built-in coral model, which every other starts from: python -m streamvos.learn.coral CORALSCAPES_FOLDER"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import typer
from numpy.random import Generator

from streamvos.config.tuning.training import TRAINING
from streamvos.core.devices import choose_device
from streamvos.formats.class_list import label_key
from streamvos.formats.datasets.coralscapes import CREDIT, CREVICE, read_labels
from streamvos.formats.datasets.dataset import LabelledImage
from streamvos.learn.augmentation import LabelGroups, pretraining_view, unaugmented_view
from streamvos.learn.decoder_training import fit_decoder, new_decoder
from streamvos.learn.encoded_views import Sample, View, encode_views, is_augmented
from streamvos.learn.prototypes import fit_prototypes
from streamvos.models.card import ModelCard, Role
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.models.weight_files import BUILT_IN
from streamvos.video.photos import PhotoPicture, list_images

_TUNING = TRAINING.built_in
FOLDS = _TUNING.folds

_CORALSCAPES_LABELS: dict[Role, dict[str, tuple[str, ...]]] = {
    Role.SEABED: {
        "sand": ("sand",),
        "rubble": ("rubble",),
        "rock": ("unknown hard substrate",),
        "algae": ("algae covered substrate", "seagrass"),
        "dead coral": (
            *("other coral dead", "branching dead", "massive/meandering dead"),
            *("table acropora dead", "meandering dead", "dead clam"),
        ),
        "other life": ("other animal", "clam", "sea cucumber", "sponge", "anemone", "sea urchin", "crown of thorn"),
        "crevice": (CREVICE,),
    },
    Role.CORAL: {
        "massive": (
            "massive/meandering alive",
            "massive/meandering bleached",
            "meandering alive",
            "meandering bleached",
        ),
        "branching": (
            *("branching alive", "branching bleached", "acropora alive"),
            *("pocillopora alive", "stylophora alive", "millepora"),
        ),
        "plating": ("table acropora alive", "turbinaria"),
        "other coral": ("other coral alive", "other coral bleached"),
    },
    Role.NOT_SEABED: {
        "far": ("background",),
        "dark": ("dark",),
        "fish": ("fish",),
        "gear": ("human", "trash", "transect tools", "transect line"),
        "text": (),
    },
}
"""The model's outputs by role, each with the Coralscapes labels that it merges."""

ROLES = {output: role for role, outputs in _CORALSCAPES_LABELS.items() for output in outputs}
"""The name and role of each output, in order."""
_OUTPUT_INDEX = {output: index for index, output in enumerate(ROLES)}
_CORAL_OUTPUTS = [_OUTPUT_INDEX[output] for output in _CORALSCAPES_LABELS[Role.CORAL]]
_LABEL_GROUPS = LabelGroups(
    objects=[*_CORAL_OUTPUTS, _OUTPUT_INDEX["fish"], _OUTPUT_INDEX["gear"]],
    rock=[_OUTPUT_INDEX[output] for output in ("rubble", "rock", "algae", "dead coral")],
    coral=_CORAL_OUTPUTS,
    open_water=_OUTPUT_INDEX["far"],
    text=_OUTPUT_INDEX["text"],
)


def read_photos(folder: Path) -> list[LabelledImage]:
    """Reads Coralscapes, with each pixel labelled by the index of the model's output."""
    index_by_key = {
        label_key(label): _OUTPUT_INDEX[output]
        for outputs in _CORALSCAPES_LABELS.values()
        for output, labels in outputs.items()
        for label in labels
    }

    def index_of(label: str) -> int:
        return index_by_key[label_key(label)]

    return [
        LabelledImage(PhotoPicture(path).rgb(), read_labels(folder, path.stem, index_of))
        for path in list_images(folder / "images")
    ]


def _make_views(photos: Sequence[LabelledImage], rounds: int, rng: Generator) -> Iterator[View]:
    for index in range(rounds):
        for photo in photos:
            if is_augmented(index):
                yield View(pretraining_view(photo, photos, _LABEL_GROUPS, rng), index)
            else:
                yield View(unaugmented_view(photo, rng), index)


def sample_folds(
    photos: Sequence[LabelledImage], encoder: Encoder, rounds: int = _TUNING.views_per_photo
) -> list[list[Sample]]:
    """Makes `rounds` samples of each photo, in a list for each cross-validation fold.

    Collages never mix folds, so that cross-validation can train on the very views that the shipped model does.
    """
    rng = np.random.default_rng(0)
    return [list(encode_views(_make_views(photos[fold::FOLDS], rounds, rng), encoder)) for fold in range(FOLDS)]


def fit_model(samples: Sequence[Sample], encoder: Encoder, steps: int = _TUNING.steps) -> Model:
    """Trains a coral model from scratch."""
    prototypes = fit_prototypes(samples)
    card = ModelCard(
        name="coral",
        roles=ROLES,
        coral_means="live hard coral, bleached or not, and fire coral",
        credit=CREDIT,
        familiar_similarity=prototypes.familiar_similarity,
    )
    decoder = new_decoder(list(ROLES.values()))
    fit_decoder(decoder, samples, encoder, _TUNING.recipe, steps)
    return Model(card, decoder, prototypes.vectors)


def main(
    coralscapes: Path,
    out: Path = BUILT_IN["coral"],
    rounds: int = _TUNING.views_per_photo,
    steps: int = _TUNING.steps,
) -> None:
    """Train the built-in coral model on all of Coralscapes, and save it."""
    encoder = Encoder(choose_device())
    folds = sample_folds(read_photos(coralscapes), encoder, rounds)
    samples = [sample for fold in folds for sample in fold]
    fit_model(samples, encoder, steps).save(out)


if __name__ == "__main__":
    typer.run(main)
