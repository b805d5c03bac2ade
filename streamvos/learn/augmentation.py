"""Data augmentation: turns a few labelled photos into many views, with other heights, waters, lights and clutter.

How often each augmentation is applied is in `TRAINING.augmentation`. Between cropping and `_add_camera_defects`, a
view's RGB is float32, from 0 to about 1.
"""

import string
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from streamvos.config.tuning.training import TRAINING
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import encode_jpeg, resize, resize_labels
from streamvos.core.types import Array
from streamvos.formats.datasets.dataset import LabelledImage

_TUNING = TRAINING.augmentation
_VIEW_SIZE = TRAINING.views.size_px
_VIEW_WIDTH, _VIEW_HEIGHT = _VIEW_SIZE

# A view stands for half of the frame's width, so a zoom of 2 shows things at their size in the whole photo.
_PRETRAINING_ZOOMS = (0.8, 4.0)
_GROUND_ZOOMS = (0.8, 3.0)
_FINE_TUNING_ZOOMS = (1.5, 3.2)

_TEXT_CHARACTERS = list(string.ascii_uppercase + string.digits * 3 + " :.-m" * 3)
"""Digits and punctuation are repeated, to be drawn more often."""
_TEXT_COLOURS = ((255, 255, 255), (235, 235, 235), (255, 255, 0), (0, 255, 0), (255, 160, 0))


@dataclass(frozen=True)
class LabelGroups:
    """The labels that the augmentations treat specially."""

    objects: Sequence[int]
    """Classes with an outline of their own, which still look right on another background."""
    rock: Sequence[int]
    """Hard bottom without live coral, on which coralline algae grow."""
    coral: Sequence[int]
    open_water: int
    """Nothing is pasted onto it."""
    text: int
    """Given to burned-in text."""


@dataclass(frozen=True)
class Patch:
    """Something to paste onto a view, at the view's size."""

    rgb: Array
    labels: Array
    mask: Array
    """bool: where it lies."""


