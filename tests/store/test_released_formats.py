"""All that a released version stored opens whole. Each archive was written by that version, in a folder now gone."""

import hashlib
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray
from helpers import edit_series, snapshot, write_file
from PIL import Image

import streamvos
from streamvos.core.classes import CORAL
from streamvos.labelling.audit_session import AuditPlan, open_audit
from streamvos.labelling.labels_folder import LabelsFolder
from streamvos.store.schema import FORMAT_VERSION
from streamvos.video.recording import Recording

FIXTURES = Path(__file__).parents[1] / "fixtures"
SURVEY = "results/survey.streamvos"
REWEIGHED_POINTS = 0.2
"""`report` weighs frames for both directions of play, which earlier releases did not."""


@pytest.fixture
def expected(tmp_path, monkeypatch):
    """Unpacks a whole trip of 0.2.0 as the current folder, and gives what that release read from it."""
    zipfile.ZipFile(FIXTURES / "trip-0.2.0.zip").extractall(tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_bytes())


def within(stored, points):
    if isinstance(stored, dict):
        return {key: within(value, points) for key, value in stored.items()}
    if isinstance(stored, list):
        return [within(value, points) for value in stored]
    return pytest.approx(stored, abs=points) if isinstance(stored, float) else stored


def assert_keeps_readings(summary, stored, points=0):
    """The headline alone may change, to the audited cover or to none. A new report audits on the headline's basis."""
    headline = {"cover_pct", "cover_basis", "warnings", "audit"}
    assert {key: summary[key] for key in stored.keys() - headline} == {
        key: within(stored[key], points if "cover" in key else 0) for key in stored.keys() - headline
    }
    if audit := stored.get("audit"):
        kept = ("points", "confusion") if points else audit
        assert {key: summary["audit"][key] for key in kept} == {key: audit[key] for key in kept}
    assert set(summary["warnings"]) >= set(stored["warnings"])
    assert summary["reading_basis"] == stored["cover_basis"]
    best_pct = (summary.get("audit") or stored)["cover_pct"]
    low, high = summary["cover_ci95_pct"]
    assert low < best_pct < high
    assert summary["cover_pct"] == (None if high - low > 20 else within(best_pct, points))


def assert_keeps_columns(table, stored, points=0):
    shares = stored.filter(like="_pct").columns
    pd.testing.assert_frame_equal(table[shares], stored[shares], atol=points)
    pd.testing.assert_frame_equal(table[stored.columns.drop(shares)], stored.drop(columns=shares))


def assert_reads_as(folder, expected, points=0):
    results = streamvos.open(folder)
    assert results.complete
    assert_keeps_readings(results.summary, expected["summary"], points)
    assert list(results.frames) == expected["frames"]
    for name in ("masks", "seabed"):
        assert hashlib.sha256(getattr(results, name)[:].tobytes()).hexdigest() == expected[f"{name}_sha256"]


@pytest.mark.parametrize("archive", sorted(FIXTURES.glob("format-*.zip")), ids=lambda path: path.stem)
def test_results_of_every_released_format_open_whole(cli, archive, tmp_path):
    zipfile.ZipFile(archive).extractall(tmp_path)
    results = streamvos.open(folder := tmp_path / "survey.streamvos")
    before, masks, coverage = json.loads((folder / "summary.json").read_bytes()), results.masks[:], results.coverage
    assert_keeps_readings(results.summary, before)
    assert results.complete
    assert list(results.frames) == list(coverage["frame"])
    assert cli("report", folder).exit_code == 0
    assert_keeps_readings(json.loads((folder / "summary.json").read_bytes()), before, REWEIGHED_POINTS)
    assert streamvos.open(folder).summary["cover_ci95_pct"] == pytest.approx(results.summary["cover_ci95_pct"], abs=1)
    assert_keeps_columns(streamvos.open(folder).coverage, coverage)
    upgraded = xarray.open_zarr(folder / "masks.zarr", consolidated=False, chunks=None)
    assert upgraded.attrs["format_version"] == FORMAT_VERSION
    assert (list(upgraded["frame"]), upgraded["damaged"].any()) == (list(results.frames), False)
    assert cli("export", folder, "davis", "--out", tmp_path / "davis").exit_code == 0
    assert np.array_equal(Image.open(tmp_path / "davis" / "survey" / f"{results.frames[-1]:05d}.png"), masks[-1])
    assert cli("reconstruct", folder).exit_code == 0
    assert streamvos.open(folder).summary["cover_by_area_pct"] == pytest.approx(before["cover_by_area_pct"], abs=2)


@pytest.mark.parametrize("folder", [SURVEY, "results/flat.streamvos", "dive"])
def test_results_read_the_same_before_and_after_they_are_upgraded(cli, expected, folder):
    untouched, transect = snapshot(Path(folder)), streamvos.open(folder).transect
    assert_reads_as(folder, expected["results"][folder])
    assert snapshot(Path(folder)) == untouched
    assert cli("report", folder).exit_code == 0
    assert_reads_as(folder, expected["results"][folder], REWEIGHED_POINTS)
    provenance = streamvos.open(folder).summary["provenance"]
    assert provenance["masks"]["release"] == "0.2.0" != provenance["figures"]["release"]
    assert_keeps_columns(streamvos.open(folder).transect, transect, REWEIGHED_POINTS)


