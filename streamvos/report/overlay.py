"""Draws masks on pictures."""

import cv2
import numpy as np

from streamvos.core.classes import NOT_SEABED, class_colour
from streamvos.core.images import resize_labels, size_of
from streamvos.core.types import Array

_TINT_OPACITY = 0.36
_NOT_SEABED_RGB = (10, 20, 45)
_TINTS = np.array([*(class_colour(label) for label in range(NOT_SEABED)), _NOT_SEABED_RGB], np.uint8)
"""(256, 3): the colour of each label."""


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
