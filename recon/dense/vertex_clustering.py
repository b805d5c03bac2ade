"""Merges the tiles into one cloud or mesh of a size that desktop viewers open, by vertex clustering."""

from collections.abc import Iterable

import numpy as np

from recon.dense.surface import Surface
from recon.dense.tiles import TILE_VOXELS, Tile
from streamvos.core.types import Array

_KEY_BITS = 21  # for each of a cell's three indices, in an int64


def cell_voxels_for(count: int, max_count: int) -> int:
    """Returns the side of the cells that bring a surface's `count` vertices or triangles down to about `max_count`."""
    return max(1, int(np.ceil((count / max_count) ** 0.5)))


def merge_tiles(tiles: Iterable[tuple[Tile, Surface]], voxel: float, cell_voxels: int, with_triangles: bool) -> Surface:
    """Keeps one vertex in each cubic cell. All tiles give a cell the same key, which welds their seams."""
    clouds = []
    vertex_keys = []
    triangle_keys = []
    for tile, surface in tiles:
        cells = _cells(surface.vertices, voxel, cell_voxels)
        keys = _cell_keys(cells)
        owned = (cells[:, :2] * cell_voxels // TILE_VOXELS == tile).all(1)  # by the tile that holds the cell's corner
        unique_keys, cluster_of_vertex = np.unique(keys[owned], return_inverse=True)
        vertex_keys.append(unique_keys)
        clouds.append(_collapse_clusters(surface, owned, cluster_of_vertex))
        if with_triangles:
            triangle_keys.append(_owned_triangle_keys(surface.triangles, keys, owned))
    triangles = _no_triangles()
    if with_triangles:
        triangles = _index_triangles(np.concatenate(triangle_keys), np.concatenate(vertex_keys))
    return Surface(
        vertices=np.concatenate([cloud.vertices for cloud in clouds]),
        triangles=triangles,
        colours=np.concatenate([cloud.colours for cloud in clouds]),
        classes=np.concatenate([cloud.classes for cloud in clouds]),
    )


def _no_triangles() -> Array:
    return np.empty((0, 3), np.int32)


def _cells(vertices: Array, voxel: float, cell_voxels: int) -> Array:
    # Marching cubes puts vertices on the lattice's lines, so cells start half a voxel off, clear of rounding.
    return np.floor(vertices / np.float32(voxel) + 0.5).astype(np.int64) // cell_voxels


def _cell_keys(cells: Array) -> Array:
    x, y, z = cells.T
    return np.asarray((x << (2 * _KEY_BITS)) + (y << _KEY_BITS) + z)


def _collapse_clusters(surface: Surface, owned: Array, cluster_of_vertex: Array) -> Surface:
    """Returns a point for each cluster of the owned vertices, at its centroid."""
    vertices = surface.vertices[owned]
    sums = np.stack([np.bincount(cluster_of_vertex, coordinate) for coordinate in vertices.T], 1)
    centroids = sums / np.bincount(cluster_of_vertex)[:, None]
    # The most central vertex gives the colour and class, so that classes are not blended. It is assigned last.
    farthest_first = np.argsort(-np.square(vertices - centroids[cluster_of_vertex]).sum(1))
    central = np.empty(len(centroids), int)
    central[cluster_of_vertex[farthest_first]] = farthest_first
    colours = surface.colours[owned][central]
    classes = surface.classes[owned][central]
    return Surface(centroids.astype(np.float32), _no_triangles(), colours, classes)


def _owned_triangle_keys(triangles: Array, keys: Array, owned: Array) -> Array:
    """Returns the cell keys (m, 3) of the triangles that span three cells, and whose lowest key this tile owns."""
    corner_keys = keys[triangles]
    lowest_corner = np.take_along_axis(triangles, corner_keys.argmin(1)[:, None], 1)[:, 0]
    spans_three_cells = (corner_keys != np.roll(corner_keys, 1, 1)).all(1)
    return corner_keys[owned[lowest_corner] & spans_three_cells]


def _index_triangles(triangle_keys: Array, vertex_keys: Array) -> Array:
    """Turns triangles of cell keys into triangles of vertex indices, without those that lack a vertex."""
    order = np.argsort(vertex_keys)
    ranks = np.searchsorted(vertex_keys, triangle_keys, sorter=order).clip(max=len(vertex_keys) - 1)
    triangles = order[ranks]
    complete = (vertex_keys[triangles] == triangle_keys).all(1)
    return triangles[complete].astype(np.int32)
