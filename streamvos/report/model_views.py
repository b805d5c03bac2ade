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
from streamvos.ecology.ortho_rasters import GDAL_CACHE_BYTES

BACKDROP = (18, 32, 43)
_STILL_SIZE = (900, 560)
_TILT_RAD = 0.75
_ELONGATED_VARIANCE_RATIO = 6
_MAX_MOSAIC_SIDE_PX = 8000
_MAX_MOSAIC_PIXELS = 5_000_000


def _rightward_direction(points: Array, info: ModelInfo) -> Array:
    """Chooses the unit (x, y) that runs across the picture: the cloud's principal axis, or else the camera's right."""
    (minor_variance, major_variance), axes = np.linalg.eigh(np.cov(points[:, :2].T))
    first = info.segments[0]
    ahead = np.subtract(first.looks_at, first.centres).mean(0)[:2]
    compact = major_variance < _ELONGATED_VARIANCE_RATIO * minor_variance
    faces_forward = np.linalg.norm(ahead) > info.usual_range / 2
    if compact and faces_forward:  # such a camera saw only the near side of things
        return np.array([ahead[1], -ahead[0]]) / np.linalg.norm(ahead)
    return axes[:, 1]


def _point_spacing(points: Array) -> float:
    """Estimates the distance between neighbours, from the area of the cells that they occupy in a coarse grid."""
    cell_size = 8 * (np.ptp(points[:, 0]) * np.ptp(points[:, 1]) / len(points)) ** 0.5
    # As complex numbers, which np.unique sorts faster than rows.
    occupied_cells = np.unique(np.floor(points[:, :2] / cell_size) @ (1, 1j))
    return float(len(occupied_cells) * cell_size**2 / len(points)) ** 0.5


def _base64(array: Array) -> str:
    return base64.b64encode(array.tobytes()).decode()


@dataclass(frozen=True)
class PreviewCloud:
    """A thinned point cloud, centred, within 1 of the origin, and turned to be viewed along y."""

    points: Array
    colours: Array
    is_coral: Array
    spacing: float
    """The usual distance between neighbouring points."""

    @classmethod
    def read(cls, folder: Path, info: ModelInfo, coral_ids: list[int]) -> Self:
        """Reads a model's preview.npz, and normalises its pose and size."""
        with np.load(folder / "preview.npz") as saved:
            points = saved["vertices"].astype(float)
            colours = saved["colours"]
            is_coral = np.isin(saved["classes"], coral_ids)
        cos, sin = _rightward_direction(points, info)
        points = points @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        points -= (points.min(0) + points.max(0)) / 2
        points /= np.abs(points).max()
        return cls(points, colours, is_coral, _point_spacing(points))

    def render_still(self, coral_only: bool) -> Array:
        """Splats the points in an orthographic view from the side and above. Both versions are framed alike."""
        width, height = _STILL_SIZE
        x, y, z = self.points.T
        up = y * np.cos(_TILT_RAD) + z * np.sin(_TILT_RAD)
        up -= (up.min() + up.max()) / 2
        depth = y * np.sin(_TILT_RAD) - z * np.cos(_TILT_RAD)
        px_per_unit = 0.96 * min(width / np.ptp(x), height / np.ptp(up))

        far_to_near = np.argsort(-depth)
        if coral_only:
            far_to_near = far_to_near[self.is_coral[far_to_near]]
        columns = (x[far_to_near] * px_per_unit + width / 2).astype(int)
        rows = (height / 2 - up[far_to_near] * px_per_unit).astype(int)
        ranks = np.zeros((height, width), np.float32)
        ranks[rows, columns] = np.arange(1, len(far_to_near) + 1)

        # Dilating the ranks draws each point as a square wide enough to meet its neighbours, the nearest on top.
        splat_px = int(np.clip(np.ceil(1.6 * self.spacing * px_per_unit), 2, 9))
        ranks = cv2.dilate(ranks, np.ones((splat_px, splat_px)))
        colour_by_rank = np.vstack([np.array(BACKDROP, np.uint8), self.colours[far_to_near]])
        return colour_by_rank[ranks.astype(int)]

    def for_viewer(self) -> dict[str, Any]:
        """Packs the cloud for viewer.js. Coral comes first, so that it is shown alone by drawing fewer points."""
        order = np.argsort(~self.is_coral, kind="stable")
        return {
            "positions": _base64((self.points[order] * np.iinfo(np.int16).max).astype("<i2")),
            "colours": _base64(self.colours[order]),
            "coral": int(self.is_coral.sum()),
            "spacing": self.spacing,
        }


@dataclass(frozen=True)
class Mosaic:
    """The orthomosaic and its classes, at a size that suits a page."""

    rgb: Array
    alpha: Array
    """0 where the model has no surface."""
    class_ids: Array
    extent: tuple[float, float, float, float]
    """Left, right, bottom and top, in the model's coordinates."""

    @classmethod
    def read(cls, folder: Path, info: ModelInfo) -> Self:
        """Reads a model's ortho.tif and classes.tif, subsampled if they are large."""
        with (
            rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES),
            rasterio.open(folder / "ortho.tif") as ortho,
            rasterio.open(folder / "classes.tif") as class_raster,
        ):
            shrink_for_side = max(ortho.shape) / _MAX_MOSAIC_SIDE_PX
            shrink_for_area = (ortho.width * ortho.height / _MAX_MOSAIC_PIXELS) ** 0.5
            shrink = max(1, shrink_for_side, shrink_for_area)
            shape = tuple(max(1, round(side / shrink)) for side in ortho.shape)
            *colour_bands, alpha = ortho.read(out_shape=shape, resampling=Resampling.nearest)
            class_ids = class_raster.read(1, out_shape=shape)
            bounds = ortho.bounds
        x, y = info.origin
        extent = (bounds.left - x, bounds.right - x, bounds.bottom - y, bounds.top - y)
        return cls(np.dstack(colour_bands), alpha, class_ids, extent)