def _log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _smooth_noise(rng: Generator, cells: int) -> Array:
    """Makes value noise of a view's size: a Gaussian grid `cells` wide, enlarged bicubically."""
    noise = rng.standard_normal((max(2, cells * _VIEW_HEIGHT // _VIEW_WIDTH), cells), dtype=np.float32)
    return np.asarray(cv2.resize(noise, _VIEW_SIZE, interpolation=cv2.INTER_CUBIC), np.float32)


def _fractal_noise(rng: Generator, cells: int) -> Array:
    """Sums three octaves of noise, to about unit variance. Its contours are as ragged as a crust's edge."""
    octaves = [_smooth_noise(rng, cells * 3**octave) * 0.4**octave for octave in range(3)]
    return np.asarray(np.sum(octaves, 0), np.float32)


def _feather(mask: Array) -> Array:
    return cv2.blur(mask.astype(np.float32), (3, 3))


def _random_crop(
    photo: LabelledImage,
    rng: Generator,
    zooms: tuple[float, float],
    centred_on: Sequence[int] = (),
    around_px: Array | None = None,
) -> tuple[Array, Array]:
    """Imitates another camera height and heading, by a random affine crop. Gives its RGB and labels.

    With `centred_on`, it imitates a downward camera over those classes. That has no up, so it is rotated freely.
    With `around_px`, an x and y, the crop holds that pixel.
    """
    height, width = photo.labels.shape
    scale = _log_uniform(rng, *zooms) * _VIEW_WIDTH / width
    margin = np.minimum(np.array(_VIEW_SIZE) / scale, (width, height)) / 2 * 0.7
    candidates = rng.uniform(margin, (width, height) - margin, (16, 2))
    centre = next((xy for xy in candidates if photo.labels[int(xy[1]), int(xy[0])] in centred_on), candidates[0])
    if around_px is not None:
        centre = around_px + rng.uniform(-0.3, 0.3, 2) * _VIEW_HEIGHT / scale
    angle_deg = rng.uniform(-180, 180) if centred_on else rng.normal(0, 6)
    warp = cv2.getRotationMatrix2D(tuple(centre), angle_deg, scale)
    if centred_on:
        warp[1] *= rng.uniform(1, 1.3)  # undoes some of an oblique view's foreshortening
    warp[0] *= rng.choice((-1, 1))  # mirrors half of the views
    warp[:, 2] = np.array(_VIEW_SIZE) / 2 - warp[:, :2] @ centre
    rgb = cv2.warpAffine(photo.rgb, warp, _VIEW_SIZE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
    labels = cv2.warpAffine(photo.labels, warp, _VIEW_SIZE, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
    return rgb.astype(np.float32) / 255, np.asarray(labels, np.uint8)


def _lamp_light(rgb: Array, labels: Array, groups: LabelGroups, rng: Generator) -> Array:
    """Imitates the colours that a vehicle's lamps show and daylight at depth does not.

    Rock wears pink, mauve and rusty crusts. Coral is mostly the brown to olive of its algae, and evenly so.
    """
    lightness = rgb[..., 1:].mean(2, keepdims=True)
    tint = rgb / (lightness + 0.05)
    tint = 1 + (tint - tint.mean((0, 1))).clip(-0.4, 0.4) * rng.uniform(0.4, 1)
    rock = _feather(np.isin(labels, groups.rock))
    relief = lightness[..., 0] - cv2.blur(lightness, (31, 31))
    for _ in range(rng.integers(0, 4)):
        crust = _fractal_noise(rng, int(rng.integers(3, 14))) + rng.normal(0, 1) * relief / (relief.std() + 1e-3)
        crust = ((crust - rng.uniform(-0.6, 1)) * rng.uniform(1, 4)).clip(0, 1) * rock
        crust_tint = rng.uniform((0.02, -0.12, -0.2), (0.35, 0, 0.25)).astype(np.float32)
        tint += crust[..., None] * crust_tint
    for coral in groups.coral:
        tissue_tint = rng.normal((0.03, 0.03, -0.14), (0.09, 0.03, 0.14)).astype(np.float32)
        tint += _feather(labels == coral)[..., None] * tissue_tint
    mean_lightness = rng.uniform(0.38, 0.55)
    return np.asarray(lightness * tint * mean_lightness / (lightness.mean() + 0.02), np.float32)


def _paste_with_shadow(rgb: Array, source_rgb: Array, mask: Array, rng: Generator) -> None:
    """Imitates something standing on the seabed: blends it into `rgb`, often with a soft shadow round it."""
    alpha = mask.astype(np.float32)
    shadow_strength = max(0, rng.uniform(-0.3, 0.7))
    rgb *= 1 - shadow_strength * cv2.GaussianBlur(alpha, (0, 0), rng.uniform(2, 7))[..., None]
    rgb += cv2.GaussianBlur(alpha, (0, 0), 0.8)[..., None] * (source_rgb - rgb)


def _collage(
    photo: LabelledImage, donors: Sequence[LabelledImage], groups: LabelGroups, rng: Generator
) -> tuple[Array, Array]:
    """Imitates a downward view of another reef, by copy-paste from other photos. Gives its RGB and labels.

    The pasted outlines are exact, and context is no clue to them.
    """
    lamp_lit = rng.random() < _TUNING.lamp_light_probability

    def downward_crop(source: LabelledImage, classes: Sequence[int]) -> tuple[Array, Array]:
        rgb, labels = _random_crop(source, rng, _PRETRAINING_ZOOMS, classes)
        if lamp_lit:
            rgb = _lamp_light(rgb, labels, groups, rng)
        return rgb, labels

    rgb, labels = downward_crop(photo, (*groups.rock, *groups.coral))
    for _ in range(rng.integers(0, 5)):
        is_object = rng.random() < _TUNING.paste_object_probability
        classes = groups.objects if is_object else groups.rock
        donor = donors[int(rng.integers(len(donors)))]
        donor_rgb, donor_labels = downward_crop(donor, classes)
        pasted = np.isin(donor_labels, classes) & (labels != groups.open_water)
        if not is_object and rng.random() < _TUNING.colony_outline_probability:  # an outline alone is no proof of life
            _, outline_labels = _random_crop(donor, rng, _PRETRAINING_ZOOMS, groups.coral)
            pasted &= np.isin(outline_labels, groups.coral)
        elif not is_object or pasted.mean() > 0.4:  # cut to ragged patches, or it would hide the view
            pasted &= _fractal_noise(rng, int(rng.integers(3, 10))) > rng.uniform(0, 1)
        if not lamp_lit:  # nearly the same water as the background
            donor_rgb *= ((rgb.mean((0, 1)) + 0.02) / (donor_rgb.mean((0, 1)) + 0.02)) ** 0.9
        donor_rgb *= rng.uniform(0.8, 1.2)
        _paste_with_shadow(rgb, donor_rgb, pasted, rng)
        labels[pasted] = donor_labels[pasted]
    return rgb, labels


def _caustics(rng: Generator) -> Array:
    """Imitates ripple light: a gain that is above 1 along the zero contours of smooth noise."""
    noise = _smooth_noise(rng, int(rng.integers(4, 14)))
    ridges = np.exp(-((noise / rng.uniform(0.04, 0.25)) ** 2))
    return 1 + rng.uniform(0.15, 0.7) * ridges


def _relight(rgb: Array, rng: Generator) -> Array:
    """Imitates other water and light, from clear to green murk: colour jitter, uneven light, caustics and haze."""
    grey = rgb.mean(2, keepdims=True)
    colour_mixing = np.eye(3) * rng.uniform(0.6, 1.4) + rng.normal(0, 0.06, (3, 3))
    rgb = grey + (rgb - grey) @ colour_mixing.astype(np.float32)
    gamma = _log_uniform(rng, 0.75, 1.35)
    rgb = rgb.clip(0, 1) ** gamma
    illumination = np.exp(_smooth_noise(rng, 4) * rng.uniform(0, 0.15) + rng.normal(-0.1, 0.18))
    if rng.random() < _TUNING.caustics_probability:
        for _ in range(rng.integers(1, 3)):
            illumination *= _caustics(rng)
    white_balance = np.exp(rng.normal(0, 0.08, 3))
    rgb *= illumination[..., None] * white_balance
    if rng.random() < _TUNING.haze_probability:
        water_colour = rng.uniform((0, 0.25, 0.2), (0.3, 0.55, 0.6)).astype(np.float32)
        rgb += rng.uniform(0.05, 0.45) * (water_colour - rgb)
    return rgb


def _spotlight(rgb: Array, rng: Generator) -> Array:
    """Imitates a vehicle's lamps in the dark: a few places burnt out, deep shade between, and a shallow focus."""
    illumination = np.exp(_smooth_noise(rng, int(rng.integers(2, 6))) * rng.uniform(0.2, 0.7) + rng.normal(-0.2, 0.3))
    blurred = cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.3, 2.5))
    return np.asarray(blurred * illumination[..., None], np.float32)


def _jitter_exposure(rgb: Array, rng: Generator) -> Array:
    """Imitates a camera's automatic exposure and white balance drifting a little."""
    gains = np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.03, 3))
    return (rgb * gains).astype(np.float32)


def _add_camera_defects(rgb: Array, rng: Generator) -> Array:
    """Imitates motion blur or in-camera sharpening, and sensor noise. Gives uint8."""
    if rng.random() < _TUNING.blur_probability:
        rgb = np.asarray(cv2.GaussianBlur(rgb, (0, 0), rng.uniform(0.4, 1.5), sigmaY=rng.uniform(0.4, 1.5)))
    elif rng.random() < _TUNING.sharpen_probability:  # video is sharper than an enlarged photo
        rgb = rgb + rng.uniform(0.3, 1.5) * (rgb - cv2.GaussianBlur(rgb, (0, 0), 1.5))
    noise = rng.standard_normal((*rgb.shape[:2], 1), dtype=np.float32) * rng.uniform(0, 0.015)
    return ((rgb + noise).clip(0, 1) * 255).astype(np.uint8)


def _degrade(rgb: Array, rng: Generator) -> Array:
    """Imitates deep or dim water and a low bit rate, on uint8 RGB. White balance cannot bring back what they lose."""
    if rng.random() < _TUNING.cast_probability:
        absorption = rng.uniform(0, (1.8, 0.5, 0.6)) * rng.random()
        dimming = max(0, rng.uniform(-1.2, 1.2))
        rgb = cv2.transform(rgb, np.diag(np.exp(-absorption - dimming)))
    if rng.random() < _TUNING.compression_probability:
        scale = rng.uniform(0.35, 1)
        small = resize(rgb, (round(scale * _VIEW_WIDTH), round(scale * _VIEW_HEIGHT)))
        jpeg = np.frombuffer(encode_jpeg(small, quality=int(rng.integers(20, 80))), np.uint8)
        rgb = resize(cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB), _VIEW_SIZE)
    return rgb


