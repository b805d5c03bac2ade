"""The 3D model as the report shows it: stills, the mosaic, and points for the viewer."""

import base64
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
import rasterio
from rasterio.enums import Resampling

from recon.model_info import ModelInfo
from streamvos.core.types import Array

BACKDROP = (18, 32, 43)
_STILL = (900, 560)
_MOSAIC_SIDE_PX, _MOSAIC_PIXELS = 8000, 5_000_000
_TILT_RAD = 0.75


@dataclass(frozen=True)
class Preview:
    """A thinned cloud, centred, within 1 of the origin, and turned to be looked at along y."""

    points: Array
    colours: Array
    coral: Array
    spacing: float

    @classmethod
    def read(cls, folder: Path, info: ModelInfo, coral_ids: list[int]) -> Self:
        with np.load(folder / "preview.npz") as saved:
            points, colours, classes = saved["vertices"].astype(float), saved["colours"], saved["classes"]
        variances, axes = np.linalg.eigh(np.cov(points[:, :2].T))
        x, y = axes[:, 1]
        ahead = np.subtract(info.segments[0].looks_at, info.segments[0].centres).mean(0)[:2]
        if variances[1] < 6 * variances[0] and np.linalg.norm(ahead) > info.usual_range / 2:
            x, y = ahead[::-1] * (1, -1) / np.linalg.norm(ahead)  # a forward camera saw only the near side of things
        points = points @ np.array([[x, -y, 0], [y, x, 0], [0, 0, 1]])
        points -= (points.min(0) + points.max(0)) / 2
        points /= np.abs(points).max()
        side = 8 * (np.ptp(points[:, 0]) * np.ptp(points[:, 1]) / len(points)) ** 0.5
        area = len(np.unique(np.floor(points[:, :2] / side) @ (1, 1j))) * side**2
        return cls(points, colours, np.isin(classes, coral_ids), float(area / len(points)) ** 0.5)

    def still(self, coral_only: bool) -> Array:
        """Seen from the side and above. Both versions are framed alike."""
        (width, height), (x, y, z) = _STILL, self.points.T
        up, away = y * np.cos(_TILT_RAD) + z * np.sin(_TILT_RAD), y * np.sin(_TILT_RAD) - z * np.cos(_TILT_RAD)
        up -= (up.min() + up.max()) / 2
        scale = 0.96 * min(width / np.ptp(x), height / np.ptp(up))
        order = np.argsort(-away)
        order = order[self.coral[order]] if coral_only else order
        columns, rows = (x[order] * scale + width / 2).astype(int), (height / 2 - up[order] * scale).astype(int)
        nearest = np.zeros((height, width), np.float32)
        nearest[rows, columns] = np.arange(1, len(order) + 1)
        # Each point is drawn as a square wide enough to meet its neighbours, the nearest on top.
        dot = np.ones((int(np.clip(np.ceil(1.6 * self.spacing * scale), 2, 9)),) * 2)
        return np.vstack([np.array(BACKDROP, np.uint8), self.colours[order]])[cv2.dilate(nearest, dot).astype(int)]

    def for_viewer(self) -> dict[str, Any]:
        """Coral comes first, so that the viewer shows it alone by drawing fewer points."""
        order = np.argsort(~self.coral, kind="stable")
        arrays = {"positions": (self.points[order] * 32767).astype("<i2"), "colours": self.colours[order]}
        packed = {name: base64.b64encode(array.tobytes()).decode() for name, array in arrays.items()}
        return packed | {"coral": int(self.coral.sum()), "spacing": self.spacing}


@dataclass(frozen=True)
class Mosaic:
    rgba: Array
    classes: Array
    extent: tuple[float, float, float, float]
    """Left, right, bottom and top, in the model's coordinates."""

    @classmethod
    def read(cls, folder: Path, info: ModelInfo) -> Self:
        with (
            rasterio.Env(GDAL_CACHEMAX=64 * 2**20),
            rasterio.open(folder / "ortho.tif") as ortho,
            rasterio.open(folder / "classes.tif") as classes,
        ):
            shrink = max(1, max(ortho.shape) / _MOSAIC_SIDE_PX, (ortho.width * ortho.height / _MOSAIC_PIXELS) ** 0.5)
            shape = tuple(max(1, round(side / shrink)) for side in ortho.shape)
            rgba = np.dstack(ortho.read(out_shape=shape, resampling=Resampling.nearest))
            (x, y), bounds = info.origin, ortho.bounds
            return cls(
                rgba,
                classes.read(1, out_shape=shape),
                (bounds.left - x, bounds.right - x, bounds.bottom - y, bounds.top - y),
            )
