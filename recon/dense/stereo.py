"""A depth map for each keyframe, by a coarse-to-fine search along each pixel's ray, on any torch device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from recon.dense.posed_views import PosedView
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import resize, resize_labels, size_of
from streamvos.core.optical_flow import identity_map, normalise_local_contrast
from streamvos.core.types import Array, Size

# Baselines over depth. The short pair is easy to match, and the long one is precise.
_BASELINES = (0.06, 0.15)
_GRAIN_PX = 5  # only detail finer than ripple light is matched
_SEARCH_KEYFRAMES = 12
# For each level: how many times smaller, the steps each way from the guess, their size in pixels, and the window.
_LEVELS = ((4, 5, 0.8, 11), (2, 3, 0.8, 11), (1, 1, 0.7, 9))
_SMOOTH_PX = 5  # less keeps finer relief, and more of the noise that rugosity would count as relief
_WORST_COST = 1.5  # a view in which a place is hidden pulls its depth no harder than this
_MIN_LIKENESS, _MIN_SUPPORT = 0.45, 0.45
_MIN_PARALLAX_PX = 4.0


@dataclass(frozen=True)
class StereoImage:
    textures: dict[int, Tensor]
    """By how many times smaller each is. Of about unit spread, and 0 on what is not usable."""
    usable: Tensor

    @classmethod
    def of(cls, view: PosedView, size: Size, masked: bool, device: torch.device) -> Self:
        usable = view.labels() != NOT_SEABED if masked else ~view.lens.outside
        textures, picture = {}, view.grey()
        for shrink, *_ in reversed(_LEVELS):
            picture = resize(picture, (size[0] // shrink, size[1] // shrink))
            detail = (
                (normalise_local_contrast(picture, _GRAIN_PX) - np.float32(128))
                / 45
                * resize_labels(usable, size_of(picture))
            )
            textures[shrink] = torch.as_tensor(detail, device=device)
        return cls(textures, torch.as_tensor(resize_labels(usable, size), device=device))


def neighbours(views: Sequence[PosedView], index: int) -> list[list[int]]:
    """For each baseline, the best keyframe before and after."""
    view = views[index]
    depth = np.quantile(view.points[:, 2], 0.3)
    rounds: list[list[int]] = [[] for _ in _BASELINES]
    for side in (
        range(index - 1, max(index - _SEARCH_KEYFRAMES, -1), -1),
        range(index + 1, min(index + _SEARCH_KEYFRAMES, len(views))),
    ):
        bases = {i: np.linalg.norm(views[i].centre - view.centre) / depth + 1e-9 for i in side}
        for chosen, wanted in zip(rounds, _BASELINES, strict=True):
            if bases:
                costs = {i: abs(np.log(base / wanted)) + 0.03 * abs(i - index) for i, base in bases.items()}
                chosen.append(min(costs, key=costs.__getitem__))
                del bases[chosen[-1]]
    if index in (0, len(views) - 1) and len(views) > 1:  # only its close partner shares an end view's outer strip
        partner = 1 if index == 0 else index - 1
        rounds += [] if any(partner in chosen for chosen in rounds) else [[partner]]
    return rounds


def sparse_guess(view: PosedView, size: Size) -> Array:
    """Inverse depth: a plane through the sparse points, plus their smoothed departures from it."""
    coarse = (size[0] // 16, size[1] // 16)
    pixels = (view.points / view.points[:, 2:]) @ view.lens.matrix(coarse).T
    inverse = 1 / view.points[:, 2]
    plane = np.linalg.lstsq(pixels, inverse)[0]
    sums = np.zeros((*coarse[::-1], 2), np.float32)
    x, y = np.rint(pixels[:, :2]).astype(int).clip(0, np.subtract(coarse, 1)).T
    np.add.at(sums, (y, x), np.c_[inverse - pixels @ plane, np.ones(len(x))])
    sums = cv2.GaussianBlur(sums, (0, 0), 1.3)
    guess = identity_map(coarse) @ plane[:2] + plane[2] + sums[..., 0] / (sums[..., 1] + 0.01)
    return cv2.resize(guess.clip(inverse.min() / 2, inverse.max() * 2).astype(np.float32), size)


def _box(maps: Tensor, window: int) -> Tensor:
    """The mean over a square, along the last two axes. Adding shifted copies is far quicker than pooling on a CPU."""
    total = F.pad(maps, (window // 2,) * 4)
    for axis in (-2, -1):
        source, length = total, maps.shape[axis]
        total = source.narrow(axis, 0, length) + source.narrow(axis, 1, length)
        for offset in range(2, window):
            total += source.narrow(axis, offset, length)
    return total.mul_(window**-2)


def _spread(plane: Tensor) -> Tensor:
    """The largest less the smallest of each pixel's 3x3 neighbours."""
    both = F.pad(torch.stack([plane, -plane]), (1,) * 4, mode="replicate")
    both = both[:, 2:].maximum(both[:, 1:-1]).maximum(both[:, :-2])
    return both[..., 2:].maximum(both[..., 1:-1]).maximum(both[..., :-2]).sum(0)


