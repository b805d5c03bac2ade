"""The training loop of a decoder, from scratch or from another decoder."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.config.tuning.training import TRAINING, Recipe
from streamvos.core.classes import UNLABELLED
from streamvos.core.devices import autocast
from streamvos.core.progress import Progress, no_progress
from streamvos.learn.encoded_views import Sample
from streamvos.models.card import Role
from streamvos.models.decoder import Decoder
from streamvos.models.encoder import Encoder

_TUNING = TRAINING.optimisation
_LABEL_VALUES = 256


def new_decoder(roles: Sequence[Role], token_width: int, start: Decoder | None = None) -> Decoder:
    """Makes a decoder to train, with random weights or those of `start`.

    Each of its outputs then begins as the mean of the outputs of `start` that have the same role.
    """
    torch.manual_seed(0)
    decoder = Decoder(roles, token_width, _TUNING.dropout)
    if start is None:
        return decoder
    weights = {name: tensor.cpu() for name, tensor in start.state_dict().items()}
    same_role = torch.tensor(roles)[:, None] == torch.tensor(start.roles)
    averaging = F.normalize(same_role.float(), p=1, dim=1)
    for head in Decoder.CLASS_HEADS:
        for name in (f"{head}.weight", f"{head}.bias"):
            weights[name] = torch.tensordot(averaging, weights[name], 1)
    decoder.load_state_dict(weights)
    return decoder


@dataclass(frozen=True)
class _LossWeights:
    roles: Tensor | None
    classes: Tensor


def _inverse_frequencies(counts: Tensor, power: float) -> Tensor:
    frequencies = counts / counts.sum() + _TUNING.class_frequency_offset
    return torch.where(counts > 0, frequencies**-power, 1)


def _loss_weights(
    samples: Sequence[Sample], roles: Sequence[Role], recipe: Recipe, device: torch.device
) -> _LossWeights:
    """Weighs each class, and each role, by a power of its inverse frequency."""
    histograms = [sample.labels.flatten().bincount(minlength=_LABEL_VALUES) for sample in samples]
    class_counts = torch.stack(histograms).sum(0)[: len(roles)].to(device)
    role_counts = class_counts.new_zeros(len(Role)).index_add(0, class_counts.new_tensor(roles), class_counts)
    return _LossWeights(
        roles=_inverse_frequencies(role_counts, recipe.role_balance) if recipe.role_balance else None,
        classes=_inverse_frequencies(class_counts, recipe.class_balance),
    )


def _random_batches(samples: Sequence[Sample], count: int) -> Iterator[list[Sample]]:
    """Draws batches with replacement. A batch's samples have one shape, so that they can be stacked."""
    rng = np.random.default_rng(0)
    by_shape: dict[torch.Size, list[Sample]] = defaultdict(list)
    for sample in samples:
        by_shape[sample.tokens.shape].append(sample)
    for _ in range(count):
        shape = samples[int(rng.integers(len(samples)))].tokens.shape
        bucket = by_shape[shape]
        height, width, _ = bucket[0].rgb.shape
        batch_size = max(_TUNING.min_batch_views, _TUNING.batch_pixels // (height * width))
        yield [bucket[index] for index in rng.integers(len(bucket), size=batch_size)]


def _loss(
    decoder: Decoder, encoder: Encoder, batch: Sequence[Sample], weights: _LossWeights, class_loss_weight: float
) -> Tensor:
    """Sums the cross-entropies of the roles, of the classes, and of the classes from the tokens alone."""
    tokens = torch.stack([sample.tokens for sample in batch]).to(encoder.device, encoder.dtype).permute(0, 3, 1, 2)
    labels = torch.stack([sample.labels for sample in batch]).to(encoder.device).long()
    features = encoder.encode_with_tokens(torch.stack([sample.rgb for sample in batch]), tokens)
    with autocast(encoder.device):
        logits = decoder(features)
    role_of_label = labels.new_full((_LABEL_VALUES,), UNLABELLED)
    role_of_label[: len(decoder.roles)] = labels.new_tensor(decoder.roles)
    loss = F.cross_entropy(logits.roles, role_of_label[labels], weights.roles, ignore_index=UNLABELLED)
    # Telling sand from rubble, or one growth form from another, makes for better features than three roles alone.
    token_loss_weight = class_loss_weight * _TUNING.token_loss_share
    for class_logits, weight in ((logits.classes, class_loss_weight), (logits.token_classes, token_loss_weight)):
        target = F.interpolate(labels[:, None].float(), class_logits.shape[2:], mode="nearest-exact")[:, 0].long()
        if (target != UNLABELLED).any():  # points can fall between the cells of a coarse grid
            loss = loss + weight * F.cross_entropy(
                class_logits, target, weights.classes, ignore_index=UNLABELLED, label_smoothing=_TUNING.label_smoothing
            )
    return loss


def fit_decoder(
    decoder: Decoder,
    samples: Sequence[Sample],
    encoder: Encoder,
    recipe: Recipe,
    steps: int,
    progress: Progress = no_progress,
) -> None:
    """Trains `decoder` in place, by AdamW on a one-cycle schedule, and leaves it ready for inference."""
    samples = [sample for sample in samples if sample.has_labels()]
    decoder.to(encoder.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    decoder.train().requires_grad_()
    optimiser = torch.optim.AdamW(decoder.parameters(), weight_decay=_TUNING.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser,
        recipe.learning_rate,
        total_steps=steps + _TUNING.unused_schedule_steps,
        pct_start=_TUNING.warm_up_share,
    )
    scaler = torch.GradScaler(encoder.device.type, enabled=encoder.dtype == torch.float16)
    weights = _loss_weights(samples, decoder.roles, recipe, encoder.device)
    for step, batch in enumerate(_random_batches(samples, steps), 1):
        optimiser.zero_grad()
        loss = _loss(decoder, encoder, batch, weights, recipe.class_loss_weight)
        scaler.scale(loss).backward()
        scaler.step(optimiser)
        scaler.update()
        schedule.step()
        progress("Training", step, steps)
    decoder.eval().requires_grad_(False)
