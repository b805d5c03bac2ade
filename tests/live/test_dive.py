import json
import signal
import socket
import threading
import time
import urllib.request

import numpy as np
import pandas as pd
import psutil
import pytest
from helpers import command, encode, overlap, page_url, wait_for, write_file
from playwright.sync_api import expect
from pymavlink.dialects.v20 import ardupilotmega
from senders import free_port, sending

import streamvos
from streamvos.cli.terminal import PARTLY_DONE
from streamvos.formats.masks.mask_image import write_mask
from streamvos.live.dive_folder import live_stores, set_live_masks_aside
from streamvos.live.session import LiveSession
from streamvos.store.dive_log import TELEMETRY
from streamvos.store.reader import MaskStore
from streamvos.video.recording import Recording


@pytest.fixture(scope="module")
def clip(frames, tmp_path_factory):
    return encode(tmp_path_factory.mktemp("clip") / "clip.mp4", frames)


@pytest.fixture(scope="module")
def small_h265(frames, tmp_path_factory):
    path, options = tmp_path_factory.mktemp("clip") / "h265.mp4", {"x265-params": "log-level=none:keyint=5:bframes=0"}
    return encode(
        path, [rgb[::4, ::4] for rgb in frames[::2]], 10, "libx265", options=options | {"preset": "ultrafast"}
    )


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
    return sum(1 for _ in Recording([out]).frames())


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


def test_frames_that_the_analysis_missed_are_filled_in_and_the_rest_kept(
    clip, first_mask, quick, from_file, tmp_path, monkeypatch
):
    def be_busy_for_ten_frames(analysis):
        busy = property(lambda _: 50 <= analysis.analysed + analysis.left_for_later < 60)
        monkeypatch.setattr(type(analysis.propagator), "busy", busy)
        analysis.on_shown = lambda view: shown.update({view.frame.index: (view.cover, analysis.mask_problem)})

    shown = {}
    monkeypatch.setattr("streamvos.live.analysis._MAX_UNRECOGNISED_S", 0.22)
    monkeypatch.setattr("streamvos.live.analysis._LATE_S", np.inf)
    monkeypatch.setattr("streamvos.live.feed._MAX_GROWING_DELAY_S", np.inf)
    with LiveSession(str(clip), tmp_path, mask=first_mask, config=quick, no_3d=True) as session:
        session.analyse(be_busy_for_ten_frames)
        live = MaskStore.open(tmp_path / "masks.zarr")
        assert not live.attributes.complete
        assert live.frames.tolist() == [*range(50), *range(60, 100)]
        (tmp_path / "resume.npz").touch()  # a dive leaves one only if its end falls between keyframes
        set_live_masks_aside(session.folder)
        assert not (tmp_path / "resume.npz").exists()
        live = live_stores(session.folder)[0]
        earlier = {frame: live.mask(frame) for frame in live.frames.tolist()}
        results = session.finish()
    assert_like(results, from_file)
    assert np.isfinite(MaskStore.open(tmp_path / "masks.zarr").series.motion[1:]).all()
    assert sum(np.array_equal(mask, results.masks[frame]) for frame, mask in earlier.items()) >= 89
    assert results.summary["live"]["frames_left_for_later"] == 10
    assert [(cover is None, "behind" in problem) for cover, problem in map(shown.get, (54, 55))] == [
        (False, False),
        (True, True),
    ]


def test_recording_goes_on_when_the_analysis_fails(clip, quick, tmp_path):
    with LiveSession(str(clip), tmp_path, config=quick, no_3d=True) as session:
        session.analyse(lambda analysis: setattr(analysis, "on_shown", lambda _: 1 / 0))
        assert "ZeroDivisionError" in session.problem
        assert session.finish().summary["frames"] == 100


def test_every_frame_of_h265_is_masked_across_a_kill_and_a_second_interrupt(cli, frames, quick, tmp_path):
    options = {"preset": "ultrafast", "crf": "20", "x265-params": "log-level=none:keyint=10"}
    before = encode(tmp_path / "before.mp4", frames[:50], codec="libx265", options=options)
    after = encode(tmp_path / "after.mp4", frames[50:70], codec="libx265", options=options)
    url, out = f"rtp://127.0.0.1:{free_port()}", tmp_path / "dive"
    arguments = ("live", url.replace("rtp", "udp265"), "--out", out, "--config", quick, "--port", 0)
    with command(*arguments) as process:
        page = page_url(process)
        with sending(before, url):
            wait_for(lambda: state(page)["frames_received"] == 50)
        children = psutil.Process(process.pid).children()
    wait_for(lambda: all(child.status() == "zombie" for child in psutil.wait_procs(children, 0.1)[1]))
    assert recorded_frames(out) == 50
    assert "streamvos reconstruct" in cli("report", out).stderr
    with command(*arguments) as process:
        page = page_url(process)
        with sending(after, url):
            wait_for(lambda: state(page)["frames_received"] == 20)
        process.send_signal(signal.SIGINT)
        wait_for(lambda: "ending" in state(page))
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert cli("reconstruct", out).exit_code == 0
    results = streamvos.open(out)
    assert results.frames.tolist() == list(range(70))
    assert all(mask.max() == 1 for mask in results.masks)
    assert len(results.summary["gaps_s"]) == 1
    assert (out / "model" / "coral.ply").exists()


def send_positions(port, stop):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        link, start = ardupilotmega.MAVLink(None), time.time()
        while not stop.wait(0.1):
            message = link.local_position_ned_encode(0, 0.65 * (time.time() - start), 0, 9, 0, 0, 0)
            udp.sendto(message.pack(link), ("127.0.0.1", port))


def assert_shows_a_figure_only_with_a_narrow_interval(page, address):
    real = state(address)
    assert real["cover_evidence"] == "masks"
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