def _burn_in_text(rgb: Array, labels: Array, text_label: int, rng: Generator) -> None:
    """Imitates a vehicle's on-screen display: draws a line of random text on uint8 `rgb`, and labels it."""
    text = "".join(rng.choice(_TEXT_CHARACTERS, rng.integers(4, 24)))
    origin = (int(rng.integers(-20, _VIEW_WIDTH - 100)), int(rng.integers(15, _VIEW_HEIGHT)))
    font = int(rng.integers(0, 5))
    scale = rng.uniform(0.4, 1.0)
    thickness = int(rng.integers(1, 3))
    ink = np.zeros_like(labels)
    cv2.putText(ink, text, origin, font, scale, (255,), thickness, cv2.LINE_AA)
    if rng.random() < _TUNING.text_outline_probability:
        rgb[cv2.dilate(ink, np.ones((3, 3))) > 127] = 0
    colour = np.array(_TEXT_COLOURS[rng.integers(len(_TEXT_COLOURS))])
    rgb[:] = rgb + ink[..., None] / 255 * (colour - rgb)
    labels[cv2.dilate(ink, np.ones((5, 5))) > 127] = text_label


def pretraining_view(
    photo: LabelledImage, donors: Sequence[LabelledImage], groups: LabelGroups, rng: Generator
) -> LabelledImage:
    """Augments a photo strongly, for a model that has to work on any reef. Collages take pieces from `donors`."""
    if rng.random() < _TUNING.collage_probability:
        rgb, labels = _collage(photo, donors, groups, rng)
        rgb = _relight(rgb, rng)
    else:
        rgb, labels = _random_crop(photo, rng, _PRETRAINING_ZOOMS)
        if rng.random() < _TUNING.oblique_relight_probability:
            rgb = _relight(rgb, rng)
    rgb = _add_camera_defects(rgb, rng)
    if rng.random() < _TUNING.text_probability:
        _burn_in_text(rgb, labels, groups.text, rng)
    return LabelledImage(_degrade(rgb, rng), labels)


