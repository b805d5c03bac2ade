"""Trains the built-in coral model, which every other starts from: python -m streamvos.learn.coral DATA TEXTURES"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import typer
from numpy.random import Generator

from streamvos.config.tuning.training import TRAINING
from streamvos.core.devices import choose_device
from streamvos.core.threads import parallel_map
from streamvos.formats.datasets.coralscapes import CREDIT as CORALSCAPES_CREDIT
from streamvos.formats.datasets.dataset import LabelledImage
from streamvos.learn import other_life
from streamvos.learn.augmentation import (
    Patch,
    ground_patch,
    open_water_view,
    overgrown_view,
    pretraining_view,
    unaugmented_view,
    with_strings,
)
from streamvos.learn.built_in_data import LABEL_GROUPS, OUTPUT_INDEX, ROLES, TrainingPictures
from streamvos.learn.decoder_training import fit_decoder, new_decoder
from streamvos.learn.encoded_views import Sample, View, encode_views
from streamvos.learn.prototypes import fit_prototypes
from streamvos.models.card import Calibration, ModelCard
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.models.weight_files import BUILT_IN

_TUNING = TRAINING.built_in
FOLDS = _TUNING.folds
SOURCES = tuple(source for source, _ in _TUNING.views_per_fold)
_CREDIT = (
    f"{CORALSCAPES_CREDIT} Also on the Coral Condition Dataset (Shao et al.; MIT) and on textures from 0 A.D. "
    "(Wildfire Games; CC BY-SA 3.0)."
)


@dataclass(frozen=True)
class ViewGroup:
    """Views that show one source, together with one cross-validation fold of Coralscapes and nothing else.

    A model can so leave out a source or a fold, and still train on the very views that the shipped model does.
    """

    source: str
    fold: int


GROUPS = tuple(ViewGroup(source, fold) for fold in range(FOLDS) for source in SOURCES)


def _pick(images: Sequence[LabelledImage], rng: Generator) -> LabelledImage:
    return images[int(rng.integers(len(images)))]


def _painted_patch(pictures: TrainingPictures, rng: Generator) -> Patch:
    kind = str(rng.choice(list(other_life.KINDS)))
    stony = (OUTPUT_INDEX["rock"], OUTPUT_INDEX["rubble"])
    rocks = [ground.rgb for ground in pictures.grounds if ground.labels[0, 0] in stony]
    rgb, mask = other_life.draw_patch(kind, TRAINING.views.size_px, pictures.fronds, rng, rocks)
    return Patch(rgb, np.full(mask.shape, OUTPUT_INDEX[other_life.KINDS[kind]], np.uint8), mask)


def _augmented_image(pictures: TrainingPictures, group: ViewGroup, rng: Generator) -> LabelledImage:
    reef = pictures.coralscapes[group.fold :: FOLDS]
    if group.source == "open water":
        return open_water_view(LABEL_GROUPS, rng)
    if group.source == "strings":
        return with_strings(pretraining_view(_pick(reef, rng), reef, LABEL_GROUPS, rng), rng)
    if group.source == "painted":
        return overgrown_view(reef, lambda: _painted_patch(pictures, rng), LABEL_GROUPS, rng)
    if group.source == "textures":
        return overgrown_view(reef, lambda: ground_patch(_pick(pictures.grounds, rng), rng), LABEL_GROUPS, rng)
    site = pictures.koh_tao if group.source == "koh-tao" else reef
    if rng.random() < _TUNING.site_background_probability:
        return pretraining_view(_pick(site, rng), [*site, *reef], LABEL_GROUPS, rng)
    return pretraining_view(_pick(reef, rng), site, LABEL_GROUPS, rng)


def _augmented_view(pictures: TrainingPictures, group: ViewGroup, index: int) -> View:
    rng = np.random.default_rng([SOURCES.index(group.source), group.fold, index])
    return View(_augmented_image(pictures, group, rng), index, augmented=True)


def sample_group(pictures: TrainingPictures, group: ViewGroup, encoder: Encoder, share: float = 1.0) -> list[Sample]:
    """Makes and encodes `share` of a group's augmented views, and one unaugmented view of each of its survey photos."""
    rng = np.random.default_rng(group.fold)
    photos = pictures.coralscapes if group.source == "coralscapes" else []
    unaugmented = (View(unaugmented_view(photo, rng), 0, augmented=False) for photo in photos[group.fold :: FOLDS])
    count = round(share * dict(_TUNING.views_per_fold)[group.source])
    augmented = parallel_map(partial(_augmented_view, pictures, group), range(count))
    return [*encode_views(unaugmented, encoder), *encode_views(augmented, encoder)]


def fit_model(samples: Sequence[Sample], encoder: Encoder, steps: int = _TUNING.steps) -> Model:
    """Trains a coral model from scratch."""
    prototypes = fit_prototypes(samples)
    card = ModelCard(
        name="coral",
        backbone=encoder.backbone.name,
        roles=ROLES,
        out_of_range=["far", "dark"],
        coral_means="live hard coral, bleached or not, and fire coral",
        credit=_CREDIT,
        familiar_similarity=prototypes.familiar_similarity,
        calibration=Calibration(prior_weight=_TUNING.prior_weight, offset_logit=_TUNING.offset_logit),
    )
    decoder = new_decoder(list(ROLES.values()), encoder.backbone.token_width)
    fit_decoder(decoder, samples, encoder, _TUNING.recipe, steps)
    return Model(card, decoder, prototypes.vectors)


def main(data: Path, textures: Path, out: Path = BUILT_IN["coral"], steps: int = _TUNING.steps) -> None:
    """Train the built-in coral model on all of its pictures, and save it."""
    encoder = Encoder(choose_device())
    pictures = TrainingPictures.read(data, textures)
    samples = [sample for group in GROUPS for sample in sample_group(pictures, group, encoder)]
    fit_model(samples, encoder, steps).save(out)


if __name__ == "__main__":
    typer.run(main)
