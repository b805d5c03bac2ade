import json
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import open3d as o3d
import pandas as pd
import pycolmap
import pytest
import xarray
import zarr
from helpers import overlap, true_cover_pct
from PIL import Image
from scipy.spatial.transform import Rotation

import streamvos
from streamvos.video.encoding import write_video
from streamvos.video.recording import Recording
from streamvos.workflows.demo.rendered_dive import SEABED_DEPTH_M, RenderedDive
from streamvos.workflows.demo.synthetic_reef import CELL_M

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_masks_follow_coral_that_the_first_frame_never_showed(results, dive):
    assert results.masks.shape == (100, 360, 640)
    assert np.array_equal(results.masks[0], dive.mask(0))
    assert min(overlap(results.masks[frame], dive.mask(frame)) for frame in range(30, 100, 7)) > 0.85


def test_summary_gives_the_true_figures(results, dive):
    summary = results.summary
    assert summary["cover_basis"] == "area"
    assert summary["cover_by_area_pct"] == pytest.approx(true_cover_pct(dive), abs=1.5)
    assert summary["cover_by_travel_pct"] == pytest.approx(true_cover_pct(dive), abs=3)
    assert summary["area_m2"] == pytest.approx(dive.visible_cells().sum() * CELL_M**2, rel=0.04)
    assert summary["length_m"] == pytest.approx(2.6, rel=0.01)
    assert summary["cover_sampling_ci95_pct"] is None  # it is under ten views long
    assert summary["warnings"] == []


def test_tables_agree_with_the_store(results):
    coverage, transect = results.coverage, results.transect
    np.testing.assert_allclose(coverage["time_s"], np.arange(100) / 25, atol=1e-6)
    np.testing.assert_allclose(coverage["frame_cover_pct"], 100 * (results.masks[:] > 0).mean((1, 2)), atol=1e-3)
    np.testing.assert_allclose(coverage["distance_m"], np.linspace(0, 2.6, 100), atol=0.03)
    assert set(transect["unit"]) == {"m"}
    weighted = np.average(transect["cover_pct"], weights=transect["area_m2"])
    assert weighted == pytest.approx(results.summary["cover_by_area_pct"], abs=0.01)


def test_plain_zarr_and_xarray_open_the_store(results):
    assert zarr.open_group(results.path / "masks.zarr", mode="r")["masks"][:].max() == 1
    dataset = xarray.open_zarr(results.path / "masks.zarr", consolidated=False, chunks=None)
    assert dataset["seabed"].dims == ("frame", "y", "x")


def test_model_lies_on_the_true_surface_and_its_coral_on_coral(results, dive):
    def on_reef(name):
        cloud = o3d.t.io.read_point_cloud(str(results.path / "model" / name))
        points = cloud.point.positions.numpy()
        return cloud, points, tuple(np.rint(points[:, 1::-1] / CELL_M).astype(int).T)

    cloud, points, cells = on_reef("reef.ply")
    assert len(points) > 100_000
    errors = points[:, 2] + SEABED_DEPTH_M - dive.reef.height_m[cells]
    # A camera that hardly tilts leaves its focal length, and so its height above the seabed, a few percent open.
    assert abs(np.median(errors)) < 0.06 * dive.altitude_m
    assert np.mean(np.abs(errors - np.median(errors)) < 0.01) > 0.95
    assert set(np.unique(cloud.point["class"].numpy())) == {0, 1}
    assert np.mean(dive.reef.forms[on_reef("coral.ply")[2]] > 0) > 0.9
    reef, coral = (o3d.io.read_triangle_mesh(str(results.path / "model" / f"{n}.glb")) for n in ("reef", "coral"))
    assert reef.has_vertex_colors()
    assert 0.1 < coral.get_surface_area() / reef.get_surface_area() < 0.5
    assert np.asarray(reef.compute_triangle_normals().triangle_normals)[:, 1].mean() > 0.8  # y is up in glTF


def test_cameras_are_the_true_ones(results, dive):
    table = pd.read_csv(results.path / "model" / "cameras.csv")
    truth = dive.centres_m[table["frame"]] - (0, 0, SEABED_DEPTH_M)
    np.testing.assert_allclose(table[["x", "y", "z"]], truth, atol=0.01)
    turns = Rotation.from_quat(table[["qx", "qy", "qz", "qw"]].to_numpy(copy=True))
    assert np.degrees((turns.inv() * Rotation.from_matrix(dive.rotations[table["frame"]])).magnitude()).max() < 1.5
    assert pycolmap.Reconstruction(results.path / "model" / "sparse").num_reg_images() == len(table)