def with_strings(view: LabelledImage, rng: Generator) -> LabelledImage:
    """Imitates a quadrat's strings across a view. They hide too little to count, so the labels stay as they are."""
    rgb = view.rgb.copy()
    colour = rng.uniform(120, 255) * rng.uniform(0.6, 1, 3) ** rng.integers(0, 3)
    thickness = int(rng.integers(1, 4))
    grid_angle = rng.uniform(0, np.pi)
    for turn in rng.integers(0, 2, rng.integers(1, 7)):
        angle = grid_angle + turn * np.pi / 2
        centre = rng.uniform(0, _VIEW_SIZE)
        reach = _VIEW_WIDTH * np.array([np.cos(angle), np.sin(angle)])
        start, end = np.rint([centre - reach, centre + reach]).astype(int).tolist()
        cv2.line(rgb, start, end, colour.tolist(), thickness, cv2.LINE_AA)
    return LabelledImage(rgb, view.labels)


def ground_patch(ground: LabelledImage, rng: Generator) -> Patch:
    """Cuts a ragged patch from a texture of one class."""
    rgb, labels = _random_crop(ground, rng, _GROUND_ZOOMS, [ground.labels[0, 0]])
    if rng.random() < _TUNING.whole_ground_probability:
        return Patch(rgb, labels, np.ones(labels.shape, bool))
    return Patch(rgb, labels, _fractal_noise(rng, int(rng.integers(3, 10))) > rng.uniform(0, 1))


