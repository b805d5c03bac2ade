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
from streamvos.core.classes import NOT_SEABED
from streamvos.core.types import Array
from streamvos.trajectory.along_track import TrackSection
from streamvos.trajectory.camera_paths import measured_sub_models

_BLOCK_CELLS = 1024
HALO_CELLS = 8
_COARSE_CELLS = 8
_REACH_RANGES = 2.9
"""The model reaches less far than this from its camera, and segments laid side by side are twice as far apart."""


@dataclass(frozen=True)
class Block:
    """Each array has HALO_CELLS of its neighbours all round."""

    corner: tuple[int, int]
    """Column and row of its first cell inside the halo."""
    classes: Array
    height: Array
    along: Array
    """The transect's distance at which this seabed was in the middle of the view."""
    leg: Array


def inner(array: Array) -> Array:
    return array[HALO_CELLS:-HALO_CELLS, HALO_CELLS:-HALO_CELLS]


class OrthoRasters:
    def __init__(self, folder: Path, info: ModelInfo, legs: Sequence[TrackSection], belt_width: float | None) -> None:
        self._folder, self._legs, self.cell = folder, legs, info.voxel
        self._reach = _REACH_RANGES * info.usual_range
        self._routes = [leg.route.extended(self._reach) for leg in legs]
        self._belt = belt_width and shapely.union_all(
            [r.line.buffer(belt_width / 2, cap_style="flat") for r in self._routes]
        )
        self._others = [shapely.MultiPoint(s.centres) for s in info.segments if s not in measured_sub_models(info)]
        with rasterio.open(folder / "classes.tif") as classes:
            self.to_model = rasterio.Affine.translation(-info.origin[0], -info.origin[1]) @ classes.transform
            """From a column and row to the model's x and y."""

    def locate(self, places: Array) -> tuple[Array, Array]:
        """For model (n, 2) places: the distance along the transect, and the leg, or -1 if it is of another segment."""
        points = shapely.points(places)
        lines = [*(leg.route.line for leg in self._legs), *self._others]
        nearest = (
            np.argmin([shapely.distance(line, points) for line in lines], 0)
            if len(lines) > 1
            else np.zeros(len(places), int)
        )
        along = np.zeros(len(places))
        for number, (leg, route) in enumerate(zip(self._legs, self._routes, strict=True)):
            mine = nearest == number
            along[mine] = leg.start + (route.locate(places[mine]) - self._reach - leg.lead).clip(0, leg.route.length)
        return along, np.where(nearest < len(self._legs), nearest, -1)

    def _block(self, window: Window, classes: Array, height: Array) -> Block:
        to_model = self.to_model @ rasterio.Affine.translation(window.col_off, window.row_off)
        coarse = [np.arange(_COARSE_CELLS / 2, side + _COARSE_CELLS / 2, _COARSE_CELLS) for side in classes.shape[::-1]]
        x, y = to_model @ tuple(np.meshgrid(*coarse))
        along, leg = (a.reshape(x.shape) for a in self.locate(np.stack([x.ravel(), y.ravel()], 1)))
        rows, columns = classes.shape
        along = cv2.resize(along.astype(np.float32), None, fx=_COARSE_CELLS, fy=_COARSE_CELLS)[:rows, :columns]
        leg = leg.astype(np.int16).repeat(_COARSE_CELLS, 0).repeat(_COARSE_CELLS, 1)[:rows, :columns]
        outside = leg < 0
        if self._belt:
            outside |= geometry_mask([self._belt], classes.shape, to_model)
        classes[outside], height[outside] = NOT_SEABED, np.nan
        return Block((window.col_off + HALO_CELLS, window.row_off + HALO_CELLS), classes, height, along, leg)

    def blocks(self) -> Iterator[Block]:
        with (
            rasterio.Env(GDAL_CACHEMAX=64 * 2**20),
            rasterio.open(self._folder / "classes.tif") as classes,
            rasterio.open(self._folder / "height.tif") as height,
        ):
            for core in subdivide(Window(0, 0, classes.width, classes.height), _BLOCK_CELLS, _BLOCK_CELLS):
                window = Window(
                    core.col_off - HALO_CELLS,
                    core.row_off - HALO_CELLS,
                    core.width + 2 * HALO_CELLS,
                    core.height + 2 * HALO_CELLS,
                )
                if (classes.read(1, window=core) != NOT_SEABED).any():
                    yield self._block(
                        window, *(file.read(1, window=window, boundless=True) for file in (classes, height))
                    )
