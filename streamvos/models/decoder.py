"""The trained part of a model: a segmentation head from the backbones' features to logits."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from streamvos.config.tuning.models import MODELS
from streamvos.models.backbones import MobileNet
from streamvos.models.card import Role
from streamvos.models.encoder import TAPS, Features

_EMPTY_GROUP_LOGIT = -30.0
"""Stands for a probability of zero, but keeps differences of logits finite."""


def _conv_bn_relu(in_channels: int, out_channels: int, size: int = 1) -> nn.Module:
    convolution = nn.Conv2d(in_channels, out_channels, size, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True))


def upsample_like(maps: Tensor, like: Tensor) -> Tensor:
    """Resizes (N, C, H, W) maps bilinearly to the height and width of `like`."""
    return F.interpolate(maps, like.shape[2:], mode="bilinear")


def pool_logits(logits: Tensor, group_of_channel: Sequence[int], group_count: int) -> Tensor:
    """Merges the channels of (N, C, H, W) logits into groups by log-sum-exp, which adds up their probabilities.

    A channel whose group is not in `range(group_count)` is left out.
    """
    empty = torch.full_like(logits[:, 0], _EMPTY_GROUP_LOGIT)
    pooled = []
    for group in range(group_count):
        channels = [channel for channel, own_group in enumerate(group_of_channel) if own_group == group]
        pooled.append(logits[:, channels].logsumexp(1) if channels else empty)
    return torch.stack(pooled, 1)


def _compress_colour(colour: Tensor) -> Tensor:
    """Scales the log-chromaticity features and clips them softly."""
    gains = colour.new_tensor(MODELS.colour.gains)[:, None, None]
    return MODELS.colour.amplitude * torch.tanh(colour * gains)


def _colour_statistics(colour: Tensor) -> Tensor:
    """Gives each channel's mean and mean absolute deviation in blocks of 4x4: from stride 4 to stride 16."""
    mean = F.avg_pool2d(colour, 4)
    deviation = F.avg_pool2d((colour - upsample_like(mean, colour)).abs(), 4)
    return torch.cat([mean, deviation], 1)


@dataclass(frozen=True)
class DecoderLogits:
    """What a decoder predicts. All are float32 (images, channels, height, width)."""

    roles: Tensor
    """A channel for each `Role`, at stride 4."""
    classes: Tensor
    """A channel for each of the card's outputs, at stride 8."""
    token_classes: Tensor
    """The same from DINOv2's tokens alone, on their grid, for an auxiliary loss."""


class Decoder(nn.Module):
    """A top-down decoder, as in U-Net: upsamples DINOv2's tokens, merging in the CNN's maps at strides 16, 8 and 4.

    The attributes' names are those of the tensors in model files, so they cannot change. `meaning` projects the
    tokens, `detailN` projects the CNN's map at stride N, and `edges` refines the boundaries of the roles.
    """

    CLASS_HEADS = ("classes", "token_classes")
    """The layers that have a channel for each of the card's outputs."""

    def __init__(self, roles: Sequence[Role], token_width: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.roles = list(roles)
        channels4, channels8, channels16 = MobileNet.CHANNELS
        self.meaning = nn.Sequential(
            nn.Dropout2d(dropout),
            _conv_bn_relu(token_width * len(TAPS), 192),
            nn.Dropout2d(dropout),
            _conv_bn_relu(192, 96),
        )
        self.detail16 = nn.Sequential(nn.Dropout2d(dropout), _conv_bn_relu(channels16, 48))
        self.colour16 = _conv_bn_relu(6, 16)
        self.merge16 = _conv_bn_relu(96 + 48 + 16, 64, 3)
        self.detail8 = _conv_bn_relu(channels8, 32)
        self.merge8 = nn.Sequential(_conv_bn_relu(64 + 32, 48), _conv_bn_relu(48, 48, 3))
        self.narrow8 = nn.Conv2d(48, 24, 1)
        self.detail4 = nn.Conv2d(channels4 + 3, 24, 1)
        self.edges = nn.Sequential(nn.ReLU(), _conv_bn_relu(24, 24, 3), nn.Conv2d(24, len(Role), 1))
        self.classes = nn.Conv2d(48, len(roles), 1)
        self.token_classes = nn.Conv2d(96, len(roles), 1)

    def forward(self, features: Features) -> DecoderLogits:
        """Predicts the classes at stride 8, then pools them into roles and adds a correction at stride 4."""
        cnn4, cnn8, cnn16 = features.detail
        colour4 = _compress_colour(features.colour).to(cnn4.dtype, memory_format=torch.channels_last)
        colour16 = _colour_statistics(colour4)
        tokens = self.meaning(features.tokens)

        inputs16 = [upsample_like(tokens, cnn16), self.detail16(cnn16), self.colour16(colour16)]
        merged16 = self.merge16(torch.cat(inputs16, 1))
        merged8 = self.merge8(torch.cat([upsample_like(merged16, cnn8), self.detail8(cnn8)], 1))
        merged4 = upsample_like(self.narrow8(merged8), cnn4) + self.detail4(torch.cat([cnn4, colour4], 1))

        classes = self.classes(merged8).float()
        coarse_roles = pool_logits(classes, self.roles, len(Role))
        roles = upsample_like(coarse_roles, cnn4) + self.edges(merged4).float()
        return DecoderLogits(roles, classes, self.token_classes(tokens).float())
