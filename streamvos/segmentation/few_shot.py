"""Learns from the user's masks what coral looks like on this dive, by ridge regression in closed form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import UNLABELLED, coral_ids
from streamvos.core.types import Array
from streamvos.models.backbones import MobileNet
from streamvos.models.decoder import upsample_like
from streamvos.models.encoder import TAPS, Features
from streamvos.segmentation.filters import gaussian_blur
from streamvos.segmentation.label_map import LabelMap

_TUNING = SEGMENTATION.few_shot
_COLOUR_CHANNELS = 12
_CPU_CHUNK_ROWS = 1200  # their kernel stays in a CPU's cache
_GPU_CHUNK_ROWS = 10**6
_MIN_KERNEL_LOG2 = -40


def colour_maps(colour: Tensor) -> Tensor:
    """Gives four groups of three channels: `Features.colour`, its near and far surroundings, and its contrast."""
    near_sigma_px, far_sigma_px = _TUNING.colour_sigmas_px
    near = gaussian_blur(colour, near_sigma_px)
    far = gaussian_blur(near, far_sigma_px)
    contrast = gaussian_blur((colour - near).abs(), _TUNING.colour_contrast_sigma_px)
    return torch.cat([colour, near, far, contrast], 1)


def _feature_maps(features: Features) -> list[Tensor]:
    """The feature groups, each at its own stride: DINOv2's tokens, the CNN's three maps, and colour."""
    return [features.tokens, *features.detail, colour_maps(features.colour)]


def _group_channels(total: int) -> list[int]:
    """Divides the channels of a row among the maps that `_feature_maps` gives."""
    others = [*MobileNet.CHANNELS, _COLOUR_CHANNELS]
    return [total - sum(others), *others]


def _to_rows(maps: Tensor) -> Tensor:
    """From (1, channels, height, width) to (pixels, channels)."""
    return maps[0].flatten(1).T


def _to_maps(rows: Tensor, like: Tensor) -> Tensor:
    """From (pixels, channels) to (1, channels, height, width), with the height and width of `like`."""
    return rows.T.unflatten(1, like.shape[2:])[None]


def _random_indices(count: int, limit: int) -> Tensor:
    """Up to `limit` indices below `count`, the same on every run."""
    return torch.randperm(count, generator=torch.Generator().manual_seed(0))[:limit]


def unit_tokens(features: Features) -> Tensor:
    """The last DINOv2 tap as (tokens, channels) unit vectors, whose dot products are cosine similarities."""
    return F.normalize(_to_rows(features.tokens.chunk(len(TAPS), 1)[-1]).float(), dim=1)


@dataclass(frozen=True)
class SupportFrame:
    """A labelled frame as training samples: one row for each labelled cell at stride 8."""

    features: Tensor
    """float16 (rows, channels)."""
    coral_share: Tensor
    """Of each row's labelled pixels."""
    class_ids: Tensor
    weights: Tensor
    model_logits: Tensor
    """(rows, 2): the model's own logits of coral and of seabed."""
    tokens: Tensor
    """The whole frame's `unit_tokens`."""

    @classmethod
    def from_labels(cls, features: Features, model_logits: Tensor, labels: Array, is_coral: Array) -> Self:
        """Resamples an encoded frame and its labels, of any size, to stride 8, and keeps the labelled cells."""
        shape = features.detail[1].shape[2:]

        def resampled_rows(maps: Tensor) -> Tensor:
            mode = "area" if maps.shape[2] > shape[0] else "bilinear"
            return _to_rows(F.interpolate(maps.float(), shape, mode=mode))

        label_maps = torch.tensor(labels, device=model_logits.device)[None, None]
        coral_maps = torch.tensor(is_coral, device=model_logits.device)[None, None]
        labelled_share = resampled_rows(label_maps != UNLABELLED)[:, 0]
        coral_share = resampled_rows(coral_maps)[:, 0] / labelled_share.clamp(min=1e-6)
        logits = resampled_rows(model_logits)
        # Open water is easy to tell from coral, and would crowd out the rock that is hard to.
        seabed_probability = torch.maximum(coral_share, logits[:, 1].sigmoid())
        weights = labelled_share * seabed_probability.clamp(min=_TUNING.min_sample_weight)
        class_ids = _to_rows(F.interpolate(label_maps, shape, mode="nearest-exact"))[:, 0]
        rows = torch.cat([resampled_rows(maps).half() for maps in _feature_maps(features)], 1)
        used = labelled_share > _TUNING.min_labelled_share
        return cls(rows[used], coral_share[used], class_ids[used], weights[used], logits[used], unit_tokens(features))

    def __len__(self) -> int:
        return len(self.features)


