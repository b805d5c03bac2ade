"""Trains the random forest of the 2019 ImageCLEFcoral entry on a data set."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from streamvos.config.tuning.training import TRAINING
from streamvos.core.classes import UNLABELLED
from streamvos.core.errors import InputError
from streamvos.core.images import resize_labels, size_of
from streamvos.core.progress import Progress
from streamvos.core.types import Array
from streamvos.formats.datasets.dataset import Dataset, ImageGroup
from streamvos.learn.learner import NO_LABELS_MESSAGE
from streamvos.learn.sampling import apportion, read_evenly
from streamvos.models.card import ModelCard
from streamvos.models.forest import Forest, pixel_features
from streamvos.models.model import Model

_TUNING = TRAINING.forest


def _subclass_labels(label: int, features: Array, feature_std: Array) -> Array:
    """Splits one class's pixels by k-means on standardised features. Subclass s belongs to class s // subclasses."""
    from sklearn.cluster import KMeans

    count = min(_TUNING.subclasses, len(np.unique(features, axis=0)))
    clusters = KMeans(count, random_state=0).fit_predict(features / (feature_std + 1e-6))
    return label * _TUNING.subclasses + clusters


class RandomForest:
    """Trains a forest on subclasses of each class, split by appearance, whose probabilities are then added up."""

    def __init__(self, dataset: Dataset, name: str, progress: Progress) -> None:
        self._card = ModelCard.for_classes(
            dataset.classes,
            kind="forest",
            name=name,
            knows_seabed=dataset.knows_seabed,
            credit=dataset.credit or f"Trained on the user's {dataset.kind}.",
            audit_rounds=dataset.audit_rounds,
        )
        self._progress = progress
        self._rng = np.random.default_rng(0)

    def _subsample(self, features: Array, max_count: int) -> Array:
        return self._rng.permutation(features)[:max_count]

    def _sample_pixels(self, groups: Sequence[ImageGroup]) -> dict[int, Array]:
        """Draws (pixels, 4) features for each label: up to as many of each, so that a rare class is not drowned."""
        drawn: dict[int, list[Array]] = defaultdict(list)
        quotas = apportion(_TUNING.max_images, groups)
        for done, (group, quota) in enumerate(zip(groups, quotas, strict=True), 1):
            for image in read_evenly(group, quota):
                features = pixel_features(image.rgb)
                labels = resize_labels(image.labels, size_of(features))
                for label in set(np.unique(labels).tolist()) - {UNLABELLED}:
                    drawn[label].append(self._subsample(features[labels == label], _TUNING.max_pixels_per_image))
            self._progress("Reading pictures", done, len(groups))
        return {
            label: self._subsample(np.concatenate(parts), _TUNING.max_pixels_per_class)
            for label, parts in drawn.items()
        }

    def fit(self, groups: Sequence[ImageGroup]) -> Model:
        """Trains a forest on pixels drawn from `groups`."""
        from sklearn.ensemble import RandomForestClassifier

        features_by_label = self._sample_pixels(groups)
        if not features_by_label:
            raise InputError(NO_LABELS_MESSAGE)
        all_features = np.concatenate(list(features_by_label.values()))
        feature_std = all_features.std(0)
        subclasses = [_subclass_labels(label, features, feature_std) for label, features in features_by_label.items()]
        classifier = RandomForestClassifier(
            _TUNING.trees,
            max_depth=_TUNING.max_depth,
            min_samples_leaf=_TUNING.min_leaf_pixels,
            random_state=0,
            n_jobs=-1,
        )
        classifier.fit(all_features, np.concatenate(subclasses))
        label_of_subclass = classifier.classes_ // _TUNING.subclasses
        subclass_to_output = np.eye(len(self._card.roles), dtype=np.float32)[label_of_subclass]
        trees = [estimator.tree_ for estimator in classifier.estimators_]
        return Model(self._card, Forest.from_sklearn(trees, subclass_to_output))
