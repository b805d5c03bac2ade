"""The two frozen, pretrained backbones, DINOv2 and MobileNetV4, for inference only.

They are written out here, not imported from timm or transformers, because those take seconds to import and timm
needs torchvision. It also lets us fold the normalisation layers into the weights and stop at the last block we use.
"""

from collections.abc import Mapping, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from streamvos.config.tuning.models import MODELS
from streamvos.models.int8_linear import Int8Linear

Weights = Mapping[str, Tensor]
"""A checkpoint's tensors, under timm's names."""

PATCH_PX = 14
"""Side of the square of pixels that one DINOv2 token stands for."""
_HEAD_WIDTH = 64


def _linear(weights: Weights, name: str, layer_scale: Tensor | None = None) -> nn.Linear:
    """Builds a linear layer, with the LayerScale that follows it folded in."""
    weight = weights[f"{name}.weight"]
    bias = weights[f"{name}.bias"]
    if layer_scale is not None:
        weight = weight * layer_scale[:, None]
        bias = bias * layer_scale
    out_features, in_features = weight.shape
    layer = nn.Linear(in_features, out_features, device="meta")
    layer.weight = nn.Parameter(weight)
    layer.bias = nn.Parameter(bias)
    return layer


def _layer_norm(weights: Weights, name: str) -> nn.LayerNorm:
    layer = nn.LayerNorm(len(weights[f"{name}.bias"]), eps=1e-6)
    layer.load_state_dict({key: weights[f"{name}.{key}"] for key in ("weight", "bias")})
    return layer


def _attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """Scaled dot-product attention. All are (images, heads, tokens, head width)."""
    if query.device.type != "cpu" or query.dtype == torch.float32:
        return F.scaled_dot_product_attention(query, key, value)
    # torch's fused CPU kernel gains nothing from bfloat16. Plain products, a head at a time, take a third as long.
    scaled_query = query * _HEAD_WIDTH**-0.5
    heads = zip(scaled_query.flatten(0, 1), key.flatten(0, 1), value.flatten(0, 1), strict=True)
    return torch.stack([(q @ k.T).softmax(-1) @ v for q, k, v in heads]).view(query.shape)


