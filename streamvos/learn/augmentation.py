"""Turns a few labelled photos into many training views: other heights, waters, lights and clutter."""

import string
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize_labels
from streamvos.core.types import Array
from streamvos.formats.datasets.dataset import LabelledImage

VIEW_SIZE = (512, 288)
# A view stands for half of the frame's width, so a zoom of 2 shows things at their size in the whole photo.
_ZOOM_RANGE, _OWN_ZOOM_RANGE = (1.1, 4.0), (1.5, 3.2)


@dataclass(frozen=True)
class Palette:
    """What the augmentations need to know of the classes."""

    cutouts: Sequence[int]
    """Classes with an outline of their own, which still look right on another background."""
    rock: Sequence[int]
    """Hard bottom without live coral, on which coralline algae grow."""
    coral: Sequence[int]
    far: int
    overlay: int


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _smooth_noise(rng: Generator, cells: int) -> Array:
    noise = rng.standard_normal((max(2, cells * 9 // 16), cells), dtype=np.float32)
    return np.asarray(cv2.resize(noise, VIEW_SIZE, interpolation=cv2.INTER_CUBIC), np.float32)


def _blotches(rng: Generator, cells: int) -> Array:
    """Noise of unit spread with detail at three scales, whose contours are as ragged as a crust's edge."""
    octaves = [_smooth_noise(rng, cells * 3**octave) * 0.4**octave for octave in range(3)]
    return np.asarray(np.sum(octaves, 0), np.float32)


def _crop(
    photo: LabelledImage, rng: Generator, centred_on: Sequence[int] = (), zooms: tuple[float, float] = _ZOOM_RANGE
) -> tuple[Array, Array]:
    """With `centred_on`, the view is downward: it has no up, so it is turned freely, and it seeks those classes."""
    height, width = photo.labels.shape
    scale = _log_uniform(rng, *zooms) * VIEW_SIZE[0] / width
    half = np.minimum(np.array(VIEW_SIZE) / scale, (width, height)) / 2 * 0.7
    centres = rng.uniform(half, (width, height) - half, (16, 2))
    centre = next((c for c in centres if photo.labels[int(c[1]), int(c[0])] in centred_on), centres[0])
    warp = cv2.getRotationMatrix2D(tuple(centre), rng.uniform(-180, 180) if centred_on else rng.normal(0, 6), scale)
    warp[1] *= rng.uniform(1, 1.3) if centred_on else 1  # undoes some of an oblique view's foreshortening
    warp[0] *= rng.choice((-1, 1))
    warp[:, 2] = np.array(VIEW_SIZE) / 2 - warp[:, :2] @ centre
    rgb = cv2.warpAffine(photo.rgb, warp, VIEW_SIZE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    labels = cv2.warpAffine(photo.labels, warp, VIEW_SIZE, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
    return rgb.astype(np.float32) / 255, np.asarray(labels, np.uint8)


def _lamp_light(rgb: Array, labels: Array, palette: Palette, rng: Generator) -> Array:
    """Puts back the colours that a vehicle's lamps show and daylight at depth does not.

    Rock wears pink, mauve and rusty crusts. Coral is mostly the brown to olive of its algae, and evenly so.
    """
    lightness = rgb[..., 1:].mean(2, keepdims=True)
    tint = rgb / (lightness + 0.05)
    tint = 1 + (tint - tint.mean((0, 1))).clip(-0.4, 0.4) * rng.uniform(0.4, 1)
    rock = cv2.blur(np.isin(labels, palette.rock).astype(np.float32), (3, 3))
    relief = lightness[..., 0] - cv2.blur(lightness, (31, 31))
    for _ in range(rng.integers(0, 4)):
        crust = _blotches(rng, int(rng.integers(3, 14))) + rng.normal(0, 1) * relief / (relief.std() + 1e-3)
        crust = ((crust - rng.uniform(-0.6, 1)) * rng.uniform(1, 4)).clip(0, 1) * rock
        tint += crust[..., None] * rng.uniform((0.02, -0.12, -0.2), (0.35, 0, 0.25)).astype(np.float32)
    for coral in palette.coral:
        tissue = cv2.blur((labels == coral).astype(np.float32), (3, 3))
        tint += tissue[..., None] * rng.normal((0.03, 0.03, -0.14), (0.09, 0.03, 0.14)).astype(np.float32)
    return np.asarray(lightness * tint * rng.uniform(0.38, 0.55) / (lightness.mean() + 0.02), np.float32)


def _collage(
    photo: LabelledImage, donors: Sequence[LabelledImage], palette: Palette, rng: Generator
) -> tuple[Array, Array]:
    """A downward view, overlaid with pieces of other photos, so that outlines are exact and context is no clue."""
    lit = rng.random() < 0.6

    def layer(source: LabelledImage, classes: Sequence[int]) -> tuple[Array, Array]:
        rgb, labels = _crop(source, rng, classes)
        return _lamp_light(rgb, labels, palette, rng) if lit else rgb, labels

    rgb, labels = layer(photo, (*palette.rock, *palette.coral))
    for _ in range(rng.integers(0, 5)):
        classes = palette.cutouts if rng.random() < 0.55 else palette.rock
        top, top_labels = layer(donors[int(rng.integers(len(donors)))], classes)
        piece = np.isin(top_labels, classes) & (labels != palette.far)
        if classes is palette.rock or piece.mean() > 0.4:
            piece &= _blotches(rng, int(rng.integers(3, 10))) > rng.uniform(0, 1)
        if not lit:
            top *= ((rgb.mean((0, 1)) + 0.02) / (top.mean((0, 1)) + 0.02)) ** 0.9
        top *= rng.uniform(0.8, 1.2)
        alpha = piece.astype(np.float32)
        rgb *= 1 - max(0, rng.uniform(-0.3, 0.7)) * cv2.GaussianBlur(alpha, (0, 0), rng.uniform(2, 7))[..., None]
        rgb += cv2.GaussianBlur(alpha, (0, 0), 0.8)[..., None] * (top - rgb)
        labels[piece] = top_labels[piece]
    return rgb, labels


def _relight(rgb: Array, rng: Generator) -> Array:
    """From clear water to green murk, with or without ripple light."""
    grey = rgb.mean(2, keepdims=True)
    rgb = grey + (rgb - grey) @ (np.eye(3) * rng.uniform(0.6, 1.4) + rng.normal(0, 0.06, (3, 3))).astype(np.float32)
    rgb = rgb.clip(0, 1) ** _log_uniform(rng, 0.75, 1.35)
    light = np.exp(_smooth_noise(rng, 4) * rng.uniform(0, 0.15) + rng.normal(-0.1, 0.18))
    if rng.random() < 0.35:
        for _ in range(rng.integers(1, 3)):
            ridges = np.exp(-((_smooth_noise(rng, int(rng.integers(4, 14))) / rng.uniform(0.04, 0.25)) ** 2))
            light *= 1 + rng.uniform(0.15, 0.7) * ridges
    rgb *= light[..., None] * np.exp(rng.normal(0, 0.08, 3))
    if rng.random() < 0.4:
        water = rng.uniform((0, 0.25, 0.2), (0.3, 0.55, 0.6)).astype(np.float32)
        rgb += rng.uniform(0.05, 0.45) * (water - rgb)
    return rgb


def _degrade(rgb: Array, rng: Generator) -> Array:
    if rng.random() < 0.35:
        rgb = np.asarray(cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.5), sigmaY=rng.uniform(0.4, 1.5)))
    elif rng.random() < 0.5:  # video is sharper than an enlarged photo
        rgb = rgb + rng.uniform(0.3, 1.5) * (rgb - cv2.GaussianBlur(rgb, (0, 0), 1.5))
    rgb = rgb + rng.standard_normal((*rgb.shape[:2], 1), dtype=np.float32) * rng.uniform(0, 0.015)
    return (rgb.clip(0, 1) * 255).astype(np.uint8)


def _burn_in_text(rgb: Array, labels: Array, overlay: int, rng: Generator) -> None:
    text = "".join(rng.choice(list(string.ascii_uppercase + string.digits * 3 + " :.-m" * 3), rng.integers(4, 24)))
    origin = (int(rng.integers(-20, VIEW_SIZE[0] - 100)), int(rng.integers(15, VIEW_SIZE[1])))
    font, scale, thickness = int(rng.integers(0, 5)), rng.uniform(0.4, 1.0), int(rng.integers(1, 3))
    colours = ((255, 255, 255), (235, 235, 235), (255, 255, 0), (0, 255, 0), (255, 160, 0))
    ink = np.zeros_like(labels)
    cv2.putText(ink, text, origin, font, scale, (255,), thickness, cv2.LINE_AA)
    if rng.random() < 0.4:
        rgb[cv2.dilate(ink, np.ones((3, 3))) > 127] = 0
    rgb[:] = rgb + ink[..., None] / 255 * (np.array(colours[rng.integers(len(colours))]) - rgb)
    labels[cv2.dilate(ink, np.ones((5, 5))) > 127] = overlay


def training_view(
    photo: LabelledImage, donors: Sequence[LabelledImage], palette: Palette, rng: Generator
) -> LabelledImage:
    downward = rng.random() < 0.6
    rgb, labels = _collage(photo, donors, palette, rng) if downward else _crop(photo, rng)
    view = _degrade(_relight(rgb, rng) if downward or rng.random() < 0.5 else rgb, rng)
    if rng.random() < 0.12:
        _burn_in_text(view, labels, palette.overlay, rng)
    return LabelledImage(view, labels)


def own_view(photo: LabelledImage, rng: Generator) -> LabelledImage:
    """For fine-tuning, where later footage is like the labelled: colours are evidence, so they change little."""
    present = np.unique(photo.labels[::4, ::4])
    sought = [int(rng.choice(present[present != UNLABELLED] if len(present) > 1 else present))] * (rng.random() < 0.5)
    rgb, labels = _crop(photo, rng, sought, _OWN_ZOOM_RANGE)
    rgb = _relight(rgb, rng) if rng.random() < 0.25 else rgb * np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.03, 3))
    return LabelledImage(_degrade(rgb.astype(np.float32), rng), labels)


def plain_view(photo: LabelledImage, rng: Generator) -> LabelledImage:
    """Most of the photo, unaltered, at twice a training view's size: what the model is given in use."""
    height, width = photo.labels.shape
    share = min(1, rng.uniform(0.75, 1.2))
    kept_width = int(min(width, height * VIEW_SIZE[0] / VIEW_SIZE[1]) * share)
    kept_height = kept_width * VIEW_SIZE[1] // VIEW_SIZE[0]
    top, left = rng.integers(height - kept_height + 1), rng.integers(width - kept_width + 1)
    flip, size = int(rng.choice((-1, 1))), (2 * VIEW_SIZE[0], 2 * VIEW_SIZE[1])
    rgb, labels = (a[top : top + kept_height, left : left + kept_width][:, ::flip] for a in (photo.rgb, photo.labels))
    return LabelledImage(cv2.resize(rgb, size, interpolation=cv2.INTER_CUBIC), resize_labels(labels, size))
