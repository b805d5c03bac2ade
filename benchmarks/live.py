"""`streamvos live` with a real RTP sender on loopback: python live.py [accuracy] [faults] [endurance]"""

import json
import shutil
import signal
import sys
import threading
import time
import urllib.request
from contextlib import suppress

import numpy as np
import psutil
from clips import as_a_camera_sends
from common import CLIPS, TRANSECTS, WORK, j_and_f, show
from helpers import command, page_url, wait_for
from senders import free_port, lossy_link, sending

import streamvos
from streamvos.live.recording_parts import parts_in
from streamvos.live.session import LiveSession

OUT = WORK / "live"


def fresh():
    shutil.rmtree(OUT, ignore_errors=True)
    return f"rtp://127.0.0.1:{free_port()}"


def dive(clip, **options):
    """The results, and the provisional mask that was on show at each frame."""
    url, shown, video = fresh(), {}, as_a_camera_sends(clip)

    def send():
        with sending(video, url) as sender:
            sender.wait()
        time.sleep(0.3)
        session.stop()

    def ready(analysis):
        analysis.on_shown = lambda view: shown.update({view.frame.index: view.mask})
        threading.Thread(target=send).start()

    with LiveSession(url, OUT, mask=TRANSECTS / "masks" / clip / "00000.png", no_3d=True, **options) as session:
        session.analyse(ready)
        results = session.finish()
    return results, lambda frame: shown[max(f for f in shown if f <= frame)].mask


def accuracy():
    rows = []
    for clip in CLIPS:
        results, provisional = dive(clip)
        mask, parts = TRANSECTS / "masks" / clip / "00000.png", parts_in(OUT / "recording")
        run = streamvos.run(parts, mask, WORK / "live-run", no_3d=True, preset="live", overwrite=True)
        frames = range(5, len(run.frames), 10)
        rows.append(
            [j_and_f(clip, masks, frames) for masks in (run.masks.__getitem__, results.masks.__getitem__, provisional)]
        )
        for name, value in zip(("run", "stored", "provisional"), rows[-1], strict=True):
            show(f"{clip}: J&F, {name}", value)
    run, stored, provisional = np.mean(rows, 0)
    show("Mean J&F of run on the recordings", run)
    show("Mean J&F, stored", stored, ">=", run - 1)
    show("Mean J&F, provisional", provisional, ">=", run - 6)


def state(page):
    with urllib.request.urlopen(f"{page}state") as response:
        return json.load(response)


def finish(process):
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    return streamvos.open(OUT)


def faults():
    video = as_a_camera_sends("clear-b")
    with command("live", url := fresh(), "--out", OUT, "--no-3d", "--port", 0) as process:
        page = page_url(process)
        for _ in range(6):
            before = state(page)["frames_received"]
            with sending(video, url):
                wait_for(lambda before=before: state(page)["frames_received"] > before + 30)
            time.sleep(0.7)
        received, summary = state(page)["frames_received"], finish(process).summary
    show("Five restarts: gaps in the summary", len(summary["gaps_s"]), ">=", 5)
    show("Five restarts: frames with a mask, of those received", summary["frames"] / received, ">=", 0.97)
    port = int((url := fresh()).rsplit(":")[-1])
    with command("live", url, "--out", OUT, "--no-3d", "--port", 0) as process, lossy_link(port, 0.02) as lossy:
        page_url(process)
        with sending(video, f"rtp://127.0.0.1:{lossy}") as sender:
            sender.wait()
        summary = finish(process).summary
    show("2% packet loss: share of frames with a mask", summary["frames"] / 250)
    show("2% packet loss: damaged packets in the summary", summary["damaged_packets"], ">=", 1)
    show("2% packet loss: seabed left out of the cover, %", summary["damage"]["left_out_pct"])
    with command("live", url := fresh(), "--out", OUT, "--no-3d", "--port", 0) as process:
        page = page_url(process)
        with sending(video, url):
            received = wait_for(lambda: (count := state(page)["frames_received"]) > 100 and count)
            for each in [*psutil.Process(process.pid).children(), process]:
                each.kill()
    with command("reconstruct", OUT) as process:
        assert process.wait() == 0
    show("kill -9 of both processes: seconds lost", (received - streamvos.open(OUT).summary["frames"]) / 25, "<=", 2)


def watch(page, done):
    """Asks for pictures as often as the pilot's page does."""
    after = -1
    while not done.wait(0.04):
        with suppress(OSError), urllib.request.urlopen(f"{page}view.jpg?after={after}") as response:
            after = response.headers.get("X-Frame", after)


def endurance(loops=30, *options):
    video, done, memory_gb = as_a_camera_sends("clear-b", there_and_back=True), threading.Event(), []
    with command("live", url := fresh(), "--out", OUT, "--no-3d", "--port", 0, *options) as process:
        threading.Thread(target=watch, args=(page := page_url(process), done)).start()
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
        with sending(video, url, loops) as sender:
            while sender.poll() is None:
                time.sleep(1)
                memory_gb.append(sum(each.memory_info().rss for each in family) / 1e9)
        done.set()
        live, start = state(page), time.perf_counter()
        results = finish(process)
    show("Frames recorded and given a mask, of those sent", len(results.frames) / (500 * loops), ">=", 1)
    show("Frames left for the end", live["frames_left_for_later"])
    show("Delay, median, ms", live["delay_ms_median"])
    show("Delay, 99th percentile, ms", live["delay_ms_p99"], "<=", 200)
    show("Seconds to finish after Ctrl-C, without 3D", time.perf_counter() - start)
    if len(memory_gb) > 180:
        show("Peak memory in the second minute, GB", second := max(memory_gb[60:120]))
        show("Peak memory in the last minute, GB", max(memory_gb[-60:]), "<=", 1.05 * second)
    return live["delay_ms_p99"]


if __name__ == "__main__":
    for part in sys.argv[1:] or ["accuracy", "faults", "endurance"]:
        globals()[part]()
