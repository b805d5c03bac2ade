"""Summarises the training images' DINOv2 tokens, so that a model can tell when footage is unlike them."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.config.tuning.training import TRAINING
from streamvos.learn.encoded_views import Sample
from streamvos.models.encoder import TAPS

_TUNING = TRAINING.prototypes


@dataclass(frozen=True)
class Prototypes:
    """Cluster centres of the last DINOv2 tap, and the threshold for novelty that goes with them."""

    vectors: Tensor
    """(n, token width), of unit length."""
    familiar_similarity: float
    """The cosine similarity to the nearest of them that all but the least typical training tokens reach."""


def fit_prototypes(samples: Sequence[Sample]) -> Prototypes:
    """Clusters the unit-length tokens of the unaugmented samples by k-means. With none, the first sample stands in."""
    from sklearn.cluster import KMeans

    samples = [sample for sample in samples if not sample.augmented] or samples[:1]
    stride = _TUNING.token_stride
    last_taps = [sample.tokens[::stride, ::stride].chunk(len(TAPS), 2)[-1].flatten(0, 1) for sample in samples]
    tokens = F.normalize(torch.cat(last_taps).float(), dim=1)
    count = min(_TUNING.max_count, _TUNING.max_per_view * len(samples))
    k_means = KMeans(count, init="random", n_init=1, max_iter=_TUNING.iterations, random_state=0).fit(tokens.numpy())
    vectors = F.normalize(torch.from_numpy(k_means.cluster_centers_), dim=1)
    similarity = (tokens @ vectors.T).amax(1)
    return Prototypes(vectors, float(similarity.quantile(_TUNING.novel_share)))
