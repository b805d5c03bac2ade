"""Draws masks on pictures."""

import io

import cv2
import numpy as np
from PIL import Image

from streamvos.core.classes import NOT_SEABED, class_colour
from streamvos.core.images import resize_labels, size_of
from streamvos.core.limits import MAX_CLASSES
from streamvos.core.types import Array

_TINT_SHARE = 0.36
_TINTS = np.array([[class_colour(value) for value in range(NOT_SEABED)] + [(10, 20, 45)]], np.uint8)[0]


def _rim(labels: Array) -> Array:
    classes = labels * (labels != NOT_SEABED)
    kernel = np.ones((3 if len(labels) < 1000 else 5,) * 2, np.uint8)
    return np.asarray((cv2.morphologyEx(classes, cv2.MORPH_GRADIENT, kernel) > 0) & (classes > 0))


def overlay(rgb: Array, labels: Array) -> Array:
    """Classes are tinted and outlined, and what is not seabed (UNKNOWN) is dimmed."""
    labels = resize_labels(labels, size_of(rgb))
    tints = cv2.applyColorMap(labels, _TINTS[:, None])
    drawn = cv2.copyTo(cv2.addWeighted(rgb, 1 - _TINT_SHARE, tints, _TINT_SHARE, 0), labels, rgb.copy())
    return cv2.copyTo(tints, _rim(labels).view(np.uint8), drawn)


def layer_png(labels: Array) -> bytes:
    """The same tints and outlines alone, to lay over a picture in a page."""
    inside, rim = np.minimum(labels, MAX_CLASSES + 1), _rim(labels)
    image, buffer = Image.fromarray(inside + rim * np.uint8(128)), io.BytesIO()
    tints = np.vstack([_TINTS[: MAX_CLASSES + 1], _TINTS[[NOT_SEABED] * (127 - MAX_CLASSES)]])
    image.putpalette(np.vstack([tints, tints]).tobytes())
    image.save(buffer, "PNG", compress_level=1, transparency=bytes([0, *[round(255 * _TINT_SHARE)] * 127]))
    return buffer.getvalue()
