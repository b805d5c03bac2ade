"""From marks and a recording to results, with the recording written straight to disk."""

import json
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import av
import numpy as np
import pandas as pd
import pytest
from helpers import encode, snapshot, write_file
from senders import free_port

import streamvos
from streamvos.config.run_options import RunOptions
from streamvos.core.progress import no_progress
from streamvos.formats.masks.mask_image import write_mask
from streamvos.live.demuxing import demux
from streamvos.live.finish import finish_dive
from streamvos.live.recording_parts import PartWriter
from streamvos.live.session import LiveSession
from streamvos.pipeline import survey_run
from streamvos.pipeline.inputs import RunInputs
from streamvos.store.dive_log import DiveLog, correction_path, marked_transects
from streamvos.store.reader import MaskStore
from streamvos.video.dive_parts import CLOCK_START_S, START_TIME_FILE
from streamvos.video.recording import Recording
from streamvos.workflows.batch.expedition import read_transects

RESTART_S = 60
URL = "udp://127.0.0.1:{}"


@pytest.fixture(scope="module")
def clip(frames, tmp_path_factory):
    """Two seconds."""
    return encode(tmp_path_factory.mktemp("clip") / "clip.mp4", [rgb[::4, ::4] for rgb in frames[:10]], rate=5)


def write_part(recording, clip, start_s):
    with av.open(clip) as container:
        packets = list(demux(container, connection=0))
    part, shift_s = PartWriter(recording, packets[0]), CLOCK_START_S + start_s
    for packet in packets:
        part.write(replace(packet, pts_s=packet.pts_s + shift_s, dts_s=packet.dts_s + shift_s))
    part.close()


@pytest.fixture
def cut_off(clip, quick, tmp_path):
    """Makes an unfinished dive with these marks, whose video is from 0 to 2 s and from 60 to 62 s."""

    def make(*marks_s, **options):
        recording = tmp_path / "dive-07" / "recording"
        for start_s in (0, RESTART_S):
            write_part(recording, clip, start_s)
        log = DiveLog(source="", options=RunOptions.of(config=quick, no_3d=True, **options))
        for number, time_s in enumerate(marks_s):
            (log.end_transect if number % 2 else log.start_transect)(time_s)
        log.write(recording)
        return recording.parent

    return make


def times_s(recording):
    return [round(frame.time_s, 3) for frame in recording.frames()]


def test_a_dive_is_read_on_its_own_clock_however_it_is_named(cut_off):
    recording = cut_off() / "recording"
    (recording / "part-0003.ts").write_bytes(b"G")  # cut off in its first frame
    first, second, third = sorted(recording.glob("part-*"))
    for paths in ([recording.parent], [recording], [second, first, third], [second]):
        inputs = RunInputs.prepare(paths, RunOptions.of(start=60.5, end=61.1))
        assert times_s(inputs.recording) == [60.6, 60.8, 61.0]
    assert times_s(Recording([first, second], one_clock=False))[-1] == 3.8  # as an earlier `run` on the parts stored it
    with pytest.raises(streamvos.InputError, match="recording: no video arrived"):
        Recording([recording], RunOptions.of(start=10, end=20).trim).first_kept_index()


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.avi", "mpeg4")])
def test_the_end_of_a_part_is_on_the_dives_clock(frames, tmp_path, name, codec):
    write_part(tmp_path, encode(tmp_path / name, [frames[0][:64, :64]] * 10, 5, codec, options={"bf": "0"}), RESTART_S)
    assert Recording([tmp_path]).duration_s() == pytest.approx(62, abs=0.25)


def test_marks_are_taken_back_one_at_a_time_and_names_stay_apart():
    log = DiveLog(source="", options=RunOptions())
    log.end_transect(1)
    for time_s in (2, 3):
        log.start_transect(time_s)
    log.end_transect(4)
    log.take_back(4)
    with pytest.raises(streamvos.InputError, match="no longer the last"):
        log.take_back(4)
    log.end_transect(6)
    log.rename(2, " transect  2")
    log.start_transect(8)
    with pytest.raises(streamvos.InputError, match="of its own"):
        log.rename(8, "TRANSECT 2")
    assert [tuple(each.model_dump().values()) for each in log.counted] == [
        ("transect 2", 2, 6),
        ("Transect 3", 8, None),
    ]


def test_a_log_of_format_1_keeps_its_marks(tmp_path):
    stored = {"format_version": 1, "source": "", "options": {"length_m": 5}, "transects_s": [[1, 5.5], [9, None]]}
    write_file(tmp_path / "dive.json", json.dumps(stored))
    log = DiveLog.read(tmp_path)
    assert (log.marks_s, log.in_transect, log.options.length_m) == ([1, 5.5, 9], True, 5)


