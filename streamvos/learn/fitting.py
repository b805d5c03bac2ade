"""Fits a decoder to samples, from scratch or from another."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.core.classes import UNLABELLED
from streamvos.core.devices import autocast
from streamvos.core.progress import Progress, no_progress
from streamvos.learn.samples import Sample
from streamvos.models.card import Role
from streamvos.models.decoder import Decoder
from streamvos.models.encoder import Encoder

_BATCH_PIXELS = 8 * 512 * 288


@dataclass(frozen=True)
class Recipe:
    steps: int
    rate: float = 3e-3
    class_weight: float = 0.4
    """Of telling the classes apart, beside telling coral, other seabed and the rest apart."""
    balance: float = 0.0
    """From 0, where each pixel counts alike, to 1, where each class does."""


def new_decoder(roles: Sequence[Role], start: Decoder | None = None) -> Decoder:
    """With `start`, each new output begins as the mean of its outputs that have the same role."""
    torch.manual_seed(0)
    decoder = Decoder(roles, dropout=0.15)
    if start:
        weights = {name: w.cpu() for name, w in start.state_dict().items()}
        members = (torch.tensor(roles)[:, None] == torch.tensor(start.roles)).float()
        for name in (name for name in weights if name.split(".")[0] in ("classes", "token_classes")):
            weights[name] = torch.tensordot(F.normalize(members, 1), weights[name], 1)
        decoder.load_state_dict(weights)
    return decoder


def _loss(decoder: Decoder, encoder: Encoder, batch: Sequence[Sample], weights: Tensor, share: float) -> Tensor:
    tokens = torch.stack([s.tokens for s in batch]).to(encoder.device, encoder.dtype).permute(0, 3, 1, 2)
    labels = torch.stack([s.labels for s in batch]).to(encoder.device).long()
    features = encoder.with_detail(tokens, torch.stack([s.rgb for s in batch]))
    with autocast(encoder.device):
        roles, *classes = decoder(features)
    role_of = labels.new_tensor([*decoder.roles, *[UNLABELLED] * (256 - len(decoder.roles))])
    loss = F.cross_entropy(roles, role_of[labels], ignore_index=UNLABELLED)
    # Telling sand from rubble, or one growth form from another, makes for better features than three roles alone.
    for logits, weight in zip(classes, (share, share / 2), strict=True):
        target = F.interpolate(labels[:, None].float(), logits.shape[2:], mode="nearest-exact")[:, 0].long()
        if (target != UNLABELLED).any():  # points can fall between the cells of a coarse grid
            loss = loss + weight * F.cross_entropy(
                logits, target, weights, ignore_index=UNLABELLED, label_smoothing=0.03
            )
    return loss


def fit_decoder(
    decoder: Decoder, samples: Sequence[Sample], encoder: Encoder, recipe: Recipe, progress: Progress = no_progress
) -> Decoder:
    rng, samples = np.random.default_rng(0), [s for s in samples if (s.labels != UNLABELLED).any()]
    decoder.to(encoder.device, memory_format=torch.channels_last).train().requires_grad_()  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(decoder.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, recipe.rate, total_steps=recipe.steps + 20, pct_start=0.1)
    scaler = torch.GradScaler(encoder.device.type, enabled=encoder.dtype == torch.float16)
    counts = torch.stack([s.labels.flatten().bincount(minlength=256) for s in samples]).sum(0)[: len(decoder.roles)]
    weights = torch.where(counts > 0, (counts / counts.sum() + 0.005) ** -recipe.balance, 1).to(encoder.device)
    by_shape: dict[torch.Size, list[Sample]] = {}
    for sample in samples:
        by_shape.setdefault(sample.tokens.shape, []).append(sample)
    for step in range(recipe.steps):
        group = by_shape[samples[int(rng.integers(len(samples)))].tokens.shape]
        size = max(4, _BATCH_PIXELS // group[0].rgb[..., 0].numel())
        batch = [group[i] for i in rng.integers(len(group), size=size)]
        optimiser.zero_grad()
        scaler.scale(_loss(decoder, encoder, batch, weights, recipe.class_weight)).backward()
        scaler.step(optimiser)
        scaler.update()
        schedule.step()
        progress("Training", step + 1, recipe.steps)
    return decoder.eval().requires_grad_(False)
