"""Cuts what is too far or too dark alike for rock and for coral.

Training labels outline a colony however far away it is, and call the rock round it background. A model that copies
them counts the colony and not its rock, which raises the cover.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.models.decoder import upsample_like
from streamvos.segmentation.filters import box_blur, gaussian_blur

_TUNING = SEGMENTATION.range_gate
_MIN_PROBABILITY = 1e-5


def _textured(log_brightness: Tensor) -> Tensor:
    """Ramps from 0 in open water and black holes to 1 where shapes can be made out."""
    deviation = (log_brightness - box_blur(log_brightness, _TUNING.contrast_radius_px)).abs()
    contrast = box_blur(deviation, _TUNING.contrast_radius_px)
    low, high = _TUNING.contrast_range
    return ((contrast - low) / (high - low)).clamp(0, 1)


def gate_by_range(logits: Tensor, out_of_range_share: Tensor, colour: Tensor) -> Tensor:
    """Decides anew what is in range, by a smoothed majority vote that is blind to coral, and gives the new logits.

    `logits` are those of coral and seabed, and `colour` is `Features.colour`. `out_of_range_share` is how much of each
    pixel's probability of not being seabed is that of being far or dark, and not of being a fish or gear.
    """
    seabed = logits[:, 1:].sigmoid()
    distant_seabed = (1 - seabed) * out_of_range_share * _textured(colour[:, 2:])
    votes = F.avg_pool2d(torch.cat([seabed, distant_seabed], 1), _TUNING.cell_px)
    near, distant = gaussian_blur(votes, _TUNING.vote_sigma_cells, padding="constant").add(_MIN_PROBABILITY).split(1, 1)
    in_range = upsample_like(_TUNING.steepness * (near / distant).log(), seabed).sigmoid()
    gated = ((seabed + distant_seabed) * in_range).logit(_MIN_PROBABILITY).clamp(min=_TUNING.min_logit)
    # Open water keeps its own certainty, so that a mask's shift of the logits admits a far wall before it.
    is_hidden = seabed + distant_seabed < 0.5
    return torch.cat([logits[:, :1], torch.where(is_hidden, logits[:, 1:], gated)], 1)
