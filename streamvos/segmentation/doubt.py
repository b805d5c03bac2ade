"""How much of a picture's seabed the recogniser may have called wrongly.

On a new reef a model's scores are mostly off together, in one direction. So each pixel gets a margin by which they may
be off, from signs that need no truth, and it is in doubt if a shift of that size would change its side.
All maps are (1, 1, height, width) at stride 4.
"""

import numpy as np
from torch import Tensor

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.types import Doubt
from streamvos.segmentation.filters import gaussian_blur

_TUNING = SEGMENTATION.doubt


def model_margin(similarity: Tensor, familiar_similarity: float) -> Tensor:
    """Gives the model's own margin, which grows as the cosine similarity to its training pictures falls."""
    strange, familiar = (familiar_similarity + offset for offset in _TUNING.similarity_offsets)
    strangeness = ((familiar - similarity) / (familiar - strange)).clamp(0, 1)
    return _TUNING.margin_score + _TUNING.strange_margin_score * strangeness


def taught_margin(margin: Tensor, taught_share: Tensor) -> Tensor:
    """Narrows a margin as far as the user's masks teach the seabed."""
    return margin.lerp(margin.clamp(max=_TUNING.taught_margin_score), taught_share)


def points_margin(margin: Tensor, taught_share: Tensor) -> Tensor:
    """Narrows a margin as far as labelled points teach the seabed."""
    return margin.lerp(margin.clamp(max=_TUNING.points_margin_score), taught_share)


def unconfirmed_changes(before: Tensor, after: Tensor, on_seabed: Tensor, point_count: float) -> Doubt:
    """Gives the shares of the seabed that points have made coral, and not coral, as far as they are too few to tell.

    However sure the scores have become, twenty points without coral do not show that there is none.
    """
    limit = _TUNING.unconfirmed_points / point_count
    seabed_px = on_seabed.sum().clamp(min=1)
    gained = float((on_seabed & (before <= 0) & (after > 0)).sum() / seabed_px)
    lost = float((on_seabed & (before > 0) & (after <= 0)).sum() / seabed_px)
    return min(gained, limit), min(lost, limit)


def blur_margin(log_brightness: Tensor, on_seabed: Tensor) -> float:
    """Gives the margin to add for detail that compression or blur has destroyed, from the ratio of two band passes."""
    fine_sigma_px, coarse_sigma_px = _TUNING.detail_sigmas_px
    smooth = gaussian_blur(log_brightness, fine_sigma_px)
    fine = ((log_brightness - smooth).abs() * on_seabed).sum()
    coarse = ((smooth - gaussian_blur(smooth, coarse_sigma_px)).abs() * on_seabed).sum()
    detail = float(fine / (coarse + 1e-6))
    return float(np.interp(detail, _TUNING.detail_range, (_TUNING.blur_margin_score, 0)))


def estimate_doubt(coral_scores: Tensor, on_seabed: Tensor, margin: Tensor) -> Doubt:
    """Gives the shares of the seabed whose coral score is within its margin of 0: above it, and below it."""
    in_doubt = on_seabed & (coral_scores.abs() < margin)
    is_coral = coral_scores > 0
    seabed_px = on_seabed.sum().clamp(min=1)
    return float((in_doubt & is_coral).sum() / seabed_px), float((in_doubt & ~is_coral).sum() / seabed_px)
