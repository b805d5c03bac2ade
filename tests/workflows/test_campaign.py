"""A campaign's tables and exports, over results that have their true masks."""

import json
import multiprocessing
import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from helpers import answer_audit, edit_series, encode, store_true_masks

import streamvos
from streamvos.config.trim import Trim
from streamvos.core.classes import MaskClass
from streamvos.core.progress import no_progress
from streamvos.formats.masks.mask_image import write_mask
from streamvos.pipeline.survey_run import report
from streamvos.store.campaign_file import CampaignFile, FieldNotes
from streamvos.store.schema import Source
from streamvos.workflows.batch.campaign import Campaign, campaign_lines, refresh_campaign
from streamvos.workflows.batch.completeness import filmed_share
from streamvos.workflows.batch.expedition import compare
from streamvos.workflows.batch.transect import Transect, assign_folders
from streamvos.workflows.batch.workers import Outcome, Task, run_here, run_task
from streamvos.workflows.export.quadrat_counts import published_shares, rake, whole_points

CLASSES = (MaskClass(1, "branching coral"), MaskClass(2, "Porites"), MaskClass(3, "sand", coral=False))
SITE = "Baía"


def stripes(branching_px):
    """Of 160 columns, that many are branching coral, 16 Porites and 40 sand."""
    row = np.repeat(np.uint8([1, 2, 3, 0]), [branching_px, 16, 40, 104 - branching_px])
    return np.tile(row, (90, 1))


@pytest.fixture(scope="module")
def campaign(frames, tmp_path_factory):
    """Two whole transects, of 20 and 30% coral, and one of 70% whose video was cut short."""
    folder = tmp_path_factory.mktemp("campaign")
    whole = encode(folder / "whole.mp4", [rgb[::4, ::4] for rgb in frames[:60:3]])
    cut = encode(
        folder / "cut.avi", [rgb[::4, ::4] for rgb in frames[:75]], codec="mjpeg", pix_fmt="yuvj420p", options={}
    )
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 10])
    notes = FieldNotes(management="Reserve", depth_m=7.5)
    transects = assign_folders(
        Transect(SITE, name, "2024-05-13", [video], notes=notes)
        for name, video in (("T2", whole), ("T5", whole), ("T7", cut))
    )
    out = folder / "out"
    for transect, branching_px in zip(transects, (16, 32, 96), strict=True):
        labels = stripes(branching_px)
        report(store_true_masks(transect.videos[0], lambda _, labels=labels: labels, out / transect.folder, CLASSES))
    compare(transects, dict.fromkeys(range(3), Outcome()), out)
    return out


def test_a_fragment_keeps_its_row_but_stays_out_of_the_mean(campaign):
    table, sites = (pd.read_csv(campaign / f"{name}.csv") for name in ("transects", "sites"))
    assert list(table["status"]) == ["done", "done", "incomplete"]
    assert table["cover_pct"][2] == 70
    assert list(sites.loc[0, ["transects", "transects_left_out", "cover_pct"]]) == [2, 1, 25]
    assert "T7 2024-05-13 is incomplete, and is left out" in (campaign / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("times_s", "source", "has_own_end", "share"),
    [
        (np.arange(5) / 25, {"expected_frames": 75}, False, 5 / 75),
        (np.arange(30) / 10, {"expected_frames": 75}, False, 0.98),
        (np.r_[0:25, 75:100] / 25, {}, False, 0.49),
        (np.arange(25) / 25, {"expected_frames": 25, "trim": Trim(end=4)}, True, 0.25),
        (np.arange(25) / 25, {"expected_frames": 25, "trim": Trim(end=4)}, False, 1),
        (np.arange(25, 50) / 25, {"expected_frames": 25, "trim": Trim(start=1, end=2)}, True, 1),
    ],
)
def test_the_share_filmed_goes_by_header_gaps_and_the_transects_own_end(times_s, source, has_own_end, share):
    series = SimpleNamespace(frame=np.arange(len(times_s)), time_s=times_s)
    source = Source(paths=[], sizes_bytes=[], frame_rate=25, **source)
    assert filmed_share(source, series, has_own_end) == pytest.approx(share, abs=1e-3)


