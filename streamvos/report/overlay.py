"""Draws masks on pictures."""

import io

import cv2
import numpy as np
from PIL import Image

from streamvos.core.classes import NOT_SEABED, class_colour
from streamvos.core.images import resize_labels, size_of
from streamvos.core.limits import MAX_CLASSES
from streamvos.core.types import Array

_TINT_OPACITY = 0.36
_NOT_SEABED_RGB = (10, 20, 45)
_TINTS = np.array([*(class_colour(label) for label in range(NOT_SEABED)), _NOT_SEABED_RGB], np.uint8)
"""(256, 3): the colour of each label."""
_OUTLINE_OFFSET = 128
"""A layer's palette has the translucent tints below this index, and the opaque outlines from it on."""


def _outlines(labels: Array) -> Array:
    """Marks the pixels just inside each class's border, by the morphological gradient."""
    class_ids = labels * (labels != NOT_SEABED)  # faster than np.where, on every frame of a video
    kernel_px = 3 if len(labels) < 1000 else 5
    gradient = cv2.morphologyEx(class_ids, cv2.MORPH_GRADIENT, np.ones((kernel_px, kernel_px), np.uint8))
    return np.asarray((gradient > 0) & (class_ids > 0))


def overlay(rgb: Array, labels: Array) -> Array:
    """Tints and outlines the classes on a copy of a picture, and dims what is NOT_SEABED."""
    labels = resize_labels(labels, size_of(rgb))
    tints = cv2.applyColorMap(labels, _TINTS[:, None])
    blended = cv2.addWeighted(rgb, 1 - _TINT_OPACITY, tints, _TINT_OPACITY, 0)
    tinted = cv2.copyTo(blended, labels, rgb.copy())
    return cv2.copyTo(tints, _outlines(labels).view(np.uint8), tinted)


def layer_png(labels: Array) -> bytes:
    """Encodes the tints and outlines of `overlay` alone, as a palette PNG to lay over a picture in a page."""
    not_seabed_index = MAX_CLASSES + 1
    indices = np.minimum(labels, not_seabed_index) + _outlines(labels) * np.uint8(_OUTLINE_OFFSET)
    tints = np.full((_OUTLINE_OFFSET, 3), _NOT_SEABED_RGB, np.uint8)
    tints[:not_seabed_index] = _TINTS[:not_seabed_index]
    tint_alphas = np.full(_OUTLINE_OFFSET, round(255 * _TINT_OPACITY), np.uint8)
    tint_alphas[0] = 0

    image = Image.fromarray(indices)
    image.putpalette(np.vstack([tints, tints]).tobytes())
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1, transparency=tint_alphas.tobytes())
    return buffer.getvalue()
