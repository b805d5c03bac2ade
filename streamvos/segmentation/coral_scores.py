"""Turns the model's logits, alone or with the few-shot scores, into a picture's coral scores.

All maps are (1, 1, height, width) at stride 4.
"""

import numpy as np
from torch import Tensor

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.models.card import Calibration, ModelCard
from streamvos.segmentation.few_shot import SupportStatistics
from streamvos.segmentation.filters import unsharp_mask

_MODEL = SEGMENTATION.recogniser
_BLEND = SEGMENTATION.support_blend


def calibrate(coral_logits: Tensor, on_seabed: Tensor, calibration: Calibration) -> Tensor:
    """Adds the model's offset, and adjusts the class prior towards the picture's own cover.

    A model pulls every picture's cover towards that of its training frames.
    """
    shifted = coral_logits + calibration.offset_logit
    cover = (shifted.sigmoid() * on_seabed).sum() / (on_seabed.sum() + 1)
    return shifted + calibration.prior_weight * cover.clamp(*_MODEL.prior_cover_range).logit()


def sharpened_model_scores(coral_logits: Tensor) -> Tensor:
    """Scales the model's logits to scores, and applies the unsharp mask."""
    return unsharp_mask(coral_logits / SEGMENTATION.logit_scale, _MODEL.unsharp_limit_score)


def support_familiarity(similarity: Tensor) -> Tensor:
    """Ramps cosine similarity to the support frames from 0, where their masks do not apply, to 1."""
    low, high = _BLEND.similarity_range
    return ((similarity - low) / (high - low)).clamp(0, 1)


def support_lead(support: SupportStatistics, similarity: Tensor, model_similarity: Tensor) -> Tensor:
    """How far the masks know each pixel better than the model does, from 0 to 1, by their cosine similarities to it.

    A few frames show few of a reef's species, and a classifier fitted to them takes the others for rock.
    """
    low, high = _BLEND.lead_range
    lead = ((similarity - model_similarity - low) / (high - low)).clamp(0, 1)
    return 1 - _model_relevance(support) * (1 - lead)


def taught_share(support: SupportStatistics, familiarity: Tensor) -> Tensor:
    """How far the masks say what is coral at each pixel and what is not, from 0 to 1."""
    return familiarity * _informativeness(support)


def blend_weight(support: SupportStatistics, familiarity: Tensor, card: ModelCard) -> Tensor:
    """The few-shot scores' share of each pixel, from 0 to 1. The model has the rest."""
    trained_by_user = card.kind == "decoder" and not card.knows_seabed
    usual_weight = _BLEND.support_weight_own_model if trained_by_user else _BLEND.support_weight
    model_weight = (1 - usual_weight) * _model_relevance(support)
    return taught_share(support, familiarity) * (1 - model_weight)


def blend_with_support(
    model: Tensor,
    corrections: Tensor,
    few_shot: Tensor,
    familiarity: Tensor,
    on_seabed: Tensor,
    support: SupportStatistics,
    card: ModelCard,
) -> Tensor:
    """Blends the model's coral scores with the few-shot ones, by `blend_weight`.

    As far as the masks lack coral or the rest, so that the few-shot scores mean nothing, `corrections` teach instead.
    """
    model = model + (1 - _informativeness(support)) * corrections
    relevance = _model_relevance(support)
    # One frame's masks place outlines well but judge the amount of coral poorly, so that leans on the model.
    mean_difference = ((model - few_shot) * on_seabed * familiarity).sum() / ((on_seabed * familiarity).sum() + 1)
    few_shot = few_shot + _BLEND.cover_anchor * relevance * mean_difference / support.frame_count**0.5
    few_shot = unsharp_mask(few_shot, _BLEND.unsharp_limit_score)
    model = relevance * model + relevance - 1  # an irrelevant model finds nothing anywhere
    weight = blend_weight(support, familiarity, card)
    blended = weight * few_shot + (1 - weight) * model
    # Smoothing closes the gaps in dense coral, and erases small colonies in sparse coral, which this offsets.
    cover = ((blended > 0) & on_seabed).sum() / (on_seabed.sum() + 1)
    majority_logit = cover.clamp(*_BLEND.minority_cover_range).logit()
    return blended - _BLEND.minority_gain * taught_share(support, familiarity) * majority_logit


def _informativeness(support: SupportStatistics) -> float:
    """From 0, for masks that are all coral or have none, to 1."""
    area_squared = support.minority_area_frames**2
    return area_squared / (area_squared + _BLEND.half_weight_area_frames**2)


def _model_relevance(support: SupportStatistics) -> float:
    """From 1 down to 0, if informative masks mark something else than the model does, such as sponges."""
    agreement = float(np.clip(support.model_agreement / _BLEND.full_agreement, 0, 1))
    return 1 - (1 - agreement) * _informativeness(support) * support.agreement_evidence
