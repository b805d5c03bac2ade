"""Spatial filters on (pictures, channels, height, width) tensors."""

import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.config.tuning.segmentation import SEGMENTATION

_TUNING = SEGMENTATION.recogniser


def gaussian_blur(maps: Tensor, sigma_px: float) -> Tensor:
    """Blurs each channel with a separable Gaussian, replicating the edges."""
    radius_px = round(_TUNING.gaussian_radius_sigmas * sigma_px)
    channels = maps.shape[1]
    kernel = torch.exp(-0.5 * (torch.arange(-radius_px, radius_px + 1, device=maps.device) / sigma_px) ** 2)
    kernel = (kernel / kernel.sum()).expand(channels, 1, 1, -1)
    padded = F.pad(maps, (radius_px,) * 4, mode="replicate")
    return F.conv2d(F.conv2d(padded, kernel, groups=channels), kernel.mT, groups=channels)


def unsharp_mask(scores: Tensor, limit: float) -> Tensor:
    """Sharpens scores, since features smear each pixel over its neighbours, closing gaps and erasing small colonies.

    Scores take part only up to `limit`, or the certainty of open water would raise a halo of coral round itself.
    """
    clipped = scores.clamp(-limit, limit)
    return scores + _TUNING.unsharp_amount * (clipped - gaussian_blur(clipped, _TUNING.unsharp_sigma_px))
