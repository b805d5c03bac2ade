"""Writes surfaces as PLY point clouds and glTF meshes."""

import json
import struct
from pathlib import Path

import numpy as np
import open3d as o3d
from open3d.core import Tensor

from recon.dense.fusion import NO_SURFACE_REASON, FusedTiles
from recon.dense.surface import Legend, Surface
from recon.dense.vertex_clustering import cell_voxels_for, merge_tiles
from recon.errors import NoModelError
from streamvos.config.recon_settings import ReconSettings
from streamvos.core.types import Array

GAMMA = 2.2
_UP = (0, 0, 1)
_Z_UP_TO_Y_UP = (-(0.5**0.5), 0, 0, 0.5**0.5)
"""A quaternion, as x, y, z, w."""
GLB_START = struct.Struct("<4sIII4s")
"""The file's magic, version and length, then the length and type of its first chunk, which is JSON."""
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
    """Writes a coloured mesh as a binary glTF file. It must have a triangle, or Open3D crashes the process."""
    mesh = o3d.t.geometry.TriangleMesh(Tensor(surface.vertices), Tensor(surface.triangles))
    mesh.vertex.colors = Tensor((surface.colours / np.float32(255)) ** GAMMA)  # glTF's are linear light
    mesh.vertex.normals = Tensor(_unit_normals(mesh))
    written = o3d.t.io.write_triangle_mesh(str(path), mesh)
    _require_written(written, path)
    _stand_upright(path)


def _unit_normals(mesh: o3d.t.geometry.TriangleMesh) -> Array:
    """Computes the vertices' normals. Where their triangles cancel or have no area it is up, as glTF allows no zero."""
    normals = mesh.compute_vertex_normals().vertex.normals.numpy()
    normals[~np.isclose(np.linalg.norm(normals, axis=1), 1, atol=1e-4)] = _UP
    return normals


def _stand_upright(path: Path) -> None:
    """Turns a GLB's root nodes so that z points up in viewers, which take y for up. The vertices stay as in the PLY."""
    content = path.read_bytes()
    magic, version, _, json_length, chunk_type = GLB_START.unpack_from(content)
    json_end = GLB_START.size + json_length
    gltf = json.loads(content[GLB_START.size : json_end])
    for root in gltf["scenes"][0]["nodes"]:
        gltf["nodes"][root]["rotation"] = _Z_UP_TO_Y_UP
    chunk = json.dumps(gltf).encode()
    chunk += b" " * (-len(chunk) % 4)
    length = len(content) - json_length + len(chunk)
    path.write_bytes(GLB_START.pack(magic, version, length, len(chunk), chunk_type) + chunk + content[json_end:])


def _require_written(written: bool, path: Path) -> None:
    if not written:  # Open3D reports failure only this way
        raise OSError(f"{path} could not be written")


_PREVIEW_POINTS = 250_000
_TRIANGLES_PER_VERTEX = 2


def write_surfaces(tiles: FusedTiles, folder: Path, legend: Legend, settings: ReconSettings) -> None:
    """Writes the point clouds and meshes of the reef and of its coral, and the report's preview."""
    cloud_cell_voxels = cell_voxels_for(tiles.vertex_count, settings.max_points)
    cloud = merge_tiles(tiles, tiles.voxel, cloud_cell_voxels, with_triangles=False)
    if not len(cloud.vertices):  # every scrap lay in the margin of its tile
        raise NoModelError(NO_SURFACE_REASON)
    mesh_cell_voxels = cell_voxels_for(_TRIANGLES_PER_VERTEX * tiles.vertex_count, settings.max_triangles)
    mesh = merge_tiles(tiles, tiles.voxel, mesh_cell_voxels, with_triangles=True)
    if not len(mesh.triangles):
        raise NoModelError(NO_SURFACE_REASON)
    write_mesh(folder / "reef.glb", mesh)
    write_labelled_surfaces(cloud, mesh, folder, legend)


def write_labelled_surfaces(cloud: Surface, mesh: Surface, folder: Path, legend: Legend) -> None:
    """Writes those of the files that depend on the classes."""

    def coral_of(surface: Surface) -> Surface:
        return surface.select(np.isin(surface.classes, list(legend.coral)))

    write_cloud(folder / "reef.ply", cloud)
    write_cloud(folder / "coral.ply", coral_of(cloud))
    coral_mesh = coral_of(mesh)
    if len(coral_mesh.triangles):
        write_mesh(folder / "coral.glb", coral_mesh)

    point_count = len(cloud.vertices)
    in_preview = np.random.default_rng(0).random(point_count) < _PREVIEW_POINTS / point_count
    cloud.select(in_preview).save(folder / "preview.npz")
