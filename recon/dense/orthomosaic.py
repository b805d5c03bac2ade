"""Renders a tile's surface from above: the orthomosaic, the class map and the height model, a voxel to a cell."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from scipy import ndimage

from recon.dense.label_projection import project_labels
from recon.dense.posed_views import DepthView
from recon.dense.surface import Surface
from recon.dense.tiles import MARGIN_VOXELS, TILE_VOXELS, Tile
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.classes import NOT_SEABED
from streamvos.core.types import Array

_TUNING = RECONSTRUCTION.orthomosaic
_NO_VERTEX = -1
_SIDE = TILE_VOXELS + 2 * MARGIN_VOXELS


@dataclass(frozen=True)
class Raster:
    """One tile from above, without its margin. Rows run from north to south."""

    rgb: Array
    classes: Array
    """NOT_SEABED where no seabed was seen."""
    height: Array
    """NaN where there is no surface."""

    @classmethod
    def empty(cls) -> Self:
        """Returns a tile with no seabed."""
        shape = (TILE_VOXELS, TILE_VOXELS)
        return cls(
            rgb=np.zeros((*shape, 3), np.uint8),
            classes=np.full(shape, NOT_SEABED, np.uint8),
            height=np.full(shape, np.nan, np.float32),
        )


def rasterise(
    tile: Tile, surface: Surface, blank_points: Array, views: Sequence[DepthView], voxel: float, class_count: int
) -> Raster:
    """Renders the highest vertex over each cell, and takes the rest of the seabed that was filmed from the views.

    That is the blank seabed, at the height of `blank_points` (n, 3), and a fringe that only one keyframe shows, as if
    it were level with its nearest neighbour. Neither gets a height. Narrow gaps get one from their edges, and so
    their class too, if no view shows seabed there.
    """
    top_vertex = _top_vertices(tile, surface.vertices, voxel)
    measured = top_vertex != _NO_VERTEX
    blank_height = _without_margin(_mean_heights(tile, blank_points, voxel))
    blank = np.isfinite(blank_height)
    raster = Raster.empty()
    guessed_height = blank_height

    if measured.any():
        disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_TUNING.max_gap_voxels, _TUNING.max_gap_voxels))
        covered = _without_margin(cv2.morphologyEx(measured.view(np.uint8), cv2.MORPH_CLOSE, disc).view(bool))
        distance_voxels, nearest_cell = ndimage.distance_transform_edt(~measured, return_indices=True)
        nearest_vertex = top_vertex[tuple(nearest_cell)]
        height = surface.vertices[nearest_vertex, 2]
        smoothed = cv2.blur(height, (_TUNING.gap_smoothing_voxels, _TUNING.gap_smoothing_voxels))
        height = _without_margin(np.where(measured, height, smoothed))
        vertices = _without_margin(nearest_vertex)[covered]
        raster.rgb[covered] = surface.colours[vertices]
        raster.classes[covered] = surface.classes[vertices]
        raster.height[covered] = height[covered]

        fringe_height = np.where(_without_margin(distance_voxels) < MARGIN_VOXELS, height, np.nan)
        guessed_height = np.where(blank & ~covered, blank_height, fringe_height)

    rows, columns = np.nonzero(np.isfinite(guessed_height) & ~_without_margin(measured))
    xy = (np.c_[columns, TILE_VOXELS - 1 - rows] + np.array(tile) * TILE_VOXELS) * voxel
    points = np.c_[xy, guessed_height[rows, columns]].astype(np.float32)
    labels = project_labels(points, views, voxel, class_count, from_above=~blank[rows, columns])
    seen_cells = (rows[labels.seen], columns[labels.seen])
    raster.rgb[seen_cells] = labels.colours[labels.seen]
    raster.classes[seen_cells] = labels.classes[labels.seen]
    return raster


def _grid_positions(tile: Tile, points: Array, voxel: float) -> Array:
    """Returns the x and y (n, 2) of world points, in cells from the corner of a tile's margin."""
    return np.asarray(points[:, :2] / np.float64(voxel) - np.array(tile) * TILE_VOXELS + MARGIN_VOXELS)


def _mean_heights(tile: Tile, points: Array, voxel: float) -> Array:
    """Returns the mean height of the points (n, 3) round each cell of a tile and its margin. NaN if there are none."""
    cells = np.rint(_grid_positions(tile, points, voxel)).astype(int)
    inside = ((cells >= 0) & (cells < _SIDE)).all(1)
    x, y = cells[inside].T
    window = (RECONSTRUCTION.blank_seabed.spread_voxels,) * 2

    def window_sums(values: Array) -> Array:
        sums = np.bincount((_SIDE - 1 - y) * _SIDE + x, values, _SIDE**2).astype(float).reshape(_SIDE, _SIDE)
        return cv2.boxFilter(sums, -1, window, normalize=False)

    counts = window_sums(np.ones(len(x)))
    return np.asarray(window_sums(points[inside, 2]) / np.where(counts > 0, counts, np.nan))


def _top_vertices(tile: Tile, vertices: Array, voxel: float) -> Array:
    """Returns the index of the highest vertex on each vertical line of the lattice, over a tile and its margin."""
    positions = _grid_positions(tile, vertices, voxel)
    cells = np.rint(positions).astype(int)
    on_line = (np.abs(positions - cells) < _TUNING.lattice_tolerance_voxels).all(1)
    inside = ((cells >= 0) & (cells < _SIDE)).all(1)
    candidates = np.flatnonzero(on_line & inside)
    lowest_first = candidates[np.argsort(vertices[candidates, 2])]
    x, y = cells[lowest_first].T
    top_vertex = np.full((_SIDE, _SIDE), _NO_VERTEX)
    top_vertex[_SIDE - 1 - y, x] = lowest_first  # the highest is assigned last
    return top_vertex


def _without_margin(cells: Array) -> Array:
    return cells[MARGIN_VOXELS:-MARGIN_VOXELS, MARGIN_VOXELS:-MARGIN_VOXELS]
