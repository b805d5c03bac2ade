"""Makes the built-in model: python -m streamvos.learn.coral CORALSCAPES_FOLDER"""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import typer

from streamvos.formats.coralscapes import CREDIT, read_coralscapes
from streamvos.learn.augment import Palette, Photo
from streamvos.learn.train import Sample, fit_decoder, make_samples, summarise_tokens
from streamvos.segment.decoder import Role
from streamvos.segment.encoder import Encoder, choose_device
from streamvos.segment.model import BUILT_IN, Model, ModelCard

ROUNDS, STEPS = 48, 3000
FOLDS = 5

_GROUPS: dict[Role, dict[str, tuple[str, ...]]] = {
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
        "crevice": (),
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
ROLES = {name: role for role, groups in _GROUPS.items() for name in groups}
_INDEX = {name: index for index, name in enumerate(ROLES)}
_CORAL = [_INDEX[name] for name in _GROUPS[Role.CORAL]]
_PALETTE = Palette(
    cutouts=[*_CORAL, _INDEX["fish"], _INDEX["gear"]],
    rock=[_INDEX[name] for name in ("rubble", "rock", "algae", "dead coral")],
    coral=_CORAL,
    far=_INDEX["far"],
    overlay=_INDEX["text"],
)


def read_photos(folder: Path) -> list[Photo]:
    photos = [Photo(*pair) for pair in read_coralscapes(folder, {k: v for g in _GROUPS.values() for k, v in g.items()})]
    for photo in photos:
        # A narrow shadow between colonies is seabed without coral. Leaving it out would raise the cover.
        dark = photo.labels == _INDEX["dark"]
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (photo.labels.shape[1] // 16 | 1,) * 2)
        wide = cv2.dilate(cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_OPEN, disc), disc)
        photo.labels[dark & (wide == 0)] = _INDEX["crevice"]
    return photos


def sample_folds(photos: Sequence[Photo], encoder: Encoder, rounds: int = ROUNDS) -> list[list[Sample]]:
    """Collages never mix folds, so that cross-validation can train on the very views that the shipped model does."""
    rng = np.random.default_rng(0)
    return [list(make_samples(photos[fold::FOLDS], _PALETTE, encoder, rounds, rng)) for fold in range(FOLDS)]


def fit_model(samples: Sequence[Sample], encoder: Encoder, steps: int = STEPS) -> Model:
    prototypes, familiar = summarise_tokens(samples)
    card = ModelCard(
        name="coral",
        roles=ROLES,
        coral_means="live hard coral, bleached or not, and fire coral",
        credit=CREDIT,
        familiar_similarity=familiar,
    )
    return Model(card, fit_decoder(samples, list(ROLES.values()), encoder, steps), prototypes)


def main(coralscapes: Path, out: Path = BUILT_IN["coral"], rounds: int = ROUNDS, steps: int = STEPS) -> None:
    encoder = Encoder(choose_device())
    folds = sample_folds(read_photos(coralscapes), encoder, rounds)
    fit_model([sample for fold in folds for sample in fold], encoder, steps).save(out)


if __name__ == "__main__":
    typer.run(main)
