"""Fine-tunes a decoder on points, so that a class with a handful of them is neither lost nor overcounted.

Rare classes get more views and more weight, which teaches the decoder where they are likeliest. Its thresholds are then
set so that each class covers as much of the training images as the points say.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from streamvos.config.tuning.training import TRAINING
from streamvos.core.classes import MaskClass, foreground_ids
from streamvos.core.images import size_of
from streamvos.core.progress import Progress
from streamvos.core.types import Array
from streamvos.formats.datasets.dataset import Dataset, ImageGroup
from streamvos.learn.cover_matching import match_cover
from streamvos.learn.encoded_views import View
from streamvos.learn.fine_tuning import FineTuning
from streamvos.learn.leakage import perceptual_hash
from streamvos.models.decoder import Decoder
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model

_TUNING = TRAINING.points


def rarity(class_ids: Array, classes: Sequence[MaskClass]) -> Array:
    """Weighs points so that coral and the rest count about alike, and each class by the root of its share of those."""
    is_coral = np.isin(class_ids, foreground_ids(classes))
    side_counts = np.where(is_coral, is_coral.sum(), (~is_coral).sum())
    weights = (np.bincount(class_ids)[class_ids] * side_counts) ** -0.5
    return np.asarray(weights / weights.sum())


def aim_views(dataset: Dataset, views: int, rare_share: float) -> dict[ImageGroup, dict[int, list[Array]]]:
    """Chooses the point that each view is to hold, by systematic sampling. They are keyed by group and by image."""
    targets = [
        (group, image, share)
        for group in dataset.groups
        for image, points in enumerate(group.points)
        for share in points.shares
    ]
    class_ids = np.concatenate([points.class_ids for group in dataset.groups for points in group.points])
    chances = rare_share * rarity(class_ids, dataset.classes) + (1 - rare_share) / len(class_ids)
    aims: dict[ImageGroup, dict[int, list[Array]]] = {group: defaultdict(list) for group in dataset.groups}
    for index in np.searchsorted(np.cumsum(chances), (np.arange(views) + 0.5) / views).tolist():
        group, image, share = targets[index]
        aims[group][image].append(share)
    return aims


def _random_point_count(groups: Sequence[ImageGroup]) -> int:
    return sum(int(np.count_nonzero(points.weights)) for group in groups for points in group.points)


class PointFineTuning(FineTuning):
    """Fine-tunes on views that each hold a point. Rare classes are favoured if the points can also tell their cover."""

    def __init__(
        self, dataset: Dataset, name: str, start: Model, encoder: Encoder, views: int, steps: int, progress: Progress
    ) -> None:
        super().__init__(dataset, name, start, encoder, views, steps, progress)
        self._knows_cover = _random_point_count(dataset.groups) >= _TUNING.min_random_points
        self._aims = aim_views(dataset, views, _TUNING.rare_view_share if self._knows_cover else 0)
        self._view_quotas = {group: sum(map(len, aims.values())) for group, aims in self._aims.items()}
        if self._knows_cover:
            self._recipe = replace(self._recipe, class_balance=_TUNING.balance, role_balance=_TUNING.balance)

    def _make_views(self, group: ImageGroup) -> Iterator[View]:
        aims = self._aims[group]
        for image, shares in zip(group.read(list(aims)), aims.values(), strict=True):
            self._seen_hashes.add(perceptual_hash(image.rgb))
            for share in shares:
                yield self._next_view(image, share * size_of(image.labels))

    def fit(self, groups: Sequence[ImageGroup], start: Decoder | None = None) -> Model:
        """Fine-tunes a copy of the starting decoder on `groups`, and matches its cover to that of their points."""
        model = super().fit(groups, start)
        if not self._knows_cover or not _random_point_count(groups):
            return model
        return match_cover(model, groups, self._encoder, self._progress)
