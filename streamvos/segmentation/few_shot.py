"""Learns from the user's masks what coral looks like on this dive, in closed form."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.core.classes import UNLABELLED
from streamvos.core.types import Array
from streamvos.models.backbones import MobileNet
from streamvos.models.decoder import upsample_like
from streamvos.models.encoder import TAPS, TOKEN_WIDTH, Features
from streamvos.segmentation.label_map import LabelMap

# Each kind of feature's share of the variance that the linear fit sees: DINOv2, the CNN's three strides, and colour.
_SHARES = (0.6, 0.13, 0.13, 0.13, 0.13)
_WIDTHS = [len(TAPS) * TOKEN_WIDTH, *MobileNet.CHANNELS, 12]
_LINEAR_PENALTY, _COLOUR_PENALTY = 3e-4, 5e-5
_COLOUR_CENTRES, _COLOUR_GAMMA = 160, 0.5
_COLOUR_SAY = 0.3
_SAMPLES = 8000  # of one labelled frame; more frames get more, by their root. Each thousand costs 40 ms.
_CACHED_ROWS = 1200  # their kernel stays in a CPU's cache
_REMEMBERED_TOKENS = 2500


def blur(maps: Tensor, sigma: float) -> Tensor:
    """Gaussian, on (pictures, channels, height, width)."""
    reach, channels = round(2.5 * sigma), maps.shape[1]
    kernel = torch.exp(-0.5 * (torch.arange(-reach, reach + 1, device=maps.device) / sigma) ** 2)
    kernel = (kernel / kernel.sum()).expand(channels, 1, 1, -1)
    padded = F.pad(maps, (reach,) * 4, mode="replicate")
    return F.conv2d(F.conv2d(padded, kernel, groups=channels), kernel.mT, groups=channels)


def _maps(features: Features) -> list[Tensor]:
    colour = features.colour
    near = blur(colour, 2)
    colours = torch.cat([colour, near, blur(near, 4.5), blur((colour - near).abs(), 2)], 1)
    return [features.tokens, *features.detail, colours]


def _rows(maps: Tensor) -> Tensor:
    return maps[0].flatten(1).T


def token_units(features: Features) -> Tensor:
    """(tokens, width) unit vectors of the last tap, whose products say how alike two places are."""
    return F.normalize(_rows(features.tokens[:, -TOKEN_WIDTH:]).float(), dim=1)


@dataclass(frozen=True)
class SupportFrame:
    """A labelled frame, as rows of features at stride 8."""

    rows: Tensor
    coral: Tensor
    """Share of each row's pixels that are coral."""
    classes: Tensor
    weights: Tensor
    model_logits: Tensor
    """(rows, 2): the model's own odds of coral and of seabed."""
    tokens: Tensor

    @classmethod
    def of(cls, features: Features, model_logits: Tensor, labels: Array, is_coral: Array) -> Self:
        grid = features.detail[1].shape[2:]

        def on_grid(maps: Tensor) -> Tensor:
            shrinking = maps.shape[2] > grid[0]
            return _rows(F.interpolate(maps.float(), grid, mode="area" if shrinking else "bilinear"))

        given = torch.tensor(labels, device=model_logits.device)[None, None]
        known = on_grid(given != UNLABELLED)[:, 0]
        coral = on_grid(torch.tensor(is_coral, device=given.device)[None, None])[:, 0] / known.clamp(min=1e-6)
        logits = on_grid(model_logits)
        # Open water is easy to tell from coral, and would crowd out the rock that is hard to.
        weights = known * torch.maximum(coral, logits[:, 1].sigmoid()).clamp(min=0.1)
        classes = _rows(F.interpolate(given, grid, mode="nearest-exact"))[:, 0]
        rows = torch.cat([on_grid(maps).half() for maps in _maps(features)], 1)
        used = known > 0.5
        return cls(rows[used], coral[used], classes[used], weights[used], logits[used], token_units(features))


def _ridge(rows: Tensor, targets: Tensor, weights: Tensor, penalty: float) -> tuple[Tensor, Tensor]:
    weights = weights[:, None] / weights.sum()
    row_mean, target_mean = weights[:, 0] @ rows, weights[:, 0] @ targets
    scaled = (rows - row_mean).mul_(weights.sqrt())
    # numpy sees that the product is symmetric, and works out only half of it.
    gram = torch.from_numpy((plain := scaled.numpy()).T @ plain) if scaled.is_cpu else scaled.T @ scaled
    gram += penalty * torch.eye(rows.shape[1], device=rows.device)
    slopes = torch.linalg.solve(gram, scaled.T @ ((targets - target_mean) * weights.sqrt()))
    return slopes, target_mean - row_mean @ slopes


def _some(count: int, most: int) -> Tensor:
    return torch.randperm(count, generator=torch.Generator().manual_seed(0))[:most]


