"""From a picture to pretrained features, on any torch device."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

from streamvos.core.allocator import keep_freed_memory
from streamvos.core.devices import fast_dtype, has_fast_int8
from streamvos.core.images import size_with_area
from streamvos.core.types import Array, Size
from streamvos.models.backbones import PATCH_PX, DinoV2, MobileNet, Weights
from streamvos.models.weight_files import DINO, MOBILENET, WEIGHTS, HubModel

TAPS = (6, 9, 12)
TOKEN_WIDTH = 384

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def load_weights(source: HubModel) -> Weights:
    return load_file(source.folder() / WEIGHTS)


def normalise_pixels(rgb: Tensor, mean: Sequence[float] = MEAN, spread: Sequence[float] = STD) -> Tensor:
    """From (pictures, height, width, 3) between 0 and 255, to the (pictures, 3, height, width) that networks take."""
    # A whole row at a time, since torch is ten times slower along an axis as short as three.
    means, spreads = (torch.tensor(values, device=rgb.device).repeat(rgb.shape[2]) for values in (mean, spread))
    rows = rgb.flatten(2).to(torch.float32, copy=True).sub_(255 * means).mul_(1 / (255 * spreads))
    return rows.view(rgb.shape).permute(0, 3, 1, 2)


@dataclass(frozen=True)
class Features:
    """All are (pictures, channels, height, width)."""

    tokens: Tensor
    """DINOv2's, with the TAPS side by side: what things are."""
    detail: list[Tensor]
    """The CNN's, at strides 4, 8 and 16: texture and edges."""
    colour: Tensor
    """At stride 4: log red/green, log blue/green and log brightness, less the picture's mean. So neither the water's
    tint nor the exposure shows in it, and ripple light only in the last."""

    def __getitem__(self, index: int) -> "Features":
        part = slice(index, index + 1)
        return Features(self.tokens[part], [maps[part] for maps in self.detail], self.colour[part])


class Encoder:
    def __init__(self, device: torch.device) -> None:
        keep_freed_memory()
        self.device, self.dtype = device, fast_dtype(device)
        self._dino = DinoV2(load_weights(DINO), TAPS, self.dtype).to(device)
        if has_fast_int8(device):
            self._dino.use_integers()
        self._cnn = MobileNet(load_weights(MOBILENET), self.dtype).to(device)

    def tokens(self, rgb: Array | Tensor) -> Tensor:
        """From uint8 (pictures, height, width, 3), with sides that are multiples of 14."""
        maps = self._dino(normalise_pixels(torch.as_tensor(rgb, device=self.device)))
        return torch.cat([m.to(self.dtype) for m in maps], 1).contiguous(memory_format=torch.channels_last)

    def with_detail(self, tokens: Tensor, rgb: Array | Tensor) -> Features:
        pixels = normalise_pixels(torch.as_tensor(rgb, device=self.device))
        planes = zip(F.avg_pool2d(pixels, 4).unbind(1), MEAN, STD, strict=True)
        red, green, blue = ((plane * spread + (mean + 0.03)).log_() for plane, mean, spread in planes)
        colour = torch.stack([red - green, blue - green, (red + green + blue) / 3], 1)
        return Features(tokens, self._cnn(pixels), colour - colour.mean((2, 3), True))

    def encode(self, rgb: Tensor, meaning_pixels: int) -> Features:
        """`rgb` is already at `detail_size`, and on the device."""
        width, height = size_with_area((rgb.shape[2], rgb.shape[1]), meaning_pixels, PATCH_PX)
        planes = rgb.permute(0, 3, 1, 2)
        # torch shrinks bytes fastest on a CPU, and cannot on a GPU.
        planes = planes if self.device.type == "cpu" else planes.float()
        small = F.interpolate(planes, (height, width), mode="bicubic", antialias=True)
        return self.with_detail(self.tokens(small.permute(0, 2, 3, 1)), rgb)


def detail_size(size: Size, detail_pixels: int) -> Size:
    return size_with_area(size, detail_pixels, 16)
