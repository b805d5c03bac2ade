"""Results say what made them, and a batch compares only like with like."""

import hashlib
import html
import json
import re
import shutil
from contextlib import chdir
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import pytest
from helpers import RUN, edit_attributes, write_file

import streamvos
from streamvos.models.weight_files import BUILT_IN, DINO_B, MOBILENET, SAM

BATCH = ("batch", "trip.csv", "--out", "out", "--no-3d", "--config", "quick.toml")


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def test_the_summary_names_the_release_the_weights_and_the_tuned_values(trip):
    provenance = streamvos.open("results/full").summary["provenance"]
    assert {stage["release"] for stage in provenance.values()} == {version("streamvos")}
    assert provenance["masks"]["weights"] == {
        "model": sha256(BUILT_IN["coral"]),
        **{source.repository: sha256(source.folder() / "model.safetensors") for source in (DINO_B, MOBILENET)},
    }
    assert provenance["masks"]["settings"]["meaning_pixels"] == 30000
    assert provenance["model"]["settings"]["voxels_per_range"] == 50
    assert streamvos.open("results/flat").summary["provenance"]["model"] is None


def test_every_record_of_tuned_values_that_decides_a_figure_is_in_the_summary(trip):
    provenance = streamvos.open("results/full").summary["provenance"]
    recorded = {name for stage in provenance.values() for name, values in stage["tuning"].items() if values}
    modules = {path.stem for path in (Path(streamvos.__file__).parent / "config" / "tuning").glob("[a-z]*.py")}
    assert recorded >= modules - {"training", "labelling", "navigation"}
    assert {"navigation_logs", "clock"} <= provenance["figures"]["tuning"]["trajectory"].keys()


def test_classified_photos_say_which_weights_drew_them(cli, trip):
    arguments = ("day 1/survey.mask.png", "--config", "quick.toml", "--model", "benthic", "--out", "out")
    assert cli("classify", *arguments).exit_code == 0
    assert json.loads(Path("out/provenance.json").read_bytes())["weights"]["model"] == sha256(BUILT_IN["benthic"])


@pytest.mark.parametrize("source", [DINO_B, MOBILENET, SAM], ids=lambda source: source.repository)
def test_downloads_are_of_one_commit(source):
    assert re.fullmatch("[0-9a-f]{40}", source.revision)
    assert source.folder().name == source.revision


def test_a_run_that_other_weights_began_is_not_carried_on(cli, trip):
    def cut_short(attributes):
        attributes.update(complete=False, frames_done=0)
        attributes["provenance"]["masks"]["weights"]["model"] = "0" * 64

    edit_attributes("results/flat", cut_short)
    outcome = cli(*RUN, "--out", "results/flat", "--no-3d")
    assert (outcome.exit_code, "changed since: weights." in outcome.stderr) == (2, True)


@pytest.fixture(scope="module")
def compared_trip(cli, small_trip, tmp_path_factory):
    """A copy of the small trip, with a batch that found a change between two years."""
    trip = shutil.copytree(small_trip, tmp_path_factory.mktemp("compared") / "trip")
    rows = [f"A,{name},{date},day 1/survey.mp4,0.2" for date, name in (("2024", "T1"), ("2025", "T1"), ("2025", "T2"))]
    with chdir(trip):
        write_file("trip.csv", "\n".join(["site,transect,date,video,end", *rows]))
        assert cli(*BATCH).exit_code == 0
        assert len(pd.read_csv("out/changes.csv")) == 1
    return trip


@pytest.mark.parametrize(
    ("stage", "field", "other"),
    [("masks", "release", "0.2.9"), ("masks", "weights", {"model": "0"}), ("figures", "tuning", {"ecology": {}})],
)
def test_a_batch_does_not_take_a_change_of_method_for_a_change_of_reef(
    cli, compared_trip, tmp_path, monkeypatch, stage, field, other
):
    monkeypatch.chdir(shutil.copytree(compared_trip, tmp_path / "trip"))
    edit_attributes("out/A_T1_2024.streamvos", lambda stored: stored["provenance"][stage].update({field: other}))
    assert cli(*BATCH).exit_code == 3
    table = pd.read_csv("out/transects.csv")
    assert list(table["status"]) == ["not comparable", "done", "done"]
    assert table["error"][0].partition("`")[0] in html.unescape(Path("out/report.html").read_text("utf-8"))
    assert (len(pd.read_csv("out/changes.csv")), list(pd.read_csv("out/sites.csv")["date"])) == (0, [2025])
