"""Measures a keyframe's depth map by multi-view stereo, on any torch device.

It is a coarse-to-fine plane sweep, but round a prior surface instead of through flat planes: each pixel tries a few
inverse depths near its own estimate. The keyframe is the reference view, and those matched with it are source views.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from recon.dense.depth_prior import inverse_depth_prior
from recon.dense.posed_views import PosedView
from streamvos.config.tuning.reconstruction import RECONSTRUCTION, PyramidLevel
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import resize, resize_labels, size_of
from streamvos.core.matching_tuning import MATCHING
from streamvos.core.optical_flow import FLAT_GREY, normalise_local_contrast
from streamvos.core.types import Array, Size

_TUNING = RECONSTRUCTION.stereo
_MIN_DEPTH_RATIO = 0.05  # keeps points at or behind a source camera from dividing by zero


@dataclass(frozen=True)
class StereoImage:
    """An undistorted keyframe prepared for matching."""

    pyramid: dict[int, Tensor]
    """Contrast-normalised grey, by downscale. Of about unit spread, and 0 on what is not usable."""
    usable: Tensor

    @classmethod
    def from_view(cls, view: PosedView, size: Size, masked: bool, device: torch.device) -> Self:
        """Builds the pyramid for a depth map of `size`. If `masked`, only the seabed is usable."""
        usable = view.labels() != NOT_SEABED if masked else ~view.pinhole.outside
        grey = view.grey()
        pyramid = {}
        for level in reversed(_TUNING.levels):
            grey = resize(grey, (size[0] // level.downscale, size[1] // level.downscale))
            levels = normalise_local_contrast(grey, _TUNING.contrast_window_px)
            contrast = (levels - np.float32(FLAT_GREY)) / MATCHING.contrast.gain_grey
            contrast *= resize_labels(usable, size_of(grey))
            pyramid[level.downscale] = torch.as_tensor(contrast, device=device)
        return cls(pyramid, torch.as_tensor(resize_labels(usable, size), device=device))


class _SourceView:
    """Warps a source view onto the reference view.

    A reference pixel p at inverse depth d appears at `homography @ p + d * epipole`, in homogeneous coordinates. Both
    pictures run from -1 to 1, which holds at every level and is what `grid_sample` takes.
    """

    def __init__(self, reference: PosedView, source: PosedView, image: StereoImage) -> None:
        intrinsic = reference.pinhole.matrix((2, 2))
        intrinsic[:2, 2] = 0
        source_from_reference = source.camera_from_world @ np.linalg.inv(reference.camera_from_world)
        self._infinite_homography = (intrinsic @ source_from_reference[:3, :3] @ np.linalg.inv(intrinsic)).tolist()
        self._epipole = (intrinsic @ source_from_reference[:3, 3]).tolist()
        self._image = image

    def project(self, inverse_depth: Tensor) -> tuple[Tensor, Tensor]:
        """Returns where each reference pixel appears, and its disparity. Both are (2, height, width).

        The disparity is the derivative of that position by the log of the inverse depth.
        """
        device = inverse_depth.device
        y, x = ((torch.arange(side, device=device) + 0.5) * 2 / side - 1 for side in inverse_depth.shape)
        source_x, source_y, source_z = (
            (a * x + (b * y + c)[:, None]).add_(inverse_depth, alpha=epipole)
            for (a, b, c), epipole in zip(self._infinite_homography, self._epipole, strict=True)
        )
        inverse_z = source_z.clamp_(min=_MIN_DEPTH_RATIO).reciprocal_()
        positions = torch.stack([source_x, source_y]).mul_(inverse_z)
        epipole_xy = inverse_depth.new_tensor(self._epipole[:2])[:, None, None]
        epipolar_direction = torch.add(epipole_xy, positions, alpha=-self._epipole[2])
        return positions, epipolar_direction.mul_(inverse_z.mul_(inverse_depth))

    def sample(self, positions: Tensor, downscale: int) -> Tensor:
        """Samples one level of the source's pyramid, with 0 outside it."""
        grid = positions.permute(1, 2, 0)[None]
        return F.grid_sample(self._image.pyramid[downscale][None, None], grid, align_corners=False)[0, 0]


