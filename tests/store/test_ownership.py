"""No command removes or replaces a file that it did not write."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import RUN, snapshot, store_true_masks, write_file
from matplotlib.figure import Figure
from PIL import Image

import streamvos

EXPORT = ("export", "results/flat")
CLASSIFY = ("classify", "day 1/survey.mask.png", "--config", "quick.toml")


@pytest.mark.parametrize(
    ("arguments", "theirs"),
    [
        ((*RUN, "--out", "out"), "transect.csv"),
        ((*RUN, "--out", "out"), "model/sparse/0/cameras.bin"),
        ((*RUN, "--out", "out"), "model"),
        ((*RUN, "--out", "out", "--no-3d"), "masks.zarr/zarr.json"),
        ((*RUN, "--out", "out", "--no-3d"), "thumbnails/frame-0000000.jpg"),
        (("live", "day 1/survey.mp4", "--port", 0, "--out", "out"), "report.html"),
        (("live", "day 1/survey.mp4", "--port", 0, "--out", "out"), "recording/dive.json"),
        (("batch", "day 1", "--out", "out"), "sites.svg"),
        ((*CLASSIFY, "--out", "out"), "regions.json"),
        ((*CLASSIFY, "--out", "out"), "boxes.txt"),
        ((*CLASSIFY, "--out", "out"), "masks/other.png"),
        (("demo", "--out", "out"), "demo.mp4"),
        (("demo", "--out", "out"), "demo.streamvos/summary.json"),
        (("train", "day 1", "--out", "out/reef.safetensors"), "reef.safetensors"),
        ((*EXPORT, "overlay", "--out", "out/dive.mp4"), "dive.mp4"),
        ((*EXPORT, "davis", "--out", "out"), "survey/00003.png"),
        ((*EXPORT, "colmap", "--out", "out"), "images/000000.jpg"),
        ((*EXPORT, "metashape", "--out", "out"), "masks/000000_mask.png"),
        ((*EXPORT, "coralnet", "--out", "out"), "points.csv"),
        ((*EXPORT, "cpce", "--out", "out"), "frames.csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else value[0],
)
def test_a_clash_is_refused_by_name_before_any_work(cli, trip, arguments, theirs):
    write_file(f"out/{theirs}")
    outcome = cli(*arguments, "--overwrite")
    assert outcome.exit_code == 2
    assert str(Path("out", theirs)) in outcome.stderr
    assert [path for path in Path("out").rglob("*") if path.is_file()] == [Path("out", theirs)]
    assert Path("out", theirs).read_text() == "mine"


def test_other_files_outlast_a_run_and_its_overwriting(cli, trip):
    theirs = ["points.csv", "points.png", "model/sparse/0/cameras.bin", "model/work/a.txt", "model/reef.ply"]
    theirs += ["thumbnails/frame-best.jpg", "masks.zarr/notes.txt", "recording/part-0001.ts", ".partial-thesis"]
    for name in theirs:
        write_file(f"out/{name}")
    assert cli(*RUN, "--out", "out", "--no-3d").exit_code == 0
    assert cli(*RUN, "--out", "out", "--no-3d", "--overwrite", "--end", 1).exit_code == 0
    assert streamvos.open("out").summary["frames"] == 25
    assert "points.csv" in cli("points", "out").stderr
    assert "reef.ply" in cli("reconstruct", "out").stderr
    assert [Path("out", name).read_text() for name in theirs] == ["mine"] * len(theirs)


def test_the_runs_own_log_is_not_taken_for_its_table(cli, trip):
    shutil.copy("logs/dive.csv", "transect.csv")
    before = snapshot(trip)
    outcome = cli("run", "day 1/survey.mp4", "--nav", "transect.csv", "--out", ".", "--overwrite")
    assert (outcome.exit_code, "transect.csv" in outcome.stderr) == (2, True)
    assert snapshot(trip) == before


@pytest.mark.parametrize(
    ("arguments", "edited"),
    [
        (("report", "results/full"), "coverage.csv"),
        (("audit", "results/full", "--port", 0), "transect.csv"),
        (("reconstruct", "results/full"), "model/sparse/0/points3D.bin"),
        ((*RUN, "--out", "results/full", "--overwrite"), "model/reef.ply"),
    ],
)
def test_a_file_that_someone_has_edited_is_theirs(cli, trip, monkeypatch, arguments, edited):
    monkeypatch.setattr("streamvos.cli.commands.audit.serve_until_interrupted", lambda _: pytest.fail("work was asked"))
    with Path("results/full", edited).open("ab") as file:
        file.write(b"my notes")
    before = snapshot(trip)
    outcome = cli(*arguments)
    assert (outcome.exit_code, str(Path(edited)) in outcome.stderr) == (2, True)
    assert snapshot(trip) == before


def test_counts_typed_into_an_export_keep_their_photos(cli, trip):
    assert cli(*EXPORT, "cpce", "--out", "out", "--frames", 3).exit_code == 0
    counted = min(Path("out").glob("*.cpc"))
    counted.write_text(counted.read_text().replace('"1",""', '"1","HC"'))
    before = snapshot(trip)
    assert counted.name in cli(*EXPORT, "cpce", "--out", "out", "--frames", 2, "--overwrite").stderr
    assert snapshot(trip) == before


@pytest.mark.parametrize("kind", ["davis", "colmap", "coralnet"])
def test_overwriting_an_export_leaves_nothing_of_an_earlier_trim(cli, trip, kind):
    assert cli(*EXPORT, kind, "--out", "out").exit_code == 0
    assert cli(*RUN, "--out", "results/flat", "--no-3d", "--overwrite", "--end", 0.6).exit_code == 0
    assert cli(*EXPORT, kind, "--out", "fresh").exit_code == 0
    write_file("out/survey/notes.txt")
    assert cli(*EXPORT, kind, "--out", "out", "--overwrite").exit_code == 0
    assert snapshot(trip / "out") == snapshot(trip / "fresh") | {"survey/notes.txt": b"mine"}


def test_a_new_run_drops_its_own_stale_files_but_not_an_export_among_them(cli, trip):
    assert cli("points", "results/full", "--repeats", 20).exit_code == 0
    assert cli("export", "results/full", "overlay", "--out", "results/full/overlay.mp4").exit_code == 0
    assert cli(*RUN, "--out", "results/full", "--no-3d", "--overwrite").exit_code == 0
    assert set(snapshot(trip / "results/full")) == {*snapshot(trip / "results/flat"), "overlay.mp4"}


def test_results_that_were_copied_without_their_hidden_list_still_work(cli, trip):
    shutil.copytree("results/full", "copy", ignore=shutil.ignore_patterns(".*"))
    write_file("copy/points.csv", "Name,Row,Column\n")
    assert cli(*RUN, "--out", "copy", "--no-3d", "--overwrite").exit_code == 0
    assert set(snapshot(trip / "copy")) == {*snapshot(trip / "results/flat"), "points.csv"}


def test_classifying_other_photos_leaves_no_masks_of_the_earlier_ones(cli, trip):
    Image.open("day 1/survey.mask.png").convert("RGB").save("b[1].jpg")
    assert cli(*CLASSIFY, "--out", "out").exit_code == 0
    assert "is an input" in cli("classify", "out/overlays", "--out", "out", "--overwrite").stderr
    assert cli("classify", "b[1].jpg", "--config", "quick.toml", "--out", "out", "--overwrite").exit_code == 0
    assert [path.name for path in Path("out/masks").iterdir()] == ["b[1].png"]


@pytest.mark.parametrize("theirs", ["points.png", "points.svg", "map.svg", "coverage.svg", "patches.geojson"])
def test_without_a_list_someones_own_plot_or_map_is_not_taken_for_the_reports(cli, trip, theirs):
    shutil.copytree("results/flat", "copy", ignore=shutil.ignore_patterns(".*"))
    if theirs.endswith(".geojson"):
        write_file(f"copy/{theirs}", json.dumps({"type": "FeatureCollection", "features": []}))
    else:
        Figure().savefig(f"copy/{theirs}")
    before = snapshot(trip)
    outcome = cli("points" if theirs.startswith("points") else "report", "copy")
    assert (outcome.exit_code, theirs in outcome.stderr) == (2, True)
    assert snapshot(trip) == before


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "images", "--no-3d", "--out", "images"),
        ("run", "day 1/survey.mp4", "--mask", "labels", "--no-3d", "--out", "labels"),
        ("export", "of photos", "davis", "--out", "."),
        ("export", "of photos", "colmap", "--out", "."),
        ("export", "of photos", "coralnet", "--out", "images"),
    ],
)
def test_no_picture_is_written_where_it_would_be_read_as_a_frame_or_a_mask(cli, trip, arguments):
    Path("labels").mkdir()
    shutil.copy("day 1/survey.mask.png", "labels/00000.png")
    shutil.copytree("results/flat/thumbnails", "images")
    if arguments[0] == "export":
        store_true_masks(Path("images"), lambda _: np.zeros((180, 320), np.uint8), Path("of photos"))
        assert cli("report", "of photos").exit_code == 0
    before = snapshot(trip)
    outcome = cli(*arguments)
    assert (outcome.exit_code, "is an input" in outcome.stderr) == (2, True)
    assert snapshot(trip) == before


def test_overwriting_does_not_remove_the_pictures_that_it_is_given(cli, trip):
    before = snapshot(trip)
    outcome = cli("run", "results/flat/thumbnails", "--no-3d", "--out", "results/flat", "--overwrite")
    assert (outcome.exit_code, "is an input" in outcome.stderr) == (2, True)
    assert snapshot(trip) == before


@pytest.mark.parametrize("arguments", [(*RUN, "--out", "out"), ("reconstruct", "results/flat")])
def test_an_audit_file_that_cannot_be_read_is_named_before_any_work(cli, trip, monkeypatch, arguments):
    for stage in ("segment", "reconstruct_model"):
        monkeypatch.setattr(f"streamvos.pipeline.stages.{stage}", lambda *_: pytest.fail("work was done"))
    write_file(f"{arguments[-1]}/audit.json")
    outcome = cli(*arguments)
    assert (outcome.exit_code, "audit.json" in outcome.stderr) == (2, True)


@pytest.mark.parametrize("listed", [True, False])
def test_frames_to_count_are_not_placed_by_a_table_that_someone_has_sorted(cli, trip, listed):
    if not listed:
        shutil.rmtree("results/flat/.streamvos-files")
    table = Path("results/flat/coverage.csv")
    header, *rows = table.read_text().splitlines()
    table.write_text("\n".join([header, *reversed(rows)]))
    outcome = cli(*EXPORT, "coralnet", "--out", "out")
    assert (outcome.exit_code, "coverage.csv" in outcome.stderr, Path("out").exists()) == (2, True, False)
