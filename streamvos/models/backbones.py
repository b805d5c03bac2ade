"""The two frozen, pretrained networks, for inference only.

They are written out here, not imported from timm or transformers, because those take seconds to import and timm
needs torchvision. It also lets us fold the normalisation layers into the weights and stop at the last block we use.
"""

from collections.abc import Mapping, Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from streamvos.models.int8_linear import Int8Linear

Weights = Mapping[str, Tensor]

PATCH_PX = 14
_HEAD_WIDTH = 64


def _linear(weights: Weights, name: str, gain: Tensor | None = None) -> nn.Linear:
    weight, bias = weights[f"{name}.weight"], weights[f"{name}.bias"]
    layer = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    layer.weight = nn.Parameter(weight if gain is None else weight * gain[:, None])
    layer.bias = nn.Parameter(bias if gain is None else bias * gain)
    return layer


def _layer_norm(weights: Weights, name: str) -> nn.LayerNorm:
    layer = nn.LayerNorm(len(weights[f"{name}.bias"]), eps=1e-6)
    layer.load_state_dict({key: weights[f"{name}.{key}"] for key in ("weight", "bias")})
    return layer


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    if query.device.type != "cpu" or query.dtype == torch.float32:
        return F.scaled_dot_product_attention(query, key, value)
    # torch's fused CPU kernel gains nothing from bfloat16. Plain products, a head at a time, take a third as long.
    heads = zip((query * _HEAD_WIDTH**-0.5).flatten(0, 1), key.flatten(0, 1), value.flatten(0, 1), strict=True)
    return torch.stack([(q @ k.T).softmax(-1) @ v for q, k, v in heads]).view(query.shape)


class _TransformerBlock(nn.Module):
    def __init__(self, weights: Weights, name: str) -> None:
        super().__init__()
        self.norm1, self.norm2 = _layer_norm(weights, f"{name}.norm1"), _layer_norm(weights, f"{name}.norm2")
        self.qkv = _linear(weights, f"{name}.attn.qkv")
        self.mix = _linear(weights, f"{name}.attn.proj", weights[f"{name}.ls1.gamma"])
        self.expand = _linear(weights, f"{name}.mlp.fc1")
        self.shrink = _linear(weights, f"{name}.mlp.fc2", weights[f"{name}.ls2.gamma"])

    def forward(self, tokens: Tensor) -> Tensor:
        # The running sum stays in float32: in half precision its rounding errors add up over the blocks.
        dtype = self.qkv.weight.dtype
        qkv = self.qkv(self.norm1(tokens).to(dtype)).unflatten(-1, (3, -1, _HEAD_WIDTH)).permute(2, 0, 3, 1, 4)
        tokens = tokens + self.mix(_attend(*qkv).transpose(1, 2).flatten(2))
        return tokens + self.shrink(F.gelu(self.expand(self.norm2(tokens).to(dtype))))


class DinoV2(nn.Module):
    """DINOv2 with registers. Gives the normalised tokens after each block in `taps`, counted from 1."""

    def __init__(self, weights: Weights, taps: Sequence[int], dtype: torch.dtype) -> None:
        super().__init__()
        self.taps = tuple(taps)
        width = len(weights["norm.bias"])
        self.embed = nn.Conv2d(3, width, PATCH_PX, PATCH_PX)
        self.embed.load_state_dict({key: weights[f"patch_embed.proj.{key}"] for key in ("weight", "bias")})
        side = round(weights["pos_embed"].shape[1] ** 0.5)
        self.positions = nn.Buffer(weights["pos_embed"].reshape(1, side, side, width).permute(0, 3, 1, 2))
        self.prefix = nn.Buffer(torch.cat([weights["cls_token"], weights["reg_token"]], 1))
        self.blocks = nn.ModuleList(_TransformerBlock(weights, f"blocks.{i}") for i in range(max(taps)))
        self.norm = _layer_norm(weights, "norm")
        self._positions_at: dict[torch.Size, Tensor] = {}
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                layer.to(dtype)
        self.requires_grad_(False)

    def use_integers(self) -> None:
        """Except in the first block and for queries and keys, where rounding would move the cover by a point."""
        for block in self.blocks[1:]:
            for name in ("mix", "expand", "shrink"):
                setattr(block, name, Int8Linear(getattr(block, name)))

    def forward(self, images: Tensor) -> list[Tensor]:
        """(N, 3, H, W) to one (N, C, H / 14, W / 14) map a tap."""
        patches = self.embed(images)
        grid = patches.shape[2:]
        if grid not in self._positions_at:
            self._positions_at[grid] = F.interpolate(self.positions, grid, mode="bicubic", antialias=True)
        tokens = (patches + self._positions_at[grid]).flatten(2).transpose(1, 2)
        tokens = torch.cat([self.prefix.expand(len(images), -1, -1), tokens], 1)
        maps = []
        for depth, block in enumerate(self.blocks, 1):
            tokens = block(tokens)
            if depth in self.taps:
                maps.append(self.norm(tokens[:, self.prefix.shape[1] :]).transpose(1, 2).unflatten(2, grid))
        return maps


def _convolution(weights: Weights, name: str, norm: str, stride: int = 1, relu: bool = True) -> nn.Module:
    """A convolution with its batch norm folded in."""
    kernel = weights[f"{name}.weight"]
    gain = weights[f"{norm}.weight"] / (weights[f"{norm}.running_var"] + 1e-5).sqrt()
    outputs, inputs, size, _ = kernel.shape
    groups = outputs if inputs == 1 else 1
    layer = nn.Conv2d(inputs * groups, outputs, size, stride, size // 2, groups=groups, device="meta")
    layer.weight = nn.Parameter(kernel * gain[:, None, None, None])
    layer.bias = nn.Parameter(weights[f"{norm}.bias"] - weights[f"{norm}.running_mean"] * gain)
    return nn.Sequential(layer, nn.ReLU(inplace=True)) if relu else layer


class _Bottleneck(nn.Module):
    def __init__(self, weights: Weights, name: str, stride: int) -> None:
        super().__init__()
        self.residual = stride == 1
        parts = (("dw_start", 1, False), ("pw_exp", 1, True), ("dw_mid", stride, True), ("pw_proj", 1, False))
        self.layers = nn.Sequential(
            *(
                _convolution(weights, f"{name}.{part}.conv", f"{name}.{part}.bn", step, relu)
                for part, step, relu in parts
                if f"{name}.{part}.conv.weight" in weights
            )
        )

    def forward(self, maps: Tensor) -> Tensor:
        result: Tensor = self.layers(maps)
        return result + maps if self.residual else result


class MobileNet(nn.Module):
    """MobileNetV4-small, as maps at strides 4, 8 and 16."""

    CHANNELS = (32, 64, 96)

    def __init__(self, weights: Weights, dtype: torch.dtype) -> None:
        super().__init__()

        def plain(stage: int) -> list[nn.Module]:
            names = (f"blocks.{stage}.0", f"blocks.{stage}.1")
            return [_convolution(weights, f"{n}.conv", f"{n}.bn1", s) for n, s in zip(names, (2, 1), strict=True)]

        bottlenecks: list[nn.Module] = [_Bottleneck(weights, f"blocks.2.{i}", 2 if i == 0 else 1) for i in range(6)]
        stem = _convolution(weights, "conv_stem", "bn1", 2)
        stages = ([stem, *plain(0)], plain(1), bottlenecks)
        self.stages = nn.ModuleList(nn.Sequential(*layers) for layers in stages)
        self.dtype = dtype
        self.to(dtype).requires_grad_(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = [images.to(self.dtype, memory_format=torch.channels_last)]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[1:]