def overgrown_view(
    reef: Sequence[LabelledImage], make_patch: Callable[[], Patch], groups: LabelGroups, rng: Generator
) -> LabelledImage:
    """Imitates a seabed with little coral: lamp-lit reef under layers of other things, and of pasted colonies.

    Both are pasted in the same way, so that being pasted is no clue.
    """

    def reef_patch(classes: Sequence[int]) -> Patch:
        rgb, labels = _random_crop(reef[int(rng.integers(len(reef)))], rng, _PRETRAINING_ZOOMS, classes)
        return Patch(_lamp_light(rgb, labels, groups, rng), labels, np.isin(labels, classes))

    background = reef_patch((*groups.rock, *groups.coral))
    rgb = background.rgb
    labels = background.labels
    patches = [make_patch() for _ in range(rng.integers(1, 4))]
    patches += [reef_patch(groups.coral) for _ in range(rng.integers(0, 4))]
    for index in rng.permutation(len(patches)):
        patch = patches[index]
        _paste_with_shadow(rgb, patch.rgb * _log_uniform(rng, 0.3, 1.5), patch.mask, rng)
        labels[patch.mask] = patch.labels[patch.mask]
    if rng.random() < _TUNING.oblique_relight_probability:
        rgb = _relight(rgb, rng)
    if rng.random() < _TUNING.spotlight_probability:
        rgb = _spotlight(rgb, rng)
    return LabelledImage(_degrade(_add_camera_defects(rgb, rng), rng), labels)


def open_water_view(groups: LabelGroups, rng: Generator) -> LabelledImage:
    """Imitates water with nothing in view: a smooth glow, and specks of backscatter."""
    colour = rng.uniform((0, 0.15, 0.15), (0.25, 0.6, 0.8))
    glow = np.exp(_smooth_noise(rng, 2)[..., None] * rng.uniform(0, 0.3) * rng.uniform(0.6, 1.4, 3))
    specks = rng.random(_VIEW_SIZE[::-1]) < max(0, rng.uniform(-0.001, 0.002))
    speck_glow = cv2.GaussianBlur(specks.astype(np.float32), (0, 0), rng.uniform(0.7, 2.5))
    rgb = (colour * glow + rng.uniform(1, 4) * speck_glow[..., None]).astype(np.float32)
    labels = np.full(_VIEW_SIZE[::-1], groups.open_water, np.uint8)
    return LabelledImage(_degrade(_add_camera_defects(rgb, rng), rng), labels)


def fine_tuning_view(photo: LabelledImage, rng: Generator, around_px: Array | None = None) -> LabelledImage:
    """Augments a photo mildly. Later footage is like the labelled, so colours are evidence and change little."""
    present = np.unique(photo.labels[::4, ::4])
    if len(present) > 1:
        present = present[present != UNLABELLED]
    target_class = int(rng.choice(present))
    centred_on = [target_class] if rng.random() < _TUNING.fine_tuning_downward_probability else []
    rgb, labels = _random_crop(photo, rng, _FINE_TUNING_ZOOMS, centred_on, around_px)
    if rng.random() < _TUNING.fine_tuning_relight_probability:
        rgb = _relight(rgb, rng).astype(np.float32)
    else:
        rgb = _jitter_exposure(rgb, rng)
    return LabelledImage(_add_camera_defects(rgb, rng), labels)


def unaugmented_view(photo: LabelledImage, rng: Generator) -> LabelledImage:
    """Imitates what the model is given in use: most of the photo, at most mirrored, at twice the other views' size."""
    height, width = photo.labels.shape
    width_share = min(1, rng.uniform(0.75, 1.2))
    crop_width = int(min(width, height * _VIEW_WIDTH / _VIEW_HEIGHT) * width_share)
    crop_height = crop_width * _VIEW_HEIGHT // _VIEW_WIDTH
    top = rng.integers(height - crop_height + 1)
    left = rng.integers(width - crop_width + 1)
    column_step = int(rng.choice((-1, 1)))

    def crop(image: Array) -> Array:
        return image[top : top + crop_height, left : left + crop_width][:, ::column_step]

    size = (2 * _VIEW_WIDTH, 2 * _VIEW_HEIGHT)
    rgb = cv2.resize(crop(photo.rgb), size, interpolation=cv2.INTER_CUBIC)
    return LabelledImage(rgb, resize_labels(crop(photo.labels), size))
