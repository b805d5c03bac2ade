"""Writes surfaces as PLY point clouds and glTF meshes."""

from pathlib import Path

import numpy as np
import open3d as o3d
from open3d.core import Tensor

from recon.dense.surface import Surface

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
