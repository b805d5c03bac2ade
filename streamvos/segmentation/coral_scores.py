"""Turns the model's logits, alone or with the few-shot scores, into a picture's coral scores.

All maps are (1, 1, height, width) at stride 4.
"""

import numpy as np
from torch import Tensor

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.models.card import ModelCard
from streamvos.segmentation.few_shot import SupportStatistics
from streamvos.segmentation.filters import unsharp_mask

_MODEL = SEGMENTATION.recogniser
_BLEND = SEGMENTATION.support_blend


def adjust_class_prior(coral_logits: Tensor, on_seabed: Tensor) -> Tensor:
    """Shifts the logits towards the picture's own cover, which a model pulls towards that of its training frames."""
    cover = (coral_logits.sigmoid() * on_seabed).sum() / (on_seabed.sum() + 1)
    prior_logit = cover.clamp(*_MODEL.prior_cover_range).logit()
    return coral_logits + _MODEL.prior_weight * prior_logit + _MODEL.prior_offset_logit


def sharpened_model_scores(coral_logits: Tensor) -> Tensor:
    """Scales the model's logits to scores, and applies the unsharp mask."""
    return unsharp_mask(coral_logits / SEGMENTATION.logit_scale, _MODEL.unsharp_limit_score)


def support_familiarity(similarity: Tensor) -> Tensor:
    """Ramps cosine similarity to the support frames from 0, where their masks do not apply, to 1."""
    low, high = _BLEND.similarity_range
    return ((similarity - low) / (high - low)).clamp(0, 1)


def blend_weight(support: SupportStatistics, familiarity: Tensor, card: ModelCard) -> Tensor:
    """The few-shot scores' share of each pixel, from 0 to 1. The model has the rest."""
    trained_by_user = card.kind == "decoder" and not card.knows_seabed
    usual_weight = _BLEND.support_weight_own_model if trained_by_user else _BLEND.support_weight
    model_weight = (1 - usual_weight) * _model_relevance(support)
    return familiarity * _informativeness(support) * (1 - model_weight)


def blend_with_support(
    model: Tensor, few_shot: Tensor, familiarity: Tensor, on_seabed: Tensor, support: SupportStatistics, card: ModelCard
) -> Tensor:
    """Blends the model's coral scores with the few-shot ones, by `blend_weight`."""
    relevance = _model_relevance(support)
    # One frame's masks place outlines well but judge the amount of coral poorly, so that leans on the model.
    mean_difference = ((model - few_shot) * on_seabed * familiarity).sum() / ((on_seabed * familiarity).sum() + 1)
    few_shot = few_shot + _BLEND.cover_anchor * relevance * mean_difference / support.frame_count**0.5
    few_shot = unsharp_mask(few_shot, _BLEND.unsharp_limit_score)
    model = relevance * model + relevance - 1  # an irrelevant model finds nothing anywhere
    weight = blend_weight(support, familiarity, card)
    return weight * few_shot + (1 - weight) * model


def _informativeness(support: SupportStatistics) -> float:
    """From 0, for masks that are all coral or have none, to 1."""
    area_squared = support.minority_area_frames**2
    return area_squared / (area_squared + _BLEND.half_weight_area_frames**2)


def _model_relevance(support: SupportStatistics) -> float:
    """From 1 down to 0, if informative masks mark something else than the model does, such as sponges."""
    agreement = float(np.clip(support.model_agreement / _BLEND.full_agreement, 0, 1))
    informativeness = _informativeness(support)
    return agreement * informativeness + 1 - informativeness
