"""The interval with model error, on stores with chosen doubts, so that nothing here depends on the recogniser."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import answer_audit, attributes_for, edit_series, exact_mask

import streamvos
from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.classes import NOT_SEABED
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.writer import MaskWriter
from streamvos.video.recording import Recording

FLOOR = ECOLOGY.headline.margin_floor_pct
SIZE = (100, 50)
FRAMES = 60


def frame_mask(frame, doubt, cover_pct=37, shift=0.1, labelled=False, seabed_rows=SIZE[1]):
    labels = np.zeros(SIZE[::-1], np.uint8)
    labels[:, :cover_pct] = 1
    labels[seabed_rows:] = NOT_SEABED
    mask = exact_mask(frame, labels, (0, shift, 0), doubt=doubt)
    return replace(mask, _labels=labels) if labelled else mask


@pytest.fixture
def survey(cli, short_video, tmp_path, monkeypatch):
    """Stores masks and reports on them. Gives the results, and the terminal's lines."""
    monkeypatch.chdir(tmp_path)

    def report(masks, name="survey"):
        Path(name).mkdir()
        with MaskWriter(ResultsFolder(Path(name)), SIZE, attributes_for(Recording([short_video]))) as writer:
            for mask in masks:
                writer.append(mask.frame / 25, mask)
        lines = cli("report", "--", name).stdout.splitlines()
        return streamvos.open(name), lines

    return report


def headline(results):
    return [results.summary[key] for key in ("cover_pct", "cover_ci95_pct", "cover_evidence")]


