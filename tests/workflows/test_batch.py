import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from cluster import Cluster, kill_tree
from helpers import answer_audit, command, edit_series, encode, wait_for

import streamvos
from streamvos.workflows.batch.expedition import read_transects

NAME = "=cmd|<i>Île $x^$"


@pytest.fixture(scope="module")
def manifest(frames, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trip")
    for name, start in (("a", 0), ("b", 30), ("c", 45), ("d", 80)):
        encode(folder / f"{name}.mp4", [rgb[::2, ::2] for rgb in frames[start:][: 55 if name == "c" else 20]])
    (folder / "broken.mp4").write_bytes(b"\0" * 5000)
    rows = [
        "Site;Transect;Date;Video;Mask;Nav;Start;End;Length (m)",
        f"{NAME};T1;13.05.2024;a.mp4;;;;;0,5",
        f"{NAME};T2;13.05.2024;b.mp4;;;0,2;;",
        f"{NAME};T3;13.05.2024;broken.mp4;;;;;",
        f"{NAME};T1;02.06.2025;c.mp4;;;;;",
        f"{NAME};T2;02.06.2025;d.mp4;;;;0:00.4;",
    ]
    (folder / "trip.csv").write_text("\r\n".join(rows), "utf-8-sig")
    return folder / "trip.csv"


@pytest.fixture(scope="module")
def local(cli, manifest, quick, tmp_path_factory):
    out = tmp_path_factory.mktemp("batch") / "out"
    assert cli("batch", manifest, "--out", out, "--no-3d", "--config", quick).exit_code == 3
    return out


def test_one_bad_file_is_a_row_and_the_rest_are_compared(local):
    table, sites, changes = (pd.read_csv(local / f"{name}.csv") for name in ("transects", "sites", "changes"))
    assert list(table["status"]) == ["done", "done", "failed", "done", "done"]
    assert "broken.mp4" in table["error"][2]
    assert list(table["frames"].dropna()) == [20, 15, 55, 10]
    assert (table["length_m"][0], set(table["cover_basis"].dropna()), table["site"][0]) == (0.5, {"travel"}, f"'{NAME}")
    assert table["reading_pct"][3] == streamvos.open(local / table["results"][3]).summary["cover_by_travel_pct"]
    assert list(sites["date"]) == ["2024-05-13", "2025-06-02"]
    assert changes["model_ci95_low_pct"][0] == pytest.approx(
        table["ci95_low_pct"][3:].mean() - table["ci95_high_pct"][:2].mean(), abs=1e-3
    )


def test_a_batch_in_which_all_fails_keeps_the_earlier_report(cli, manifest, local, tmp_path):
    out = shutil.copytree(local, tmp_path / "out")
    outcome = cli("batch", manifest, "--out", out, "--no-3d", "--preset", "fast")
    assert (outcome.exit_code, "are kept" in outcome.stderr) == (3, True)
    for name in ("report.html", "transects.csv", "sites.csv", "changes.csv"):
        assert (out / name).read_bytes() == (local / name).read_bytes()


def test_a_transect_with_only_a_range_is_done_and_counts_in_its_site(cli, manifest, local, quick, tmp_path, page):
    out = shutil.copytree(local, tmp_path / "my trip")
    folders = [out / name for name in pd.read_csv(out / "transects.csv")["results"].dropna()]
    answer_audit(folders[0], 300, lambda point: "other seabed")
    for folder, doubt in zip(folders, (0.7, 0.01, 0.01, 0.7), strict=True):
        edit_series(folder, doubt=doubt)
        assert cli("report", folder).exit_code == 0
    printed = cli("batch", manifest, "--out", out, "--no-3d", "--config", quick).stdout
    table, sites, changes = (pd.read_csv(out / f"{name}.csv") for name in ("transects", "sites", "changes"))
    table = table[table["status"] == "done"]
    assert list(table["cover_evidence"]) == ["audit", "model", "model", "model"]
    np.testing.assert_allclose(table["cover_pct"], [0, *table["reading_pct"][1:3], np.nan], atol=0.5)
    assert list(sites["transects"]) == [2, 2]
    np.testing.assert_allclose(sites["cover_pct"], [table["cover_pct"][:2].mean(), np.nan], atol=1e-3)
    assert (changes["change_pct"].isna().all(), changes["trend"][0]) == (True, "unclear")
    page.goto((out / "report.html").as_uri())
    page.shoot("batch-wide")
    remedy = page.inner_text("#withheld code")
    assert shlex.split(remedy) == ["streamvos", "audit", str(out)]
    assert remedy in printed
    assert [" to " in cover for cover in page.locator("#transects b").all_inner_texts()] == [0, 0, 0, 0, 1]


def test_the_report_keeps_names_as_text_and_links_to_each_transect(local, page):
    page.goto((local / "report.html").as_uri())
    page.shoot("batch")
    assert NAME in page.inner_text("#changes")
    assert "T3" in page.inner_text(".warnings")
    page.locator("#transects a").first.click()
    assert "a.mp4" in page.inner_text("h1")


def test_the_same_command_skips_what_is_done_and_a_crash_costs_one_transect(manifest, local, quick, tmp_path):
    out = shutil.copytree(local, tmp_path / "out")
    folders = [out / name for name in pd.read_csv(out / "transects.csv")["results"].dropna()]
    written = (folders[0] / "summary.json").stat().st_mtime_ns
    shutil.rmtree(folders[2])
    with command("batch", manifest, "--out", out, "--no-3d", "--config", quick) as process:
        wait_for((folders[2] / ".streamvos-files").exists)
        next(p for p in psutil.Process(process.pid).children() if "spawn_main" in " ".join(p.cmdline())).kill()
        assert process.wait(60) == 3
    assert list(pd.read_csv(out / "transects.csv")["status"]) == ["done", "done", "failed", "failed", "done"]
    assert (folders[0] / "summary.json").stat().st_mtime_ns == written


def test_ray_gives_the_same_table_though_a_worker_is_killed(manifest, local, quick, tmp_path):
    options = ("--out", tmp_path, "--no-3d", "--config", quick)
    with Cluster() as cluster:
        worker = cluster.add_worker()
        with command("batch", manifest, *options, "--ray", cluster.address, env=cluster.environment) as process:
            half_done = wait_for(lambda: list(tmp_path.glob("*T1_2025*/masks.zarr")), 120)
            kill_tree(worker)
            assert not streamvos.open(half_done[0].parent).complete
            cluster.add_worker()
            assert process.wait(180) == 3
    pd.testing.assert_frame_equal(*(pd.read_csv(out / "transects.csv") for out in (tmp_path, local)), atol=0.02)


def test_a_folder_groups_chapters_by_recording_and_sites_by_subfolder(short_video, tmp_path):
    names = [
        "GX010007.MP4",
        "GX010008.MP4",
        "GX020007.MP4",
        "._GX010007.MP4",
        "GL010007.LRV",
        "GOPR0009.MP4",
        "GP010009.MP4",
    ]
    for name in [*(f"North/2024-05-13/{name}" for name in names), "a b.mov", "a_b.mov", "out/x.mp4"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(short_video, tmp_path / name)
    found = read_transects(tmp_path, tmp_path / "out")
    assert {(t.site, t.date, *(video.stem for video in t.videos)) for t in found} == {
        ("", "", "a b"),
        ("", "", "a_b"),
        ("North", "2024-05-13", "GX010007", "GX020007"),
        ("North", "2024-05-13", "GX010008"),
        ("North", "2024-05-13", "GOPR0009", "GP010009"),
    }
    assert len({transect.folder for transect in found}) == 5


@pytest.mark.parametrize(
    ("cells", "dates"),
    [
        (["8/15/2022", "9/1/2022"], ["2022-08-15", "2022-09-01"]),
        (["15/8/22", "9/1/22"], ["2022-08-15", "2022-01-09"]),
        (["2022-08-15 00:00:00", "2023"], ["2022-08-15", "2023"]),
        (["8/3/2022", "9/1/2022"], None),
        (["May", "June"], None),
    ],
)
def test_dates_are_read_one_way_or_refused(tmp_path, cells, dates):
    (path := tmp_path / "m.csv").write_text("site,date,video\n" + "".join(f"../..,{cell},a.mp4\n" for cell in cells))
    if dates is None:
        with pytest.raises(streamvos.InputError, match="has the date"):
            read_transects(path, tmp_path)
    else:
        assert [transect.date for transect in read_transects(path, tmp_path)] == dates
        assert all(Path(t.folder).name == t.folder and t.folder[0] != "." for t in read_transects(path, tmp_path))
