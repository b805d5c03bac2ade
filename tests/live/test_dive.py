import json
import signal
import socket
import threading
import time
import urllib.request

import numpy as np
import psutil
import pytest
from helpers import command, encode, overlap, page_url, wait_for
from playwright.sync_api import expect
from pymavlink.dialects.v20 import ardupilotmega
from senders import free_port, sending

import streamvos
from streamvos.config.run_options import RunOptions
from streamvos.formats.masks.mask_image import read_mask_image, write_mask
from streamvos.live.dive_log import DiveLog
from streamvos.live.recording_parts import parts_in
from streamvos.live.session import LiveSession
from streamvos.store.reader import MaskStore
from streamvos.video.recording import Recording


@pytest.fixture(scope="module")
def clip(frames, tmp_path_factory):
    return encode(tmp_path_factory.mktemp("clip") / "clip.mp4", frames)


@pytest.fixture(scope="module")
def first_mask(dive, clip):
    write_mask(path := clip.with_name("first.png"), dive.mask(0))
    return path


@pytest.fixture(scope="module")
def from_file(clip, first_mask, quick, tmp_path_factory):
    return streamvos.run(clip, first_mask, tmp_path_factory.mktemp("run"), no_3d=True, preset="live", config=quick)


def state(url):
    with urllib.request.urlopen(f"{url}state") as response:
        return json.load(response)


def recorded_frames(out):
    return sum(1 for _ in Recording(parts_in(out / "recording"), one_clock=True).frames())


def assert_like(results, reference):
    assert results.complete
    assert results.masks.shape == reference.masks.shape
    assert np.mean(results.masks[:] == reference.masks[:]) > 0.96
    for name in ("cover_by_travel_pct", "duration_s"):
        assert results.summary[name] == pytest.approx(reference.summary[name], rel=0.05)


def test_a_rehearsal_gives_the_same_results_as_run(cli, clip, first_mask, quick, from_file, tmp_path):
    options = ("--mask", first_mask, "--config", quick, "--out", tmp_path, "--port", 0)
    assert cli("live", clip, *options).exit_code == 0
    assert_like(results := streamvos.open(tmp_path), from_file)
    assert results.summary["segments"] == 1
    assert cli("live", clip, *options).exit_code == 2
    assert recorded_frames(tmp_path) == 100


def test_frames_that_the_analysis_missed_are_filled_in_and_the_rest_kept(clip, first_mask, quick, from_file, tmp_path):
    shown = []

    def stall(view):
        shown.append(view.frame.index)
        if view.frame.index >= 50 > ([0, *shown])[-2]:
            time.sleep(0.7)

    with LiveSession(str(clip), tmp_path, mask=first_mask, config=quick, no_3d=True) as session:
        session.analyse(lambda analysis: setattr(analysis, "on_shown", stall))
        live = MaskStore.open(tmp_path / "masks.zarr")
        assert not live.attributes.complete
        assert np.diff(shown).max() > 8
        assert np.diff(live.frames).max() > 8
        earlier = {frame: live.mask(frame) for frame in live.frames.tolist()}
        results = session.finish()
    assert_like(results, from_file)
    assert np.isfinite(MaskStore.open(tmp_path / "masks.zarr").series.motion[1:]).all()
    assert sum(np.array_equal(mask, results.masks[frame]) for frame, mask in earlier.items()) >= 10


def test_recording_goes_on_when_the_analysis_fails(clip, quick, tmp_path):
    with LiveSession(str(clip), tmp_path, config=quick, no_3d=True) as session:
        session.analyse(lambda analysis: setattr(analysis, "on_shown", lambda _: 1 / 0))
        assert "ZeroDivisionError" in session.problem
        assert session.finish().summary["frames"] == 100


def test_a_killed_dive_is_carried_on_and_a_second_interrupt_loses_nothing(cli, clip, quick, tmp_path):
    url = f"rtp://127.0.0.1:{free_port()}"
    arguments = ("live", url, "--out", tmp_path, "--config", quick, "--port", 0)
    with sending(clip, url, loops=100):
        with command(*arguments) as process:
            page = page_url(process)
            received = wait_for(lambda: (count := state(page)["frames_received"]) > 60 and count)
            children = psutil.Process(process.pid).children()
        assert not psutil.wait_procs(children, 5)[1] or all(c.status() == "zombie" for c in children)
        assert (before := recorded_frames(tmp_path)) >= received
        assert "streamvos reconstruct" in cli("report", tmp_path).stderr
        with command(*arguments) as process:
            page = page_url(process)
            wait_for(lambda: state(page)["frames_received"] > 25)
            process.send_signal(signal.SIGINT)
            time.sleep(0.1)
            process.send_signal(signal.SIGINT)
            assert process.wait(2) == 130
    assert cli("reconstruct", tmp_path).exit_code == 0
    results = streamvos.open(tmp_path)
    assert results.summary["frames"] == recorded_frames(tmp_path) > before + 25
    assert results.masks[:].max() == 1
    assert len(results.summary["gaps_s"]) == 1
    assert (tmp_path / "model" / "coral.ply").exists()


def send_positions(port, stop):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        link, start = ardupilotmega.MAVLink(None), time.time()
        while not stop.wait(0.1):
            message = link.local_position_ned_encode(0, 0.65 * (time.time() - start), 0, 9, 0, 0, 0)
            udp.sendto(message.pack(link), ("127.0.0.1", port))


