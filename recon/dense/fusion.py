"""Fuses the depth maps of one tile into a surface, by a truncated signed distance field (TSDF) and marching cubes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import open3d as o3d
from open3d.core import Tensor
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from recon.dense.label_projection import project_labels
from recon.dense.posed_views import DepthView
from recon.dense.surface import Legend, Surface
from recon.dense.tiles import MARGIN_VOXELS, TILE_VOXELS, Tile, views_by_tile
from recon.errors import NoModelError
from recon.workspace import Workspace
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.images import size_of
from streamvos.core.progress import Progress
from streamvos.core.types import Array

_TUNING = RECONSTRUCTION.fusion
_INITIAL_BLOCKS = 20_000

# Open3D raises RuntimeError for everything, lack of memory included, so only its words tell these cases apart.
_NO_DEPTH_MESSAGE = "No block is touched"
_NO_SURFACE_MESSAGE = "shape {0}"


def fuse_tile(tile: Tile, views: Sequence[DepthView], voxel: float, class_count: int) -> Surface:
    """Fuses the coloured, classed surface of a tile and its margin. The surface may be empty."""
    grid = o3d.t.geometry.VoxelBlockGrid(
        attr_names=("tsdf", "weight"),
        attr_dtypes=(o3d.core.float32, o3d.core.float32),
        attr_channels=(1, 1),
        voxel_size=voxel,
        block_resolution=_TUNING.block_voxels,
        block_count=_INITIAL_BLOCKS,
    )
    for view in views:
        _integrate(grid, view, tile)
    vertices, triangles = _extract_mesh(grid)
    del grid  # labelling needs the memory
    labels = project_labels(vertices, views, voxel, class_count)
    surface = Surface(vertices, triangles, labels.colours, labels.classes).select(labels.seen)
    return _remove_small_components(surface) if len(surface.triangles) else surface


def _integrate(grid: o3d.t.geometry.VoxelBlockGrid, depth_view: DepthView, tile: Tile) -> None:
    """Adds the part of a depth map that lies in a tile or its margin."""
    depth = depth_view.depth()
    intrinsic = depth_view.view.pinhole.matrix(size_of(depth))
    intrinsic[:2, 2] += 0.5  # Open3D rounds pixel positions down
    frame = {
        "depth": o3d.t.geometry.Image(Tensor(depth)),
        "intrinsic": Tensor(intrinsic),
        "extrinsic": Tensor(depth_view.view.camera_from_world),
        "depth_scale": 1.0,
        "depth_max": float(depth.max()) * 1.01,  # cuts nothing off
        "trunc_voxel_multiplier": _TUNING.truncation_voxels,
    }
    try:
        blocks = grid.compute_unique_block_coordinates(**frame).numpy()
    except RuntimeError as error:
        if _NO_DEPTH_MESSAGE in str(error):
            return
        raise
    first_block = (np.array(tile) * TILE_VOXELS - MARGIN_VOXELS) // _TUNING.block_voxels
    end_block = first_block + (TILE_VOXELS + 2 * MARGIN_VOXELS) // _TUNING.block_voxels
    in_tile = ((blocks[:, :2] >= first_block) & (blocks[:, :2] < end_block)).all(1)
    if in_tile.any():
        grid.integrate(Tensor(blocks[in_tile]), **frame)


def _extract_mesh(grid: o3d.t.geometry.VoxelBlockGrid) -> tuple[Array, Array]:
    """Returns the vertices and triangles of the TSDF's zero crossing. Their order varies with the threads' timing."""
    no_mesh = (np.empty((0, 3), np.float32), np.empty((0, 3), np.int32))
    if not grid.hashmap().size():
        return no_mesh
    try:
        mesh = grid.extract_triangle_mesh(weight_threshold=_TUNING.min_weight)
    except RuntimeError as error:
        if _NO_SURFACE_MESSAGE in str(error):
            return no_mesh
        raise
    return mesh.vertex.positions.numpy().copy(), mesh.triangle.indices.numpy().copy()


def _remove_small_components(surface: Surface) -> Surface:
    """Removes specks. Open3D's `cluster_connected_triangles` is far slower, and parts pieces that share a vertex."""
    first, second, third = surface.triangles.T
    edge_starts = np.concatenate([first, first])
    edge_ends = np.concatenate([second, third])
    vertex_count = len(surface.vertices)
    adjacency = coo_array((np.ones(len(edge_starts), bool), (edge_starts, edge_ends)), (vertex_count, vertex_count))
    _, component = connected_components(adjacency, directed=False)
    return surface.select(np.bincount(component)[component] >= _TUNING.min_component_vertices)


NO_SURFACE_REASON = "the views differ too little, or are too murky, for depth to be measured"


@dataclass(frozen=True)
class FusedTiles:
    """The fused surface, as tiles on disk. Iterating loads them one at a time."""

    voxel: float
    """The side of a voxel, in the model's units."""
    paths: dict[Tile, Path]
    views: dict[Tile, list[DepthView]]
    vertex_count: int
    bounds: Array
    """(2, 2): the lowest and highest x and y."""

    def __iter__(self) -> Iterator[tuple[Tile, Surface]]:
        return ((tile, Surface.load(path)) for tile, path in self.paths.items())


def fuse_tiles(
    views: Sequence[DepthView], voxel: float, legend: Legend, work: Workspace, progress: Progress
) -> FusedTiles:
    """Fuses the depth maps tile by tile, into the workspace. Raises NoModelError if they give no surface."""
    tile_views = views_by_tile(views, voxel)

    def save_tile(tile: Tile, path: Path) -> None:
        fuse_tile(tile, tile_views[tile], voxel, legend.class_count).save(path)

    paths = {}
    vertex_count = 0
    extremes = []
    for done, tile in enumerate(tile_views, 1):
        path = work.cached(f"tile{tile[0]:+d}{tile[1]:+d}.npz", partial(save_tile, tile))
        surface = Surface.load(path)
        if len(surface.triangles):
            paths[tile] = path
            vertex_count += len(surface.vertices)
            extremes += [surface.vertices[:, :2].min(0), surface.vertices[:, :2].max(0)]
        progress("Fusing the surface", done, len(tile_views))
    if not paths:
        raise NoModelError(NO_SURFACE_REASON)
    bounds = np.array([np.min(extremes, 0), np.max(extremes, 0)])
    return FusedTiles(voxel, paths, tile_views, vertex_count, bounds)
