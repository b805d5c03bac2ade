"""The trained part of a model: from pretrained features to class scores."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from streamvos.models.backbones import MobileNet
from streamvos.models.card import Role
from streamvos.models.encoder import TAPS, TOKEN_WIDTH, Features

_NEVER = -30.0
"""The logit of a group that has no outputs."""


def _layer(inputs: int, outputs: int, size: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def upsample_like(maps: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(maps, like.shape[2:], mode="bilinear")


def pool_logits(logits: Tensor, groups: Sequence[int], count: int) -> Tensor:
    """The logit of each group from 0 up to `count`, given the group of each channel."""
    members = ([i for i, group in enumerate(groups) if group == wanted] for wanted in range(count))
    never = torch.full_like(logits[:, 0], _NEVER)
    return torch.stack([logits[:, channels].logsumexp(1) if channels else never for channels in members], 1)


class Decoder(nn.Module):
    """Works down from DINOv2's coarse meaning through the CNN's ever finer detail."""

    def __init__(self, roles: Sequence[Role], dropout: float = 0.0) -> None:
        super().__init__()
        self.roles = list(roles)
        fine, middle, coarse = MobileNet.CHANNELS
        self.meaning = nn.Sequential(
            nn.Dropout2d(dropout), _layer(TOKEN_WIDTH * len(TAPS), 192), nn.Dropout2d(dropout), _layer(192, 96)
        )
        self.detail16 = nn.Sequential(nn.Dropout2d(dropout), _layer(coarse, 48))
        self.colour16 = _layer(6, 16)
        self.merge16 = _layer(96 + 48 + 16, 64, 3)
        self.detail8 = _layer(middle, 32)
        self.merge8 = nn.Sequential(_layer(64 + 32, 48), _layer(48, 48, 3))
        self.narrow8 = nn.Conv2d(48, 24, 1)
        self.detail4 = nn.Conv2d(fine + 3, 24, 1)
        self.edges = nn.Sequential(nn.ReLU(), _layer(24, 24, 3), nn.Conv2d(24, len(Role), 1))
        self.classes = nn.Conv2d(48, len(roles), 1)
        self.token_classes = nn.Conv2d(96, len(roles), 1)

    def forward(self, features: Features) -> tuple[Tensor, Tensor, Tensor]:
        """Logits of the roles at stride 4, of the classes at stride 8, and of the classes from the tokens alone."""
        fine, middle, coarse = features.detail
        colour = 2 * torch.tanh(features.colour * features.colour.new_tensor([3, 3, 1])[:, None, None])
        colour = colour.to(fine.dtype, memory_format=torch.channels_last)
        mean = F.avg_pool2d(colour, 4)
        mottle = F.avg_pool2d((colour - upsample_like(mean, colour)).abs(), 4)
        meaning = self.meaning(features.tokens)
        parts = [upsample_like(meaning, coarse), self.detail16(coarse), self.colour16(torch.cat([mean, mottle], 1))]
        merged = self.merge16(torch.cat(parts, 1))
        merged = self.merge8(torch.cat([upsample_like(merged, middle), self.detail8(middle)], 1))
        edges = self.edges(upsample_like(self.narrow8(merged), fine) + self.detail4(torch.cat([fine, colour], 1)))
        classes = self.classes(merged).float()
        roles = pool_logits(classes, self.roles, len(Role))
        return upsample_like(roles, fine) + edges.float(), classes, self.token_classes(meaning).float()
