"""From placed segments to the clouds, meshes and rasters."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import cv2
import numpy as np
import torch

from recon.dense.fusion import DepthView, Surface, Tile, fuse_tile, views_by_tile
from recon.dense.meshes import join, span_for, write_cloud, write_mesh
from recon.dense.orthomosaic import raster_writer, rasterise
from recon.dense.posed_views import posed_views
from recon.dense.stereo import StereoImage, depth_map, sparse_guess
from recon.errors import NoModelError
from recon.sparse.sub_model import SubModel
from recon.workspace import Workspace
from streamvos.config.recon_settings import Masking, ReconSettings
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import resize_labels, size_within
from streamvos.core.progress import Progress
from streamvos.core.threads import WORKERS, parallel_map, torch_thread_pool
from streamvos.core.types import Array

# Seabed beyond this many times the usual range is hazy, thinly sampled and mostly hidden behind what is nearer.
_MAX_RANGE = 1.8
_PROBE_VOXELS = 10
_PREVIEW_POINTS = 250_000


@dataclass(frozen=True)
class Legend:
    colours: Sequence[tuple[int, int, int]]
    """Of each label, from 0."""
    coral: Collection[int]


@dataclass(frozen=True)
class Tiles:
    voxel: float
    paths: dict[Tile, Path]
    views: dict[Tile, list[DepthView]]
    vertex_count: int
    bounds: Array
    """The lowest and highest x and y."""

    def __iter__(self) -> Iterator[tuple[Tile, Surface]]:
        return ((tile, Surface.load(path)) for tile, path in self.paths.items())


def depth_views(
    segment: SubModel, number: int, work: Workspace, settings: ReconSettings, device: torch.device, progress: Progress
) -> list[DepthView]:
    views, usual_range = posed_views(segment, work.keyframes), segment.usual_range()

    @lru_cache(maxsize=32)
    def image_of(index: int) -> StereoImage:
        size = size_within(views[index].lens.size, settings.depth_pixels)
        return StereoImage.of(views[index], size, masked=settings.masking is not Masking.NONE, device=device)

    def measure(index: int) -> DepthView:
        view = views[index]
        # Where the vehicle flies higher than usual, all that it sees is far, and is still wanted.
        max_depth = _MAX_RANGE * max(usual_range, float(np.quantile(view.points[:, 2], 0.25)))
        path = work.made(
            f"depth-{number}-{view.frame}.npy",
            lambda path: np.save(path, depth_map(views, index, image_of, max_depth).astype(np.float16)),
        )
        return DepthView(view, path, max_depth)

    measured = []
    with closing(parallel_map(measure, range(len(views)), torch_thread_pool(WORKERS, 1))) as depths:
        for found in depths:
            measured.append(found)
            progress("Measuring depth", len(measured), len(views))
    return measured


def fuse(views: Sequence[DepthView], voxel: float, legend: Legend, work: Workspace, progress: Progress) -> Tiles:
    def make(tile: Tile, path: Path) -> None:
        fuse_tile(tile, tiles[tile], voxel, len(legend.colours) - 1).save(path)

    tiles, paths, count, corners = views_by_tile(views, voxel), {}, 0, []
    for done, tile in enumerate(tiles, 1):
        path = work.made(f"tile{tile[0]:+d}{tile[1]:+d}.npz", partial(make, tile))
        surface = Surface.load(path)
        if len(surface.triangles):
            paths[tile], count = path, count + len(surface.vertices)
            corners += [surface.vertices[:, :2].min(0), surface.vertices[:, :2].max(0)]
        progress("Fusing the surface", done, len(tiles))
    if not paths:
        raise NoModelError("the views differ too little, or are too murky, for depth to be measured")
    return Tiles(voxel, paths, tiles, count, np.array([np.min(corners, 0), np.max(corners, 0)]))


def seabed_held(tiles: Tiles, views: Sequence[DepthView]) -> float:
    """Blank sand gives no depth, and a model without its sand would overstate the cover. This finds such gaps."""

    def cells(points: Array) -> Array:
        column, row = np.floor(points[:, :2] / (_PROBE_VOXELS * tiles.voxel)).astype(np.int64).T
        return np.unique((column << 32) + row)

    def shown(item: DepthView) -> Array:
        size = size_within(item.view.lens.size, 160 * 90)
        depth = 1 / sparse_guess(item.view, size)
        near = (depth < 0.8 * item.max_depth) & (resize_labels(item.view.labels(), size) != NOT_SEABED)
        # The rim is left out, since a cell that it only clips may rightly be empty.
        inner = cv2.erode(near.view(np.uint8), np.ones((7, 7)), borderValue=(0,))
        return cells(item.seen_points(depth * inner, 1))

    wanted = np.unique(np.concatenate([shown(item) for item in views[::2]]))
    held = np.concatenate([cells(surface.vertices[::5]) for _, surface in tiles])
    return float(np.isin(wanted, held).mean()) if len(wanted) else 0.0


def write_surfaces(tiles: Tiles, folder: Path, legend: Legend, settings: ReconSettings) -> None:
    def coral_of(surface: Surface) -> Surface:
        return surface.only(np.isin(surface.classes, list(legend.coral)))

    cloud = join(tiles, tiles.voxel, span_for(tiles.vertex_count, settings.max_points), with_triangles=False)
    write_cloud(folder / "reef.ply", cloud)
    write_cloud(folder / "coral.ply", coral_of(cloud))
    mesh = join(tiles, tiles.voxel, span_for(2 * tiles.vertex_count, settings.max_triangles), with_triangles=True)
    write_mesh(folder / "reef.glb", mesh)
    if len((coral := coral_of(mesh)).triangles):
        write_mesh(folder / "coral.glb", coral)
    cloud.only(np.random.default_rng(0).random(len(cloud.vertices)) < _PREVIEW_POINTS / len(cloud.vertices)).save(
        folder / "preview.npz"
    )


def write_rasters(tiles: Tiles, folder: Path, legend: Legend, origin: tuple[float, float], epsg: int | None) -> None:
    with raster_writer(folder, tiles.bounds, tiles.voxel, origin, epsg, legend.colours) as writer:
        for tile, surface in tiles:
            writer.write(tile, rasterise(tile, surface, tiles.views[tile], tiles.voxel, len(legend.colours) - 1))
