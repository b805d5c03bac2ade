"""Draws masks on pictures."""

import io

import cv2
import numpy as np
from PIL import Image

from recon.pictures import Array, resize_labels, size_of
from streamvos.classes import UNKNOWN, class_colour
from streamvos.limits import MOST_CLASSES

_TINT_SHARE = 0.36
_TINTS = np.array([[class_colour(value) for value in range(UNKNOWN)] + [(10, 20, 45)]], np.uint8)[0]


def _rim(labels: Array) -> Array:
    classes = labels * (labels != UNKNOWN)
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
    inside, rim = np.minimum(labels, MOST_CLASSES + 1), _rim(labels)
    image, buffer = Image.fromarray(inside + rim * np.uint8(128)), io.BytesIO()
    tints = np.vstack([_TINTS[: MOST_CLASSES + 1], _TINTS[[UNKNOWN] * (127 - MOST_CLASSES)]])
    image.putpalette(np.vstack([tints, tints]).tobytes())
    image.save(buffer, "PNG", compress_level=1, transparency=bytes([0, *[round(255 * _TINT_SHARE)] * 127]))
    return buffer.getvalue()


def as_jpeg(rgb: Array, quality: int = 85) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
