"""What the seabed looks like at single pixels, and the kernel that says how alike two of them are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.config.tuning.segmentation import SEGMENTATION, KernelTerm
from streamvos.models.decoder import upsample_like
from streamvos.models.encoder import TAPS, Features
from streamvos.segmentation.few_shot import colour_maps
from streamvos.segmentation.gaussian_process import Logits

_TUNING = SEGMENTATION.points
_CHUNK_POINTS = 32  # a picture's kernel to these takes about 7 MB


def sample_at(maps: Tensor, positions: Tensor) -> Tensor:
    """Interpolates (1, channels, height, width) maps at (n, 2) shares of the width and height, as (n, channels)."""
    grid = (2 * positions - 1).to(maps.device, torch.float32)[None, None]
    return F.grid_sample(maps.float(), grid, padding_mode="border", align_corners=False)[0, :, 0].T


@dataclass(frozen=True)
class PictureFeatures:
    """A picture's maps that the kernel compares, each (1, channels, height, width)."""

    tokens: Tensor
    """DINOv2's last two taps. Their dot product is the mean of the taps' cosine similarities."""
    colour: Tensor
    """From `colour_maps`, at stride 4."""
    coral: Tensor
    """The scores without any points, at stride 4."""

    @classmethod
    def of(cls, features: Features, coral_scores: Tensor) -> Self:
        """Takes the maps from an encoded picture."""
        taps = [F.normalize(tap.float(), dim=1) for tap in features.tokens.chunk(len(TAPS), 1)[-2:]]
        return cls(torch.cat(taps, 1) / len(taps) ** 0.5, colour_maps(features.colour), coral_scores)

    @property
    def context(self) -> Tensor:
        """The direction of the mean token, (1, channels), by which a picture resembles others as a whole."""
        return F.normalize(self.tokens.mean((2, 3)), dim=1)

    def at(self, positions: Tensor) -> PointFeatures:
        """Samples the maps at (n, 2) shares of the width and height."""
        return PointFeatures(
            tokens=sample_at(self.tokens, positions),
            context=self.context.expand(len(positions), -1),
            colour=sample_at(self.colour, positions),
            coral=sample_at(self.coral, positions)[:, 0],
        )


@dataclass(frozen=True)
class PointFeatures:
    """`PictureFeatures` at some pixels, of any pictures: one row each."""

    tokens: Tensor
    context: Tensor
    colour: Tensor
    coral: Tensor

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Joins the rows of several."""
        return cls(*(torch.cat([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __getitem__(self, rows: Tensor | slice | list[int]) -> PointFeatures:
        return PointFeatures(self.tokens[rows], self.context[rows], self.colour[rows], self.coral[rows])

    def __len__(self) -> int:
        return len(self.tokens)

    @property
    def prior_logits(self) -> Tensor:
        """The log odds of coral before any label."""
        return _TUNING.logits_per_score * self.coral


class PointKernel:
    """The covariance of the model's error at two pixels: a sum of RBF terms, and one that rescales its scores."""

    def __init__(self, typical: PointFeatures) -> None:
        """Colours are measured against their spread among the `typical` pixels, since haze narrows it."""
        self._colour_variances = typical.colour.var(0, correction=0) + _TUNING.min_colour_std**2

    def _scaled_colour(self, colour: Tensor, term: KernelTerm) -> Tensor:
        rates = colour.new_tensor(term.colour_rates).repeat_interleave(3)
        return colour * (rates / self._colour_variances).sqrt()

    def __call__(self, first: PointFeatures, second: PointFeatures) -> Tensor:
        """Computes the kernel between each row of the first and each of the second."""
        token_distances = 1 - first.tokens @ second.tokens.T
        context_distances = 1 - first.context @ second.context.T
        kernel = _TUNING.slope_variance * first.coral[:, None] * second.coral
        for term in _TUNING.terms:
            first_colours, second_colours = (self._scaled_colour(points.colour, term) for points in (first, second))
            exponents = torch.cdist(first_colours, second_colours).square()
            exponents += term.token_rate * token_distances + term.context_rate * context_distances
            kernel += term.variance * exponents.neg_().exp_()
        return kernel

    def prior(self, points: PointFeatures) -> Logits:
        """Gives the points' logits before any label. Their variances are the kernel's diagonal."""
        token_distances = 1 - points.tokens.square().sum(1)  # not 0 between tokens
        variances = _TUNING.slope_variance * points.coral.square()
        for term in _TUNING.terms:
            variances += term.variance * (-term.token_rate * token_distances).exp()
        return Logits(points.prior_logits, variances)

    def weighted_sums(self, picture: PictureFeatures, points: PointFeatures, weights: Tensor) -> Tensor:
        """Multiplies every pixel's kernel to the points by (points, outputs), as (1, outputs, height, width)."""
        rows, columns = picture.tokens.shape[2:]
        token_distances = 1 - picture.tokens[0].flatten(1).T @ points.tokens.T
        context_distances = 1 - picture.context @ points.context.T
        sums = picture.coral.reshape(-1, 1) * (_TUNING.slope_variance * points.coral @ weights)
        for term in _TUNING.terms:
            pixel_colours = self._scaled_colour(picture.colour[0].flatten(1).T, term)
            point_colours = self._scaled_colour(points.colour, term)
            # With the squared distance multiplied out, all that is not a product of two colours is on a coarse grid.
            coarse = term.token_rate * token_distances + term.context_rate * context_distances
            coarse = (coarse + point_colours.square().sum(1)) / -math.log(2)
            pixel_rows = torch.cat([2 * pixel_colours, -pixel_colours.square().sum(1, True)], 1) / math.log(2)
            point_rows = F.pad(point_colours, (0, 1), value=1.0)
            chunks = (coarse.split(_CHUNK_POINTS, 1), point_rows.split(_CHUNK_POINTS), weights.split(_CHUNK_POINTS))
            for coarse_chunk, point_chunk, weight_chunk in zip(*chunks, strict=True):
                coarse_maps = coarse_chunk.contiguous().view(1, rows, columns, -1).permute(0, 3, 1, 2)
                exponents = upsample_like(coarse_maps, picture.coral)[0].flatten(1).T
                kernel = exponents.addmm_(pixel_rows, point_chunk.T).exp2_()  # far quicker than exp
                sums.addmm_(kernel, weight_chunk, alpha=term.variance)
        return sums.T.unflatten(1, picture.coral.shape[2:])[None]