def estimate_depth(
    views: Sequence[PosedView], index: int, image_of: Callable[[int], StereoImage], max_depth: float
) -> Array:
    """Returns the depth map of `views[index]`: float32, 0 where unknown. `image_of` takes an index of `views`."""
    view = views[index]
    reference = image_of(index)
    height, width = reference.usable.shape
    sources = [_SourceView(view, views[other], image_of(other)) for other in select_source_views(views, index)]
    if not sources:
        return np.zeros((height, width), np.float32)
    inverse_depth = torch.as_tensor(inverse_depth_prior(view, (width, height)), device=reference.usable.device)
    for level in _TUNING.levels:
        inverse_depth = _sweep(inverse_depth, reference, sources, level)

    consistent = _photometric_support(inverse_depth, reference, sources) > _TUNING.min_support
    # A surface seen edge on is most often a false bridge between something near and what lies behind it.
    continuous = _range_3x3(inverse_depth) < _TUNING.max_relative_depth_range * inverse_depth
    valid = consistent & continuous & reference.usable & (inverse_depth > 1 / max_depth)
    return torch.where(valid, 1 / inverse_depth, 0).cpu().numpy()


def select_source_views(views: Sequence[PosedView], index: int) -> list[int]:
    """Returns the indices of the keyframes, before and after `index`, that come nearest to each wanted baseline."""
    view = views[index]
    depth = np.quantile(view.sparse_points[:, 2], _TUNING.baseline_depth_quantile)
    before = range(index - 1, max(index - _TUNING.search_keyframes, -1), -1)
    after = range(index + 1, min(index + _TUNING.search_keyframes, len(views)))

    def cost(other: int, wanted_baseline: float) -> float:
        baseline = np.linalg.norm(views[other].centre - view.centre) / depth + 1e-9
        return abs(np.log(baseline / wanted_baseline)) + _TUNING.keyframe_gap_cost * abs(other - index)

    selected: list[int] = []
    for wanted_baseline in _TUNING.baselines:
        for side in (before, after):
            costs = {other: cost(other, wanted_baseline) for other in side if other not in selected}
            if costs:
                selected.append(min(costs, key=costs.__getitem__))
    if len(views) > 1 and index in (0, len(views) - 1):  # only its close partner shares an end view's outer strip
        partner = 1 if index == 0 else index - 1
        if partner not in selected:
            selected.append(partner)
    return selected


def _sweep(
    inverse_depth: Tensor, reference: StereoImage, sources: Sequence[_SourceView], level: PyramidLevel
) -> Tensor:
    """Returns, at this level's size, the inverse depth near the estimate at which the sources match best."""
    picture = reference.pyramid[level.downscale]
    inverse_depth = F.interpolate(inverse_depth[None, None], picture.shape, mode="bilinear")[0, 0]
    projections = [source.project(inverse_depth) for source in sources]
    largest_disparity_px = max(_median_length_px(disparity) for _, disparity in projections)
    relative_step = min(level.step_px / max(largest_disparity_px, 1e-3), _TUNING.max_relative_step)

    # The cost volume holds truncated squared differences, summed over the sources that show the pixel.
    hypotheses = range(-level.search_radius, level.search_radius + 1)
    costs = torch.zeros(len(hypotheses), *picture.shape, device=picture.device)
    for source, (positions, disparity) in zip(sources, projections, strict=True):
        in_view = (positions.abs().amax(0) < 1).float()
        for cost, hypothesis in zip(costs, hypotheses, strict=True):
            shifted = torch.add(positions, disparity, alpha=hypothesis * relative_step)
            difference = source.sample(shifted, level.downscale).sub_(picture)
            cost.addcmul_(difference.square_().clamp_(max=_TUNING.max_difference**2), in_view)

    steps = _subpixel_argmin(_box_filter(costs, level.window_px))
    if level.downscale > 1:  # a lone wrong match would lead the next level astray
        steps = _separable_median_3x3(steps)
    inverse_depth = inverse_depth * (1 + relative_step * steps)
    share_inside = _box_filter(torch.ones_like(inverse_depth), _TUNING.smoothing_px)
    return _box_filter(inverse_depth, _TUNING.smoothing_px) / share_inside


