"""The trained part of a model: from pretrained features to class scores."""

from collections.abc import Sequence
from enum import IntEnum

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from streamvos.segment.backbones import MobileNet
from streamvos.segment.encoder import TAPS, TOKEN_WIDTH, Features


class Role(IntEnum):
    """What a class means for cover."""

    SEABED = 0
    CORAL = 1
    NOT_SEABED = 2


def _layer(inputs: int, outputs: int, size: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, padding=size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def enlarge(maps: Tensor, like: Tensor) -> Tensor:
    return F.interpolate(maps, like.shape[2:], mode="bilinear")


class Decoder(nn.Module):
    """Works down from DINOv2's coarse meaning through the CNN's ever finer detail."""

    def __init__(self, roles: Sequence[Role], dropout: float = 0.0) -> None:
        super().__init__()
        self.members = [[i for i, role in enumerate(roles) if role == wanted] for wanted in Role]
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
        mottle = F.avg_pool2d((colour - enlarge(mean, colour)).abs(), 4)
        meaning = self.meaning(features.tokens)
        parts = [enlarge(meaning, coarse), self.detail16(coarse), self.colour16(torch.cat([mean, mottle], 1))]
        merged = self.merge16(torch.cat(parts, 1))
        merged = self.merge8(torch.cat([enlarge(merged, middle), self.detail8(middle)], 1))
        edges = self.edges(enlarge(self.narrow8(merged), fine) + self.detail4(torch.cat([fine, colour], 1)))
        classes = self.classes(merged).float()
        roles = torch.stack([classes[:, members].logsumexp(1) for members in self.members], 1)
        return enlarge(roles, fine) + edges.float(), classes, self.token_classes(meaning).float()
