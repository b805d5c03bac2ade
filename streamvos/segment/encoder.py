"""From a picture to pretrained features, on any torch device."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file
from torch import Tensor

from recon.pictures import Array, Size, resize, size_for, size_of
from streamvos.errors import InputError
from streamvos.segment.backbones import PATCH_PX, Dino, MobileNet, Weights

DINO = "timm/vit_small_patch14_reg4_dinov2.lvd142m"
MOBILENET = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
TAPS = (6, 9, 12)
TOKEN_WIDTH = 384

_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def choose_device(name: str = "auto") -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"Device {name!r} is not available on this computer. Use --device auto, or cpu.") from error
    return device


def fast_dtype(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it. Emulated, it is slower than float32."""
    if device.type != "cpu":
        return torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else torch.float32


def pretrained(repository: str) -> Weights:
    """The cache is asked first, so that a ship without internet never waits on the network."""
    path = try_to_load_from_cache(repository, "model.safetensors")
    if not isinstance(path, str):
        try:
            path = hf_hub_download(repository, "model.safetensors")
        except OSError as error:
            raise InputError(
                f"{repository}: could not be downloaded from huggingface.co. Run once with internet access."
            ) from error
    return load_file(path)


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


class Encoder:
    def __init__(self, device: torch.device) -> None:
        self.device, self.dtype = device, fast_dtype(device)
        self._dino = Dino(pretrained(DINO), TAPS, self.dtype).to(device)
        self._cnn = MobileNet(pretrained(MOBILENET), self.dtype).to(device)
        self._mean, self._spread = (torch.tensor(v, device=device)[:, None, None] for v in (_MEAN, _SPREAD))

    def precision(self) -> torch.autocast:
        """For running a decoder on these features."""
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def _pixels(self, rgb: Array | Tensor) -> Tensor:
        return torch.as_tensor(rgb, device=self.device).permute(0, 3, 1, 2) / 255

    def tokens(self, rgb: Array | Tensor) -> Tensor:
        """From uint8 (pictures, height, width, 3), with sides that are multiples of 14."""
        maps = self._dino((self._pixels(rgb) - self._mean) / self._spread)
        return torch.cat(maps, 1).to(self.dtype, memory_format=torch.channels_last)

    def with_detail(self, tokens: Tensor, rgb: Array | Tensor) -> Features:
        pixels = self._pixels(rgb)
        red, green, blue = (F.avg_pool2d(pixels, 4) + 0.03).log().unbind(1)
        colour = torch.stack([red - green, blue - green, (red + green + blue) / 3], 1)
        return Features(tokens, self._cnn((pixels - self._mean) / self._spread), colour - colour.mean((2, 3), True))

    def encode(self, rgb: Array, meaning_pixels: int) -> Features:
        """`rgb` is one picture, already at `detail_size`."""
        small = resize(rgb, size_for(size_of(rgb), meaning_pixels, PATCH_PX))
        return self.with_detail(self.tokens(small[None].copy()), rgb[None].copy())


def detail_size(size: Size, detail_pixels: int) -> Size:
    return size_for(size, detail_pixels, 16)
