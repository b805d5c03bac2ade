"""Reads one mask image, however it was saved, and writes one."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from streamvos.config.tuning.formats import FORMATS
from streamvos.core.classes import UNLABELLED, class_colour
from streamvos.core.limits import MAX_CLASSES
from streamvos.core.types import Array
from streamvos.formats.masks.class_colours import Colour, assign_colours, find_class_colours, flat_pixels
from streamvos.video.photos import open_image

_TUNING = FORMATS.painted_masks
_WHITE = (255, 255, 255)
_UNLABELLED_COLOUR = (224, 224, 192)  # as in PASCAL VOC and DAVIS
_PALETTE = [channel for colour in (*map(class_colour, range(UNLABELLED)), _UNLABELLED_COLOUR) for channel in colour]
_HIGH_BIT_DEPTH_MODES = ("I", "I;16", "I;16B", "F")


@dataclass(frozen=True)
class MaskImage:
    """A mask's classes, as its own file numbers or paints them."""

    values: Array
    """(height, width) uint8. 0 is background, and UNLABELLED may occur."""
    colours: tuple[Colour, ...] = ()
    """The colours of values 1, 2, and so on. Empty when the file itself numbers its classes."""


def write_mask(path: Path, labels: Array) -> None:
    """Writes uint8 class ids as a palette PNG, as DAVIS does."""
    image = Image.fromarray(labels)
    image.putpalette(_PALETTE)
    image.save(path, compress_level=1)


def read_mask_image(path: Path) -> MaskImage:
    """Reads a mask whose classes are palette indices, grey levels, or colours on black or on transparency."""
    with open_image(path) as opened:
        lossy = opened.format in ("JPEG", "MPO")
        image = ImageOps.exif_transpose(opened)
    if image.mode == "P" and _has_class_palette(image):
        return MaskImage(np.asarray(image))
    if image.has_transparency_data:
        rgba = np.asarray(image.convert("RGBA"))
        alpha = rgba[..., 3]
        if alpha.min() < alpha.max() or not alpha.any():
            return _from_colours(path, _flatten_onto_black(rgba))
    image = _to_8_bit(image)
    mask = None if lossy else _from_grey_levels(image)
    return mask or _from_colours(path, np.asarray(image.convert("RGB")))


def _has_class_palette(image: Image.Image) -> bool:
    """Tells class ids from the palettes that image editors and PNG optimisers make, whose order means nothing."""
    used = [index for _, index in image.getcolors() or [] if isinstance(index, int)]
    palette = np.zeros((256, 3), int)
    entries = np.reshape(image.getpalette() or [], (-1, 3))
    palette[: len(entries)] = entries
    all_grey = not np.ptp(palette[used], axis=1).any()
    fit_class_ids = max(set(used) - {UNLABELLED}, default=0) <= MAX_CLASSES
    zero_is_background = not palette[0].any() and image.info.get("transparency", 0) == 0
    return fit_class_ids and zero_is_background and not all_grey


def _flatten_onto_black(rgba: Array) -> Array:
    """Makes the transparent background black. Black paint marks a class here, so it becomes white."""
    rgb = rgba[..., :3]
    alpha = rgba[..., 3:]
    is_black = rgb.max(2, keepdims=True) <= _TUNING.same_colour_levels
    is_painted = alpha > alpha.max() // 2
    return np.where(is_painted, np.where(is_black, np.uint8(255), rgb), np.uint8(0))


def _to_8_bit(image: Image.Image) -> Image.Image:
    """Converts to mode L or RGB. Deeper images are scaled down, unless they hold integers that fit."""
    if image.mode in _HIGH_BIT_DEPTH_MODES:
        levels = np.asarray(image)
        fits = levels.max() <= 255 and not (levels % 1).any()
        scale = 1 if fits else 255 / levels.max()
        image = Image.fromarray(np.rint(levels * scale).clip(0, 255).astype(np.uint8))
    return image.convert("L" if image.mode in ("1", "L", "LA") else "RGB")


def _from_grey_levels(image: Image.Image) -> MaskImage | None:
    """Reads a black and white mask, or one whose grey levels are class ids. None for any other."""
    histogram = image.getcolors(MAX_CLASSES + 2) or []  # the classes, the background and UNLABELLED
    colours = {colour if isinstance(colour, tuple) else (colour,) * 3 for _, colour in histogram}
    if not colours or any(len(set(colour)) > 1 for colour in colours):
        return None
    levels = _without_stray_pixels(_without_video_black(np.asarray(image.getchannel(0))))
    greys = set(np.flatnonzero(_histogram(levels)).tolist())
    if greys <= {0, 255}:
        return MaskImage((levels > 0).view(np.uint8), (_WHITE,) if 255 in greys else ())
    too_dark_for_paint = max(greys - {UNLABELLED}) <= _TUNING.same_colour_levels
    return MaskImage(levels) if too_dark_for_paint or max(greys) <= MAX_CLASSES else None


def _histogram(levels: Array) -> Array:
    return cv2.calcHist([levels], [0], None, [256], [0, 256]).ravel()


def _without_video_black(levels: Array) -> Array:
    """Zeroes a video's black, near level 16, where it is the ground of a white shape or fills opposite bars."""
    black = cv2.inRange(levels, *_TUNING.video_black_levels) > 0
    if not black.any():
        return levels
    if (black | (levels == 255)).all():
        return np.where(black, np.uint8(0), levels)
    bars = _bars(black.all(1))[:, None] | _bars(black.all(0))
    return np.where(bars, np.uint8(0), levels) if (bars == black).all() else levels


def _bars(is_black: Array) -> Array:
    """Marks the runs of black rows or columns at the two ends, if both have one."""
    leading = np.logical_and.accumulate(is_black)
    trailing = np.logical_and.accumulate(is_black[::-1])[::-1]
    return (leading | trailing) & is_black[0] & is_black[-1]


def _without_stray_pixels(levels: Array) -> Array:
    """Gives the few pixels of a level that is neither black nor white the median of their neighbours."""
    counts = _histogram(levels)
    is_stray = (counts > 0) & (counts <= _TUNING.max_stray_px)
    is_stray[[0, 255]] = False
    is_stray[1] &= counts[255] > 0  # with no white, 1 is the usual id of coral, however little there is
    if not is_stray.any() or counts[0] < _TUNING.min_background_share * levels.size:  # as in a mask of single points
        return levels
    stray = is_stray[levels]
    return np.where(stray, cv2.medianBlur(np.where(stray, np.uint8(0), levels), 3), levels)


def _from_colours(path: Path, rgb: Array) -> MaskImage:
    flat = flat_pixels(rgb)
    colours = find_class_colours(path, rgb, flat)
    return MaskImage(assign_colours(rgb, flat, colours), colours)
