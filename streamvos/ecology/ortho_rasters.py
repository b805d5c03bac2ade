"""Reads the model's rasters a block at a time, keeping the seabed that belongs to the survey."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import rasterio
import shapely
from rasterio.features import geometry_mask
from rasterio.windows import Window, subdivide

from recon.model_info import ModelInfo
from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.classes import NOT_SEABED
from streamvos.core.types import Array
from streamvos.trajectory.along_track import TrackSection
from streamvos.trajectory.camera_paths import measured_sub_models

HALO_CELLS = 8
GDAL_CACHE_BYTES = 64 * 2**20
_BLOCK_CELLS = 1024
_NO_SECTION = -1
_TUNING = ECOLOGY.rasters


@dataclass(frozen=True)
class TrackPositions:
    """Where points of the seabed lie on the transect."""

    distances: Array
    """The transect's distance at which each was in the middle of the view."""
    sections: Array
    """The index of the nearest track section, or -1 if a sub-model that is not measured is nearer."""


@dataclass(frozen=True)
class RasterBlock:
    """A tile of the rasters. Each array is (rows, columns), with HALO_CELLS of its neighbours all round."""

    corner: tuple[int, int]
    """Column and row of its first cell inside the halo."""
    class_ids: Array
    """NOT_SEABED outside the survey."""
    heights: Array
    """NaN outside the survey."""
    positions: TrackPositions


def without_halo(array: Array) -> Array:
    """Crops one of a block's arrays to the cells that are the block's own."""
    return array[HALO_CELLS:-HALO_CELLS, HALO_CELLS:-HALO_CELLS]


def _with_halo(window: Window) -> Window:
    return Window(
        window.col_off - HALO_CELLS,
        window.row_off - HALO_CELLS,
        window.width + 2 * HALO_CELLS,
        window.height + 2 * HALO_CELLS,
    )


class OrthoRasters:
    """The class and height rasters of a 3D model, limited to its measured sub-models and to a belt if one is given."""

    def __init__(
        self, folder: Path, info: ModelInfo, sections: Sequence[TrackSection], belt_width: float | None
    ) -> None:
        self.cell_size = info.voxel
        """In the model's unit."""
        self._folder = folder
        self._sections = sections
        self._reach = _TUNING.reach_ranges * info.usual_range
        self._extended_routes = [section.route.extended(self._reach) for section in sections]
        self._belt = None
        if belt_width:
            strips = [route.line.buffer(belt_width / 2, cap_style="flat") for route in self._extended_routes]
            self._belt = shapely.union_all(strips)
        measured = measured_sub_models(info)
        self._unmeasured_cameras = [
            shapely.MultiPoint(sub_model.centres) for sub_model in info.segments if sub_model not in measured
        ]
        with rasterio.open(folder / "classes.tif") as raster:
            self.cell_to_model = rasterio.Affine.translation(-info.origin[0], -info.origin[1]) @ raster.transform
            """From a column and row to the model's x and y."""

    def _nearest_sections(self, points: Array) -> Array:
        paths = [*(section.route.line for section in self._sections), *self._unmeasured_cameras]
        if len(paths) == 1:
            return np.zeros(len(points), int)
        geometries = shapely.points(points)
        nearest = np.argmin([shapely.distance(path, geometries) for path in paths], 0)
        return np.where(nearest < len(self._sections), nearest, _NO_SECTION)

    def locate(self, points: Array) -> TrackPositions:
        """Projects (n, 2) points, in the model's x and y, onto the nearest section of the camera's path."""
        nearest = self._nearest_sections(points)
        distances = np.zeros(len(points))
        for index, (section, route) in enumerate(zip(self._sections, self._extended_routes, strict=True)):
            in_section = nearest == index
            from_start = route.locate(points[in_section]) - self._reach - section.view_offset
            distances[in_section] = section.start + from_start.clip(0, section.route.length)
        return TrackPositions(distances, nearest)

    def _locate_cells(self, shape: tuple[int, ...], cell_to_model: rasterio.Affine) -> TrackPositions:
        """Locates a coarse grid of cells and upsamples it, since projecting every cell is slow."""
        rows, columns = shape
        stride = _TUNING.locating_stride_cells
        centres = [np.arange(stride / 2, side + stride / 2, stride) for side in (columns, rows)]
        x, y = cell_to_model @ tuple(np.meshgrid(*centres))
        coarse = self.locate(np.stack([x.ravel(), y.ravel()], 1))
        distances = cv2.resize(coarse.distances.reshape(x.shape).astype(np.float32), None, fx=stride, fy=stride)
        sections = coarse.sections.reshape(x.shape).astype(np.int16).repeat(stride, 0).repeat(stride, 1)
        return TrackPositions(distances[:rows, :columns], sections[:rows, :columns])

    def _read_block(
        self, class_raster: rasterio.DatasetReader, height_raster: rasterio.DatasetReader, tile: Window
    ) -> RasterBlock:
        window = _with_halo(tile)
        class_ids = class_raster.read(1, window=window, boundless=True)
        heights = height_raster.read(1, window=window, boundless=True)
        cell_to_model = self.cell_to_model @ rasterio.Affine.translation(window.col_off, window.row_off)
        positions = self._locate_cells(class_ids.shape, cell_to_model)
        outside = positions.sections == _NO_SECTION
        if self._belt:
            outside |= geometry_mask([self._belt], class_ids.shape, cell_to_model)
        class_ids[outside] = NOT_SEABED
        heights[outside] = np.nan
        return RasterBlock((tile.col_off, tile.row_off), class_ids, heights, positions)

    def blocks(self) -> Iterator[RasterBlock]:
        """Reads each block that has any seabed."""
        with (
            rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES),
            rasterio.open(self._folder / "classes.tif") as class_raster,
            rasterio.open(self._folder / "height.tif") as height_raster,
        ):
            extent = Window(0, 0, class_raster.width, class_raster.height)
            for tile in subdivide(extent, _BLOCK_CELLS, _BLOCK_CELLS):
                if (class_raster.read(1, window=tile) != NOT_SEABED).any():
                    yield self._read_block(class_raster, height_raster, tile)
