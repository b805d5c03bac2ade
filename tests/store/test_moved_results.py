"""Results work after their trip's folder has moved, and say what is missing when it is not there."""

import errno
import shutil
from pathlib import Path, PureWindowsPath

import pytest
from helpers import RUN, edit_attributes, write_file

import streamvos
from streamvos.store.results_folder import ResultsFolder


def stored_as(prefix, small_trip):
    """Rewrites the stored paths as if the results had been made under another folder, which is now gone."""

    def edit(attributes):
        for record, key in ((attributes["source"], "paths"), (attributes["survey"], "nav")):
            record[key] = [str(prefix / Path(path).relative_to(small_trip)) for path in record[key]]

    for name in ("flat", "full"):
        edit_attributes(f"results/{name}", edit)


@pytest.fixture
def moved(trip, small_trip):
    stored_as(Path("/mnt/usb/red sea"), small_trip)


@pytest.mark.parametrize("prefix", [Path("/mnt/usb/a"), PureWindowsPath(r"D:\Dives"), PureWindowsPath(r"\\nas\reef\b")])
def test_a_moved_trip_gives_the_same_figures(cli, trip, small_trip, prefix):
    stored_as(prefix, small_trip)
    before = streamvos.open("results/flat").summary
    assert cli("report", "results/flat").exit_code == 0
    assert streamvos.open("results/flat").summary == before
    assert before["scale_source"] == "navigation"
    assert "<title>Coral cover: survey.mp4<" in Path("results/flat/report.html").read_text("utf-8")
    assert cli("export", "results/flat", "davis", "--out", "out").exit_code == 0
    assert Path("out/survey/00039.png").exists()
    assert cli("export", "results/flat", "coralnet", "--out", "counts", "--frames", 2).exit_code == 0


def test_a_video_and_a_log_that_were_renamed_are_found_by_their_content(cli, moved):
    content = Path("day 1/survey.mp4").read_bytes()
    Path("day 1/survey.mp4").rename("day 1/T1.MP4")
    Path("day 1/A.mp4").write_bytes(content[::-1])
    Path("logs/dive.csv").rename("logs/T1.csv")
    write_file("logs/A.csv", "time_s,east_m,north_m\n0,0,0\n1,9,9\n")
    assert cli("reconstruct", "results/flat").exit_code == 0
    assert streamvos.open("results/flat").summary["length_m"] == pytest.approx(1.1, rel=0.03)


@pytest.mark.parametrize("through_run", [False, True])
def test_a_video_that_went_elsewhere_is_pointed_to_once(cli, moved, tmp_path, through_run):
    (tmp_path / "archive").mkdir()
    video = Path("day 1/survey.mp4").rename(tmp_path / "archive" / "T1.mp4")
    export = ("export", "results/flat", "coralnet", "--frames", 2, "--out")
    missing = cli(*export, "out")
    assert (missing.exit_code, "--video" in missing.stderr, Path("out").exists()) == (2, True, False)
    video.with_name("other.mp4").write_bytes(video.read_bytes()[::-1])
    assert "is not the video" in cli(*export, "out", "--video", video.with_name("other.mp4")).stderr
    if through_run:
        again = cli("run", video, *RUN[2:], "--mask", "day 1/survey.mask.png", "--out", "results/flat", "--no-3d")
        assert "has its masks already" in again.stderr
    else:
        assert cli(*export, "first", "--video", video).exit_code == 0
    assert cli(*export, "out").exit_code == 0


def test_another_log_of_the_same_name_gives_no_figures(cli, moved):
    rows = "".join(f"{step / 5},{step},0\n" for step in range(10))
    write_file("logs/dive.csv", f"time_s,east_m,north_m\n{rows}")
    outcome = cli("report", "results/flat")
    assert (outcome.exit_code, "dive.csv: has changed" in outcome.stderr) == (2, True)


@pytest.mark.parametrize(
    ("folder", "missing"),
    [("flat", "logs/dive.csv"), ("flat", "day 1/survey.mp4"), ("full", "results/full/model/height.tif")],
)
def test_an_audit_asks_for_nothing_that_it_could_not_report(cli, moved, monkeypatch, folder, missing):
    monkeypatch.setattr("streamvos.cli.commands.audit.serve_until_interrupted", lambda _: pytest.fail("work was asked"))
    Path(missing).unlink()
    outcome = cli("audit", f"results/{folder}", "--port", 0)
    assert (outcome.exit_code, Path(missing).name in outcome.stderr) == (2, True)


@pytest.mark.parametrize("option", ["--nav", "--ignore"])
def test_a_dive_does_not_start_without_the_files_that_its_results_need(cli, trip, option):
    outcome = cli("live", "day 1/survey.mp4", option, "gone.file", "--out", "dive", "--port", 0)
    assert (outcome.exit_code, "gone.file" in outcome.stderr, Path("dive").exists()) == (2, True, False)


def test_a_report_with_a_model_needs_neither_the_video_nor_the_log(cli, moved):
    shutil.rmtree("logs")
    shutil.rmtree("day 1")
    assert cli("report", "results/full").exit_code == 0


@pytest.mark.parametrize(("place", "exit_code"), [("logs/dive.csv", 0), ("results/dive.csv", 2), ("../dive.csv", 2)])
def test_a_log_of_other_content_counts_as_edited_only_in_its_own_place(cli, moved, monkeypatch, place, exit_code):
    monkeypatch.setattr("streamvos.pipeline.survey_run.finish_results", lambda *_: None)
    log = Path("logs/dive.csv").rename(place)
    log.write_text(log.read_text() + "\n")
    outcome = cli("reconstruct", "results/flat")
    assert outcome.exit_code == exit_code
    assert "dive.csv" in outcome.stderr


def test_results_on_a_read_only_drive_are_exported_with_a_video_from_elsewhere(cli, moved, monkeypatch, tmp_path):
    def refuse(*_):
        raise OSError(errno.EROFS, "Read-only file system")

    monkeypatch.setattr(ResultsFolder, "locked", refuse)  # permissions would not stop root
    (tmp_path / "archive").mkdir()
    video = Path("day 1/survey.mp4").rename(tmp_path / "archive" / "T1.mp4")
    assert cli("export", "results/flat", "coralnet", "--frames", 2, "--out", "out", "--video", video).exit_code == 0
    assert len(list(Path("out").glob("*.jpg"))) == 2


def test_a_report_says_that_the_model_was_left_behind_and_uses_it_once_it_is_back(cli, moved):
    before = streamvos.open("results/full").summary
    Path("results/full/model").rename("model")
    assert "model.json: is missing" in cli("report", "results/full").stderr
    assert streamvos.open("results/full").summary["provenance"]["model"] is None
    Path("model").rename("results/full/model")
    assert cli("report", "results/full").exit_code == 0
    assert streamvos.open("results/full").summary == before


@pytest.mark.parametrize("lost", ["masks/c/0/0/0", "motion/c/0/0", "damaged/c/0", "seabed_px/zarr.json"])
@pytest.mark.parametrize("emptied", [False, True])
def test_a_copy_that_was_cut_short_gives_no_figures_and_no_masks(cli, trip, lost, emptied):
    path = Path("results/flat/masks.zarr", lost)
    path.unlink()
    if emptied:
        path.touch()
    run = (*RUN, "--no-3d", "--out", "results/flat")
    for arguments in (("report", "results/flat"), ("export", "results/flat", "davis", "--out", "out"), run):
        outcome = cli(*arguments)
        assert (outcome.exit_code, str(path) in outcome.stderr) == (2, True)
    with pytest.raises(streamvos.InputError, match="is missing or empty"):
        streamvos.open("results/flat")
