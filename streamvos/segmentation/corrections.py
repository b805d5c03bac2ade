"""Carries the model's mistakes on the user's masks over to seabed that looks the same, by kernel ridge regression.

It learns from masks that show only coral, or none, in which a classifier would have nothing to tell apart.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize
from streamvos.core.types import Array
from streamvos.models.decoder import upsample_like
from streamvos.models.encoder import Features
from streamvos.segmentation.few_shot import unit_tokens

_TUNING = SEGMENTATION.corrections


@dataclass(frozen=True)
class TokenErrors:
    """How wrong the model was under each labelled token of a support frame."""

    tokens: Tensor
    """(n, channels) unit vectors."""
    errors: Tensor
    """(n,): what its coral scores there lack to be on the right side by a margin. 0 where they were."""

    @classmethod
    def measure(cls, features: Features, scores: Tensor, labels: Array, is_coral: Array) -> Self:
        """Averages the hinge error of the model's `scores`, (1, 1, height, width), over each token."""
        size = (scores.shape[3], scores.shape[2])
        coral_share, labelled_share = (
            torch.as_tensor(resize(mask.astype(np.float32), size), device=scores.device)[None, None]
            for mask in (is_coral, labels != UNLABELLED)
        )
        too_low = (_TUNING.margin_score - scores).clamp(min=0)
        too_high = (_TUNING.margin_score + scores).clamp(min=0)
        errors = coral_share * too_low - (labelled_share - coral_share) * too_high
        _, _, rows, columns = features.tokens.shape
        grid = (rows, columns)
        error_sums, shares = (F.adaptive_avg_pool2d(x, grid).flatten() for x in (errors, labelled_share))
        tokens = unit_tokens(features)
        labelled = shares > _TUNING.min_labelled_share
        # Marks on coral alone would raise every score, so what is unlabelled and unlike them is held where it is.
        resembles_labelled = (tokens @ tokens[labelled].T > _TUNING.resembling_similarity).any(1)
        token_errors = torch.where(labelled, error_sums / shares, 0)
        used = labelled | ~resembles_labelled
        return cls(tokens[used], token_errors[used])


class Corrections:
    """Predicts what to add to the model's coral scores. That fades to nothing away from the labelled tokens."""

    def __init__(self, frames: Sequence[TokenErrors], cosine_scale: float = _TUNING.cosine_scale) -> None:
        self._cosine_scale = cosine_scale
        tokens = torch.cat([frame.tokens for frame in frames])
        errors = torch.cat([frame.errors for frame in frames])
        step = 1 + len(tokens) // _TUNING.max_tokens
        self._tokens = tokens[::step]
        gram = self._kernel(self._tokens)
        gram.diagonal().add_(_TUNING.penalty)
        self._coefficients = torch.linalg.solve(gram, errors[::step])

    def _kernel(self, tokens: Tensor) -> Tensor:
        return ((tokens @ self._tokens.T - 1) / self._cosine_scale).exp_()

    def predict(self, features: Features) -> Tensor:
        """Gives a picture's corrections, (1, 1, height, width) at stride 4."""
        corrections = self._kernel(unit_tokens(features)) @ self._coefficients
        return upsample_like(corrections.view(1, 1, *features.tokens.shape[2:]), features.colour)