def test_a_camera_that_never_moves_keeps_masks_and_cover(cli, quick, tmp_path):
    still = RenderedDive.steady(length_m=0, frames=12, seed=3, size=(320, 180))
    outcome = cli("run", still.write(tmp_path), "--out", tmp_path / "out", "--config", quick)
    assert outcome.exit_code == 3
    assert "camera hardly moves" in outcome.stderr
    summary = streamvos.open(tmp_path / "out").summary
    assert summary["cover_by_travel_pct"] == pytest.approx(100 * still.mask(0).mean(), abs=1)
    assert summary["cover_by_area_pct"] is summary["cover_sampling_ci95_pct"] is summary["length_m"] is None
    assert (tmp_path / "out" / "report.html").exists()


def test_a_camera_that_only_turns_gives_no_model(cli, dive, quick, tmp_path):
    lens = np.array([[576, 0, 320], [0, 576, 180], [0, 0, 1]])
    turns = Rotation.from_euler("y", np.linspace(-11, 11, 30)[:, None], degrees=True).as_matrix()
    crop = np.array([[1, 0, -160], [0, 1, -90], [0, 0, 1]]) @ lens
    views = (cv2.warpPerspective(dive.rgb(50), crop @ turn @ np.linalg.inv(lens), (320, 180)) for turn in turns)
    write_video(tmp_path / "pan.mp4", ((i / 25, rgb) for i, rgb in enumerate(views)), (320, 180), 25)
    outcome = cli("run", tmp_path / "pan.mp4", "--out", tmp_path / "out", "--config", quick)
    assert (outcome.exit_code, "only turns" in outcome.stderr) == (3, True)


def test_the_mask_beside_a_linked_video_is_the_one_beside_the_link(cli, short_video, quick, tmp_path):
    (tmp_path / "link.mp4").symlink_to(short_video)
    Image.new("L", (320, 180)).save(tmp_path / "link.mask.png")
    outcome = cli("run", tmp_path / "link.mp4", "--out", tmp_path / "out", "--no-3d", "--config", quick)
    assert "link.mask.png" in outcome.stderr


@pytest.mark.parametrize("colour", [(20, 90, 160), (0, 0, 0)])
def test_no_seabed_is_no_cover_rather_than_zero(cli, tmp_path, colour):
    write_video(
        tmp_path / "blank.mp4", ((i / 25, np.full((180, 320, 3), colour, np.uint8)) for i in range(5)), (320, 180), 25
    )
    assert cli("run", tmp_path / "blank.mp4", "--out", tmp_path / "out").exit_code == 3
    results = streamvos.open(tmp_path / "out")
    assert results.summary["cover_pct"] is results.summary["cover_ci95_pct"] is None
    assert results.coverage["cover_pct"].isna().all()