@pytest.mark.parametrize(
    ("true_pct", "found_pct", "novelty", "has_empty_mask"),
    [
        *[(32.1, 19.1, 0.86, False), (45.1, 29.3, 0.83, False), (0.9, 27.6, 0.89, False), (0, 8.4, 0.57, False)],
        (64.2, 86.4, 0, False),  # under a blue cast
        (1, 31, 0, True),
    ],
)
def test_what_an_earlier_release_got_far_wrong_opens_as_a_range_that_holds_the_truth(
    expected, true_pct, found_pct, novelty, has_empty_mask
):
    folder = Path("results/flat.streamvos")
    stored = json.loads((folder / "summary.json").read_bytes())
    (folder / "summary.json").write_text(
        json.dumps(stored | {"cover_pct": found_pct, "cover_by_travel_pct": found_pct})
    )
    class_px = np.zeros((stored["frames"], 1 + len(stored["cover_by_class_pct"])))
    class_px[:, :2] = 1000 - 10 * found_pct, 10 * found_pct
    labelled = np.zeros(stored["frames"], bool)
    if has_empty_mask:
        labelled[1] = True
        class_px[1, :2] = 1000, 0
    edit_series(folder, class_px=class_px.round(), seabed_px=1000, novelty=novelty, labelled=labelled)
    summary = streamvos.open(folder).summary
    low, high = summary["cover_ci95_pct"]
    assert (summary["cover_pct"], summary["cover_by_travel_pct"]) == (None, found_pct)
    assert low <= true_pct <= high


def test_an_audit_reopens_with_its_answers_and_outlasts_a_new_model(cli, expected):
    stored = json.loads(Path(SURVEY, "audit.json").read_bytes())["points"]
    with open_audit(Path(SURVEY), AuditPlan()) as session:
        labels = [point["label"] for point in session.state()["points"]]
    words = {1: "coral", 0: "other seabed", 255: "not seabed", None: None}
    assert [words[label] for label in labels] == [point["answer"] for point in stored]
    assert len(labels) - labels.count(None) == expected["audit"]["answers"]
    assert cli("report", SURVEY).exit_code == 0
    assert streamvos.open(SURVEY).summary["provenance"]["model"]["settings"]["masking"] == "features"
    assert cli("reconstruct", SURVEY).exit_code == 0
    summary = streamvos.open(SURVEY).summary
    assert summary["provenance"]["model"]["settings"]["masking"] == "fusion"
    assert summary["audit"]["confusion"] == expected["results"][SURVEY]["summary"]["audit"]["confusion"]


def test_a_folder_with_no_list_gives_up_only_the_products_own_files(cli, expected):
    theirs = ["points.csv", "model/sparse/7/cameras.bin", "model/sparse/project.ini", "model/work/scan.psx"]
    for name in theirs:
        write_file(f"{SURVEY}/{name}")
    run = ("run", "video/survey.mp4", "--config", "quick.toml", "--no-3d", "--out")
    assert cli(*run, SURVEY, "--overwrite").exit_code == 0
    assert cli(*run, "fresh").exit_code == 0
    assert set(snapshot(Path(SURVEY))) == {*snapshot(Path("fresh")), *theirs, "audit.json"}


def test_a_dive_that_was_cut_off_is_finished_from_where_its_files_are_now(cli, expected):
    assert cli("reconstruct", "cut-off-dive").exit_code == 0
    summary = streamvos.open("cut-off-dive").summary
    assert summary["frames"] == expected["cut_off_dive"]["frames"]
    assert (summary["scale_source"], summary["labelled_frames"]) == (expected["cut_off_dive"]["scale_source"], 1)
    assert summary[f"cover_by_{summary['reading_basis']}_pct"] == pytest.approx(
        expected["cut_off_dive"]["cover_pct"], abs=2
    )


def test_labels_keep_their_classes_and_pixels_through_an_edit(expected):
    recording = Recording([Path("video/survey.mp4")])
    LabelsFolder(recording, None, CORAL).save(7, np.zeros((180, 320), np.uint8))
    labels = LabelsFolder(recording, None, CORAL)
    assert [vars(mask_class) for mask_class in labels.classes] == expected["labels"]["classes"]
    for frame, pixels in expected["labels"]["pixels"].items():
        ids, counts = np.unique(labels.labels(int(frame)), return_counts=True)
        assert dict(zip(map(str, ids), counts, strict=True)) == pixels


def test_a_trained_model_gives_the_same_cover_and_replaces_earlier_classified_photos(cli, expected):
    options = ("--model", "models/reef.safetensors", "--config", "quick.toml", "--out", "classified")
    assert "--overwrite" in cli("classify", "photos", *options).stderr
    assert cli("classify", "photos", *options, "--overwrite").exit_code == 0
    covers = pd.read_csv("classified/cover.csv").set_index("image")["reading_pct"].to_dict()
    assert covers == pytest.approx(expected["model"]["cover_pct"], abs=1)  # other CPUs compute in other precisions
    assert "--overwrite" in cli("train", "video", "--out", "models/reef.safetensors").stderr


def test_a_batch_is_taken_up_but_not_compared_with_this_releases_transects(cli, expected):
    batch = ("batch", "trip.csv", "--no-3d", "--config", "quick.toml", "--out", "batch")
    stored = pd.read_csv("batch/transects.csv")
    assert cli(*batch).exit_code == 0
    table = pd.read_csv("batch/transects.csv")
    assert list(table["reading_pct"]) == list(stored["cover_pct"])
    assert ((table["ci95_low_pct"] < table["reading_pct"]) & (table["reading_pct"] < table["ci95_high_pct"])).all()
    before = snapshot(Path("batch"))
    manifest = pd.read_csv("trip.csv")
    pd.concat([manifest, manifest[-1:].assign(date="2026-06-01")]).to_csv("trip.csv", index=False)
    outcome = cli(*batch)
    assert (outcome.exit_code, "and the others' from 0.2.0" in outcome.stderr) == (3, True)
    assert snapshot(Path("batch"))["changes.csv"] == before["changes.csv"]
