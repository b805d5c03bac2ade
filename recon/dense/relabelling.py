"""Labels a finished model again from new masks, with neither the video nor stereo.

The views vote as they did when it was made. Their depth maps are gone, so they are rendered from the model's own cloud.
"""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import rasterio
from rasterio.io import DatasetReader
from rasterio.transform import xy
from rasterio.windows import Window, subdivide
from scipy import ndimage
from scipy.spatial import KDTree

from recon.dense.label_projection import project_labels
from recon.dense.posed_views import DepthView, PosedView
from recon.dense.surface import Legend, Surface
from recon.dense.surface_files import write_labelled_surfaces, write_mesh
from recon.dense.surface_reading import is_upright, read_cloud, read_mesh
from recon.dense.tiles import MARGIN_VOXELS, TILE_VOXELS
from recon.model_info import ModelInfo
from recon.sparse.keyframe_folder import KeyframeFolder
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.child_process import call_in_child
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import resize_labels, size_within
from streamvos.core.progress import Progress
from streamvos.core.threads import parallel_map
from streamvos.core.types import Array, Size

_TUNING = RECONSTRUCTION.relabelling
_REWRITTEN = ("reef.ply", "coral.ply", "coral.glb", "preview.npz")


@dataclass(frozen=True)
class _MaskedKeyframes(KeyframeFolder):
    """Keyframes that have labels, but no picture."""

    size: Size
    labels_of: Callable[[int], Array]

    def rgb(self, frame: int) -> Array:
        return np.zeros((*self.size[::-1], 3), np.uint8)

    def labels(self, frame: int) -> Array:
        return resize_labels(self.labels_of(frame), self.size)


def _render_depth(view: PosedView, cloud_xyz: Array, usual_range: float, scratch: Path) -> DepthView:
    """Keeps the nearest of the cloud's points (3, n) in each pixel, as a z-buffer does."""
    depth_view = DepthView(view, scratch / f"depth-{view.frame}-{id(view)}.npy", view.max_depth(usual_range))
    reach = depth_view.reach()
    (left, bottom), (right, top) = reach.min(0), reach.max(0)
    near = (cloud_xyz[0] > left) & (cloud_xyz[0] < right) & (cloud_xyz[1] > bottom) & (cloud_xyz[1] < top)
    nearby = cloud_xyz.compress(near, 1)
    width, height = size_within(view.pinhole.size, _TUNING.depth_pixels)
    projection = view.pinhole.matrix((width, height)) @ view.camera_from_world[:3]
    x, y, z = (a * nearby[0] + b * nearby[1] + c * nearby[2] + d for a, b, c, d in projection.tolist())
    z = np.maximum(z, 1e-6)
    columns, rows = x / z + 0.5, y / z + 0.5
    shown = (columns >= 0) & (columns < width) & (rows >= 0) & (rows < height) & (z < depth_view.max_depth)
    depth = np.full(height * width, np.inf, np.float32)
    np.minimum.at(depth, rows[shown].astype(int) * width + columns[shown].astype(int), z[shown])
    np.save(depth_view.path, np.nan_to_num(depth, posinf=0).reshape(height, width).astype(np.float16))
    return depth_view


def _voting_views(source: Path, labels_of: Callable[[int], Array], scratch: Path) -> list[PosedView]:
    """Reads the model's poses, and keeps enough of them for a vote: each sub-model's first, last and every nth."""
    sub_models = call_in_child("recon.sparse.stored_views:read_views", source / "sparse", KeyframeFolder(scratch))
    kept = [view for views in sub_models for view in (*views[: -1 : _TUNING.view_stride], *views[-1:])]
    return [replace(view, folder=_MaskedKeyframes(scratch, view.pinhole.size, labels_of)) for view in kept]


@dataclass(frozen=True)
class _Voters:
    """The views of a model."""

    views: Sequence[DepthView]
    voxel: float
    class_count: int

    def classes(self, points: Array, unseen: Array, from_above: Array | None = None) -> Array:
        """Labels world points (n, 3). Those that no view shows get their class in `unseen`."""
        if not len(points):
            return unseen
        labels = project_labels(points, self.near(points), self.voxel, self.class_count, from_above)
        return np.where(labels.seen, labels.classes, unseen)

    def near(self, points: Array) -> list[DepthView]:
        """Lists the views that may reach the points' bounding box."""
        low, high = points[:, :2].min(0), points[:, :2].max(0)
        reaches = (view.reach() for view in self.views)
        overlaps = ((reach.min(0) <= high).all() and (reach.max(0) >= low).all() for reach in reaches)
        return [view for view, overlap in zip(self.views, overlaps, strict=True) if overlap]


