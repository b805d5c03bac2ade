"""Takes the water's tint and the exposure out of a picture, so that neither changes what a network finds in it."""

import cv2
import numpy as np

from streamvos.config.tuning.models import MODELS
from streamvos.core.types import Array

_TUNING = MODELS.white_balance


def grey_world(rgb: Array) -> Array:
    """Scales each channel of uint8 RGB to the same mean, by the grey-world assumption.

    A channel that the water has absorbed holds only noise, and is filled from the brightness instead. The mean
    is lowered where highlights would be clipped, since blank white passes for bleached coral.
    """
    means = np.array(cv2.mean(rgb)[:3])
    from_brightness = np.full((3, 3), _TUNING.absorbed_levels / (means.sum() + 3))
    gains = _TUNING.mean_levels / (means + _TUNING.absorbed_levels)
    matrix = gains[:, None] * (np.eye(3) + from_brightness)
    sample = rgb[:: _TUNING.sample_stride_px, :: _TUNING.sample_stride_px] @ matrix.T
    highlight_levels = max(np.quantile(sample, _TUNING.highlight_quantile), 1)
    exposure = np.clip(255 / highlight_levels, _TUNING.min_exposure, 1)
    return cv2.transform(rgb, exposure * matrix)