def test_results_are_only_replaced_on_request_and_other_files_survive(cli, short_video, quick, tmp_path):
    out = tmp_path / "out"
    run = ("run", short_video, "--out", out, "--no-3d", "--config", quick)
    first = cli(*run, "--length", 2)
    assert "model works alone" in first.stderr
    assert streamvos.open(out).summary["length_m"] == 2
    (out / "notes.txt").write_text("mine")
    refused = cli(*run)
    assert (refused.exit_code, "scale options" in refused.stderr, "--overwrite" in refused.stderr) == (2, True, True)
    (masks := tmp_path / "masks").mkdir()
    Image.new("L", (320, 180)).save(masks / "00099.png")
    late = cli(*run, "--overwrite", "--mask", masks)
    assert (late.exit_code, "ends before frame 99" in late.stderr) == (2, True)
    assert streamvos.open(out).summary["length_m"] == 2
    assert cli(*run, "--overwrite").exit_code == 0
    assert streamvos.open(out).summary["length_m"] is None
    assert (out / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["run", "missing.mp4"], "missing.mp4: there is no such file"),
        (["run", "notes.mp4"], "notes.mp4: cannot be read as a video"),
        (["run", "VIDEO", "--mask", "square.png"], "different aspect ratio"),
        (["run", "VIDEO", "--mask", "notes.mp4"], "cannot be read as an image"),
        (["run", "VIDEO", "--preset", "quick"], "fast, default, accurate"),
        (["run", "VIDEO", "--config", "typo.toml"], "segment.mirorr: no such setting"),
        (["run", "VIDEO", "--model", "notes.mp4"], "is not a model"),
        (["run", "VIDEO", "--device", "cuda:99"], "is not available"),
        (["run", "VIDEO", "--length", "-1"], "greater than 0"),
        (["run", "VIDEO", "--nav", "notes.mp4"], "no heading row"),
        (["run", "VIDEO", "--intrinsics", "notes.mp4"], "cannot be read as a camera"),
        (["run", "VIDEO", "--intrinsics", "cropped.json"], "a different aspect ratio"),
        (["run", "VIDEO", "--out", "notes.mp4"], "is a file"),
        (["reconstruct", "."], "holds no results"),
        (["eval", "missing", "."], "is not a folder"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(cli, short_video, tmp_path, monkeypatch, arguments, named):
    monkeypatch.chdir(tmp_path)
    Path("notes.mp4").write_text("not a video")
    Path("typo.toml").write_text("[segment]\nmirorr = true\n")
    camera = {"model": "PINHOLE", "width": 1920, "height": 1094, "params": [1500, 1500, 960, 547]}  # 1.3% taller
    Path("cropped.json").write_text(json.dumps(camera))
    Image.new("L", (100, 100)).save("square.png")
    outcome = cli(*(short_video if argument == "VIDEO" else argument for argument in arguments))
    assert outcome.exit_code == 2
    assert named in outcome.stderr
    assert len(outcome.stderr.strip().splitlines()) == 1
    assert not list(tmp_path.glob("*.streamvos"))


def test_exports(cli, results, tmp_path):
    for kind, out in (("overlay", "o.mp4"), ("davis", "davis"), ("colmap", "colmap"), ("metashape", "metashape")):
        assert cli("export", results.path, kind, "--out", tmp_path / out, "--coral-only").exit_code == 0
        assert cli("export", results.path, kind, "--out", tmp_path / out).exit_code == 2
    frames = list(Recording([tmp_path / "o.mp4"]).frames())
    redness = frames[50].picture.rgb().astype(int) @ (1, -1, 0)
    assert len(frames) == 100
    assert overlap(redness > 35, results.masks[50]) > 0.9
    assert json.loads(cli("eval", tmp_path / "davis", results.path, "--json").stdout)["J&F"] == 100
    for tool, name in (("colmap", "{}.jpg.png"), ("metashape", "{}_mask.png")):
        images = sorted((tmp_path / tool / "images").iterdir())
        assert len(images) > 20
        for image in images[::9]:
            mask = np.asarray(Image.open(tmp_path / tool / "masks" / name.format(image.stem)))
            assert np.array_equal(mask, 255 * results.masks[int(image.stem)])


def test_overlay_never_replaces_the_survey_video(cli, results, video):
    size = video.stat().st_size
    assert cli("export", results.path, "overlay", "--out", video, "--overwrite").exit_code == 2
    assert video.stat().st_size == size


def test_report_is_rebuilt_from_a_moved_folder_and_a_belt_narrows_it(cli, results, tmp_path):
    moved = shutil.copytree(results.path, tmp_path / "moved")
    assert cli("report", moved).exit_code == 0
    assert streamvos.open(moved).summary == results.summary
    assert cli("report", moved, "--belt-width", 0.4).exit_code == 0
    assert streamvos.open(moved).summary["area_m2"] == pytest.approx(0.4 * (2.6 + 0.53), rel=0.05)


def run_python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def test_examples(short_video, tmp_path):
    assert "has the most coral" in run_python(EXAMPLES / "cover_from_python.py", short_video, tmp_path / "out")
    assert "6 final masks" in run_python(EXAMPLES / "frame_by_frame.py", short_video)


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("streamvos.cli.main", {"torch", "numpy"}),
        (
            "streamvos.evaluation.videos, streamvos.pipeline.survey_run, streamvos.workflows.export.photogrammetry",
            {"torch", "open3d", "pycolmap"},
        ),
        ("streamvos.pipeline.survey_run, streamvos.report.transect_page", {"open3d", "pycolmap"}),
    ],
)
def test_stages_load_only_what_they_need(modules, unwanted):
    assert not unwanted & set(run_python("-c", f"import sys, {modules}; print(*sys.modules)").split())


@pytest.mark.parametrize("name", ["run", "reconstruct", "classify", "label", "train"])
def test_a_missing_device_is_a_plain_error_and_costs_nothing(cli, name, results, video, tmp_path):
    folder, out = shutil.copytree(results.path, tmp_path / "results"), ("--out", tmp_path / "out")
    given = {"reconstruct": [folder], "classify": [folder / "coverage.png", *out], "train": [video.parent, *out]}
    outcome = cli(name, *given.get(name, [video, *out]), "--device", "cuda:99")
    assert (outcome.exit_code, "not available" in outcome.stderr) == (2, True)
    assert sorted(path.name for path in folder.rglob("*")) == sorted(path.name for path in results.path.rglob("*"))


def test_real_footage_gives_both_models(cli, shared, tmp_path):
    assert cli("run", shared / "real" / "reef_clip.mp4", "--out", tmp_path).exit_code == 0
    results = streamvos.open(tmp_path)
    assert results.summary["segments"] == 1
    assert 3 < results.summary["cover_by_travel_pct"] < 25
    assert results.summary["area_m2"] is None
    assert not results.seabed[0][:30].mean() > 0.1  # open water
    assert not results.masks[100][500:700, 900:1200].any()  # sand
    assert len(o3d.io.read_point_cloud(str(tmp_path / "model" / "coral.ply")).points) > 5000
