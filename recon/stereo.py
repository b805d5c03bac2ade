"""A depth map for each keyframe, by triangulating dense flow to its neighbours."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from recon.flow import Flow, correlation, identity_map, inside, sample, texture
from recon.pictures import Array, Size, grey, resize, resize_labels, size_of
from recon.settings import NOT_SEABED
from recon.views import PosedView

# Baselines over depth. The short pair is easy to match and guides the long one, which is precise.
_BASELINES = (0.06, 0.15)
_GRAIN_PX = 5  # only detail finer than ripple light is matched
_SEARCH_KEYFRAMES = 12
_EPIPOLAR_PX = 0.8
_AGREEMENT = 0.02
_LEAST_PARALLAX_PX = 4.0


@dataclass(frozen=True)
class StereoImage:
    texture: Array
    usable: Array

    @classmethod
    def of(cls, view: PosedView, size: Size, masked: bool) -> "StereoImage":
        usable = view.labels() != NOT_SEABED if masked else ~view.lens.outside
        return cls(texture(resize(grey(view.rgb()), size), _GRAIN_PX), resize_labels(usable, size))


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


def _match(
    view: PosedView, other: PosedView, ours: StereoImage, theirs: StereoImage, guess: Array, flow: Flow
) -> tuple[Array, Array, Array]:
    """Inverse depth, its weight (0 where there is no match), and how alike the two pictures are there."""
    size = size_of(guess)
    matrix, relative = view.lens.matrix(size), other.camera_from_world @ np.linalg.inv(view.camera_from_world)
    # A pixel at inverse depth d appears in the other view at far + d * shift, in homogeneous coordinates.
    far_x, far_y, far_z = cv2.split(
        cv2.transform(identity_map(size), matrix @ relative[:3, :3] @ np.linalg.inv(matrix))
    )
    shift_x, shift_y, shift_z = (matrix @ relative[:3, 3]).tolist()
    scale = 1 / np.maximum(far_z + guess * shift_z, 0.05)
    expected = cv2.merge([(far_x + guess * shift_x) * scale, (far_y + guess * shift_y) * scale])
    found = flow.refine(ours.texture, theirs.texture, expected)
    x, y = cv2.split(found)
    along_x, along_y, gap_x, gap_y = x * shift_z - shift_x, y * shift_z - shift_y, far_x - x * far_z, far_y - y * far_z
    leverage = along_x * along_x + along_y * along_y + 1e-12
    inverse = (along_x * gap_x + along_y * gap_y) / leverage
    likeness = correlation(ours.texture, sample(theirs.texture, found), 9)
    good = np.square(along_x * gap_y - along_y * gap_x) < _EPIPOLAR_PX**2 * leverage
    good &= (inverse > 0) & (inverse * inverse * leverage > _LEAST_PARALLAX_PX**2) & (likeness > 0.2)
    good &= inside(found, size, 1) & sample(theirs.usable.view(np.uint8), found, nearest=True).view(bool)
    return inverse, good * leverage * likeness * likeness, likeness * good


def depth_map(
    views: Sequence[PosedView], index: int, image_of: Callable[[int], StereoImage], max_depth: float
) -> Array:
    """float32, 0 where unknown."""
    view, ours = views[index], image_of(index)
    flow = Flow(stride_px=3, smoothing=5)
    guess = sparse_guess(view, size_of(ours.texture))
    matches: list[tuple[Array, Array, Array]] = []
    for chosen in neighbours(views, index):
        matches += [_match(view, views[i], ours, image_of(i), guess, flow) for i in chosen]
        if not matches:
            return np.zeros_like(guess)
        total = sum(weight for _, weight, _ in matches) + np.float32(1e-9)
        mean = sum(inverse * weight for inverse, weight, _ in matches) / total
        known = (total > 1e-6).astype(np.float32)
        guess = (cv2.blur(mean * known, (5, 5)) + 0.01 * guess) / (cv2.blur(known, (5, 5)) + 0.01)
    agreeing = [np.abs(inverse - mean) < _AGREEMENT * mean for inverse, _, _ in matches]
    support = sum(agrees * likeness for agrees, (_, _, likeness) in zip(agreeing, matches, strict=True))
    inverse = sum(agrees * inverse * weight for agrees, (inverse, weight, _) in zip(agreeing, matches, strict=True))
    weight = sum(agrees * weight for agrees, (_, weight, _) in zip(agreeing, matches, strict=True))
    depth = weight / (inverse + 1e-12)
    # A surface seen edge on is most often a false bridge between something near and what lies behind it.
    steep = (
        cv2.morphologyEx(mean, cv2.MORPH_GRADIENT, np.ones((3, 3))) * cv2.erode(known, np.ones((3, 3))) > 0.04 * mean
    )
    return np.where((support > 0.6) & ours.usable & ~steep & (depth < max_depth), depth, 0).astype(np.float32)
