"""Reads back the clouds and meshes that surface_files.py writes."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import open3d as o3d

from recon.dense.surface import Surface
from recon.dense.surface_files import GAMMA, GLB_START
from streamvos.core.types import Array

_CHUNK_HEADER_BYTES = 8
_COMPONENT_TYPES = {5123: "<u2", 5125: "<u4", 5126: "<f4"}
_COMPONENT_COUNTS = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}


def read_cloud(path: Path) -> Surface:
    """Reads a PLY file that has at least one point."""
    points = o3d.t.io.read_point_cloud(str(path)).point
    positions, colours, classes = (points[name].numpy().copy() for name in ("positions", "colors", "class"))
    return Surface(positions, Surface.empty().triangles, colours, classes[:, 0])


def _read_glb(path: Path) -> tuple[dict[str, Any], memoryview]:
    """Splits a GLB file into its JSON and its binary buffer."""
    content = path.read_bytes()
    *_, json_length, _ = GLB_START.unpack_from(content)
    json_end = GLB_START.size + json_length
    return json.loads(content[GLB_START.size : json_end]), memoryview(content)[json_end + _CHUNK_HEADER_BYTES :]


def is_upright(path: Path) -> bool:
    """Says whether a GLB file is turned for viewers, which those of 0.2.0 are not."""
    gltf, _ = _read_glb(path)
    return any("rotation" in node for node in gltf["nodes"])


def read_mesh(path: Path) -> Surface:
    """Reads a GLB file, which has no classes, in the PLY's axes. Open3D's reader would turn it as a viewer does."""
    gltf, buffer = _read_glb(path)

    def read_accessor(index: int) -> Array:
        accessor = gltf["accessors"][index]
        offset = gltf["bufferViews"][accessor["bufferView"]].get("byteOffset", 0) + accessor.get("byteOffset", 0)
        shape = (accessor["count"], _COMPONENT_COUNTS[accessor["type"]])
        dtype = _COMPONENT_TYPES[accessor["componentType"]]
        return np.ndarray(shape, dtype, buffer, offset)

    (primitive,) = gltf["meshes"][0]["primitives"]
    vertices = read_accessor(primitive["attributes"]["POSITION"])
    colours = 255 * read_accessor(primitive["attributes"]["COLOR_0"])[:, :3] ** (1 / GAMMA)
    triangles = read_accessor(primitive["indices"]).reshape(-1, 3)
    return Surface(
        vertices, triangles.astype(np.int32), colours.round().astype(np.uint8), np.zeros(len(vertices), np.uint8)
    )
