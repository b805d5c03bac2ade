"""Colour quantisation for painted masks: the colours that fill flat areas are the classes."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np

from streamvos.config.tuning.formats import FORMATS
from streamvos.core.errors import InputError
from streamvos.core.limits import MAX_CLASSES
from streamvos.core.types import Array

Colour = tuple[int, int, int]
"""Red, green and blue."""

_TUNING = FORMATS.painted_masks
_BLACK = (0, 0, 0)


def colour_distance(first: Colour, second: Colour) -> int:
    """Measures the largest difference on any channel (Chebyshev distance)."""
    return max(abs(a - b) for a, b in zip(first, second, strict=True))


def is_new_colour(colour: Colour, known: Iterable[Colour]) -> bool:
    """Tells whether a colour is further from all known ones than JPEG or a colour profile would shift it."""
    return all(colour_distance(colour, other) > _TUNING.same_colour_levels for other in known)


def flat_pixels(rgb: Array) -> Array:
    """Marks the pixels whose neighbourhood is of one colour, by the morphological gradient."""
    window = np.ones((_TUNING.flat_window_px, _TUNING.flat_window_px), np.uint8)
    gradient = cv2.morphologyEx(rgb, cv2.MORPH_GRADIENT, window)
    return np.maximum(np.maximum(gradient[..., 0], gradient[..., 1]), gradient[..., 2]) <= _TUNING.flat_range_levels


def find_class_colours(path: Path, rgb: Array, flat: Array) -> tuple[Colour, ...]:
    """Finds the distinct colours of the flat pixels, but for black, in descending order. Refuses a photo."""
    palette = [_BLACK]
    exact_px = 0
    for colour, count in _commonest_colours(rgb, flat):
        if is_new_colour(colour, palette):
            palette.append(colour)
        if any(colour_distance(colour, known) <= _TUNING.exact_colour_levels for known in palette):
            exact_px += count
    colours = palette[1:]
    if exact_px < _TUNING.min_exact_share * flat.size or len(colours) > MAX_CLASSES:
        raise InputError(
            f"{path}: looks like a photo, not a mask. Paint each class in one flat colour on black, and save as PNG."
        )
    if not colours and rgb.max() > _TUNING.faintest_stroke_level:  # only strokes too thin to have a flat inside
        red, green, blue = rgb.reshape(-1, 3)[rgb.sum(2).argmax()].tolist()
        colours.append((red, green, blue))
    return tuple(sorted(colours, reverse=True))


def _commonest_colours(rgb: Array, among: Array) -> list[tuple[Colour, int]]:
    packed = (rgb[..., 0].astype(np.int32) << 16) | (rgb[..., 1].astype(np.int32) << 8) | rgb[..., 2]
    codes, counts = np.unique(packed[among], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: _TUNING.max_candidate_colours]
    colours = [(code >> 16, (code >> 8) & 255, code & 255) for code in codes[commonest].tolist()]
    return list(zip(colours, counts[commonest].tolist(), strict=True))


def assign_colours(rgb: Array, flat: Array, colours: Sequence[Colour]) -> Array:
    """Numbers each pixel by its nearest colour, from 1, with 0 for black. That absorbs soft edges and JPEG noise."""
    values = np.zeros(flat.shape, np.uint8)
    lowest_cost = np.full(flat.shape, np.inf, np.float32)
    for value, colour in enumerate([_BLACK, *colours]):
        cost = np.linalg.norm(rgb - np.array(colour, np.float32), axis=2)
        if value > 0 and len(colours) > 1:
            cost = cost + _blend_penalty(cost, flat)
        values[cost < lowest_cost] = value
        lowest_cost = np.minimum(cost, lowest_cost)
    return values


def _blend_penalty(distance_levels: Array, flat: Array) -> Array:
    """Penalises inexact pixels far from the class's interior, since a blend of two classes can look like a third."""
    not_interior = ~flat | (distance_levels > _TUNING.interior_colour_levels)
    from_interior_px = cv2.distanceTransform(not_interior.view(np.uint8), cv2.DIST_L1, 3)
    likely_blend = (from_interior_px > _TUNING.edge_width_px) & (distance_levels > 0)
    return np.where(likely_blend, _TUNING.blend_penalty_levels, 0)