def test_neither_a_half_second_mark_nor_an_empty_log_spoils_the_results(cut_off, caplog, tmp_path):
    no_fix = write_file(tmp_path / "log.csv", "time,lat,lon\n")
    finish_dive(folder := cut_off(0.5, 1.0, 61.5), no_progress, nav=[no_fix])
    assert "log.csv" in caplog.text
    assert streamvos.open(folder).summary["frames"] == 20
    assert "the whole dive counts" in caplog.text
    assert marked_transects(folder / "recording") == []


def test_a_run_on_a_dive_ignores_what_the_dive_did(cut_off, tmp_path):
    gripper = np.zeros((90, 160), np.uint8)
    gripper[60:] = 1
    write_mask(tmp_path / "gripper.png", gripper)
    folder = cut_off(ignore=tmp_path / "gripper.png")
    assert np.array_equal(RunInputs.prepare([folder], RunOptions.of()).ignored, gripper > 0)


def test_a_logger_may_write_on_while_the_dive_is_finished_and_after(cut_off, tmp_path):
    log = write_file(tmp_path / "depth.csv", "time,depth\n0,17\n1,17\n2,1")  # its buffer ended within a number

    def write_on(*_):
        with log.open("a") as file:
            file.write("7\n2,1")

    finish_dive(folder := cut_off(0.1, 1.9, nav=[log]), write_on)
    write_on()
    moved = folder.rename(tmp_path / "moved")
    assert set(survey_run.report(moved).transect["depth_m"].dropna()) == {17}


def test_each_transect_gets_results_that_a_batch_and_a_later_dive_keep_apart(cli, cut_off, dive, tmp_path):
    folder = cut_off(0.1, 1.5, 10, 20, 55, 70)
    (correction := correction_path(folder / "recording", 60.4)).parent.mkdir()
    write_mask(correction, dive.mask(2)[::4, ::4])
    assert "streamvos reconstruct" in cli("run", folder, "--out", tmp_path / "early").stderr
    finish_dive(folder, no_progress)

    table = pd.read_csv(folder / "transects.csv")
    assert table["status"].tolist() == ["done", "failed", "incomplete"]
    assert "No video arrived" in table["error"][1]
    first, last = (streamvos.open(folder / f"Transect_{number}.streamvos") for number in (1, 3))
    assert (first.frames.tolist(), last.frames.tolist()) == (list(range(1, 8)), list(range(10, 20)))
    assert (first.summary["gaps_s"], last.summary["gaps_s"]) == ([], [[55, 60], [61.8, 70]])
    assert (last.masks[2] == dive.mask(2)[::4, ::4]).all()
    assert MaskStore.open(first.path / "masks.zarr").attributes.model.user_masks.name == "recording.masks"

    manifest = write_file(tmp_path / "trip.csv", "video,transect\ndive-07/recording/part-0002.ts,transect 3\n")
    for source, index in ((tmp_path, 2), (manifest, 0)):
        row = read_transects(source, tmp_path / "batch")[index]
        inputs = RunInputs.prepare(row.videos, RunOptions.of(**row.options))
        assert [frame.index for frame in inputs.recording.frames()] == last.frames.tolist()
        assert (list(inputs.masks), inputs.drawn_in_editor(12)) == ([12], True)

    (folder / "transects.csv").unlink()
    assert "Report:" in cli("report", folder).stdout
    assert pd.read_csv(folder / "transects.csv")[["status", "error"]].equals(table[["status", "error"]])

    before = snapshot(folder)
    with pytest.raises(streamvos.InputError, match="has ended"), LiveSession(URL.format(free_port()), folder):
        pass
    with LiveSession(URL.format(free_port()), folder, overwrite=True):
        pass
    kept = {name.removeprefix("recording/"): content for name, content in before.items()}
    assert snapshot(folder / "recording-1") == kept


@pytest.mark.parametrize(("age_s", "now_s"), [(300, 300), (-5000, 70), (200_000, 70)])
def test_the_clock_of_a_dive_that_is_carried_on_has_run_on_and_never_back(cut_off, age_s, now_s):
    folder = cut_off(1, 30, 70)
    write_file(folder / "recording" / START_TIME_FILE, (datetime.now(UTC) - timedelta(seconds=age_s)).isoformat())
    with LiveSession(URL.format(free_port()), folder) as session:
        session.mark_transect(starting=False)
    *earlier_s, end_s = DiveLog.read(folder / "recording").marks_s
    assert earlier_s == [1, 30, 70]
    assert now_s <= end_s < now_s + 120
