"""Joins the tiles into clouds and meshes of a size that desktop viewers open."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
import open3d as o3d
from open3d.core import Tensor

from recon.dense.fusion import TILE_VOXELS, Surface, Tile
from streamvos.core.types import Array


def _cells(vertices: Array, voxel: float, span: int) -> Array:
    # Marching cubes puts vertices on the lattice's lines, so cells start half a voxel off, clear of rounding.
    return np.floor(vertices / np.float32(voxel) + 0.5).astype(np.int64) // span


def _keys(cells: Array) -> Array:
    return np.asarray((cells[:, 0] << 42) + (cells[:, 1] << 21) + cells[:, 2])


def _owned(vertices: Array, tile: Tile, voxel: float, span: int) -> Array:
    """A cell belongs to the tile that holds its corner."""
    return np.asarray((_cells(vertices, voxel, span)[:, :2] * span // TILE_VOXELS == tile).all(1))


def join(tiles: Iterable[tuple[Tile, Surface]], voxel: float, span: int, with_triangles: bool) -> Surface:
    """Keeps one vertex in each cube of `span` voxels. Tiles name the cubes alike, which welds their seams."""
    keys, parts, corners = [], [], []
    for tile, surface in tiles:
        cells = _cells(surface.vertices, voxel, span)
        names, owned = _keys(cells), _owned(surface.vertices, tile, voxel, span)
        unique, inverse = np.unique(names[owned], return_inverse=True)
        vertices = surface.vertices[owned]
        means = np.stack([np.bincount(inverse, axis) for axis in vertices.T], 1) / np.bincount(inverse)[:, None]
        # The most central vertex speaks for the cube, so that classes are not blended.
        order = np.argsort(-np.square(vertices - means[inverse]).sum(1))
        central = np.empty(len(unique), int)
        central[inverse[order]] = order
        keys.append(unique)
        parts.append((means.astype(np.float32), surface.colours[owned][central], surface.classes[owned][central]))
        if with_triangles:
            named = names[surface.triangles]
            first = np.take_along_axis(surface.triangles, named.argmin(1)[:, None], 1)[:, 0]
            corners.append(named[owned[first] & (named != np.roll(named, 1, 1)).all(1)])
    vertices, colours, classes = (np.concatenate(column) for column in zip(*parts, strict=True))
    triangles = np.empty((0, 3), np.int32)
    if with_triangles:
        names, named = np.concatenate(keys), np.concatenate(corners)
        order = np.argsort(names)
        found = order[np.searchsorted(names, named, sorter=order).clip(max=len(names) - 1)]
        triangles = found[(names[found] == named).all(1)].astype(np.int32)
    return Surface(vertices, triangles, colours, classes)


def span_for(count: int, most: int) -> int:
    """The cube size that brings `count` cubes of one voxel down to `most`."""
    return max(1, int(np.ceil((count / most) ** 0.5)))


def _check(written: bool, path: Path) -> None:
    if not written:  # Open3D reports failure only this way
        raise OSError(f"{path} could not be written")


def write_cloud(path: Path, surface: Surface) -> None:
    if not len(surface.vertices):  # Open3D refuses to write an empty cloud
        columns = [*(f"float {a}" for a in "xyz"), *(f"uchar {c}" for c in ("red", "green", "blue", "class"))]
        lines = ["ply", "format ascii 1.0", "element vertex 0", *(f"property {c}" for c in columns), "end_header"]
        path.write_text("\n".join(lines) + "\n")
        return
    columns_by_name: Mapping[str, Array] = {
        "positions": surface.vertices,
        "colors": surface.colours,
        "class": surface.classes[:, None],
    }
    cloud = o3d.t.geometry.PointCloud({name: Tensor(np.ascontiguousarray(a)) for name, a in columns_by_name.items()})
    _check(o3d.t.io.write_point_cloud(str(path), cloud), path)


def write_mesh(path: Path, surface: Surface) -> None:
    mesh = o3d.t.geometry.TriangleMesh(Tensor(surface.vertices), Tensor(surface.triangles))
    # glTF's vertex colours are linear light.
    mesh.vertex.colors = Tensor((surface.colours / np.float32(255)) ** 2.2)
    mesh.compute_vertex_normals()
    _check(o3d.t.io.write_triangle_mesh(str(path), mesh), path)
