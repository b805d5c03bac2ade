"""Trains a decoder. DINOv2 is frozen and dear, so each training view goes through it once and is used many times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from rich.progress import track
from torch import Tensor

from recon.pictures import resize, size_for, size_of
from streamvos.classes import UNKNOWN
from streamvos.learn.augment import Palette, Photo, plain_view, training_view
from streamvos.segment.backbones import PATCH_PX
from streamvos.segment.decoder import Decoder, Role
from streamvos.segment.encoder import TOKEN_WIDTH, Encoder

# DINOv2's pixels over the CNN's. One decoder serves every preset because it has seen all of these.
_MEANING_SHARES = (0.33, 0.5, 0.75)
_PLAIN_EVERY = 12
_BATCH_PIXELS = 8 * 512 * 288
_PROTOTYPES = 256


@dataclass(frozen=True)
class Sample:
    rgb: Tensor
    labels: Tensor
    """At stride 4."""
    tokens: Tensor
    """(height, width, channels)."""
    plain: bool


def make_samples(
    photos: Sequence[Photo], palette: Palette, encoder: Encoder, rounds: int, rng: Generator
) -> Iterator[Sample]:
    for turn in track(range(rounds), "Encoding views"):
        plain = turn % _PLAIN_EVERY == 0
        for photo in photos:
            view = plain_view(photo, rng) if plain else training_view(photo, photos, palette, rng)
            share = _MEANING_SHARES[1 if plain else turn % len(_MEANING_SHARES)]
            small = resize(view.rgb, size_for(size_of(view.rgb), int(view.labels.size * share), PATCH_PX))
            tokens = encoder.tokens(small[None])[0].permute(1, 2, 0).to("cpu", torch.float16)
            yield Sample(torch.from_numpy(view.rgb), torch.from_numpy(view.labels[2::4, 2::4].copy()), tokens, plain)


def _loss(decoder: Decoder, encoder: Encoder, batch: Sequence[Sample], role_of: Tensor) -> Tensor:
    tokens = torch.stack([s.tokens for s in batch]).to(encoder.device, encoder.dtype).permute(0, 3, 1, 2)
    labels = torch.stack([s.labels for s in batch]).to(encoder.device).long()
    features = encoder.with_detail(tokens, torch.stack([s.rgb for s in batch]))
    with encoder.precision():
        roles, *classes = decoder(features)
    loss = F.cross_entropy(roles, role_of[labels], ignore_index=UNKNOWN)
    # Telling sand from rubble, or one growth form from another, makes for better features than three roles alone.
    for logits, weight in zip(classes, (0.4, 0.2), strict=True):
        target = F.interpolate(labels[:, None].float(), logits.shape[2:], mode="nearest-exact")[:, 0].long()
        loss = loss + weight * F.cross_entropy(logits, target, ignore_index=UNKNOWN, label_smoothing=0.03)
    return loss


def fit_decoder(
    samples: Sequence[Sample], roles: Sequence[Role], encoder: Encoder, steps: int, seed: int = 0
) -> Decoder:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    decoder = Decoder(roles, dropout=0.15).to(encoder.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(decoder.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=steps, pct_start=0.1)
    role_of = torch.tensor([*roles, *[UNKNOWN] * (256 - len(roles))], device=encoder.device)
    by_shape: dict[torch.Size, list[Sample]] = {}
    for sample in samples:
        by_shape.setdefault(sample.tokens.shape, []).append(sample)
    for _ in track(range(steps), "Training"):
        group = by_shape[samples[int(rng.integers(len(samples)))].tokens.shape]
        size = max(4, _BATCH_PIXELS // group[0].rgb[..., 0].numel())
        loss = _loss(decoder, encoder, [group[i] for i in rng.integers(len(group), size=size)], role_of)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    return decoder.eval().requires_grad_(False)


def summarise_tokens(samples: Sequence[Sample], seed: int = 0) -> tuple[Tensor, float]:
    """Prototypes of the unaltered views, by spherical k-means, and how like them the least typical 2% are."""
    torch.manual_seed(seed)
    tokens = [s.tokens[::2, ::2, -TOKEN_WIDTH:].flatten(0, 1) for s in samples if s.plain]
    units = F.normalize(torch.cat(tokens).float(), dim=1)
    prototypes = units[torch.randperm(len(units))[:_PROTOTYPES]]
    for _ in range(10):
        similarity, nearest = (units @ prototypes.T).max(1)
        prototypes = F.normalize(prototypes.index_add(0, nearest, units), dim=1)
    return prototypes, float(similarity.quantile(0.02))
