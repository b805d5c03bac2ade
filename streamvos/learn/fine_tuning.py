"""Fine-tunes a decoder on a data set, with the backbones frozen."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from streamvos.config.tuning.training import TRAINING
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress
from streamvos.core.types import Array
from streamvos.formats.datasets.dataset import Dataset, ImageGroup, LabelledImage
from streamvos.learn.augmentation import fine_tuning_view, unaugmented_view
from streamvos.learn.decoder_training import fit_decoder, new_decoder
from streamvos.learn.encoded_views import Sample, View, encode_views
from streamvos.learn.leakage import perceptual_hash
from streamvos.learn.learner import NO_LABELS_MESSAGE
from streamvos.learn.prototypes import fit_prototypes
from streamvos.learn.sampling import apportion, effective_size, read_evenly
from streamvos.models.card import ModelCard
from streamvos.models.decoder import Decoder
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model

_TUNING = TRAINING.fine_tuning


def default_views(dataset: Dataset) -> int:
    """Chooses how many views to train on, from the data set's size."""
    photos = sum(effective_size(group) for group in dataset.groups)
    images_with_points = sum(len(group.points) for group in dataset.groups)
    views = max(_TUNING.views_per_photo * photos, _TUNING.min_views_per_frame * images_with_points)
    return int(np.clip(views, _TUNING.min_views, _TUNING.max_views))


def default_steps(views: int) -> int:
    """Chooses how many optimiser steps to take, from the number of views."""
    return max(min(views, _TUNING.step_per_view_limit), views // _TUNING.max_views_per_step)


class FineTuning:
    """Fine-tunes the decoder of `start`. It caches each group's samples, so a second fit encodes only what is new."""

    def __init__(
        self, dataset: Dataset, name: str, start: Model, encoder: Encoder, views: int, steps: int, progress: Progress
    ) -> None:
        if not isinstance(start.network, Decoder) or start.prototypes is None:
            raise InputError(f"{start.card.name}: is not a decoder, so it cannot be fine-tuned. Start from coral.")
        credit = start.card.credit
        if not (dataset.credit and dataset.credit in credit):
            credit = f"Fine-tuned on the user's {dataset.kind}. {credit}"
        self._card = ModelCard.for_classes(
            dataset.classes,
            name=name,
            backbone=start.card.backbone,
            knows_seabed=dataset.knows_seabed,
            credit=credit,
            audit_rounds=sorted({*start.card.audit_rounds, *dataset.audit_rounds}),
        )
        self._start_decoder = start.network
        self._start_prototypes = start.prototypes
        self._encoder = encoder
        self._recipe = _TUNING.multi_class_recipe if len(dataset.classes) > 1 else _TUNING.single_class_recipe
        self._steps = steps
        self._progress = progress
        self._total_views = views
        self._view_quotas = dict(zip(dataset.groups, apportion(views, dataset.groups), strict=True))
        self._views_made = 0
        self._samples: dict[ImageGroup, list[Sample]] = {}
        self._seen_hashes = set(start.card.learned_from)
        self._rng = np.random.default_rng(0)

    def _make_views(self, group: ImageGroup) -> Iterator[View]:
        """Makes a group's quota of views, shared evenly among its images, and records those images as seen."""
        quota = self._view_quotas[group]
        image_count = min(group.count, math.ceil(quota / _TUNING.min_views_per_frame))
        for image_index, image in enumerate(read_evenly(group, image_count)):
            self._seen_hashes.add(perceptual_hash(image.rgb))
            for _ in range(image_index, quota, image_count):
                yield self._next_view(image)

    def _next_view(self, image: LabelledImage, around_px: Array | None = None) -> View:
        index = self._views_made
        self._views_made += 1
        if index % TRAINING.views.unaugmented_every == 0:
            return View(unaugmented_view(image, self._rng), index, augmented=False)
        return View(fine_tuning_view(image, self._rng, around_px), index, augmented=True)

    def samples(self, groups: Sequence[ImageGroup]) -> list[Sample]:
        """Gives the groups' samples, making and encoding those that are not cached yet."""
        new_groups = [group for group in groups if group not in self._samples]
        self._samples |= {group: [] for group in new_groups}
        views = (view for group in new_groups for view in self._make_views(group))
        group_of_view = [group for group in new_groups for _ in range(self._view_quotas[group])]
        for group, sample in zip(group_of_view, encode_views(views, self._encoder), strict=True):
            self._samples[group].append(sample)
            self._progress("Encoding views", self._views_made, self._total_views)
        return [sample for group in groups for sample in self._samples[group]]

    def fit(self, groups: Sequence[ImageGroup], start: Decoder | None = None) -> Model:
        """Fine-tunes a copy of the starting decoder on `groups`. Cross-validation passes each fold's own `start`."""
        samples = self.samples(groups)
        if not any(sample.has_labels() for sample in samples):
            raise InputError(NO_LABELS_MESSAGE)
        roles = list(self._card.roles.values())
        decoder = new_decoder(roles, self._encoder.backbone.token_width, start or self._start_decoder)
        fit_decoder(decoder, samples, self._encoder, self._recipe, self._steps, self._progress)
        prototypes = fit_prototypes(samples)
        card = self._card.model_copy(
            update={"familiar_similarity": prototypes.familiar_similarity, "learned_from": sorted(self._seen_hashes)}
        )
        return Model(card, decoder, torch.cat([prototypes.vectors, self._start_prototypes]))
