"""The dense stages, from georeferenced sub-models to the clouds, meshes and rasters."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
import torch

from recon.dense.depth_prior import inverse_depth_prior
from recon.dense.fusion import fuse_tile
from recon.dense.geotiffs import open_geotiffs
from recon.dense.orthomosaic import rasterise
from recon.dense.posed_views import DepthView, posed_views
from recon.dense.stereo import StereoImage, estimate_depth
from recon.dense.surface import Surface
from recon.dense.surface_files import write_cloud, write_mesh
from recon.dense.tiles import Tile, views_by_tile
from recon.dense.vertex_clustering import cell_voxels_for, merge_tiles
from recon.errors import NoModelError
from recon.sparse.sub_model import SubModel
from recon.workspace import Workspace
from streamvos.config.recon_settings import Masking, ReconSettings
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import resize_labels, size_within
from streamvos.core.progress import Progress
from streamvos.core.threads import WORKERS, parallel_map, torch_thread_pool
from streamvos.core.types import Array

_STEREO = RECONSTRUCTION.stereo
_COMPLETENESS = RECONSTRUCTION.completeness
_CACHED_STEREO_IMAGES = 32
_PREVIEW_POINTS = 250_000
_TRIANGLES_PER_VERTEX = 2
_NO_SURFACE_REASON = "the views differ too little, or are too murky, for depth to be measured"


@dataclass(frozen=True)
class Legend:
    """What the model's files need to know of the classes."""

    colours: Sequence[tuple[int, int, int]]
    """Of each label, from 0."""
    coral: Collection[int]

    @property
    def class_count(self) -> int:
        """The number of classes, without bare seabed."""
        return len(self.colours) - 1


@dataclass(frozen=True)
class Tiles:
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


def depth_views(
    segment: SubModel, number: int, work: Workspace, settings: ReconSettings, device: torch.device, progress: Progress
) -> list[DepthView]:
    """Measures the depth maps of one sub-model's keyframes, and keeps them in the workspace under its `number`."""
    views = posed_views(segment, work.keyframes)
    usual_range = segment.usual_range()

    @lru_cache(maxsize=_CACHED_STEREO_IMAGES)
    def image_of(index: int) -> StereoImage:
        size = size_within(views[index].pinhole.size, settings.depth_pixels)
        return StereoImage.from_view(views[index], size, masked=settings.masking is not Masking.NONE, device=device)

    def measure(index: int) -> DepthView:
        view = views[index]
        # Where the vehicle flies higher than usual, all that it sees is far, and is still wanted.
        near_depth = float(np.quantile(view.sparse_points[:, 2], _STEREO.near_depth_quantile))
        max_depth = _STEREO.max_depth_ranges * max(usual_range, near_depth)

        def save_depth(path: Path) -> None:
            np.save(path, estimate_depth(views, index, image_of, max_depth).astype(np.float16))

        return DepthView(view, work.made(f"depth-{number}-{view.frame}.npy", save_depth), max_depth)

    measured = []
    with closing(parallel_map(measure, range(len(views)), torch_thread_pool(WORKERS, 1))) as results:
        for depth_view in results:
            measured.append(depth_view)
            progress("Measuring depth", len(measured), len(views))
    return measured


def fuse(views: Sequence[DepthView], voxel: float, legend: Legend, work: Workspace, progress: Progress) -> Tiles:
    """Fuses the depth maps tile by tile, into the workspace. Raises NoModelError if they give no surface."""
    tile_views = views_by_tile(views, voxel)

    def save_tile(tile: Tile, path: Path) -> None:
        fuse_tile(tile, tile_views[tile], voxel, legend.class_count).save(path)

    paths = {}
    vertex_count = 0
    extremes = []
    for done, tile in enumerate(tile_views, 1):
        path = work.made(f"tile{tile[0]:+d}{tile[1]:+d}.npz", partial(save_tile, tile))
        surface = Surface.load(path)
        if len(surface.triangles):
            paths[tile] = path
            vertex_count += len(surface.vertices)
            extremes += [surface.vertices[:, :2].min(0), surface.vertices[:, :2].max(0)]
        progress("Fusing the surface", done, len(tile_views))
    if not paths:
        raise NoModelError(_NO_SURFACE_REASON)
    bounds = np.array([np.min(extremes, 0), np.max(extremes, 0)])
    return Tiles(voxel, paths, tile_views, vertex_count, bounds)


