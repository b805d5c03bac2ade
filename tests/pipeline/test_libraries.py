"""The commands work on computers whose libraries clash, or are not all there."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import command

import streamvos
from streamvos.workflows.doctor import run_checks

TWO_OPENMPS_ABORT = """
import os, sys

class AsOnMacOS:
    def find_spec(self, name, *_):
        if other := {"torch._C": "pycolmap", "pycolmap._core": "torch"}.get(name):
            if other in sys.modules:
                os.abort()

sys.meta_path.insert(0, AsOnMacOS())
"""


def test_no_process_loads_both_torch_and_pycolmap(trip, at_start_up):
    at_start_up(TWO_OPENMPS_ABORT)
    with command("reconstruct", "results/flat") as process:
        assert process.wait(180) == 0
    assert Path("results/flat/model/reef.glb").exists()


def test_a_dive_gives_its_cover_without_the_3d_libraries(short_video, quick, tmp_path, at_start_up):
    at_start_up("import sys; sys.modules.update(open3d=None, pycolmap=None)")
    with command("live", short_video, "--out", tmp_path, "--config", quick, "--port", 0) as process:
        assert process.wait(180) == 3
    summary = streamvos.open(tmp_path).summary
    assert "pycolmap is not installed" in summary["no_model_reason"]
    assert summary["cover_by_travel_pct"] > 0


@pytest.mark.parametrize(("machine", "verdict"), [("aarch64", "note"), ("x86_64", "FAILED")])
def test_the_doctor_misses_pycolmap_only_where_it_has_a_build(monkeypatch, at_start_up, tmp_path, machine, verdict):
    at_start_up("import sys; sys.modules['pycolmap'] = None")
    monkeypatch.setitem(sys.modules, "pycolmap", None)
    monkeypatch.setattr("platform.machine", lambda: machine)
    findings = run_checks([], "cpu", tmp_path, None)
    assert next(finding for finding in findings if finding.subject == "pycolmap").verdict == verdict


@pytest.mark.skipif(not importlib.util.find_spec("triton"), reason="needs Triton, which comes with torch for CUDA")
def test_a_command_that_loaded_triton_ends_with_no_talk_of_leaks(at_start_up):
    at_start_up("import triton.language")
    with command("--help", stderr=subprocess.PIPE) as process:
        assert process.communicate()[1] == ""
