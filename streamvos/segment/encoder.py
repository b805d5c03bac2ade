"""From a picture to pretrained features, on any torch device."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from safetensors.torch import load_file
from torch import Tensor

from recon import devices
from recon.pictures import Array, Size, size_for
from streamvos.errors import InputError
from streamvos.segment.backbones import PATCH_PX, Dino, MobileNet, Weights
from streamvos.segment.model_files import DINO, MOBILENET, WEIGHTS, Pretrained

TAPS = (6, 9, 12)
TOKEN_WIDTH = 384

MEAN, SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def choose_device(name: str = "auto") -> torch.device:
    try:
        return devices.choose_device(name)
    except LookupError as error:
        raise InputError(f"Device {name!r} is not available on this computer. Use --device auto, or cpu.") from error


def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it. Emulated, it is slower than float32."""
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def pretrained(source: Pretrained) -> Weights:
    return load_file(source.folder() / WEIGHTS)


def normalised(pixels: Tensor, mean: Sequence[float] = MEAN, spread: Sequence[float] = SPREAD) -> Tensor:
    """From (pictures, 3, height, width) between 0 and 1."""
    return (pixels - pixels.new_tensor(mean)[:, None, None]).div_(pixels.new_tensor(spread)[:, None, None])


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
        devices.keep_freed_memory()
        self.device, self.dtype = device, fast_dtype(device)
        self._dino = Dino(pretrained(DINO), TAPS, self.dtype).to(device)
        self._cnn = MobileNet(pretrained(MOBILENET), self.dtype).to(device)

    def precision(self) -> torch.autocast:
        """For running a decoder on these features."""
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def _pixels(self, rgb: Array | Tensor) -> Tensor:
        return torch.as_tensor(rgb, device=self.device).permute(0, 3, 1, 2) / 255

    def tokens(self, rgb: Array | Tensor) -> Tensor:
        """From uint8 (pictures, height, width, 3), with sides that are multiples of 14."""
        maps = self._dino(normalised(self._pixels(rgb)))
        return torch.cat(maps, 1).to(self.dtype, memory_format=torch.channels_last)

    def with_detail(self, tokens: Tensor, rgb: Array | Tensor) -> Features:
        pixels = self._pixels(rgb)
        red, green, blue = (F.avg_pool2d(pixels, 4) + 0.03).log().unbind(1)
        colour = torch.stack([red - green, blue - green, (red + green + blue) / 3], 1)
        return Features(tokens, self._cnn(normalised(pixels)), colour - colour.mean((2, 3), True))

    def encode(self, rgb: Tensor, meaning_pixels: int) -> Features:
        """`rgb` is already at `detail_size`, and on the device."""
        width, height = size_for((rgb.shape[2], rgb.shape[1]), meaning_pixels, PATCH_PX)
        planes = rgb.permute(0, 3, 1, 2)
        # torch shrinks bytes fastest on a CPU, and cannot on a GPU.
        planes = planes if self.device.type == "cpu" else planes.float()
        small = F.interpolate(planes, (height, width), mode="bicubic", antialias=True)
        return self.with_detail(self.tokens(small.permute(0, 2, 3, 1)), rgb)


def detail_size(size: Size, detail_pixels: int) -> Size:
    return size_for(size, detail_pixels, 16)
