"""Writes surfaces as PLY point clouds and glTF meshes."""

from pathlib import Path

import numpy as np
import open3d as o3d
from open3d.core import Tensor

from recon.dense.fusion import NO_SURFACE_REASON, FusedTiles
from recon.dense.surface import Legend, Surface
from recon.dense.vertex_clustering import cell_voxels_for, merge_tiles
from recon.errors import NoModelError
from streamvos.config.recon_settings import ReconSettings

_GAMMA = 2.2
_EMPTY_PLY = """\
ply
format ascii 1.0
element vertex 0
property float x
property float y
property float z
property uchar red
property uchar green
property uchar blue
property uchar class
end_header
"""


def write_cloud(path: Path, surface: Surface) -> None:
    """Writes the vertices, with their colours and classes, as a PLY file."""
    if not len(surface.vertices):  # Open3D refuses to write an empty cloud
        path.write_text(_EMPTY_PLY)
        return
    attributes = {"positions": surface.vertices, "colors": surface.colours, "class": surface.classes[:, None]}
    tensors = {name: Tensor(np.ascontiguousarray(values)) for name, values in attributes.items()}
    written = o3d.t.io.write_point_cloud(str(path), o3d.t.geometry.PointCloud(tensors))
    _require_written(written, path)


def write_mesh(path: Path, surface: Surface) -> None:
    """Writes a coloured mesh as a glTF file. It must have a triangle, or Open3D crashes the process."""
    mesh = o3d.t.geometry.TriangleMesh(Tensor(surface.vertices), Tensor(surface.triangles))
    mesh.vertex.colors = Tensor((surface.colours / np.float32(255)) ** _GAMMA)  # glTF's are linear light
    mesh.compute_vertex_normals()
    written = o3d.t.io.write_triangle_mesh(str(path), mesh)
    _require_written(written, path)


def _require_written(written: bool, path: Path) -> None:
    if not written:  # Open3D reports failure only this way
        raise OSError(f"{path} could not be written")


_PREVIEW_POINTS = 250_000
_TRIANGLES_PER_VERTEX = 2


def write_surfaces(tiles: FusedTiles, folder: Path, legend: Legend, settings: ReconSettings) -> None:
    """Writes the point clouds and meshes of the reef and of its coral, and the report's preview."""

    def coral_of(surface: Surface) -> Surface:
        return surface.select(np.isin(surface.classes, list(legend.coral)))

    cloud_cell_voxels = cell_voxels_for(tiles.vertex_count, settings.max_points)
    cloud = merge_tiles(tiles, tiles.voxel, cloud_cell_voxels, with_triangles=False)
    if not len(cloud.vertices):  # every scrap lay in the margin of its tile
        raise NoModelError(NO_SURFACE_REASON)
    write_cloud(folder / "reef.ply", cloud)
    write_cloud(folder / "coral.ply", coral_of(cloud))

    mesh_cell_voxels = cell_voxels_for(_TRIANGLES_PER_VERTEX * tiles.vertex_count, settings.max_triangles)
    mesh = merge_tiles(tiles, tiles.voxel, mesh_cell_voxels, with_triangles=True)
    if not len(mesh.triangles):
        raise NoModelError(NO_SURFACE_REASON)
    write_mesh(folder / "reef.glb", mesh)
    coral_mesh = coral_of(mesh)
    if len(coral_mesh.triangles):
        write_mesh(folder / "coral.glb", coral_mesh)

    point_count = len(cloud.vertices)
    in_preview = np.random.default_rng(0).random(point_count) < _PREVIEW_POINTS / point_count
    cloud.select(in_preview).save(folder / "preview.npz")
