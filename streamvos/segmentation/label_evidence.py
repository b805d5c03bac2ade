"""How far the user's labels, and not the recogniser, decide a keyframe, and the doubt that this leaves."""

from collections.abc import Sequence

import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize_labels
from streamvos.core.types import Array, Doubt
from streamvos.segmentation.flow_frame import FlowFrame
from streamvos.segmentation.score_maps import ScoreMaps

_GAIN = 1 + SEGMENTATION.score_maps.occluded_weight
_MAX_PREDICTED_WEIGHT = _GAIN / (1 - _GAIN * SEGMENTATION.fusion.memory)
"""The limit of the evidence that fusion gathers from predictions alone. Any more came from labels."""


def doubt_left(model_doubt: Doubt, view: FlowFrame, scores: ScoreMaps, labels: Array | None) -> Doubt:
    """Scales the recogniser's doubt by its share of the evidence behind the fused scores, averaged over the seabed.

    That share is none under the view's own `labels`, and small under labels that were propagated to it.
    """
    on_seabed = (scores.seabed > 0) & ~view.fixed
    if not on_seabed.any():
        return model_doubt
    model_share = _MAX_PREDICTED_WEIGHT / np.maximum(scores.weight, _MAX_PREDICTED_WEIGHT)
    if labels is not None:
        model_share[resize_labels(labels, view.grid) != UNLABELLED] = 0
    mean_share = float(model_share[on_seabed].mean())
    false_coral, missed_coral = model_doubt
    return mean_share * false_coral, mean_share * missed_coral


def mean_doubt(doubts: Sequence[Doubt], weights: Sequence[float]) -> Doubt:
    """Computes a weighted mean of doubts."""
    false_coral, missed_coral = np.average(doubts, axis=0, weights=weights).tolist()
    return false_coral, missed_coral