def _pool_samples(frames: Sequence[SupportFrame]) -> SupportFrame:
    """Draws a random sample of all the frames' rows and tokens."""
    sample_count = round(_TUNING.samples_per_frame * len(frames) ** 0.5)
    rows = _random_indices(sum(map(len, frames)), sample_count)
    tokens = torch.cat([frame.tokens for frame in frames])
    return SupportFrame(
        features=torch.cat([frame.features for frame in frames])[rows],
        coral_share=torch.cat([frame.coral_share for frame in frames])[rows],
        class_ids=torch.cat([frame.class_ids for frame in frames])[rows],
        weights=torch.cat([frame.weights for frame in frames])[rows],
        model_logits=torch.cat([frame.model_logits for frame in frames])[rows],
        tokens=tokens[_random_indices(len(tokens), _TUNING.support_tokens)],
    )


@dataclass(frozen=True)
class _Targets:
    """What one ridge regression is fitted to."""

    values: Tensor
    """(rows, outputs)."""
    weights: Tensor
    """(rows,)."""


def _coral_targets(samples: SupportFrame) -> _Targets:
    """1 for coral and -1 for the rest, weighted so that the two count equally."""
    coral = samples.coral_share
    rest = 1 - coral
    weights = samples.weights
    balanced = weights * (coral / (coral @ weights + 1) + rest / (rest @ weights + 1))
    return _Targets((2 * coral - 1)[:, None], balanced)


def _class_targets(samples: SupportFrame, class_ids: list[int]) -> _Targets:
    """One-hot targets, each class weighted by the inverse root of its frequency. Rows of other classes weigh 0."""
    one_hot = (samples.class_ids[:, None] == samples.class_ids.new_tensor(class_ids)).float()
    return _Targets(one_hot, one_hot @ one_hot.sum(0) ** -0.5)


@dataclass(frozen=True)
class SupportStatistics:
    """How much the support frames say, and how they compare with the model."""

    frame_count: int
    minority_area_frames: float
    """How much the masks show of coral, or of the rest if that is less, in whole frames."""
    model_agreement: float
    """From -1 to 1: how far what the model calls coral is what the user does."""
    agreement_evidence: float
    """From 0 to 1. A model that finds no coral in these frames may only be blind to theirs, and right elsewhere."""
    seabed_shift_logit: float
    """What the model's seabed logits lack for it to see the user's coral as seabed."""


def _support_statistics(
    frames: Sequence[SupportFrame], samples: SupportFrame, coral: _Targets, label_map: LabelMap
) -> SupportStatistics:
    coral_rows = (samples.coral_share * samples.weights).sum()
    other_rows = ((1 - samples.coral_share) * samples.weights).sum()
    frames_per_row = sum(map(len, frames)) / len(samples) / max(map(len, frames))

    coral_logits, seabed_logits = samples.model_logits.unbind(1)
    agreements = coral.values[:, 0] * torch.tanh(coral_logits / 2)

    model_coral_share = float((coral_logits > 0).float().mean())
    marks_coral = bool(coral_ids(label_map.classes))
    evidence = min(1.0, model_coral_share / SEGMENTATION.support_blend.full_evidence_share) if marks_coral else 1.0

    logits_on_coral = seabed_logits[samples.coral_share > 0.5]
    seabed_shift_logit = 0.0
    if len(logits_on_coral):
        low_logit = float(logits_on_coral.quantile(SEGMENTATION.support_blend.seabed_shift_quantile))
        seabed_shift_logit = max(0.0, -low_logit)
    return SupportStatistics(
        frame_count=len(frames),
        minority_area_frames=float(min(coral_rows, other_rows)) * frames_per_row,
        model_agreement=float(coral.weights @ agreements / coral.weights.sum()),
        agreement_evidence=evidence,
        seabed_shift_logit=seabed_shift_logit,
    )


def _feature_gains(rows: Tensor) -> Tensor:
    """Each channel's gain, which standardises it and gives its group a set share of the variance."""
    group_stds = rows[: _TUNING.std_samples].std(0, correction=0).split(_group_channels(rows.shape[1]))
    gains = [
        (share / len(stds)) ** 0.5 / (stds + _TUNING.std_shrinkage * stds.mean() + 1e-4)
        for stds, share in zip(group_stds, _TUNING.variance_shares, strict=True)
    ]
    return torch.cat(gains)


def _rbf_kernel(points: Tensor, centres: Tensor) -> Tensor:
    """exp(-gamma * squared distance), with the square multiplied out into one product of matrices."""
    left = torch.cat([points, points.square().sum(1, True), torch.ones_like(points[:, :1])], 1)
    right = torch.cat([-2 * centres, torch.ones_like(centres[:, :1]), centres.square().sum(1, True)], 1)
    exponents = left @ (-_TUNING.rbf_gamma / math.log(2) * right).T
    return exponents.clamp_(min=_MIN_KERNEL_LOG2).exp2_()  # far quicker than exp


def _nystrom_whitening(centres: Tensor) -> Tensor:
    """The matrix that turns kernel values against the centres into Nystrom features."""
    eigenvalues, eigenvectors = torch.linalg.eigh(_rbf_kernel(centres, centres))
    return eigenvectors / (eigenvalues.clamp(min=0) + _TUNING.nystrom_jitter).sqrt()


