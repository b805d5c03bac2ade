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


def rasterise(tile: Tile, surface: Surface, views: Sequence[DepthView], voxel: float, class_count: int) -> Raster:
    """Renders the highest vertex over each cell, and bridges narrow gaps from their edges.

    Seabed beside the surface that only one keyframe shows has no depth, but was surveyed all the same. This fringe
    gets its colour and class from that keyframe, as if it were level with its nearest neighbour, and no height.
    """
    top_vertex = _top_vertices(tile, surface.vertices, voxel)
    measured = top_vertex != _NO_VERTEX
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (_TUNING.max_gap_voxels, _TUNING.max_gap_voxels))
    covered = cv2.morphologyEx(measured.view(np.uint8), cv2.MORPH_CLOSE, disc).view(bool)
    if not covered.any():
        return Raster.empty()

    distance_voxels, nearest_cell = ndimage.distance_transform_edt(~measured, return_indices=True)
    nearest_vertex = top_vertex[tuple(nearest_cell)]
    height = surface.vertices[nearest_vertex, 2]
    smoothed = cv2.blur(height, (_TUNING.gap_smoothing_voxels, _TUNING.gap_smoothing_voxels))
    height = _without_margin(np.where(measured, height, smoothed))
    covered = _without_margin(covered)
    nearest_vertex = _without_margin(nearest_vertex)
    rgb = np.where(covered[..., None], surface.colours[nearest_vertex], np.uint8(0))
    classes = np.where(covered, surface.classes[nearest_vertex], np.uint8(NOT_SEABED))

    rows, columns = np.nonzero(~covered & (_without_margin(distance_voxels) < MARGIN_VOXELS))
    fringe_xy = (np.c_[columns, TILE_VOXELS - 1 - rows] + np.array(tile) * TILE_VOXELS) * voxel
    fringe_points = np.c_[fringe_xy, height[rows, columns]].astype(np.float32)
    fringe = project_labels(fringe_points, views, voxel, class_count, from_above=True)
    seen_cells = (rows[fringe.seen], columns[fringe.seen])
    rgb[seen_cells] = fringe.colours[fringe.seen]
    classes[seen_cells] = fringe.classes[fringe.seen]
    return Raster(rgb, classes, np.where(covered, height, np.nan))


def _top_vertices(tile: Tile, vertices: Array, voxel: float) -> Array:
    """Returns the index of the highest vertex on each vertical line of the lattice, over a tile and its margin."""
    side = TILE_VOXELS + 2 * MARGIN_VOXELS
    positions = vertices[:, :2] / np.float64(voxel) - np.array(tile) * TILE_VOXELS + MARGIN_VOXELS
    cells = np.rint(positions).astype(int)
    on_line = (np.abs(positions - cells) < _TUNING.lattice_tolerance_voxels).all(1)
    inside = ((cells >= 0) & (cells < side)).all(1)
    candidates = np.flatnonzero(on_line & inside)
    lowest_first = candidates[np.argsort(vertices[candidates, 2])]
    x, y = cells[lowest_first].T
    top_vertex = np.full((side, side), _NO_VERTEX)
    top_vertex[side - 1 - y, x] = lowest_first  # the highest is assigned last
    return top_vertex


def _without_margin(cells: Array) -> Array:
    return cells[MARGIN_VOXELS:-MARGIN_VOXELS, MARGIN_VOXELS:-MARGIN_VOXELS]