def test_the_long_table_has_plain_headings_and_only_what_counts(campaign):
    heading = (campaign / "cover_long.csv").read_bytes().splitlines()[0]
    assert heading == b"site,date,transect,class,cover_pct,ci95_low_pct,ci95_high_pct,evidence,level"
    table = pd.read_csv(campaign / "cover_long.csv")
    assert table.pivot(index="class", columns="transect", values="cover_pct").to_dict("list") == {
        "T2": [10, 10, 20, 25],
        "T5": [10, 20, 30, 25],
    }
    assert list(table["level"][:4]) == ["total", "coral class", "coral class", "other class"]


def test_the_tables_come_again_without_a_manifest_and_a_lost_folder_costs_its_row(campaign, tmp_path):
    out = shutil.copytree(campaign, tmp_path / "moved", ignore=shutil.ignore_patterns(".*", "*T5*"))
    assert list(refresh_campaign(out).transects["status"]) == ["done", "failed", "incomplete"]
    (out / "campaign.json").unlink()
    with pytest.raises(streamvos.InputError, match="same `streamvos batch` command"):
        refresh_campaign(out)


def test_mermaids_points_give_the_published_covers(cli, campaign, tmp_path):
    options = ("--observers", "a@example.org", "--depth", 3, "--code", "other=Turf algae")
    outcome = cli("export", campaign, "mermaid", "--out", tmp_path / "m.csv", *options)
    assert "MERMAID needs them: Transect length surveyed; Quadrat size." in outcome.stderr
    assert (tmp_path / "m.csv").read_text("utf-8").startswith("Site *,Management *,Sample date: Year *,")
    table = pd.read_csv(tmp_path / "m.csv", keep_default_na=False)
    unit = ["Site *", "Management *", "Sample date: Month *", "Depth *", "Observer emails *"]
    assert set(map(tuple, table[unit].to_numpy())) == {(SITE, "Reserve", 5, 7.5, "a@example.org")}
    assert set(table.groupby(["Transect number *", "Quadrat *"])["Number of points *"].sum()) == {100}
    mean_points = table.groupby(["Transect number *", "Benthic attribute *", "Growth form"])[
        "Number of points *"
    ].mean()
    assert mean_points[5].to_dict() == {
        ("Hard coral", "Branching"): 20,
        ("Porites", ""): 10,
        ("Sand", ""): 25,
        ("Turf algae", ""): 45,
    }
    assert set(table["Transect number *"]) == {2, 5}


def test_few_answers_on_each_transect_correct_the_site_its_classes_and_the_export(cli, campaign, tmp_path):
    out = shutil.copytree(campaign, tmp_path / "out")
    for name, branching_px in (("T2", 16), ("T5", 32)):
        labels = stripes(branching_px)
        truth = np.where(labels == 3, 2, labels)  # what the masks call sand is Porites
        answer_audit(next(out.glob(f"*{name}*")), 90, lambda point, truth=truth: truth[point.y, point.x])
    site = refresh_campaign(out).sites.iloc[0]
    assert site["cover_evidence"] == "audit"
    assert 35 < site["model_ci95_low_pct"] < 50 < site["model_ci95_high_pct"] < 65
    long = pd.read_csv(out / "cover_long.csv")
    assert set(long["evidence"]) == {"audit"}
    assert (long["ci95_high_pct"][long["class"] == "sand"] < 10).all()
    assert cli("export", out, "mermaid", "--out", tmp_path / "m.csv").exit_code == 0
    points = pd.read_csv(tmp_path / "m.csv").groupby("Benthic attribute *")["Number of points *"].sum()
    assert 100 * points[["Hard coral", "Porites"]].sum() / points.sum() == pytest.approx(site["cover_pct"], abs=1)


def test_a_cover_that_is_only_a_range_is_not_given_to_mermaid(cli, campaign, tmp_path):
    out = shutil.copytree(campaign, tmp_path / "out")
    survey = next(out.glob("*T2*"))
    edit_series(survey, doubt=0.6)
    report(survey)
    for folder in (out, survey):
        outcome = cli("export", folder, "mermaid", "--out", tmp_path / "m.csv")
        assert (outcome.exit_code, "streamvos audit" in outcome.stderr) == (2, True)
    assert not (tmp_path / "m.csv").exists()


