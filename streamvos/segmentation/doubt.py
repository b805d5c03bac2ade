"""How much of a picture's seabed the recogniser may have called wrongly."""

from torch import Tensor

from streamvos.config.tuning.segmentation import SEGMENTATION

_TUNING = SEGMENTATION.doubt


def estimate_doubt(coral_scores: Tensor, on_seabed: Tensor, novelty: Tensor) -> tuple[float, float]:
    """The shares of the seabed whose coral score is within a margin of 0: above it, and below it.

    The margin grows with each pixel's novelty. All three maps have one shape.
    """
    margin = _TUNING.margin_score + _TUNING.novel_margin_score * novelty
    in_doubt = on_seabed & (coral_scores.abs() < margin)
    is_coral = coral_scores > 0
    seabed_px = on_seabed.sum().clamp(min=1)
    return float((in_doubt & is_coral).sum() / seabed_px), float((in_doubt & ~is_coral).sum() / seabed_px)
