"""Writes the tiles' rasters as three GeoTIFFs on one grid: colour, class and height."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from rasterio.io import DatasetWriter
from rasterio.windows import Window

from recon.dense.blank_seabed import BlankSeabed
from recon.dense.fusion import FusedTiles
from recon.dense.orthomosaic import Raster, rasterise
from recon.dense.surface import Legend, Surface
from recon.dense.tiles import MARGIN_VOXELS, TILE_VOXELS, Tile
from streamvos.core.classes import NOT_SEABED
from streamvos.core.types import Array

_GDAL_CACHE_BYTES = 128 * 2**20
_INTEGER_PREDICTOR = 2
_FLOAT_PREDICTOR = 3


@dataclass(frozen=True)
class GeoTiffWriter:
    """Writes tiles into the open files."""

    ortho: DatasetWriter
    classes: DatasetWriter
    height: DatasetWriter
    left_voxel: int
    """The lattice's x of the first column."""
    top_voxel: int
    """The lattice's y of the first row."""

    def write(self, tile: Tile, raster: Raster) -> None:
        """Writes the part of a tile that lies on the grid."""
        tile_x, tile_y = tile
        column = tile_x * TILE_VOXELS - self.left_voxel
        row = self.top_voxel - (tile_y + 1) * TILE_VOXELS + 1
        window = Window(column, row, TILE_VOXELS, TILE_VOXELS).crop(self.ortho.height, self.ortho.width)
        blank = raster.classes == NOT_SEABED
        if not window.width or not window.height or blank.all():
            return
        part = Window(window.col_off - column, window.row_off - row, window.width, window.height).toslices()
        alpha = np.where(blank, np.uint8(0), np.uint8(255))
        self.ortho.write(np.dstack([raster.rgb, alpha])[part].transpose(2, 0, 1), window=window)
        self.classes.write(raster.classes[part], 1, window=window)
        self.height.write(raster.height[part], 1, window=window)


@contextmanager
def open_geotiffs(
    folder: Path,
    bounds: Array,
    voxel: float,
    origin: tuple[float, float],
    epsg: int | None,
    palette: Collection[tuple[int, int, int]],
) -> Iterator[GeoTiffWriter]:
    """Creates ortho.tif, classes.tif and height.tif round `bounds` (2, 2), the lowest and highest x and y.

    Blocks that hold nothing take no room, so a diagonal transect is cheap.
    """
    lowest, highest = np.rint(bounds / voxel).astype(int)
    left, bottom = lowest - MARGIN_VOXELS
    right, top = highest + MARGIN_VOXELS
    west = origin[0] + (left - 0.5) * voxel
    north = origin[1] + (top + 0.5) * voxel
    create = partial(
        rasterio.open,
        mode="w",
        driver="GTiff",
        width=right - left + 1,
        height=top - bottom + 1,
        transform=rasterio.Affine(voxel, 0, west, 0, -voxel, north),
        crs=f"EPSG:{epsg}" if epsg else None,
        tiled=True,
        compress="deflate",
        zlevel=1,
        sparse_ok=True,
        bigtiff="if_safer",
    )
    with (
        rasterio.Env(GDAL_CACHEMAX=_GDAL_CACHE_BYTES),
        create(
            folder / "ortho.tif", count=4, dtype="uint8", photometric="RGB", alpha="yes", predictor=_INTEGER_PREDICTOR
        ) as ortho,
        create(folder / "classes.tif", count=1, dtype="uint8", nodata=NOT_SEABED, photometric="palette") as classes,
        create(folder / "height.tif", count=1, dtype="float32", nodata=np.nan, predictor=_FLOAT_PREDICTOR) as height,
    ):
        classes.write_colormap(1, dict(enumerate(palette)))
        yield GeoTiffWriter(ortho, classes, height, left, top)


def write_rasters(
    tiles: FusedTiles,
    blanks: Sequence[BlankSeabed],
    folder: Path,
    legend: Legend,
    origin: tuple[float, float],
    epsg: int | None,
) -> None:
    """Writes the orthomosaic, class map and height model. `origin` is where the model's x and y are 0, in `epsg`."""
    corners = np.vstack([tiles.bounds, *(blank.bounds for blank in blanks)])
    bounds = np.array([corners.min(0), corners.max(0)])
    with open_geotiffs(folder, bounds, tiles.voxel, origin, epsg, legend.colours) as writer:
        for tile in sorted({*tiles.paths, *(tile for blank in blanks for tile in blank.tiles)}):
            surface = Surface.load(tiles.paths[tile]) if tile in tiles.paths else Surface.empty()
            nearby = [blank for blank in blanks if tile in blank.tiles]
            points = np.vstack([np.empty((0, 3), np.float32), *(blank.points() for blank in nearby)])
            views = {view.path: view for view in (*tiles.views.get(tile, ()), *(blank.view for blank in nearby))}
            writer.write(tile, rasterise(tile, surface, points, list(views.values()), tiles.voxel, legend.class_count))