@pytest.mark.parametrize(("found_share", "cover_pct"), [(0.3, 0.4), (0.0, 12.0), (0.1, 60.0), (0.2, 0.0)])
def test_quadrats_are_raked_to_a_corrected_cover_and_keep_their_order(found_share, cover_pct):
    coral = np.linspace(0, 2 * found_share, 30)
    target = published_shares(cover_pct, {"coral": 100 * found_share}, [MaskClass(1, "coral")])
    counts = whole_points(rake(np.c_[1 - coral, coral], target), 100)
    assert (set(counts.sum(1)), counts.min() >= 0) == ({100}, True)
    assert counts[:, 1].mean() == pytest.approx(cover_pct, abs=0.04)
    assert (np.diff(counts[:, 1]) >= -1).all()


def test_a_transect_is_redone_for_its_own_changes_and_for_no_others(short_video, quick, tmp_path):
    video = shutil.copy(short_video, tmp_path / "a.mp4")
    task = Task([video], tmp_path / "a.streamvos", {"config": quick, "no_3d": True}, {"mask_is": "complete"}, False)
    assert run_task(task).describe() == "done"
    write_mask(tmp_path / "a.mask.png", np.tri(180, 320, dtype=np.uint8))
    assert run_task(task).redone_for == ["masks"]
    assert run_task(task).describe() == "done"
    assert "trim" in run_task(replace(task, shared_options=task.shared_options | {"end": 0.1})).error
    (tmp_path / "a.mask.png").unlink()
    assert "masks" in run_task(task).error
    assert streamvos.open(task.out).summary["labelled_frames"] == 1


def test_the_worker_ends_by_itself_and_so_leaks_nothing(tmp_path):
    earlier = set(multiprocessing.active_children())
    outcomes = run_here([Task([tmp_path / "gone.mp4"], tmp_path / "out", {}, {}, False)], no_progress)
    assert "gone.mp4" in next(outcomes)[1].error
    (worker,) = set(multiprocessing.active_children()) - earlier
    assert (list(outcomes), worker.exitcode) == ([], 0)


def test_a_first_batch_in_which_all_fails_still_says_why(tmp_path):
    transects = assign_folders([Transect("North", "T1", "2024", [tmp_path / "a.mp4"])])
    expedition = compare(transects, {0: Outcome(error="Pass `--mask-is` for <b>it</b>.")}, tmp_path)
    assert "Transects: 1 failed." in " ".join(campaign_lines(expedition))
    assert "Pass <code>--mask-is</code> for &lt;b&gt;it" in expedition.report.read_text("utf-8")


def test_after_an_audit_that_was_too_short_every_remedy_asks_for_more_points(cli, campaign, tmp_path):
    out = shutil.copytree(campaign, tmp_path / "out")
    for name in ("T2", "T5"):
        answer_audit(next(out.glob(f"*{name}*")), 16, lambda point: point.y % 2)
    lines = " ".join(campaign_lines(refresh_campaign(out)))
    refusal = cli("export", out, "mermaid", "--out", tmp_path / "m.csv").stderr
    for text in (lines, refusal, (out / "report.html").read_text("utf-8")):
        assert "--points 128" in text


def test_a_site_of_separate_photos_is_by_photo_beside_videos(campaign, tmp_path):
    out = shutil.copytree(campaign, tmp_path / "out")
    summary = next(out.glob("*T2*")) / "summary.json"
    summary.write_text(json.dumps(json.loads(summary.read_bytes()) | {"layout": "photos"}))
    first, *others = CampaignFile.read(out).transects
    expedition = Campaign.of(out, [first.model_copy(update={"site": "Quadrats"}), *others]).write(tmp_path)
    assert dict(expedition.sites[["site", "cover_basis"]].to_numpy()) == {SITE: "travel", "Quadrats": "photo"}
    assert "by travel, or by photo" in " ".join(campaign_lines(expedition))
