"""An earlier model, report or summary is replaced only by a finished one."""

import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from helpers import RUN, edit_attributes, snapshot

import streamvos
from streamvos.core.release import RELEASE

RECONSTRUCT = ("reconstruct", "results/full", "--belt-width", 0.3)
RUN_AGAIN = (*RUN, "--out", "results/full", "--overwrite", "--end", 1.2)


def fail(monkeypatch, target, error):
    def raise_it(*_, **__):
        raise error

    monkeypatch.setattr(target, raise_it)


def solver_does(statement):
    """Start-up code for the pose solver's process."""
    return f"import os, pycolmap\ndef instead(*_): {statement}\npycolmap.incremental_mapping = instead\n"


UNLOADABLE = "import sys; sys.modules['pycolmap._core'] = None"
CRASH = solver_does("os.kill(os.getpid(), 9)")


@pytest.mark.parametrize(
    ("arguments", "code", "named"),
    [
        (RECONSTRUCT, UNLOADABLE, "did not load"),
        (RECONSTRUCT, solver_does("raise MemoryError"), "out of memory"),
        (RECONSTRUCT, solver_does("raise RuntimeError('cannot allocate memory')"), "out of memory"),
        (RECONSTRUCT, solver_does("return {}"), "too little detail"),
        (RUN_AGAIN, CRASH, "crashed (signal 9"),
    ],
    ids=["library", "memory", "memory by name", "settings", "crash"],
)
def test_a_model_that_cannot_be_made_leaves_the_earlier_one(cli, trip, at_start_up, arguments, code, named):
    before = snapshot(trip / "results/full")
    at_start_up(code)
    outcome = cli(*arguments)
    assert (outcome.exit_code, named in outcome.stderr, "are kept" in outcome.stderr) == (3, True, True)
    assert snapshot(trip / "results/full") == before


@pytest.mark.parametrize(("library", "named"), [("open3d", "did not load"), ("pycolmap", "is not installed")])
def test_a_missing_library_leaves_the_earlier_model(cli, trip, monkeypatch, library, named):
    before = snapshot(trip / "results/full")
    monkeypatch.setitem(sys.modules, library, None)
    outcome = cli(*RECONSTRUCT)
    assert (outcome.exit_code, named in outcome.stderr, "are kept" in outcome.stderr) == (3, True, True)
    assert snapshot(trip / "results/full") == before


def test_without_an_earlier_model_the_cover_is_still_reported(cli, trip, at_start_up):
    at_start_up(CRASH)
    assert cli("reconstruct", "results/flat").exit_code == 3
    summary = streamvos.open("results/flat").summary
    assert "crashed" in summary["no_model_reason"]
    assert summary["cover_by_travel_pct"] > 0


@pytest.mark.parametrize("error", [IndexError, ValueError, ImportError])
def test_a_programming_error_is_not_taken_for_poor_footage(cli, trip, at_start_up, error):
    before = snapshot(trip / "results")
    slip = f"def slip(*_): raise {error.__name__}('a slip')"
    at_start_up(f"import pycolmap\n{slip}\npycolmap.Camera.create_from_model_name = slip")
    with pytest.raises(error, match="a slip"):
        cli("reconstruct", "results/flat")
    assert {name: content for name, content in snapshot(trip / "results").items() if "/." not in name} == {
        name: content for name, content in before.items() if "/." not in name
    }


@pytest.mark.parametrize("arguments", [("report", "results/full", "--belt-width", 0.3), RECONSTRUCT, RUN_AGAIN])
def test_an_interrupt_while_the_report_is_drawn_changes_nothing(cli, trip, monkeypatch, arguments):
    before = snapshot(trip / "results/full")
    with monkeypatch.context() as patched:
        fail(patched, "matplotlib.figure.Figure.savefig", KeyboardInterrupt())
        assert cli(*arguments).exit_code == 130
    assert snapshot(trip / "results/full") == before
    again = cli(*arguments)
    assert (again.exit_code, "Segmenting" in again.stderr) == (0, False)
    assert snapshot(trip / "results/full")["summary.json"] != before["summary.json"]


KILLED_WHILE_MOVING = """
import os, sys
from streamvos.cli.main import main
from streamvos.store import output_folder
moves, move = iter(range(int(sys.argv.pop(1)))), output_folder._move_file
output_folder._move_file = lambda *paths: os._exit(9) if next(moves, None) is None else move(*paths)
main()
"""


def test_a_kill_while_the_files_are_moved_in_is_made_good_by_the_next_reader(cli, trip):
    shutil.copytree("results/full", "results/unbroken")
    assert cli("report", "results/unbroken", "--belt-width", 0.3).exit_code == 0
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_WHILE_MOVING, "4", "report", "results/full", "--belt-width", "0.3"]
    )
    assert killed.returncode == 9
    assert {"summary.json", "report.html"} <= set(snapshot(trip / "results/full"))
    assert streamvos.open("results/full").summary["belt_width_m"] == 0.3
    assert snapshot(trip / "results/full") == snapshot(trip / "results/unbroken")


def test_a_new_dive_moves_the_earlier_results_aside_whole(cli, trip):
    before = snapshot(trip / "results/full")
    live = ("live", "day 1/survey.mp4", "--config", "quick.toml", "--no-3d", "--port", 0)
    assert cli(*live, "--out", "results/full", "--overwrite").exit_code == 0
    assert snapshot(trip / "results/full/recording-1") == before
    assert streamvos.open("results/full").summary["segments"] is None


@pytest.mark.parametrize("left_in", ["results/flat", "results/flat/.streamvos-files/replacement"])
def test_overwriting_does_not_take_up_masks_that_another_release_left_without_a_report(cli, trip, left_in):
    if left_in != "results/flat":
        shutil.copytree("results/flat", "begun")
        Path("begun").rename(left_in)
    Path(left_in, "summary.json").unlink()
    edit_attributes(left_in, lambda stored: stored["provenance"]["masks"].update(release="0.2.9"))
    assert cli(*RUN, "--out", "results/flat", "--no-3d", "--overwrite").exit_code == 0
    assert streamvos.open("results/flat").summary["provenance"]["masks"]["release"] == RELEASE


@pytest.mark.parametrize("name", ["report.html", "coverage.csv"])
def test_the_same_command_brings_back_a_file_of_the_report_that_was_moved_away(cli, trip, name):
    Path("results/flat", name).unlink()
    assert cli(*RUN, "--out", "results/flat", "--no-3d").exit_code == 0
    assert Path("results/flat", name).exists()


@pytest.mark.parametrize("kind", ["davis", "coralnet"])
def test_an_export_does_not_mix_two_runs_when_its_masks_are_replaced_meanwhile(cli, trip, monkeypatch, kind):
    assert cli(*RUN, "--out", "results/next", "--no-3d", "--start", 1).exit_code == 0

    @contextmanager
    def replacing_the_results():
        yield lambda *_: shutil.copytree("results/next", "results/flat", dirs_exist_ok=True)

    monkeypatch.setattr("streamvos.cli.commands.export.progress_bar", replacing_the_results)
    outcome = cli("export", "results/flat", kind, "--frames", 3, "--with-labels", "--out", "out")
    assert (outcome.exit_code, "were replaced" in outcome.stderr, Path("out").exists()) == (2, True, False)
