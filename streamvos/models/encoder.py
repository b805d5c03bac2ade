"""Extracts the frozen backbones' features from images, on any torch device."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from streamvos.config.tuning.models import MODELS
from streamvos.core.allocator import keep_freed_memory
from streamvos.core.devices import fast_dtype, has_fast_int8
from streamvos.core.errors import InputError
from streamvos.core.images import size_with_area
from streamvos.core.types import NO_MARGINS, Array, Margins, Size
from streamvos.models.backbones import PATCH_PX, DinoV2, MobileNet, Weights
from streamvos.models.card import DEFAULT_BACKBONE, BackboneName
from streamvos.models.weight_files import BACKBONES, MOBILENET, WEIGHTS, Backbone, HubModel
from streamvos.models.white_balance import grey_world

TAPS = (6, 9, 12)
"""The DINOv2 blocks whose tokens are used, counted from 1."""
FINEST_STRIDE = 4
"""Of the CNN's first map, the colour features and a model's logits."""
_COARSEST_STRIDE = 16

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


def load_weights(source: HubModel) -> Weights:
    """Reads a backbone's checkpoint, downloading it if need be."""
    path = source.folder() / WEIGHTS
    try:
        return load_file(path)
    except SafetensorError as error:
        raise InputError(
            f"{path}: is cut short or damaged. Delete it, and run `streamvos doctor` with internet access."
        ) from error


def normalise_pixels(rgb: Tensor, mean: Sequence[float] = IMAGENET_MEAN, std: Sequence[float] = IMAGENET_STD) -> Tensor:
    """Standardises (images, height, width, 3) from 0 to 255 into the (images, 3, height, width) that networks take."""
    # A whole row at a time, since torch is ten times slower along an axis as short as three.
    width = rgb.shape[2]
    row_mean = torch.tensor(mean, device=rgb.device).repeat(width)
    row_std = torch.tensor(std, device=rgb.device).repeat(width)
    rows = rgb.flatten(2).to(torch.float32, copy=True).sub_(255 * row_mean).mul_(1 / (255 * row_std))
    return rows.view(rgb.shape).permute(0, 3, 1, 2)


def _log_chromaticity(pixels: Tensor) -> Tensor:
    """Computes `Features.colour` from standardised pixels."""
    planes = zip(F.avg_pool2d(pixels, FINEST_STRIDE).unbind(1), IMAGENET_MEAN, IMAGENET_STD, strict=True)
    red, green, blue = ((plane * std + (mean + MODELS.colour.log_offset)).log_() for plane, mean, std in planes)
    colour = torch.stack([red - green, blue - green, (red + green + blue) / 3], 1)
    return colour - colour.mean((2, 3), keepdim=True)


@dataclass(frozen=True)
class Features:
    """The feature maps of a batch of images. All are (images, channels, height, width)."""

    tokens: Tensor
    """DINOv2's patch tokens, with the TAPS concatenated: what things are."""
    detail: list[Tensor]
    """The CNN's maps, at strides 4, 8 and 16: texture and edges."""
    colour: Tensor
    """At stride 4: log red/green, log blue/green and log brightness, less the image's mean. So neither the water's
    tint nor the exposure shows in it, and ripple light only in the last."""

    def __getitem__(self, index: int) -> Features:
        """Selects one image, as a batch of one."""
        one = slice(index, index + 1)
        return Features(self.tokens[one], [maps[one] for maps in self.detail], self.colour[one])


@lru_cache(maxsize=1)
def _load_dino(backbone: Backbone, device: torch.device, dtype: torch.dtype, quantised: bool) -> DinoV2:
    """Builds DINOv2 once for all the runs of a process, which share it, since it is large and never changes."""
    dino = DinoV2(load_weights(backbone.source), TAPS, dtype).to(device)
    if quantised:
        dino.quantise(backbone.int8_attention)
    return dino


class Encoder:
    """Runs DINOv2 and MobileNet in the device's fastest precision.

    Images are RGB, (images, height, width, 3), and have each been through `balance`.
    """

    def __init__(self, device: torch.device, backbone: BackboneName = DEFAULT_BACKBONE) -> None:
        keep_freed_memory()
        self.device = device
        self.dtype = fast_dtype(device)
        self.backbone = BACKBONES[backbone]
        self._dino = _load_dino(self.backbone, device, self.dtype, has_fast_int8(device))
        self._cnn = MobileNet(load_weights(MOBILENET), self.dtype).to(device)

    def balance(self, rgb: Array) -> Array:
        """White-balances one uint8 image, if this backbone's decoders were trained so."""
        return grey_world(rgb) if self.backbone.white_balanced else rgb

    def dino_size(self, size: Size, meaning_pixels: int) -> Size:
        """Gives DINOv2's input size for an image, with sides that are whole patches."""
        pixels = max(round(meaning_pixels * self.backbone.pixel_share), MODELS.min_dino_pixels)
        return size_with_area(size, pixels, PATCH_PX)

    def dino_tokens(self, rgb: Array | Tensor) -> Tensor:
        """Computes `Features.tokens`, for images whose sides are multiples of PATCH_PX."""
        taps = self._dino(normalise_pixels(torch.as_tensor(rgb, device=self.device)))
        return torch.cat([tap.to(self.dtype) for tap in taps], 1).contiguous(memory_format=torch.channels_last)

    def encode_with_tokens(self, rgb: Array | Tensor, tokens: Tensor) -> Features:
        """Computes the CNN's and the colour features of images whose DINOv2 tokens are already known."""
        pixels = normalise_pixels(torch.as_tensor(rgb, device=self.device))
        return Features(tokens, self._cnn(pixels), _log_chromaticity(pixels))

    def encode(self, rgb: Tensor, meaning_pixels: int, bars: Margins = NO_MARGINS) -> Features:
        """Computes all features of images on the device at `detail_size`.

        DINOv2 sees only what lies between the `bars`, at about `dino_size`. Its outermost tokens stand in for them.
        """
        top, bottom, left, right = bars
        content_share = max((1 - top - bottom) * (1 - left - right), MODELS.min_content_share)
        width, height = self.dino_size((rgb.shape[2], rgb.shape[1]), round(meaning_pixels / content_share))
        planes = rgb.permute(0, 3, 1, 2)
        if self.device.type != "cpu":  # torch shrinks bytes fastest on a CPU, and cannot on a GPU
            planes = planes.float()
        resized = F.interpolate(planes, (height, width), mode="bicubic", antialias=True)
        bars_px = (left * width, right * width, top * height, bottom * height)
        bar_tokens = [int(bar_px / PATCH_PX) for bar_px in bars_px]
        content = F.pad(resized, [-PATCH_PX * count for count in bar_tokens])
        tokens = self.dino_tokens(content.permute(0, 2, 3, 1))
        return self.encode_with_tokens(rgb, F.pad(tokens, bar_tokens, mode="replicate"))


def detail_size(size: Size, detail_pixels: int) -> Size:
    """Gives the CNN's input size for an image: about `detail_pixels` in area, with sides that its strides divide."""
    return size_with_area(size, detail_pixels, _COARSEST_STRIDE)
