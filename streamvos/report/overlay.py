"""Draws masks on pictures."""

import cv2
import numpy as np

from recon.pictures import Array, resize_labels, size_of
from streamvos.classes import UNKNOWN, class_colour

_TINTS = np.array([[class_colour(value) for value in range(UNKNOWN)] + [(10, 20, 45)]], np.uint8)[0]


def overlay(rgb: Array, labels: Array) -> Array:
    """Classes are tinted and outlined, and what is not seabed (UNKNOWN) is dimmed."""
    labels = resize_labels(labels, size_of(rgb))
    tints = cv2.applyColorMap(labels, _TINTS[:, None])
    drawn = cv2.copyTo(cv2.addWeighted(rgb, 0.64, tints, 0.36, 0), labels, rgb.copy())
    classes = labels * (labels != UNKNOWN)
    kernel = np.ones((3 if len(rgb) < 1000 else 5,) * 2, np.uint8)
    rim = (cv2.erode(classes, kernel) != classes) | ((cv2.dilate(classes, kernel) != classes) & (classes > 0))
    return cv2.copyTo(tints, rim.view(np.uint8), drawn)
