"""The two ways to make a model from a data set: fine-tuning a decoder, and the 2019 random forest."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import torch

from streamvos.core.classes import UNLABELLED
from streamvos.core.errors import InputError
from streamvos.core.images import resize_labels, size_of
from streamvos.core.progress import Progress
from streamvos.core.sequences import evenly_spaced
from streamvos.core.types import Array
from streamvos.formats.datasets.dataset import Dataset, ImageGroup, LabelledImage
from streamvos.learn.augmentation import own_view, plain_view
from streamvos.learn.fitting import Recipe, fit_decoder, new_decoder
from streamvos.learn.leakage import fingerprint
from streamvos.learn.samples import PLAIN_EVERY, Sample, encode_views, summarise_tokens
from streamvos.models.card import ModelCard
from streamvos.models.decoder import Decoder
from streamvos.models.encoder import Encoder
from streamvos.models.forest import Forest, pixel_features
from streamvos.models.model import Model

_FOREST_PICTURES, _FOREST_ROWS, _SUBCLASSES = 300, 6000, 3


class Method(Protocol):
    def fit(self, groups: Sequence[ImageGroup]) -> Model:
        """A later call has all the groups of an earlier one."""
        ...


def _quotas(groups: Sequence[ImageGroup], total: int) -> list[int]:
    """A video with many labelled frames gets more than a photo, but far from in proportion."""
    ends = np.cumsum([group.count**0.5 for group in groups])
    return np.diff(np.rint(ends / ends[-1] * total).astype(int), prepend=0).tolist()


def _photos(group: ImageGroup, most: int) -> Iterator[LabelledImage]:
    return group.read(evenly_spaced(range(group.count), most))


def _card(dataset: Dataset, name: str, **fields: object) -> ModelCard:
    return ModelCard.for_classes(dataset.classes, name=name, knows_seabed=dataset.knows_seabed, **fields)


class FineTuning:
    def __init__(
        self, dataset: Dataset, name: str, start: Model, encoder: Encoder, views: int, steps: int, progress: Progress
    ) -> None:
        if not isinstance(start.network, Decoder) or start.prototypes is None:
            raise InputError(f"{start.card.name}: is not a decoder, so it cannot be fine-tuned. Start from coral.")
        own = "" if dataset.credit == start.card.credit else f"Fine-tuned on the user's {dataset.kind}. "
        self._card = _card(dataset, name, credit=own + start.card.credit)
        self._start, self._start_prototypes = start.network, start.prototypes
        self._encoder, self._progress = encoder, progress
        self._quotas = dict(zip(dataset.groups, _quotas(dataset.groups, views), strict=True))
        self._recipe = Recipe(steps, rate=2e-3, class_weight=1.0 if len(dataset.classes) > 1 else 0.2, balance=0.3)
        self._samples: dict[ImageGroup, list[Sample]] = {}
        self._learned_from = list(start.card.learned_from)
        self._turn, self._rng = 0, np.random.default_rng(0)

    def _views(self, group: ImageGroup) -> Iterator[tuple[int, LabelledImage]]:
        quota = self._quotas[group]
        photos = min(group.count, -(-quota // 2))
        for index, photo in enumerate(_photos(group, photos)):
            self._learned_from.append(fingerprint(photo.rgb))
            for _ in range(index, quota, photos):
                yield self._turn, (own_view if self._turn % PLAIN_EVERY else plain_view)(photo, self._rng)
                self._turn += 1

    def samples(self, groups: Sequence[ImageGroup]) -> list[Sample]:
        new = [group for group in groups if group not in self._samples]
        owners = [group for group in new for _ in range(self._quotas[group])]
        self._samples |= {group: [] for group in new}
        encoded = encode_views((view for group in new for view in self._views(group)), self._encoder)
        for owner, sample in zip(owners, encoded, strict=True):
            self._samples[owner].append(sample)
            self._progress("Encoding views", self._turn, sum(self._quotas.values()))
        return [sample for group in groups for sample in self._samples[group]]

    def fit(self, groups: Sequence[ImageGroup], start: Decoder | None = None) -> Model:
        samples = self.samples(groups)
        if not any((sample.labels != UNLABELLED).any() for sample in samples):
            raise InputError("None of the training pictures has a label. Check the masks or points.")
        decoder = new_decoder(list(self._card.roles.values()), start or self._start)
        fit_decoder(decoder, samples, self._encoder, self._recipe, self._progress)
        prototypes, familiar = summarise_tokens(
            samples if any(s.plain for s in samples) else [replace(samples[0], plain=True)]
        )
        card = self._card.model_copy(
            update={"familiar_similarity": familiar, "learned_from": sorted(set(self._learned_from))}
        )
        return Model(card, decoder, torch.cat([prototypes, self._start_prototypes]))


class RandomForest:
    """Each class is split by looks into sub-classes, which the forest learns and whose shares are then added up."""

    def __init__(self, dataset: Dataset, name: str, progress: Progress) -> None:
        credit = dataset.credit or f"Trained on the user's {dataset.kind}."
        self._card, self._progress = _card(dataset, name, kind="forest", credit=credit), progress
        self._rng = np.random.default_rng(0)

    def _rows(self, groups: Sequence[ImageGroup]) -> dict[int, Array]:
        """As many of each class, so that a rare one is not drowned."""
        found: dict[int, list[Array]] = {}
        for done, (group, quota) in enumerate(zip(groups, _quotas(groups, _FOREST_PICTURES), strict=True), 1):
            for photo in _photos(group, quota):
                features = pixel_features(photo.rgb)
                labels = resize_labels(photo.labels, size_of(features))
                for label in set(np.unique(labels).tolist()) - {UNLABELLED}:
                    found.setdefault(label, []).append(self._rng.permutation(features[labels == label])[:1000])
            self._progress("Reading pictures", done, len(groups))
        return {label: self._rng.permutation(np.concatenate(rows))[:_FOREST_ROWS] for label, rows in found.items()}

    def fit(self, groups: Sequence[ImageGroup]) -> Model:
        from sklearn.cluster import KMeans
        from sklearn.ensemble import RandomForestClassifier

        by_class, subclasses = self._rows(groups), []
        if not by_class:
            raise InputError("None of the training pictures has a label. Check the masks or points.")
        rows = np.concatenate(list(by_class.values()))
        for label, own in by_class.items():
            clusters = KMeans(min(_SUBCLASSES, len(np.unique(own, axis=0))), random_state=0)
            subclasses.append(label * _SUBCLASSES + clusters.fit_predict(own / (rows.std(0) + 1e-6)))
        forest = RandomForestClassifier(30, max_depth=14, min_samples_leaf=20, random_state=0, n_jobs=-1)
        forest.fit(rows, np.concatenate(subclasses))
        merge = np.eye(len(self._card.roles), dtype=np.float32)[forest.classes_ // _SUBCLASSES]
        return Model(self._card, Forest.of([estimator.tree_ for estimator in forest.estimators_], merge))
