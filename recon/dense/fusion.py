"""Fuses depth maps into a coloured, classed surface, one square tile of seabed at a time.

All tiles share one lattice of voxels, and each is fused with a margin, so neighbours meet exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import open3d as o3d
from open3d.core import Tensor
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from recon.dense.posed_views import PosedView
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import size_of
from streamvos.core.optical_flow import identity_map
from streamvos.core.threads import parallel_map
from streamvos.core.types import Array

TILE_VOXELS = 1024
MARGIN_VOXELS = 24
_BLOCK_VOXELS = 8
_TRUNCATION_VOXELS = 5.0

Tile = tuple[int, int]


@dataclass(frozen=True)
class Surface:
    vertices: Array
    triangles: Array
    colours: Array
    classes: Array

    def save(self, path: Path) -> None:
        np.savez(path, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as saved:
            return cls(**saved)

    def only(self, kept: Array) -> "Surface":
        """The vertices marked, and the triangles that have no others."""
        triangles = (np.cumsum(kept, dtype=np.int32) - 1)[self.triangles[kept[self.triangles].all(1)]]
        return Surface(self.vertices[kept], triangles, self.colours[kept], self.classes[kept])


@dataclass(frozen=True)
class DepthView:
    view: PosedView
    path: Path
    max_depth: float

    def depth(self) -> Array:
        return np.asarray(np.load(self.path)).astype(np.float32)

    def seen_points(self, depth: Array, step: int) -> Array:
        """In world axes."""
        pixels, depths = identity_map(size_of(depth))[::step, ::step], depth[::step, ::step]
        rays = (
            np.c_[pixels[depths > 0], np.ones(np.count_nonzero(depths))]
            @ np.linalg.inv(self.view.lens.matrix(size_of(depth))).T
        )
        return np.asarray((rays * depths[depths > 0, None]) @ self.view.camera_from_world[:3, :3] + self.view.centre)


def views_by_tile(views: Sequence[DepthView], voxel: float) -> dict[Tile, list[DepthView]]:
    tiles: dict[Tile, list[DepthView]] = {}
    corners = 2 * MARGIN_VOXELS * np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]])[:, None]
    for view in views:
        cells = view.seen_points(view.depth(), 8)[:, :2] / voxel
        for x, y in np.unique(((cells + corners) // TILE_VOXELS).astype(int).reshape(-1, 2), axis=0).tolist():
            tiles.setdefault((x, y), []).append(view)
    return tiles


def _mesh(tile: Tile, views: Sequence[DepthView], voxel: float) -> tuple[Array, Array]:
    float32 = o3d.core.float32
    grid = o3d.t.geometry.VoxelBlockGrid(("tsdf", "weight"), (float32, float32), (1, 1), voxel, _BLOCK_VOXELS, 20_000)
    low = (np.array(tile) * TILE_VOXELS - MARGIN_VOXELS) // _BLOCK_VOXELS
    high = low + (TILE_VOXELS + 2 * MARGIN_VOXELS) // _BLOCK_VOXELS
    for item in views:
        depth = item.depth()
        matrix = item.view.lens.matrix(size_of(depth))
        matrix[:2, 2] += 0.5  # Open3D rounds pixel positions down
        camera = (o3d.t.geometry.Image(Tensor(depth)), Tensor(matrix), Tensor(item.view.camera_from_world))
        limits = {
            "depth_scale": 1.0,
            "depth_max": float(depth.max()) * 1.01,
            "trunc_voxel_multiplier": _TRUNCATION_VOXELS,
        }
        blocks = grid.compute_unique_block_coordinates(*camera, **limits).numpy()
        blocks = blocks[((blocks[:, :2] >= low) & (blocks[:, :2] < high)).all(1)]
        if len(blocks):
            grid.integrate(Tensor(blocks), *camera, **limits)
    try:
        # Open3D's default wants four views of a voxel, which would cut off both ends and both sides of a transect.
        mesh = grid.extract_triangle_mesh(weight_threshold=0.5) if grid.hashmap().size() else None
    except RuntimeError as error:
        if "shape {0}" not in str(error):  # which is how Open3D says that there is no surface
            raise
        mesh = None
    if mesh is None:
        return np.empty((0, 3), np.float32), np.empty((0, 3), np.int32)
    return mesh.vertex.positions.numpy().copy(), mesh.triangle.indices.numpy().copy()


def project_labels(
    item: DepthView, world: Array, voxel: float, from_above: bool
) -> tuple[Array, Array, Array, Array] | None:
    """Which of the (3, n) vertices this view shows, and the label, colour and weight that it gives each."""
    view, depth = item.view, item.depth()
    seen = item.seen_points(depth, 8)[:, :2]
    (left, bottom), (right, top) = seen.min(0) - MARGIN_VOXELS * voxel, seen.max(0) + MARGIN_VOXELS * voxel
    near = np.flatnonzero((world[0] > left) & (world[0] < right) & (world[1] > bottom) & (world[1] < top))
    places, projection = world.take(near, 1), view.lens.matrix(view.lens.size) @ view.camera_from_world[:3]
    # Written out, since a product of matrices would start threads of its own.
    x, y, z = (a * places[0] + b * places[1] + c * places[2] + d for a, b, c, d in projection.tolist())
    (width, height), z = view.lens.size, np.maximum(z, 1e-6)
    u, v = (x / z + 0.5) / width, (y / z + 0.5) / height
    shown = (u > 0) & (u < 0.9999) & (v > 0) & (v < 0.9999)
    if from_above:
        shown &= view.centre[2] - places[2] > 0.6 * np.linalg.norm(places.T - view.centre, axis=1)
    if not shown.any():
        return None
    near, u, v, z = near[shown], u[shown], v[shown], z[shown]
    measured = depth[(v * depth.shape[0]).astype(int), (u * depth.shape[1]).astype(int)]
    pixels = (v * height).astype(int) * width + (u * width).astype(int)
    labels, rgb = view.at(pixels)
    # Where this view has no depth of its own it may still see the vertex, but counts for little.
    trust = np.where(measured > 0, np.abs(measured - z) < 3 * voxel + 0.01 * z, np.float32(0.02))
    weights = trust * (labels != NOT_SEABED) * (0.05 + 16 * u * (1 - u) * v * (1 - v)) * (260 * voxel / z) ** 3
    return near, labels, rgb, weights


def paint(
    vertices: Array, views: Sequence[DepthView], voxel: float, class_count: int, from_above: bool = False
) -> tuple[Array, Array, Array]:
    """Each view that sees a vertex votes on its class and colour: near and central ones most.

    Gives the colours, the classes, and whether any view voted. `from_above` leaves out views that are too slanted
    to tell a vertex whose height is only guessed.
    """
    votes = np.zeros((len(vertices), class_count + 1), np.float32)
    colours = np.zeros((len(vertices), 4), np.float32)
    ballot = partial(project_labels, world=np.ascontiguousarray(vertices.T), voxel=voxel, from_above=from_above)
    for near, labels, rgb, weights in filter(None, parallel_map(ballot, views)):
        votes[near, np.minimum(labels, class_count)] += weights
        # Colours from fewer views are sharper.
        colours[near] = colours.take(near, 0) + np.c_[rgb, np.ones(len(near), np.uint8)] * (weights * weights)[:, None]
    painted = colours[:, 3] > 0
    rgb = np.rint(colours[:, :3] / np.where(painted, colours[:, 3], 1)[:, None]).astype(np.uint8)
    return rgb, votes.argmax(1).astype(np.uint8), painted


def _without_specks(surface: Surface) -> Surface:
    count, (first, second, third) = len(surface.vertices), surface.triangles.T
    edges = coo_array((np.ones(2 * len(first), bool), (np.r_[first, first], np.r_[second, third])), (count, count))
    pieces = connected_components(edges, directed=False)[1]
    return surface.only(np.bincount(pieces)[pieces] >= MARGIN_VOXELS * 4)


def fuse_tile(tile: Tile, views: Sequence[DepthView], voxel: float, class_count: int) -> Surface:
    """With its margin."""
    vertices, triangles = _mesh(tile, views, voxel)
    colours, classes, painted = paint(vertices, views, voxel, class_count)
    surface = Surface(vertices, triangles, colours, classes).only(painted)
    return _without_specks(surface) if len(surface.triangles) else surface
