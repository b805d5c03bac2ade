"""Spatial filters on (pictures, channels, height, width) tensors."""

import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.config.tuning.segmentation import SEGMENTATION

_TUNING = SEGMENTATION.recogniser


def gaussian_blur(maps: Tensor, sigma_px: float, padding: str = "replicate") -> Tensor:
    """Blurs each channel with a separable Gaussian. `padding` is a mode of `F.pad`."""
    radius_px = round(_TUNING.gaussian_radius_sigmas * sigma_px)
    channels = maps.shape[1]
    kernel = torch.exp(-0.5 * (torch.arange(-radius_px, radius_px + 1, device=maps.device) / sigma_px) ** 2)
    kernel = (kernel / kernel.sum()).expand(channels, 1, 1, -1)
    padded = F.pad(maps, (radius_px,) * 4, mode=padding)
    return F.conv2d(F.conv2d(padded, kernel, groups=channels), kernel.mT, groups=channels)


def unsharp_mask(scores: Tensor, limit: float) -> Tensor:
    """Sharpens scores, since features smear each pixel over its neighbours, closing gaps and erasing small colonies.

    Scores take part only up to `limit`, or the certainty of open water would raise a halo of coral round itself.
    """
    clipped = scores.clamp(-limit, limit)
    return scores + _TUNING.unsharp_amount * (clipped - gaussian_blur(clipped, _TUNING.unsharp_sigma_px))


def box_blur(maps: Tensor, radius_px: int) -> Tensor:
    """Averages each channel over a square, as far as that lies in the picture."""
    side = 2 * radius_px + 1
    columns = F.avg_pool2d(maps, (side, 1), stride=1, padding=(radius_px, 0), count_include_pad=False)
    return F.avg_pool2d(columns, (1, side), stride=1, padding=(0, radius_px), count_include_pad=False)


def _whitened(colour: Tensor) -> Tensor:
    """Rotates one picture's channels onto their principal axes, each with about unit variance."""
    channels = colour[0].flatten(1)
    standardised = channels / (channels.std(1, keepdim=True) + 1e-4)
    variances, axes = torch.linalg.eigh(torch.cov(standardised))
    whitening = axes / (variances + _TUNING.guide_jitter).sqrt()
    return (whitening.T @ standardised).view(colour.shape)


def guided_filter(scores: Tensor, colour: Tensor) -> Tensor:
    """Snaps one picture's scores to its edges, by a guided filter with a slope for each whitened colour channel."""
    radius_px = _TUNING.guide_radius_px
    guide = _whitened(colour)
    scores = scores.clamp(-_TUNING.guide_limit_score, _TUNING.guide_limit_score)
    guide_mean = box_blur(guide, radius_px)
    score_mean = box_blur(scores, radius_px)
    covariance = box_blur(guide * scores, radius_px) - guide_mean * score_mean
    variance = box_blur(guide * guide, radius_px) - guide_mean * guide_mean
    slopes = covariance / (variance + _TUNING.guide_penalty)
    intercepts = score_mean - (slopes * guide_mean).sum(1, keepdim=True)
    return (box_blur(slopes, radius_px) * guide).sum(1, keepdim=True) + box_blur(intercepts, radius_px)