class _TransformerBlock(nn.Module):
    """A pre-norm ViT block: self-attention, then an MLP."""

    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        self.norm1 = _layer_norm(weights, f"{name}.norm1")
        self.qkv = _linear(weights, f"{name}.attn.qkv")
        self.proj = _linear(weights, f"{name}.attn.proj", weights[f"{name}.ls1.gamma"])
        self.norm2 = _layer_norm(weights, f"{name}.norm2")
        self.fc1 = _linear(weights, f"{name}.mlp.fc1")
        self.fc2 = _linear(weights, f"{name}.mlp.fc2", weights[f"{name}.ls2.gamma"])

    def forward(self, tokens: Tensor, dtype: torch.dtype) -> Tensor:
        # The residual stream stays in float32: in half precision its rounding errors add up over the blocks.
        qkv = self.qkv(self.norm1(tokens).to(dtype))
        query, key, value = qkv.unflatten(-1, (3, -1, _HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        tokens = tokens + self.proj(_attention(query, key, value).transpose(1, 2).flatten(2))
        return tokens + self.fc2(F.gelu(self.fc1(self.norm2(tokens).to(dtype))))


class DinoV2(nn.Module):
    """DINOv2 with registers. Gives the normalised patch tokens after each block in `taps`, counted from 1."""

    def __init__(self, weights: Weights, taps: Sequence[int], dtype: torch.dtype) -> None:
        super().__init__()
        self.taps = tuple(taps)
        self.dtype = dtype
        width = len(weights["norm.bias"])
        self.patch_embedding = nn.Conv2d(3, width, PATCH_PX, PATCH_PX)
        self.patch_embedding.load_state_dict({key: weights[f"patch_embed.proj.{key}"] for key in ("weight", "bias")})
        side = round(weights["pos_embed"].shape[1] ** 0.5)
        self.position_embedding = nn.Buffer(weights["pos_embed"].reshape(1, side, side, width).permute(0, 3, 1, 2))
        self.prefix_tokens = nn.Buffer(torch.cat([weights["cls_token"], weights["reg_token"]], 1))
        self.blocks = nn.ModuleList(_TransformerBlock(weights, f"blocks.{i}") for i in range(max(taps)))
        self.norm = _layer_norm(weights, "norm")
        self._positions_by_grid: dict[torch.Size, Tensor] = {}
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                layer.to(dtype)
        self.requires_grad_(False)

    def quantise(self, with_attention: bool) -> None:
        """Switches the linear layers after the first block to 8-bit integers, perhaps but for the queries and keys."""
        names = ("qkv", "proj", "fc1", "fc2") if with_attention else ("proj", "fc1", "fc2")
        for block in self.blocks[MODELS.quantisation.float_blocks :]:
            for name in names:
                setattr(block, name, Int8Linear(getattr(block, name)))

    def _positions(self, grid: torch.Size) -> Tensor:
        """Resizes the position embedding to a grid of patches, once for each grid."""
        if grid not in self._positions_by_grid:
            self._positions_by_grid[grid] = F.interpolate(self.position_embedding, grid, mode="bicubic", antialias=True)
        return self._positions_by_grid[grid]

    def forward(self, images: Tensor) -> list[Tensor]:
        """Encodes normalised (N, 3, H, W) images as one (N, C, H / 14, W / 14) map for each tap."""
        patches = self.patch_embedding(images)
        grid = patches.shape[2:]
        tokens = (patches + self._positions(grid)).flatten(2).transpose(1, 2)
        tokens = torch.cat([self.prefix_tokens.expand(len(images), -1, -1), tokens], 1)
        maps = []
        for depth, block in enumerate(self.blocks, 1):
            tokens = block(tokens, self.dtype)
            if depth in self.taps:
                patch_tokens = tokens[:, self.prefix_tokens.shape[1] :]
                maps.append(self.norm(patch_tokens).transpose(1, 2).unflatten(2, grid))
        return maps


def _convolution(weights: Weights, name: str, norm: str, stride: int = 1, relu: bool = True) -> nn.Module:
    """Builds a convolution with its batch norm folded in. A kernel with one input channel is depthwise."""
    kernel = weights[f"{name}.weight"]
    gain = weights[f"{norm}.weight"] / (weights[f"{norm}.running_var"] + 1e-5).sqrt()
    out_channels, channels_per_group, size, _ = kernel.shape
    groups = out_channels if channels_per_group == 1 else 1
    layer = nn.Conv2d(channels_per_group * groups, out_channels, size, stride, size // 2, groups=groups, device="meta")
    layer.weight = nn.Parameter(kernel * gain[:, None, None, None])
    layer.bias = nn.Parameter(weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain)
    return nn.Sequential(layer, nn.ReLU(inplace=True)) if relu else layer


def _convolution_stage(weights: Weights, name: str) -> list[nn.Module]:
    """Builds two convolutions, of which the first halves the resolution."""
    return [
        _convolution(weights, f"{name}.0.conv", f"{name}.0.bn1", stride=2),
        _convolution(weights, f"{name}.1.conv", f"{name}.1.bn1"),
    ]


class _InvertedBottleneck(nn.Module):
    """MobileNetV4's universal inverted bottleneck, in which either depthwise convolution may be absent."""

    def __init__(self, weights: Weights, name: str, stride: int) -> None:
        super().__init__()
        self.residual = stride == 1
        self.layers = nn.Sequential()
        for part in ("dw_start", "pw_exp", "dw_mid", "pw_proj"):
            if f"{name}.{part}.conv.weight" in weights:
                part_stride = stride if part == "dw_mid" else 1
                relu = part in ("pw_exp", "dw_mid")
                self.layers.append(_convolution(weights, f"{name}.{part}.conv", f"{name}.{part}.bn", part_stride, relu))

    def forward(self, maps: Tensor) -> Tensor:
        result: Tensor = self.layers(maps)
        return result + maps if self.residual else result


class MobileNet(nn.Module):
    """MobileNetV4-small, up to its stage at stride 16."""

    CHANNELS = (32, 64, 96)
    """Of the maps at strides 4, 8 and 16."""

    def __init__(self, weights: Weights, dtype: torch.dtype) -> None:
        super().__init__()
        stem = _convolution(weights, "conv_stem", "bn1", stride=2)
        stride4 = nn.Sequential(stem, *_convolution_stage(weights, "blocks.0"))
        stride8 = nn.Sequential(*_convolution_stage(weights, "blocks.1"))
        stride16 = nn.Sequential(*(_InvertedBottleneck(weights, f"blocks.2.{i}", 2 if i == 0 else 1) for i in range(6)))
        self.stages = nn.ModuleList([stride4, stride8, stride16])
        self.dtype = dtype
        self.to(dtype).requires_grad_(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Encodes normalised (N, 3, H, W) images as feature maps at strides 4, 8 and 16."""
        maps = [images.to(self.dtype, memory_format=torch.channels_last)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]