def test_a_narrow_interval_stands_beside_its_figure_and_the_sampling_interval(survey, page):
    results, lines = survey(frame_mask(frame, (0.03, 0.06), 30 + frame // 4, shift=0.24) for frame in range(FRAMES))
    cover_pct, (low, high), evidence = headline(results)
    assert (cover_pct, evidence) == (results.summary["cover_by_travel_pct"], "model")
    assert (low, high) == pytest.approx((cover_pct - 3 - FLOOR, cover_pct + 6 + FLOOR), abs=0.011)
    for table in (results.coverage, results.transect):
        np.testing.assert_allclose(table["cover_pct"] - table["ci95_low_pct"], 3 + FLOOR, atol=1e-3)
        np.testing.assert_allclose(table["ci95_high_pct"] - table["cover_pct"], 6 + FLOOR, atol=1e-3)
    sampling = "{:.1f} to {:.1f}%".format(*results.summary["cover_sampling_ci95_pct"])
    assert lines[0].startswith(f"Coral cover: {cover_pct:.1f}% by travel (95% interval {low:.1f} to {high:.1f}% with")
    assert lines[1] == f"Sampling interval, without model error: {sampling}"
    page.goto((results.path.absolute() / "report.html").as_uri())
    page.shoot("report-narrow")
    assert page.inner_text("#cover") == f"{cover_pct:.1f}%"
    assert f"{low:.1f} to {high:.1f}% with model error" in page.inner_text("#interval")
    assert sampling in page.inner_text("#sampling")


def test_a_wide_interval_leads_with_the_command_and_the_reading_passes_for_no_result(survey, page):
    name = "-reef's $(day) 1"
    results, lines = survey((frame_mask(frame, (0.205, 0.105)) for frame in range(FRAMES)), name)
    assert headline(results) == [None, pytest.approx([16.5 - FLOOR, 47.5 + FLOOR]), "model"]
    assert results.summary["cover_by_travel_pct"] == results.summary["cover_by_class_pct"]["coral"] == 37
    limits = f"{int(16.5 - FLOOR)} to {int(48.5 + FLOOR)}%"
    assert lines[0].startswith(f"Coral cover: {limits}")
    assert shlex.split(lines[1].removeprefix("To narrow it: ")) == ["streamvos", "audit", f"./{name}"]
    page.goto((results.path.absolute() / "report.html").as_uri())
    page.shoot("report-wide")
    assert page.inner_text("#cover") == limits
    assert shlex.split(page.inner_text("#remedy")) == ["streamvos", "audit", str(results.path.absolute())]
    for text in ("\n".join(lines), page.inner_text("body"), (results.path / "coverage.svg").read_text("utf-8")):
        assert "37.0%" not in text
    page.click("#readings summary")
    assert "37.0%" in page.inner_text("#readings")


@pytest.mark.parametrize(
    ("cover_pct", "margins_pct", "expected"),
    [(37, (8, 12), [37, [29, 49]]), (37, (8, 12.1), [None, [29, 49.1]]), (2, (30, 9), [2, [0, 11]])],
)
def test_the_figure_goes_at_over_twenty_points_of_what_is_possible(survey, cover_pct, margins_pct, expected):
    doubt = (np.array(margins_pct) - FLOOR) / 100
    results, _ = survey(frame_mask(frame, doubt, cover_pct) for frame in range(3))
    assert headline(results)[:2] == expected


def test_doubt_is_weighted_as_the_cover_is(survey):
    def mask(frame):
        """All that this calls coral is in doubt, so only the cover's own weights take the lower limit to 10."""
        cover_pct, shift, seabed_rows = [(10, 0.2, 50), (90, 0.001, 50), (60, 0.1, 10)][3 * frame // FRAMES]
        return frame_mask(frame, ((cover_pct - 10) / 100, 0), cover_pct, shift, seabed_rows=seabed_rows)

    results, _ = survey(map(mask, range(FRAMES)))
    assert results.summary["cover_ci95_pct"][0] == pytest.approx(10 - FLOOR, abs=0.011)


@pytest.mark.parametrize(
    ("labelled_frames", "doubt", "margin_pct"), [(FRAMES, 0, 0), (FRAMES // 2, 0, FLOOR), (FRAMES, 0.02, 2 + FLOOR)]
)
def test_only_a_survey_that_is_labelled_throughout_has_no_floor(survey, labelled_frames, doubt, margin_pct):
    results, _ = survey(frame_mask(frame, (doubt, doubt), labelled=frame < labelled_frames) for frame in range(FRAMES))
    assert headline(results) == [37, [37 - margin_pct, 37 + margin_pct], "masks"]


def test_an_audit_takes_the_headline_and_gives_a_figure_once_it_has_points_enough(survey, cli, page):
    results, _ = survey(frame_mask(frame, (0.3, 0.3)) for frame in range(FRAMES))

    def audit(points):
        answer_audit(results.path, points, lambda point: "coral" if point.x < 20 else "other seabed")
        lines = cli("report", results.path).stdout
        page.goto((results.path.absolute() / "report.html").as_uri())
        return streamvos.open(results.path).summary, lines

    summary, lines = audit(30)
    assert (summary["cover_pct"], summary["cover_evidence"]) == (None, "audit")
    assert "streamvos audit survey --points 120" in lines
    assert f"{summary['audit']['cover_pct']:.1f}%" not in lines + page.inner_text("body")
    summary, lines = audit(300)
    page.shoot("report-audited")
    assert summary["cover_pct"] == summary["audit"]["cover_pct"] == pytest.approx(20, abs=4)
    assert (summary["cover_ci95_pct"], summary["cover_by_travel_pct"]) == (summary["audit"]["ci95_pct"], 37)
    assert page.locator(".headline").count() == 1
    assert page.inner_text("#cover") == f"{summary['cover_pct']:.1f}%"
    assert lines.startswith(f"Coral cover: {summary['cover_pct']:.1f}% by travel")


def test_a_headline_by_area_weights_doubt_by_area_and_holds_the_reading_by_travel(cli, trip):
    folder = Path("results/full")
    store = MaskStore.open(folder / "masks.zarr")
    frames = len(store.frames)
    edit_series(folder, doubt=np.c_[np.zeros(frames), np.linspace(0, 0.1, frames)])
    # As if the masks had lost half of their coral since the 3D model was made.
    class_px = store.series.class_px
    lost_px = class_px[:, 1] // 2
    edit_series(folder, class_px=class_px + np.c_[lost_px, -lost_px])
    assert cli("report", folder).exit_code == 0
    results = streamvos.open(folder)
    summary, steps = results.summary, results.transect.dropna(subset="cover_pct")
    assert summary["cover_basis"] == "area"
    assert summary["cover_ci95_pct"][0] == summary["cover_by_travel_pct"] < summary["cover_by_area_pct"] - FLOOR
    by_area_pct = np.average(steps["ci95_high_pct"], weights=steps["area_m2"])
    assert summary["cover_ci95_pct"][1] == pytest.approx(by_area_pct, abs=0.1)