def _relabel_surfaces(cloud: Surface, mesh: Surface, voters: _Voters) -> tuple[Surface, Surface]:
    """Labels the cloud. Each vertex of the mesh, which is as coarse or coarser, takes the nearest point's class."""
    cloud = replace(cloud, classes=voters.classes(cloud.vertices, cloud.classes))
    _, nearest = KDTree(cloud.vertices, balanced_tree=False).query(mesh.vertices, workers=-1)
    return cloud, replace(mesh, classes=cloud.classes[nearest])


def _filled_heights(heights: DatasetReader, window: Window, cloud_z: float) -> tuple[Array, Array]:
    """Reads a window's heights, with the nearest one where there is none. Also gives the cells to that one."""
    padded = Window(
        window.col_off - MARGIN_VOXELS,
        window.row_off - MARGIN_VOXELS,
        window.width + 2 * MARGIN_VOXELS,
        window.height + 2 * MARGIN_VOXELS,
    )
    padded = padded.crop(heights.height, heights.width)
    height = heights.read(1, window=padded)
    inside = Window(window.col_off - padded.col_off, window.row_off - padded.row_off, window.width, window.height)
    if np.isnan(height).all():
        return np.full_like(height, cloud_z)[inside.toslices()], np.full_like(height, np.inf)[inside.toslices()]
    distances, nearest = ndimage.distance_transform_edt(np.isnan(height), return_indices=True)
    return height[tuple(nearest)][inside.toslices()], distances[inside.toslices()]


def _relabel_raster(folder: Path, info: ModelInfo, usual_z: float, voters: _Voters, progress: Progress) -> None:
    """Labels each cell of classes.tif that has a class, in place."""
    with rasterio.open(folder / "height.tif") as heights, rasterio.open(folder / "classes.tif", "r+") as raster:
        windows = subdivide(Window(0, 0, raster.width, raster.height), TILE_VOXELS, TILE_VOXELS)
        for done, window in enumerate(windows, 1):
            classes = raster.read(1, window=window)
            rows, columns = np.nonzero(classes != NOT_SEABED)
            if len(rows):
                height, distances = _filled_heights(heights, window, usual_z)
                x, y = xy(raster.window_transform(window), rows, columns)
                points = np.c_[x - info.origin[0], y - info.origin[1], height[rows, columns]].astype(np.float32)
                cell_classes = classes[rows, columns]
                measured = distances[rows, columns] == 0
                cell_classes[measured] = voters.classes(points[measured], cell_classes[measured])
                in_fringe = distances[rows, columns][~measured] < MARGIN_VOXELS
                cell_classes[~measured] = voters.classes(points[~measured], cell_classes[~measured], in_fringe)
                classes[rows, columns] = cell_classes
                raster.write(classes, 1, window=window)
            progress("Labelling the 3D model", done, len(windows))


def relabel(
    source: Path, folder: Path, labels_of: Callable[[int], Array], legend: Legend, scratch: Path, progress: Progress
) -> None:
    """Copies the model in `source` to a new `folder`, with classes from `labels_of(frame)`. The rest is unchanged."""
    progress("Labelling the 3D model", 0, None)
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns(*_REWRITTEN))
    info = ModelInfo.read(source)
    assert info
    cloud = read_cloud(source / "reef.ply")
    render = partial(
        _render_depth, cloud_xyz=np.ascontiguousarray(cloud.vertices.T), usual_range=info.usual_range, scratch=scratch
    )
    views = list(parallel_map(render, _voting_views(source, labels_of, scratch)))
    voters = _Voters(views, info.voxel, legend.class_count)
    mesh = read_mesh(source / "reef.glb")
    if not is_upright(source / "reef.glb"):  # or it would not line up with the new coral.glb
        write_mesh(folder / "reef.glb", mesh)
    write_labelled_surfaces(*_relabel_surfaces(cloud, mesh, voters), folder, legend)
    _relabel_raster(folder, info, float(np.median(cloud.vertices[:, 2])), voters, progress)
