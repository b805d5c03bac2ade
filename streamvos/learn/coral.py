"""Makes the built-in coral model, which every other starts from: python -m streamvos.learn.coral CORALSCAPES_FOLDER"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import typer

from streamvos.core.devices import choose_device
from streamvos.formats.class_list import label_key
from streamvos.formats.datasets.coralscapes import CREDIT, CREVICE, read_labels
from streamvos.formats.datasets.dataset import LabelledImage
from streamvos.learn.augmentation import Palette, plain_view, training_view
from streamvos.learn.fitting import Recipe, fit_decoder, new_decoder
from streamvos.learn.samples import PLAIN_EVERY, Sample, encode_views, summarise_tokens
from streamvos.models.card import ModelCard, Role
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.models.weight_files import BUILT_IN
from streamvos.video.photos import PhotoPicture, list_images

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


def read_photos(folder: Path) -> list[LabelledImage]:
    ids = {label_key(label): _INDEX[name] for g in _GROUPS.values() for name, labels in g.items() for label in labels}
    return [
        LabelledImage(PhotoPicture(path).rgb(), read_labels(folder, path.stem, lambda label: ids[label_key(label)]))
        for path in list_images(folder / "images")
    ]


def sample_folds(photos: Sequence[LabelledImage], encoder: Encoder, rounds: int = ROUNDS) -> list[list[Sample]]:
    """Collages never mix folds, so that cross-validation can train on the very views that the shipped model does."""
    rng = np.random.default_rng(0)

    def views(fold: Sequence[LabelledImage]) -> Iterator[tuple[int, LabelledImage]]:
        for turn in range(rounds):
            for photo in fold:
                yield turn, training_view(photo, fold, _PALETTE, rng) if turn % PLAIN_EVERY else plain_view(photo, rng)

    return [list(encode_views(views(photos[fold::FOLDS]), encoder)) for fold in range(FOLDS)]


def fit_model(samples: Sequence[Sample], encoder: Encoder, steps: int = STEPS) -> Model:
    prototypes, familiar = summarise_tokens(samples)
    card = ModelCard(
        name="coral",
        roles=ROLES,
        coral_means="live hard coral, bleached or not, and fire coral",
        credit=CREDIT,
        familiar_similarity=familiar,
    )
    return Model(card, fit_decoder(new_decoder(list(ROLES.values())), samples, encoder, Recipe(steps)), prototypes)


def main(coralscapes: Path, out: Path = BUILT_IN["coral"], rounds: int = ROUNDS, steps: int = STEPS) -> None:
    encoder = Encoder(choose_device())
    folds = sample_folds(read_photos(coralscapes), encoder, rounds)
    fit_model([sample for fold in folds for sample in fold], encoder, steps).save(out)


if __name__ == "__main__":
    typer.run(main)