def seabed_held(tiles: Tiles, views: Sequence[DepthView]) -> float:
    """Measures the surface's completeness: the share that it covers of the seabed that the keyframes show.

    Blank sand gives no depth, and a model without its sand would overstate the cover. This finds such gaps.
    """
    cell_size = _COMPLETENESS.cell_voxels * tiles.voxel
    shown = [_occupied_cells(_expected_seabed(view), cell_size) for view in views[:: _COMPLETENESS.view_stride]]
    expected = np.unique(np.concatenate(shown))
    if not len(expected):
        return 0.0
    covered = [_occupied_cells(surface.vertices[:: _COMPLETENESS.vertex_stride], cell_size) for _, surface in tiles]
    return float(np.isin(expected, np.concatenate(covered)).mean())


def _expected_seabed(depth_view: DepthView) -> Array:
    """Returns world points (n, 3) on the nearer seabed that a view shows, at the depth of its prior."""
    view = depth_view.view
    size = size_within(view.pinhole.size, _COMPLETENESS.view_pixels)
    depth = 1 / inverse_depth_prior(view, size)
    near = depth < _COMPLETENESS.max_depth_share * depth_view.max_depth
    near_seabed = near & (resize_labels(view.labels(), size) != NOT_SEABED)
    # The rim is left out, since a cell that it only clips may rightly be empty.
    kernel = np.ones((_COMPLETENESS.erosion_px, _COMPLETENESS.erosion_px))
    inner = cv2.erode(near_seabed.view(np.uint8), kernel, borderValue=(0,))
    return view.unproject(np.where(inner, depth, 0))


def _occupied_cells(points: Array, cell_size: float) -> Array:
    """Returns a key for each square cell of the ground that has a point over it."""
    column, row = np.floor(points[:, :2] / cell_size).astype(np.int64).T
    return np.unique((column << 32) + row)


def write_surfaces(tiles: Tiles, folder: Path, legend: Legend, settings: ReconSettings) -> None:
    """Writes the point clouds and meshes of the reef and of its coral, and the report's preview."""

    def coral_of(surface: Surface) -> Surface:
        return surface.select(np.isin(surface.classes, list(legend.coral)))

    cloud_cell_voxels = cell_voxels_for(tiles.vertex_count, settings.max_points)
    cloud = merge_tiles(tiles, tiles.voxel, cloud_cell_voxels, with_triangles=False)
    if not len(cloud.vertices):  # every scrap lay in the margin of its tile
        raise NoModelError(_NO_SURFACE_REASON)
    write_cloud(folder / "reef.ply", cloud)
    write_cloud(folder / "coral.ply", coral_of(cloud))

    mesh_cell_voxels = cell_voxels_for(_TRIANGLES_PER_VERTEX * tiles.vertex_count, settings.max_triangles)
    mesh = merge_tiles(tiles, tiles.voxel, mesh_cell_voxels, with_triangles=True)
    if not len(mesh.triangles):
        raise NoModelError(_NO_SURFACE_REASON)
    write_mesh(folder / "reef.glb", mesh)
    coral_mesh = coral_of(mesh)
    if len(coral_mesh.triangles):
        write_mesh(folder / "coral.glb", coral_mesh)

    point_count = len(cloud.vertices)
    in_preview = np.random.default_rng(0).random(point_count) < _PREVIEW_POINTS / point_count
    cloud.select(in_preview).save(folder / "preview.npz")


def write_rasters(tiles: Tiles, folder: Path, legend: Legend, origin: tuple[float, float], epsg: int | None) -> None:
    """Writes the orthomosaic, class map and height model. `origin` is where the model's x and y are 0, in `epsg`."""
    with open_geotiffs(folder, tiles.bounds, tiles.voxel, origin, epsg, legend.colours) as writer:
        for tile, surface in tiles:
            writer.write(tile, rasterise(tile, surface, tiles.views[tile], tiles.voxel, legend.class_count))
