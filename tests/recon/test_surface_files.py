import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import open3d as o3d
import pytest
from helpers import require

from recon.dense.surface import Surface
from recon.dense.surface_files import write_mesh

VALIDATOR = Path(sys.prefix, "node", "node_modules", "gltf-validator")
VALIDATE = """
const [, validator, path] = process.argv;
require(validator).validateBytes(new Uint8Array(fs.readFileSync(path)))
    .then(r => console.log(JSON.stringify(r.issues)));
"""
FLOOR = [[0, 1, 2]]
VERTICES = np.float32([[0, 0, -9], [2, 0, -9], [0, 1, -9], [4, 0, -9], [5, 5, -8]])


def written(path, triangles):
    colours = np.full(VERTICES.shape, 200, np.uint8)
    write_mesh(path, Surface(VERTICES, np.int32(triangles), colours, np.zeros(len(VERTICES), np.uint8)))
    return path


def test_the_seabed_is_a_floor_to_a_reader_that_takes_y_for_up(tmp_path):
    (part,) = o3d.io.read_triangle_model(str(written(tmp_path / "reef.glb", FLOOR))).meshes
    np.testing.assert_allclose(part.mesh.vertices, [[0, -9, 0], [2, -9, 0], [0, -9, -1]], atol=1e-5)
    np.testing.assert_allclose(part.mesh.compute_triangle_normals().triangle_normals, [[0, 1, 0]], atol=1e-5)


@pytest.mark.parametrize(
    "triangles", [FLOOR, [*FLOOR, [2, 1, 0]], [*FLOOR, [0, 1, 3]]], ids=["plain", "back to back", "no area"]
)
def test_the_khronos_validator_finds_no_fault(tmp_path, triangles):
    require(shutil.which("node") and VALIDATOR.exists(), "The glTF validator")
    path = written(tmp_path / "reef.glb", triangles)
    issues = json.loads(subprocess.check_output(["node", "-e", VALIDATE, VALIDATOR, path]))
    assert (issues["numErrors"], issues["numWarnings"]) == (0, 0), issues["messages"]
