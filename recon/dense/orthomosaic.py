"""The surface from above, as GeoTIFFs on one grid: colour, class and height."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import rasterio
from rasterio.windows import Window
from scipy import ndimage

from recon.dense.fusion import MARGIN_VOXELS, TILE_VOXELS, DepthView, Surface, Tile, paint
from streamvos.core.classes import NOT_SEABED
from streamvos.core.types import Array

# Gaps this many voxels wide are bridged from their edges: a tape, or the foot of an overhang.
_BRIDGE_VOXELS = 15


@dataclass(frozen=True)
class Raster:
    """Rows run from north to south."""

    rgb: Array
    classes: Array
    """NOT_SEABED where there is no surface."""
    height: Array


def rasterise(tile: Tile, surface: Surface, views: Sequence[DepthView], voxel: float, class_count: int) -> Raster:
    """The highest vertex on each of the lattice's upright lines.

    Seabed beside the surface that only one keyframe shows has no depth, but was surveyed all the same. It gets its
    colour and class from that keyframe, as if it were level with its nearest neighbour, and no height.
    """
    side = TILE_VOXELS + 2 * MARGIN_VOXELS
    places = surface.vertices[:, :2] / np.float64(voxel) - np.array(tile) * TILE_VOXELS + MARGIN_VOXELS
    cells = np.rint(places).astype(int)
    on_line = np.flatnonzero((np.abs(places - cells) < 0.05).all(1) & ((cells >= 0) & (cells < side)).all(1))
    upwards = on_line[np.argsort(surface.vertices[on_line, 2])]
    top = np.full((side, side), -1)
    top[side - 1 - cells[upwards, 1], cells[upwards, 0]] = upwards
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_BRIDGE_VOXELS,) * 2)
    held = cv2.morphologyEx((top >= 0).view(np.uint8), cv2.MORPH_CLOSE, disc).view(bool)
    if not held.any():
        blank = (TILE_VOXELS, TILE_VOXELS)
        return Raster(
            np.zeros((*blank, 3), np.uint8), np.full(blank, NOT_SEABED, np.uint8), np.full(blank, np.nan, np.float32)
        )
    away, indices = ndimage.distance_transform_edt(top < 0, return_indices=True)
    nearest = top[tuple(indices)]
    height = surface.vertices[nearest, 2]
    height = np.where(top >= 0, height, cv2.blur(height, (7, 7)))  # no cliff down the middle of a bridged gap
    nearest, held, height, away = (
        a[MARGIN_VOXELS:-MARGIN_VOXELS, MARGIN_VOXELS:-MARGIN_VOXELS] for a in (nearest, held, height, away)
    )
    rgb, classes = (
        surface.colours[nearest] * held[..., None],
        np.where(held, surface.classes[nearest], np.uint8(NOT_SEABED)),
    )
    rows, columns = np.nonzero(~held & (away < MARGIN_VOXELS))
    beside = np.c_[
        (np.c_[columns, TILE_VOXELS - 1 - rows] + np.array(tile) * TILE_VOXELS) * voxel, height[rows, columns]
    ]
    colours, labels, seen = paint(beside.astype(np.float32), views, voxel, class_count, from_above=True)
    rgb[rows[seen], columns[seen]], classes[rows[seen], columns[seen]] = colours[seen], labels[seen]
    return Raster(rgb, classes, np.where(held, height, np.nan))


@dataclass(frozen=True)
class RasterWriter:
    _files: list[Any]
    _corner: Array
    """The lattice's column and row of the top left cell."""

    def write(self, tile: Tile, raster: Raster) -> None:
        ortho, classes, height = self._files
        left, top = tile[0] * TILE_VOXELS - self._corner[0], self._corner[1] - (tile[1] + 1) * TILE_VOXELS + 1
        whole = Window(left, top, TILE_VOXELS, TILE_VOXELS)
        window = whole.crop(ortho.height, ortho.width)
        if not (window.width and window.height) or (raster.classes == NOT_SEABED).all():
            return
        part = Window(window.col_off - left, window.row_off - top, window.width, window.height).toslices()
        alpha = np.where(raster.classes == NOT_SEABED, np.uint8(0), np.uint8(255))
        ortho.write(np.dstack([raster.rgb, alpha])[part].transpose(2, 0, 1), window=window)
        classes.write(raster.classes[part], 1, window=window)
        height.write(raster.height[part], 1, window=window)


@contextmanager
def raster_writer(
    folder: Path,
    bounds: Array,
    voxel: float,
    origin: tuple[float, float],
    epsg: int | None,
    palette: Collection[tuple[int, int, int]],
) -> Iterator[RasterWriter]:
    """`bounds` are the lowest and highest x and y. Blocks that hold nothing take no room, so a diagonal is cheap."""
    (left, bottom), (right, top) = np.rint(bounds / voxel).astype(int) + MARGIN_VOXELS * np.array([[-1], [1]])
    west, north = origin[0] + (left - 0.5) * voxel, origin[1] + (top + 0.5) * voxel
    grid = {
        "driver": "GTiff",
        "width": right - left + 1,
        "height": top - bottom + 1,
        "transform": rasterio.Affine(voxel, 0, west, 0, -voxel, north),
        "crs": epsg and f"EPSG:{epsg}",
        "tiled": True,
        "compress": "deflate",
        "zlevel": 1,
        "sparse_ok": True,
        "bigtiff": "if_safer",
    }
    layers: dict[str, dict[str, Any]] = {
        "ortho.tif": {"count": 4, "dtype": "uint8", "photometric": "RGB", "alpha": "yes", "predictor": 2},
        "classes.tif": {"count": 1, "dtype": "uint8", "nodata": NOT_SEABED, "photometric": "palette"},
        "height.tif": {"count": 1, "dtype": "float32", "nodata": np.nan, "predictor": 3},
    }
    with rasterio.Env(GDAL_CACHEMAX=128 * 2**20), ExitStack() as stack:
        files = [
            stack.enter_context(rasterio.open(folder / name, "w", **grid, **layer)) for name, layer in layers.items()
        ]
        files[1].write_colormap(1, dict(enumerate(palette)))
        yield RasterWriter(files, np.array([left, top]))
