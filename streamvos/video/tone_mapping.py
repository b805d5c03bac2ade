"""Converts high-dynamic-range video (BT.2100, as phones and action cameras record it) to ordinary BT.709 RGB."""

from functools import cache

import cv2
import numpy as np
from av.video.reformatter import ColorTrc

from streamvos.core.types import Array

HDR_TRANSFERS = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
"""PQ and HLG."""

_LEVELS = 2**16
_REFERENCE_WHITE_NITS = 203  # BT.2408
_HLG_PEAK_NITS = 1000
_HLG_SYSTEM_GAMMA = 1.2
_DISPLAY_GAMMA = 2.4  # BT.1886
_KNEE = 0.75
"""Light above this share of reference white is rolled off."""
_BT2020_LUMA = np.array([[0.2627, 0.6780, 0.0593]], np.float32)
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


@cache
def _pq_nits() -> Array:
    """Tabulates the PQ electro-optical transfer function."""
    root = np.linspace(0, 1, _LEVELS) ** (32 / 2523)
    ratio = (root - 3424 / 4096).clip(min=0) / (2413 / 128 - 2392 / 128 * root)
    return (10_000 * ratio ** (16384 / 2610)).astype(np.float32)


@cache
def _hlg_scene_light() -> Array:
    """Tabulates the inverse of the HLG opto-electronic transfer function."""
    signal = np.linspace(0, 1, _LEVELS)
    highlights = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
    return np.where(signal <= 0.5, signal**2 / 3, highlights).astype(np.float32)


def _display_nits(rgb16: Array, transfer: int) -> Array:
    if transfer == ColorTrc.SMPTE2084:
        return _pq_nits().take(rgb16)
    scene = _hlg_scene_light().take(rgb16)
    luma = cv2.transform(scene, _BT2020_LUMA)[..., None]
    return scene * (_HLG_PEAK_NITS * luma ** (_HLG_SYSTEM_GAMMA - 1))


def tone_map(rgb16: Array, transfer: int) -> Array:
    """Converts uint16 BT.2020 RGB in one of `HDR_TRANSFERS` to uint8, with a soft knee below reference white."""
    light = cv2.transform(_display_nits(rgb16, transfer), _BT2020_TO_BT709 / _REFERENCE_WHITE_NITS).clip(min=0)
    headroom = 1 - _KNEE
    rolled_off = np.minimum(light, _KNEE) + headroom * np.tanh((light - _KNEE).clip(min=0) / headroom)
    return cv2.convertScaleAbs(cv2.pow(rolled_off, 1 / _DISPLAY_GAMMA), alpha=255)
