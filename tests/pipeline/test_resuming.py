import os
import resource
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import command, encode, wait_for
from PIL import Image

import streamvos


@pytest.fixture(scope="module")
def clip(frames, dive, tmp_path_factory):
    """There and back, with something fixed in the picture, so that all of the engine's state matters."""
    path, shown = (
        tmp_path_factory.mktemp("clip") / "clip.mp4",
        [rgb[::2, ::2].copy() for rgb in frames + frames[:40:-1]],
    )
    for rgb in shown:
        rgb[140:, 100:200] = frames[0][100:140, 200:300]
    Image.fromarray(dive.mask(0) * 255).save(path.with_name("clip.mask.png"))
    return encode(path, shown)


@pytest.fixture(scope="module")
def unbroken(clip, quick, tmp_path_factory):
    return streamvos.run(clip, out=tmp_path_factory.mktemp("run"), no_3d=True, config=quick)


def assert_same(results, unbroken):
    assert results.complete
    assert np.array_equal(results.masks[:], unbroken.masks[:])
    assert np.array_equal(results.seabed[:], unbroken.seabed[:])
    assert results.coverage.equals(unbroken.coverage)
    assert not [path for path in results.path.rglob("*") if "partial" in path.name or path.name == "resume.npz"]


def test_interrupted_runs_go_on_to_the_very_same_masks(clip, quick, unbroken, tmp_path):
    starts = []
    for count, stop_at in enumerate((3, 95, 140, None)):

        def progress(stage, done, total, stop_at=stop_at, count=count):
            starts.extend([done][: len(starts) == count])
            if stage == "Segmenting" and done == stop_at:
                raise KeyboardInterrupt

        try:
            results = streamvos.run(
                clip, out=tmp_path, no_3d=True, config=quick, progress=progress, overwrite=count == 2
            )
        except KeyboardInterrupt:
            assert not streamvos.open(tmp_path).complete
    assert starts[0] == 1 < starts[2] < starts[3]
    assert_same(results, unbroken)


def test_a_killed_run_holds_its_folder_only_while_it_lives(cli, clip, quick, unbroken, tmp_path):
    arguments = ("run", clip, "--out", tmp_path, "--no-3d", "--config", quick)
    with command(*arguments) as process:
        wait_for((tmp_path / "resume.npz").exists)
        process.send_signal(19)  # held still
        assert "another run is writing" in cli(*arguments, "--overwrite").stderr
    stopped = streamvos.open(tmp_path)
    assert (stopped.complete, 0 < len(stopped.frames) < 159) == (False, True)
    with pytest.raises(streamvos.InputError, match="stopped after"):
        _ = stopped.summary
    assert "Going on after" in cli(*arguments).stderr
    assert_same(streamvos.open(tmp_path), unbroken)


@pytest.mark.parametrize("most_bytes", [40_000, 400_000])
def test_a_write_that_fails_is_an_error_and_the_same_command_recovers(cli, clip, quick, unbroken, tmp_path, most_bytes):
    arguments = ["run", clip, "--out", tmp_path, "--no-3d", "--config", quick]
    failed = subprocess.run(
        [sys.executable, "-m", "streamvos", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes)),
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    )
    assert (failed.returncode, "free space" in failed.stderr, "Traceback" in failed.stderr) == (2, True, False)
    assert not streamvos.open(tmp_path).complete
    assert cli(*arguments).exit_code == 0
    assert_same(streamvos.open(tmp_path), unbroken)


@pytest.mark.parametrize("changed", [None, "video", "masks", "settings", "trim", "model"])
def test_finished_stages_are_skipped_unless_an_input_has_changed(cli, clip, quick, unbroken, tmp_path, changed):
    moved, out = shutil.copytree(clip.parent, tmp_path / "moved"), shutil.copytree(unbroken.path, tmp_path / "out")
    if changed == "video":
        content = bytearray(clip.read_bytes())
        content[len(content) // 2] ^= 1
        (moved / "clip.mp4").write_bytes(content)
    if changed == "masks":
        Image.new("L", (320, 180)).save(moved / "clip.mask.png")
    more = {"settings": ["--preset", "fast"], "trim": ["--end", 3], "model": ["--model", "benthic"]}.get(changed, [])
    outcome = cli("run", moved / "clip.mp4", "--out", out, "--no-3d", "--config", quick, *more)
    assert outcome.exit_code == (2 if changed else 0)
    assert (f"changed since: {changed}." if changed else "has its masks already") in outcome.stderr
    assert (out / "summary.json").stat().st_mtime_ns == (unbroken.path / "summary.json").stat().st_mtime_ns