def assert_shows_a_figure_only_with_a_narrow_interval(page, address):
    real = state(address)
    assert real["cover_evidence"] == "model"
    assert all((cover is None) == (round(high - low, 2) > 20) for _, cover, low, high in real["curve"])
    for cover, limits, text in ((31.0, [27.5, 36.2], "31%"), (None, [12.6, 48.1], "12 to 49%")):
        curve = [[time_s, cover, *limits] for time_s in range(60)]
        chosen = real | {"cover_pct": cover, "cover_ci95_pct": limits, "curve": curve}
        page.route("**/state", lambda route, _, chosen=chosen: route.fulfill(json=chosen))
        expect(page.locator("#cover")).to_have_text(text)
        expect(page.locator("#interval" if cover else "#remedy")).to_be_visible()
        expect(page.locator("#remedy" if cover else "#interval")).to_be_hidden()
        page.shoot(f"live-{text}")
        page.unroute("**/state")


def test_the_pilot_marks_a_transect_and_corrects_a_frame(page, clip, quick, tmp_path):
    url, mavlink, stop = f"udp://127.0.0.1:{free_port()}", free_port(), threading.Event()
    options = ("--out", tmp_path, "--config", quick, "--no-3d", "--port", 0, "--mavlink", f"udp://127.0.0.1:{mavlink}")
    with command("live", url, *options) as process:
        page.goto(address := page_url(process))
        expect(page.locator("#link")).to_have_text("Waiting for the sender")
        threading.Thread(target=send_positions, args=(mavlink, stop), daemon=True).start()
        with sending(clip, url.replace("udp", "rtp"), loops=100):
            expect(page.locator("#cover")).to_contain_text("%")
            wait_for(lambda: state(address)["time_s"] > 1)
            page.click("#start")
            wait_for(lambda: state(address)["in_transect"] and state(address)["distance_m"] > 1)
            page.shoot("live")
            assert int(page.get_attribute("#view", "data-frame")) > 25
            assert_shows_a_figure_only_with_a_narrow_interval(page, address)
            page.keyboard.press("f")
            expect(page.locator("#editor-status")).to_contain_text("proposal")
            page.keyboard.press("b")
            page.locator("#ink").drag_to(page.locator("#ink"), target_position={"x": 200, "y": 100})
            expect(page.locator("#editor-status")).to_contain_text("your label, saved.")
            page.shoot("live-frozen")
            page.click("#freeze")
            page.click("#end")
            ((start_s, end_s),) = wait_for(lambda: not (now := state(address))["in_transect"] and now["transects_s"])
            wait_for(lambda: state(address)["time_s"] > end_s + 0.5)
        expect(page.locator("#link")).to_contain_text("Link lost")
        page.shoot("live-lost")
        stop.set()
        process.send_signal(signal.SIGINT)
        assert process.wait(90) == 0
    results = streamvos.open(tmp_path)
    times = results.coverage["time_s"]
    assert (times.iloc[0], times.iloc[-1]) == pytest.approx((start_s, end_s - 0.04), abs=0.01)
    assert results.frames[0] == round(start_s * 25)
    (correction,) = (tmp_path / "recording" / "recording.masks").glob("*.png")
    stored = results.masks[int(correction.stem) - results.frames[0]]
    assert overlap(stored, read_mask_image(correction).values) == 1
    assert [path.name for path in MaskStore.open(tmp_path / "masks.zarr").attributes.survey.nav] == ["navigation.tlog"]


def test_only_marked_transects_count():
    dive = DiveLog(source="", options=RunOptions())
    for starting, time_s in ((False, 1), (True, 2), (True, 3), (False, 4), (True, 6), (False, 6), (True, 8)):
        dive.mark(starting, time_s)
    assert [t for t in range(10) if dive.trimmed(dive.options).keeps(t)] == [2, 3, 8, 9]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["srt://127.0.0.1:9"], "no source that can be read"),
        (["rtp://127.0.0.1"], "is not a UDP port"),
        (["CLIP", "--device", "cuda:99"], "is not available"),
        (["CLIP", "--token", "short"], "A token is at least"),
    ],
)
def test_bad_input(cli, clip, tmp_path, arguments, named):
    outcome = cli("live", *(clip if a == "CLIP" else a for a in arguments), "--out", tmp_path / "out", "--port", 0)
    assert (outcome.exit_code, named in outcome.stderr) == (2, True)


def test_a_dive_is_recorded_though_its_model_does_not_load(clip, tmp_path):
    url, model = f"rtp://127.0.0.1:{free_port()}", tmp_path / "broken.safetensors"
    model.write_text("no model")
    with LiveSession(url, tmp_path / "out", model=model) as session, sending(clip, url):
        threading.Thread(target=lambda: (wait_for(lambda: session.feed.frames_received >= 20), session.stop())).start()
        session.analyse()
    assert "is not a model" in session.problem
    assert recorded_frames(tmp_path / "out") >= 20


@pytest.mark.parametrize("given", ["drawn.png", "masks"])
def test_given_masks_stay_on_their_frames_whatever_is_marked_or_never_arrives(
    short_video, dive, quick, tmp_path, given
):
    (tmp_path / "masks").mkdir()
    for name in ("drawn.png", "masks/00000.png", "masks/00900.png"):
        write_mask(tmp_path / name, dive.mask(0))
    options = {"mask": tmp_path / given, "mask_is": "complete", "config": quick, "no_3d": True}
    with LiveSession(str(short_video), tmp_path / "out", **options) as session:
        session.dive.mark(True, 0.08)
        session.dive.write(session.folder)
        session.analyse()
        results = session.finish()
    assert (list(results.frames), results.summary["labelled_frames"]) == ([2, 3, 4, 5], 0)