class FewShotAdapter:
    """Two ridge regressions: a linear one on all features, and a kernel one on colour, which no line can split."""

    def __init__(self, lessons: Sequence[SupportFrame], scheme: LabelMap) -> None:
        picked = _some(sum(len(lesson.rows) for lesson in lessons), round(_SAMPLES * len(lessons) ** 0.5))
        rows, coral, classes, weights, logits = (
            torch.cat([getattr(lesson, name) for lesson in lessons])[picked]
            for name in ("rows", "coral", "classes", "weights", "model_logits")
        )
        tokens = torch.cat([lesson.tokens for lesson in lessons])
        self.tokens = tokens[_some(len(tokens), _REMEMBERED_TOKENS)]
        frame_rows = max(len(lesson.rows) for lesson in lessons)
        row_frames = sum(len(lesson.rows) for lesson in lessons) / len(rows) / frame_rows
        self.rarer_frames = float(min((coral * weights).sum(), ((1 - coral) * weights).sum())) * row_frames
        """How much the masks show of coral, or of the rest if that is less, in whole frames."""
        balanced = weights * (coral / (coral @ weights + 1) + (1 - coral) / ((1 - coral) @ weights + 1))
        self.model_agreement = float(balanced @ ((2 * coral - 1) * torch.tanh(logits[:, 0] / 2)) / balanced.sum())
        """From -1 to 1: how far the model's own idea of coral is the user's."""
        on_coral = logits[coral > 0.5, 1]
        self.seabed_shift = max(0.0, -float(on_coral.quantile(0.01))) if len(on_coral) else 0.0
        """What the model's odds of seabed lack for it to see the user's coral as seabed."""

        rows = rows.float()
        spreads = rows[:1500].std(0, correction=0).split(_WIDTHS)
        gains = torch.cat(
            [(w / len(s)) ** 0.5 / (s + 0.3 * s.mean() + 1e-4) for s, w in zip(spreads, _SHARES, strict=True)]
        )
        self._colour_gains = gains[-_WIDTHS[-1] :] / _SHARES[-1] ** 0.5
        colours = rows[:, -_WIDTHS[-1] :] * self._colour_gains
        self._centres = colours[_some(len(colours), _COLOUR_CENTRES)]
        values, vectors = torch.linalg.eigh(self._colour_kernel(self._centres))
        whiten = vectors / (values.clamp(min=0) + 1e-3).sqrt()
        designs = (rows.mul_(gains), self._colour_kernel(colours) @ whiten)

        self.class_ids: list[int] = [] if scheme.outlines_only else classes[classes != UNLABELLED].unique().tolist()
        """Those that the masks hold."""
        self.scored_ids: list[int] = []
        """Those that share their side of the coral's outline with another, and so need a score."""
        problems = [((2 * coral - 1)[:, None], balanced)]
        for side in (True, False):
            if len(rivals := [i for i in self.class_ids if scheme.is_foreground[i] == side]) > 1:
                members = (classes[:, None] == classes.new_tensor(rivals)).float()
                problems.append((members, members @ members.sum(0) ** -0.5))
                self.scored_ids += rivals
        linear, colour = (
            [torch.cat(parts, -1) for parts in zip(*(_ridge(design, *p, penalty) for p in problems), strict=True)]
            for design, penalty in zip(designs, (_LINEAR_PENALTY, _COLOUR_PENALTY), strict=True)
        )
        self._slopes = (1 - _COLOUR_SAY) * gains[:, None] * linear[0]
        self._colour_slopes = _COLOUR_SAY * whiten @ colour[0]
        self._bias = (1 - _COLOUR_SAY) * linear[1] + _COLOUR_SAY * colour[1]

    def _colour_kernel(self, colours: Tensor) -> Tensor:
        """exp(-gamma * squared distance), with the square multiplied out into one product of matrices."""
        ours, theirs = (
            torch.cat([x, x.square().sum(1, True), torch.ones_like(x[:, :1])], 1) for x in (colours, self._centres)
        )
        theirs = torch.cat([-2 * self._centres, theirs[:, [-1, -2]]], 1)
        return (ours @ (-_COLOUR_GAMMA / math.log(2) * theirs).T).clamp_(min=-40).exp2_()  # far quicker than exp

    def scores(self, features: Features) -> Tensor:
        """(1, n, height, width) at stride 4: coral from -1 to 1, then each of `scored_ids`."""
        *maps, colours = _maps(features)
        batches = (_rows(colours) * self._colour_gains).split(_CACHED_ROWS if colours.is_cpu else 10**6)
        total = torch.cat([self._colour_kernel(rows) @ self._colour_slopes for rows in batches]) + self._bias
        total = total.T.unflatten(1, colours.shape[2:])[None]
        # The fit is linear, so each map is scored at its own size and only the result is enlarged.
        for part, slopes in zip([*maps, colours], self._slopes.split(_WIDTHS), strict=True):
            total = total + upsample_like((_rows(part).float() @ slopes).T.unflatten(1, part.shape[2:])[None], colours)
        return total
