"""One mask image, however it was saved."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from streamvos.core.classes import UNLABELLED, class_colour
from streamvos.core.errors import InputError
from streamvos.core.limits import MAX_CLASSES
from streamvos.core.types import Array
from streamvos.video.photos import open_image

Colour = tuple[int, int, int]

SAME_COLOUR = 24
"""Paints closer than this on every channel are one paint, shifted by JPEG or a colour profile."""
_BLACK, _WHITE = (0, 0, 0), (255, 255, 255)
_PALETTE = [channel for index in range(UNLABELLED) for channel in class_colour(index)] + [224, 224, 192]


@dataclass(frozen=True)
class MaskImage:
    values: Array
    """uint8. 0 is background and UNKNOWN is unlabelled."""
    colours: tuple[Colour, ...] = ()
    """The paint of values 1, 2, and so on. Empty when the file itself numbers its classes."""


def write_mask(path: Path, labels: Array) -> None:
    """As a palette PNG, the DAVIS way."""
    image = Image.fromarray(labels)
    image.putpalette(_PALETTE)
    image.save(path, compress_level=1)


def read_mask_image(path: Path) -> MaskImage:
    with open_image(path) as opened:
        lossy, image = opened.format in ("JPEG", "MPO"), ImageOps.exif_transpose(opened)
    if image.mode == "P" and _has_class_palette(image):
        return MaskImage(np.asarray(image))
    if image.has_transparency_data:
        rgba = np.asarray(image.convert("RGBA"))
        if rgba[..., 3].min() < rgba[..., 3].max() or not rgba[..., 3].any():
            return _from_alpha(path, rgba)
    if image.mode in ("I", "I;16", "I;16B", "F"):
        levels = np.asarray(image)
        scale = 1 if levels.max() <= 255 and not (levels % 1).any() else 255 / levels.max()
        image = Image.fromarray(np.rint(levels * scale).clip(0, 255).astype(np.uint8))
    image = image.convert("L" if image.mode in ("1", "L", "LA") else "RGB")
    counted = image.getcolors(MAX_CLASSES + 2) or []
    colours = {colour if isinstance(colour, tuple) else (colour,) * 3 for _, colour in counted}
    if colours and not lossy and all(len(set(colour)) == 1 for colour in colours):
        greys, levels = {colour[0] for colour in colours}, np.asarray(image.getchannel(0))
        if greys <= {0, 255}:
            return MaskImage((levels > 0).view(np.uint8), (_WHITE,) if 255 in greys else ())
        if max(greys - {UNLABELLED}) <= SAME_COLOUR or max(greys) <= MAX_CLASSES:
            return MaskImage(levels)
    return _from_paint(path, np.asarray(image.convert("RGB")))


def _has_class_palette(image: Image.Image) -> bool:
    """False for the palettes that image editors and PNG optimisers make, whose order means nothing."""
    used = [index for _, index in image.getcolors() or [] if isinstance(index, int)]
    palette = np.zeros((256, 3), int)
    entries = np.reshape(image.getpalette() or [], (-1, 3))
    palette[: len(entries)] = entries
    all_grey = not np.ptp(palette[used], axis=1).any()
    numbered = max(set(used) - {UNLABELLED}, default=0) <= MAX_CLASSES
    return numbered and not palette[0].any() and not all_grey and image.info.get("transparency", 0) == 0


def _from_alpha(path: Path, rgba: Array) -> MaskImage:
    shape = rgba[..., 3] > rgba[..., 3].max() // 2
    # Black paint is paint here, since transparency is the background.
    paint = np.where(rgba[..., :3].max(2, keepdims=True) <= SAME_COLOUR, np.uint8(255), rgba[..., :3])
    return _from_paint(path, paint * shape[..., None])


def _from_paint(path: Path, rgb: Array) -> MaskImage:
    """Classes are the colours that fill flat areas. Soft edges and JPEG noise go to a class that is near them."""
    window = np.ones((5, 5), np.uint8)
    spread = cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, window)
    flat = np.maximum(np.maximum(spread[..., 0], spread[..., 1]), spread[..., 2]) <= 1
    packed = rgb[..., 0].astype(np.int32) << 16 | rgb[..., 1].astype(np.int32) << 8 | rgb[..., 2]
    codes, counts = np.unique(packed[flat], return_counts=True)
    paints: list[Colour] = [_BLACK]
    exact_px = 0
    for code, count in sorted(zip(codes.tolist(), counts.tolist(), strict=True), key=lambda pair: -pair[1])[:1000]:
        colour = (code >> 16, code >> 8 & 255, code & 255)
        if all(colour_distance(colour, paint) > SAME_COLOUR for paint in paints):
            paints.append(colour)
        exact_px += count * any(colour_distance(colour, paint) <= 2 for paint in paints)
    if exact_px < 0.25 * flat.size or len(paints) > MAX_CLASSES + 1:
        raise InputError(
            f"{path}: looks like a photo, not a mask. Paint each class in one flat colour on black, and save as PNG."
        )
    if len(paints) == 1 and rgb.max() > 4 * SAME_COLOUR:  # only strokes too thin to have a flat inside
        red, green, blue = rgb.reshape(-1, 3)[rgb.sum(2).argmax()].tolist()
        paints.append((red, green, blue))
    paints[1:] = sorted(paints[1:], reverse=True)
    values, least = np.zeros(flat.shape, np.uint8), np.full(flat.shape, np.inf, np.float32)
    for value, paint in enumerate(paints):
        gap = np.linalg.norm(rgb - np.array(paint, np.float32), axis=2)
        away_px = cv2.distanceTransform((~flat | (gap > 2 * SAME_COLOUR)).view(np.uint8), cv2.DIST_L1, 3)
        # With several classes, a blend of two can look like a third, so a class with no flat area nearby pays extra.
        cost = gap + (150 * (away_px > 12) * (gap > 0) if len(paints) > 2 and value else 0)
        values[cost < least], least = value, np.minimum(cost, least)
    return MaskImage(values, tuple(paints[1:]))


def colour_distance(first: Colour, second: Colour) -> int:
    return max(abs(a - b) for a, b in zip(first, second, strict=True))