def _subpixel_argmin(costs: Tensor) -> Tensor:
    """Returns each pixel's best hypothesis, counted from the middle one, by a parabola through three costs."""
    radius = len(costs) // 2
    if radius == 1:  # there are only three to choose from
        best = torch.ones_like(costs[:1], dtype=torch.long)
        before, at, after = costs
    else:
        best = costs.min(0, keepdim=True).indices.clamp(1, 2 * radius - 1)
        before, at, after = (costs.gather(0, best + side)[0] for side in (-1, 0, 1))
    curvature = (before + after - 2 * at).clamp(min=_TUNING.min_curvature)
    fraction = ((before - after) / (2 * curvature)).clamp(-1, 1)
    observed = at > 0
    return torch.where(observed, best[0] - radius + fraction, 0)


def _photometric_support(inverse_depth: Tensor, reference: StereoImage, sources: Sequence[_SourceView]) -> Tensor:
    """Sums the squared normalised cross-correlation (NCC) of the sources that agree with the reference."""
    picture = reference.pyramid[1]
    window_px = _TUNING.ncc_window_px
    variance = _box_filter(picture * picture, window_px)
    support = torch.zeros_like(inverse_depth)
    for source in sources:
        positions, disparity = source.project(inverse_depth)
        warped = source.sample(positions, downscale=1)
        covariance = _box_filter(picture * warped, window_px)
        warped_variance = _box_filter(warped * warped, window_px)
        ncc = covariance / (warped_variance * variance).sqrt_().add_(_TUNING.ncc_damping)
        agrees = (ncc > _TUNING.min_ncc) & (warped != 0) & (_length_px(disparity) > _TUNING.min_disparity_px)
        support += ncc.square() * agrees
    return support


def _length_px(vectors: Tensor) -> Tensor:
    """Returns the lengths in pixels of vectors (2, height, width) in a picture that runs from -1 to 1."""
    height, width = vectors.shape[1:]
    return torch.hypot(vectors[0] * (width / 2), vectors[1] * (height / 2))


def _median_length_px(vectors: Tensor) -> float:
    stride = _TUNING.disparity_stride_px
    return float(_length_px(vectors[:, ::stride, ::stride]).median()) * stride


def _box_filter(maps: Tensor, window_px: int) -> Tensor:
    """Averages over a square of the last two axes, zero-padded. On a CPU, adding shifted copies far outruns pooling."""
    total = F.pad(maps, (window_px // 2,) * 4)
    for axis in (-2, -1):
        padded = total
        length = maps.shape[axis]
        total = padded.narrow(axis, 0, length) + padded.narrow(axis, 1, length)
        for offset in range(2, window_px):
            total += padded.narrow(axis, offset, length)
    return total.mul_(window_px**-2)


def _range_3x3(image: Tensor) -> Tensor:
    """Returns the largest less the smallest of each pixel's 3x3 neighbours: the morphological gradient."""
    signed = F.pad(torch.stack([image, -image]), (1,) * 4, mode="replicate")
    column_max = signed[:, 2:].maximum(signed[:, 1:-1]).maximum(signed[:, :-2])
    return column_max[..., 2:].maximum(column_max[..., 1:-1]).maximum(column_max[..., :-2]).sum(0)


def _separable_median_3x3(image: Tensor) -> Tensor:
    """Returns the median of the three column medians of each pixel's 3x3 neighbours."""
    windows = F.pad(image[None], (1,) * 4, mode="replicate")[0].unfold(0, 3, 1).unfold(1, 3, 1)
    column_medians = _median_of_three(*windows.unbind(2))
    return _median_of_three(*column_medians.unbind(2))


def _median_of_three(first: Tensor, second: Tensor, third: Tensor) -> Tensor:
    return first.minimum(second).maximum(first.maximum(second).minimum(third))