def correct_the_frame_on_screen(page):
    on_screen = page.evaluate("""() => {
        document.querySelector("#freeze").click();
        return document.querySelector("#view").dataset.frame;
    }""")
    expect(page.locator("#editor-status")).to_contain_text(f"Frame {on_screen}: the model's proposal")
    page.keyboard.press("b")
    page.locator("#ink").drag_to(page.locator("#ink"), target_position={"x": 200, "y": 100})
    expect(page.locator("#editor-status")).to_contain_text("your label, saved.")
    page.shoot("live-frozen")
    page.click("#freeze")


def test_two_transects_and_a_correction_outlast_a_kill(page, small_h265, quick, tmp_path):
    port, mavlink, stop, out = free_port(), free_port(), threading.Event(), tmp_path / "dive-07"
    arguments = ("live", f"udp265://127.0.0.1:{port}", "--out", out, "--config", quick, "--no-3d")
    arguments += ("--port", free_port(socket.SOCK_STREAM), "--mavlink", f"udp://127.0.0.1:{mavlink}")

    def wait_until_dive_time(time_s):
        return wait_for(lambda: (now := state(address))["curve"] and now["curve"][-1][0] > time_s and now)

    def mark(button, count, is_open):
        page.click(button)
        now = wait_for(
            lambda: len((now := state(address))["transects"]) == count and now["in_transect"] == is_open and now
        )
        expect(page.locator("#end" if is_open else "#start")).to_be_enabled()
        return now["time_s"]

    threading.Thread(target=send_positions, args=(mavlink, stop), daemon=True).start()
    with command(*arguments) as process:
        page.goto(address := page_url(process))
        expect(page.locator("#link")).to_have_text("Waiting for the sender")
        with sending(small_h265, f"rtp://127.0.0.1:{port}", loops=1000):
            expect(page.locator("#cover")).to_contain_text("%")
            mark("#start", 1, is_open=True)
            mark("#take-back", 0, is_open=False)
            start_s = mark("#start", 1, is_open=True)
            page.locator("#transects input").fill("Reef <b>crest</b>")
            page.keyboard.press("Enter")
            wait_until_dive_time(start_s + 1.2)
            mark("#end", 1, is_open=False)
            page.shoot("live")
            correct_the_frame_on_screen(page)
            before = wait_until_dive_time(mark("#start", 2, is_open=True) + 1.5)
            process.kill()
        expect(page.locator("#link")).to_have_text("streamvos is not running")

    with command(*arguments) as process:
        assert page_url(process) == address
        expect(page.locator("#link")).to_have_text("Waiting for the sender")
        expect(page.locator("#problem")).to_be_hidden()
        after = wait_for(lambda: ((now := state(address))["distance_m"] or 0) > before["distance_m"] and now)
        assert after["time_s"] > before["time_s"] + 1
        assert after["curve"][: len(before["curve"])] == before["curve"]
        assert after["transects"] == before["transects"]
        stop.set()
        mark("#end", 2, is_open=False)
        wait_for(lambda: state(address)["depth_m"] is None)
        page.shoot("live-carried-on")
        with sending(small_h265, f"rtp://127.0.0.1:{port}", loops=1000):
            expect(page.locator("#cover")).to_contain_text("%")
            assert_shows_a_figure_only_with_a_narrow_interval(page, address)
        marks = state(address)["transects"]
        page.click("#end-dive")
        page.shoot("live-question")
        page.click("#confirm")
        expect(page.locator("#ending [data-stage=done]")).to_be_visible(timeout=300_000)
        expect(page.locator("#report")).to_have_text(str(out / "report.html"))
        page.shoot("live-ended")
        assert process.wait(60) == PARTLY_DONE  # the second transect is mostly outage

    table = pd.read_csv(out / "transects.csv")
    assert table["transect"].tolist() == ["Reef <b>crest</b>", "Transect 2"]
    for marked, folder in zip(marks, table["results"], strict=True):
        results = streamvos.open(out / folder)
        trim = {"start": marked["start_s"], "end": marked["end_s"]}
        run = streamvos.run(out, out=tmp_path / folder, **trim, config=quick, preset="live", no_3d=True)
        assert results.frames.tolist() == run.frames.tolist()
        assert results.summary["cover_by_travel_pct"] == pytest.approx(run.summary["cover_by_travel_pct"], abs=0.5)
        assert [path.name for path in MaskStore.open(results.path / "masks.zarr").attributes.survey.nav] == [TELEMETRY]
    assert results.summary["gaps_s"][-1] == pytest.approx([results.coverage["time_s"].max(), marked["end_s"]], abs=0.01)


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
        with session.marking() as log:
            log.start_transect(0.08)
            log.end_transect(1.2)
        session.analyse()
        results = session.finish()
    assert (list(results.frames), results.summary["labelled_frames"]) == ([2, 3, 4, 5], 0)


def test_the_view_does_not_learn_from_a_mask_that_contradicts_the_model(dive, frames, tmp_path):
    clip = encode(tmp_path / "a.mp4", [rgb[::2, ::2] for rgb in frames[:4]])
    write_mask(tmp_path / "a.mask.png", 1 - dive.mask(0))
    config = write_file(tmp_path / "a.toml", "[segment]\ndetail_pixels = 230000\nmotion_pixels = 20000\n")
    analyses = []
    with LiveSession(str(clip), tmp_path / "out", config=config) as session:
        session.analyse(analyses.append)
    (analysis,) = analyses
    assert "inverted" in analysis.given_masks.problem
    assert analysis.shown.cover.evidence == "model"
    assert overlap(analysis.shown.mask.mask, dive.mask(analysis.shown.frame.index)[::2, ::2]) > 0.6
