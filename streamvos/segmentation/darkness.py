"""Finds what is too dark to judge in a picture, and hides black bars from the networks."""

import cv2
import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.types import Array, Margins
from streamvos.models.encoder import FINEST_STRIDE

_TUNING = SEGMENTATION.darkness


def _brightest(rgb: Array) -> Array:
    """Samples the brightest channel at stride 4."""
    cell_centres = slice(FINEST_STRIDE // 2, None, FINEST_STRIDE)
    return np.maximum.reduce(cv2.split(rgb[cell_centres, cell_centres].copy()))


def _bar_widths(black: Array) -> tuple[int, int]:
    """Counts the rows of black at the top and the bottom of a bool map, allowing for some text in them."""
    is_bar = black.mean(1) > _TUNING.bar_black_share
    return int(is_bar.argmin()), int(is_bar[::-1].argmin())


def too_dark(rgb: Array) -> Array:
    """Marks, at stride 4, the black bars and where even the brightest channel shows nothing."""
    brightest = _brightest(rgb)
    dark = cv2.blur(brightest, (_TUNING.blur_px,) * 2) < _TUNING.dark_levels
    black = brightest < _TUNING.dark_levels
    top, bottom = _bar_widths(black)
    left, right = _bar_widths(black.T)
    height, width = dark.shape
    between_bars = dark[top : height - bottom, left : width - right]
    return np.pad(between_bars, ((top, bottom), (left, right)), constant_values=True)


def bar_margins(dark: Array) -> Margins:
    """Measures the bars of `too_dark`."""
    height, width = dark.shape
    top, bottom = _bar_widths(dark)
    left, right = _bar_widths(dark.T)
    return top / height, bottom / height, left / width, right / width


def fill_bars(rgb: Array, dark: Array) -> Array:
    """Fills the bars of `too_dark` with the picture's mirror image, since they upset white balance and the CNN."""
    widths = (*_bar_widths(dark), *_bar_widths(dark.T))
    height, width, _ = rgb.shape
    # One more cell hides the edge that scaling and compression have smeared.
    top, bottom, left, right = (FINEST_STRIDE * (cells + 1) if cells else 0 for cells in widths)
    content = rgb[top : height - bottom, left : width - right]
    if not content.size or not any(widths):
        return rgb
    return cv2.copyMakeBorder(content, top, bottom, left, right, cv2.BORDER_REFLECT)
