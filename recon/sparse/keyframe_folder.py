"""Keyframes on disk, where they wait for the later stages."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.types import Array


@dataclass(frozen=True)
class KeyframeFolder:
    """Keeps keyframes on disk for the later stages, so that memory does not grow with the transect."""

    path: Path

    @staticmethod
    def name(frame: int) -> str:
        """Returns the file name of a keyframe's picture, which is also its name in COLMAP's model."""
        return f"{frame:06d}.jpg"

    def save(self, frame: int, rgb: Array, labels: Array) -> None:
        """Writes a keyframe's picture and labels."""
        self.path.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rgb).save(self.path / self.name(frame), quality=RECONSTRUCTION.keyframes.jpeg_quality)
        Image.fromarray(labels).save(self.path / self._labels_name(frame), compress_level=1)

    def rgb(self, frame: int) -> Array:
        """Reads a keyframe's picture."""
        return self._read(self.name(frame), cv2.IMREAD_COLOR_RGB)

    def labels(self, frame: int) -> Array:
        """Reads a keyframe's classes, with NOT_SEABED on the rest."""
        return self._read(self._labels_name(frame), cv2.IMREAD_GRAYSCALE)

    @staticmethod
    def _labels_name(frame: int) -> str:
        return f"{frame:06d}.png"

    def _read(self, name: str, mode: int) -> Array:
        return np.asarray(cv2.imdecode(np.fromfile(self.path / name, np.uint8), mode))
