"""Keeps DINOv2's tokens of a run's keyframes on disk, since they are most of what new points would cost again."""

import hashlib
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.atomic_files import atomic_write
from streamvos.core.types import Array
from streamvos.models.card import BackboneName
from streamvos.models.encoder import Encoder

_MAX_LEVEL = 127


@dataclass(frozen=True)
class TokenCache:
    """Where the tokens are kept. Files are named by the pixels that they are of, so none can be stale."""

    folder: Path
    reuse: bool
    """Whether to read them too. They are kept in 8 bits, which changes the masks very slightly."""


def _quantise(tokens: Tensor) -> dict[str, Tensor]:
    """Rounds each channel to 8 bits."""
    steps = tokens.float().abs().amax((2, 3), keepdim=True).clamp(min=1e-6) / _MAX_LEVEL
    return {"levels": (tokens / steps).round().to(torch.int8).contiguous(), "steps": steps.contiguous()}


class CachingEncoder(Encoder):
    """An encoder for the CPU that keeps its tokens, until the folder is full. Losing them only costs time."""

    def __init__(self, device: torch.device, backbone: BackboneName, cache: TokenCache) -> None:
        super().__init__(device, backbone)
        self._cache = cache
        self._lock = threading.Lock()

    def dino_tokens(self, rgb: Array | Tensor) -> Tensor:
        """Computes `Features.tokens`. With `reuse` they are the same whether or not they had been kept."""
        pixels = np.ascontiguousarray(rgb)
        path = self._cache.folder / f"{self.backbone.name}-{hashlib.sha256(pixels).hexdigest()}.safetensors"
        kept = self._read(path) if self._cache.reuse else None
        if kept is None:
            tokens = super().dino_tokens(rgb)
            kept = _quantise(tokens)
            self._write(path, kept)
            if not self._cache.reuse:
                return tokens
        return (kept["levels"] * kept["steps"]).to(self.dtype, memory_format=torch.channels_last)

    @staticmethod
    def _read(path: Path) -> dict[str, Tensor] | None:
        try:
            return load(path.read_bytes())
        except OSError, SafetensorError:
            return None

    def _write(self, path: Path, kept: dict[str, Tensor]) -> None:
        content = save(kept)
        with self._lock, suppress(OSError):  # the folder may be read-only, or its disk full
            path.parent.mkdir(parents=True, exist_ok=True)
            used_bytes = sum(file.stat().st_size for file in path.parent.iterdir())
            if used_bytes + len(content) <= SEGMENTATION.points.max_token_cache_bytes:
                with atomic_write(path) as partial:
                    partial.write_bytes(content)


def make_encoder(device: torch.device, backbone: BackboneName, cache: TokenCache | None) -> Encoder:
    """Makes an encoder that uses the cache, if there is one. A GPU computes tokens as fast as it could store them."""
    return CachingEncoder(device, backbone, cache) if cache and device.type == "cpu" else Encoder(device, backbone)