class _Pair:
    """A pixel at inverse depth d appears in the other view at far + d * shift, in homogeneous coordinates."""

    def __init__(self, view: PosedView, other: PosedView, image: StereoImage) -> None:
        # Both views' pictures run from -1 to 1, which holds at every level and is what grid_sample takes.
        matrix = view.lens.matrix((2, 2))
        matrix[:2, 2] = 0
        relative = other.camera_from_world @ np.linalg.inv(view.camera_from_world)
        self._turn = (matrix @ relative[:3, :3] @ np.linalg.inv(matrix)).tolist()
        self._shift = (matrix @ relative[:3, 3]).tolist()
        self.image = image

    def places(self, inverse: Tensor) -> tuple[Tensor, Tensor]:
        """(2, height, width) each: where every pixel appears, and how that moves with the log of its inverse depth."""
        y, x = ((torch.arange(side, device=inverse.device) + 0.5) * 2 / side - 1 for side in inverse.shape)
        rows = zip(self._turn, self._shift, strict=True)
        *flat, z = ((a * x + (b * y + c)[:, None]).add_(inverse, alpha=shift) for (a, b, c), shift in rows)
        scale = z.clamp_(min=0.05).reciprocal_()
        places = torch.stack(flat).mul_(scale)
        shift = inverse.new_tensor(self._shift[:2])[:, None, None]
        return places, torch.add(shift, places, alpha=-self._shift[2]).mul_(scale.mul_(inverse))

    def seen(self, shrink: int, places: Tensor) -> Tensor:
        grid = places.permute(1, 2, 0)[None]
        return F.grid_sample(self.image.textures[shrink][None, None], grid, align_corners=False)[0, 0]


def _pixels(motion: Tensor) -> Tensor:
    height, width = motion.shape[1:]
    return torch.hypot(motion[0] * (width / 2), motion[1] * (height / 2))


def _refined(inverse: Tensor, ours: StereoImage, pairs: Sequence[_Pair], level: tuple[int, int, float, int]) -> Tensor:
    """The inverse depth near this guess at which the other views look most like ours."""
    shrink, reach, step_px, window = level
    own = ours.textures[shrink]
    inverse = F.interpolate(inverse[None, None], own.shape, mode="bilinear")[0, 0]
    rays = [pair.places(inverse) for pair in pairs]
    fastest = max(float(_pixels(motion[:, ::8, ::8]).median()) * 8 for _, motion in rays)
    step = min(step_px / max(fastest, 1e-3), 0.08)
    costs = torch.zeros(2 * reach + 1, *own.shape, device=own.device)
    for pair, (places, motion) in zip(pairs, rays, strict=True):
        shown = (places.abs().amax(0) < 1).float()
        for cost, offset in zip(costs, range(-reach, reach + 1), strict=True):
            gap = pair.seen(shrink, torch.add(places, motion, alpha=offset * step)).sub_(own)
            cost.addcmul_(gap.square_().clamp_(max=_WORST_COST**2), shown)
    costs = _box(costs, window)
    best = (
        torch.ones_like(own, dtype=torch.long)[None]
        if reach == 1
        else costs.min(0, True).indices.clamp(1, 2 * reach - 1)
    )
    before, at, after = costs if reach == 1 else (costs.gather(0, best + side)[0] for side in (-1, 0, 1))
    between = ((before - after) / (2 * (before + after - 2 * at).clamp(min=0.01))).clamp(-1, 1)
    change = torch.where(at > 0, best[0] - reach + between, 0)
    if shrink > 1:  # a lone wrong match would lead the next level astray
        change = F.pad(change[None], (1,) * 4, mode="replicate")[0].unfold(0, 3, 1).unfold(1, 3, 1)
        first, second, third = change.unbind(2)
        first, second, third = first.minimum(second).maximum(first.maximum(second).minimum(third)).unbind(2)
        change = first.minimum(second).maximum(first.maximum(second).minimum(third))
    inverse = inverse * (1 + step * change)
    return _box(inverse, _SMOOTH_PX) / _box(torch.ones_like(inverse), _SMOOTH_PX)


def _support(inverse: Tensor, ours: StereoImage, pairs: Sequence[_Pair]) -> Tensor:
    """The summed square of the local correlation of the views that agree with ours at this depth."""
    own, support = ours.textures[1], torch.zeros_like(inverse)
    own_power = _box(own * own, 9)
    for pair in pairs:
        places, motion = pair.places(inverse)
        theirs = pair.seen(1, places)
        likeness = _box(own * theirs, 9) / (_box(theirs * theirs, 9) * own_power).sqrt_().add_(0.01)
        support += likeness.square() * (
            (likeness > _MIN_LIKENESS) & (theirs != 0) & (_pixels(motion) > _MIN_PARALLAX_PX)
        )
    return support


def depth_map(
    views: Sequence[PosedView], index: int, image_of: Callable[[int], StereoImage], max_depth: float
) -> Array:
    """float32, 0 where unknown."""
    view, ours = views[index], image_of(index)
    height, width = ours.usable.shape
    pairs = [_Pair(view, views[i], image_of(i)) for chosen in neighbours(views, index) for i in chosen]
    if not pairs:
        return np.zeros((height, width), np.float32)
    inverse = torch.as_tensor(sparse_guess(view, (width, height)), device=ours.usable.device)
    for level in _LEVELS:
        inverse = _refined(inverse, ours, pairs, level)
    # A surface seen edge on is most often a false bridge between something near and what lies behind it.
    good = (_support(inverse, ours, pairs) > _MIN_SUPPORT) & ours.usable & (_spread(inverse) < 0.04 * inverse)
    return torch.where(good & (inverse > 1 / max_depth), 1 / inverse, 0).cpu().numpy()