def _ridge(rows: Tensor, targets: _Targets, penalty: float) -> tuple[Tensor, Tensor]:
    """Solves a weighted ridge regression for its (channels, outputs) coefficients and its intercepts."""
    weights = targets.weights[:, None] / targets.weights.sum()
    row_mean = weights[:, 0] @ rows
    target_mean = weights[:, 0] @ targets.values
    scaled = (rows - row_mean).mul_(weights.sqrt())
    if scaled.is_cpu:  # numpy sees that the product is symmetric, and works out only half of it
        array = scaled.numpy()
        gram = torch.from_numpy(array.T @ array)
    else:
        gram = scaled.T @ scaled
    gram += penalty * torch.eye(rows.shape[1], device=rows.device)
    coefficients = torch.linalg.solve(gram, scaled.T @ ((targets.values - target_mean) * weights.sqrt()))
    return coefficients, target_mean - row_mean @ coefficients


def _ridge_each(rows: Tensor, target_sets: Sequence[_Targets], penalty: float) -> tuple[Tensor, Tensor]:
    """Solves `_ridge` for each set of targets, and puts their outputs side by side."""
    coefficients, intercepts = zip(*(_ridge(rows, targets, penalty) for targets in target_sets), strict=True)
    return torch.cat(coefficients, -1), torch.cat(intercepts, -1)


@dataclass(frozen=True)
class FewShotScores:
    """The adapter's output, as (1, 1, height, width) maps at stride 4."""

    coral: Tensor
    """About 1 on coral and -1 elsewhere."""
    by_class: dict[int, Tensor]
    """About 1 on the class and 0 on its rivals. A class that is alone on its side of the outline needs no score."""


class FewShotAdapter:
    """Linear ridge regression on all features, plus Nystrom kernel ridge on colour, which no line can split."""

    def __init__(self, frames: Sequence[SupportFrame], label_map: LabelMap) -> None:
        """Fits both regressions to the support frames."""
        samples = _pool_samples(frames)
        coral_targets = _coral_targets(samples)
        self.statistics = _support_statistics(frames, samples, coral_targets, label_map)
        self.tokens = samples.tokens
        """A sample of the support frames' `unit_tokens`."""
        self.class_ids: list[int] = []
        """Those that the masks hold."""
        if not label_map.outlines_only:
            self.class_ids = samples.class_ids[samples.class_ids != UNLABELLED].unique().tolist()

        rival_groups = [ids for ids in label_map.split_ids(self.class_ids) if len(ids) > 1]
        self._scored_ids = [class_id for ids in rival_groups for class_id in ids]
        target_sets = [coral_targets, *(_class_targets(samples, ids) for ids in rival_groups)]

        rows = samples.features.float()
        gains = _feature_gains(rows)
        self._colour_gains = gains[-_COLOUR_CHANNELS:] / _TUNING.variance_shares[-1] ** 0.5
        colours = rows[:, -_COLOUR_CHANNELS:] * self._colour_gains
        self._centres = colours[_random_indices(len(colours), _TUNING.nystrom_centres)]
        whitening = _nystrom_whitening(self._centres)
        nystrom_rows = _rbf_kernel(colours, self._centres) @ whitening
        linear, linear_intercepts = _ridge_each(rows.mul_(gains), target_sets, _TUNING.linear_penalty)
        kernel, kernel_intercepts = _ridge_each(nystrom_rows, target_sets, _TUNING.colour_penalty)

        # The gains, the whitening and the two regressions' weights are folded into the coefficients.
        kernel_weight = _TUNING.colour_weight
        linear_weight = 1 - kernel_weight
        self._linear_coefficients = (linear_weight * gains[:, None] * linear).split(_group_channels(len(gains)))
        self._kernel_coefficients = (kernel_weight * whitening) @ kernel
        self._intercepts = linear_weight * linear_intercepts + kernel_weight * kernel_intercepts

    def predict(self, features: Features) -> FewShotScores:
        """Scores one encoded picture."""
        feature_maps = _feature_maps(features)
        colours = feature_maps[-1]
        chunks = (_to_rows(colours) * self._colour_gains).split(_CPU_CHUNK_ROWS if colours.is_cpu else _GPU_CHUNK_ROWS)
        kernel_scores = torch.cat([_rbf_kernel(rows, self._centres) @ self._kernel_coefficients for rows in chunks])
        total = _to_maps(kernel_scores + self._intercepts, colours)
        # The fit is linear, so each map is scored at its own size and only the result is enlarged.
        for maps, coefficients in zip(feature_maps, self._linear_coefficients, strict=True):
            total = total + upsample_like(_to_maps(_to_rows(maps).float() @ coefficients, maps), colours)
        coral, *class_scores = total.split(1, 1)
        return FewShotScores(coral, dict(zip(self._scored_ids, class_scores, strict=True)))
