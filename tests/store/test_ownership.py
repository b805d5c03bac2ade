"""No command removes or replaces a file that it did not write."""

import shutil
from pathlib import Path

import pytest
from helpers import RUN, snapshot, write_file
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
