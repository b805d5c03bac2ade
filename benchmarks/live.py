"""`streamvos live` with a real RTP sender on loopback: python live.py [accuracy] [faults] [endurance]"""

import json
import shutil
import signal
import threading
import time
import urllib.request
from contextlib import suppress
from urllib.parse import urlsplit

import pandas as pd
import psutil
from clips import as_a_camera_sends, clip_pictures, kept
from common import CLIP_FRAME_RATE, CLIPS, WORK, j_and_f, run_parts, show, true_mask_path
from helpers import command, encode, page_url, wait_for
from senders import free_port, lossy_link, sending

import streamvos
from streamvos.live.session import LiveSession

OUT = WORK / "live"
CLIP = "clear-b"
"""For the faults and the endurance."""
CLIP_FRAMES = 250


def fresh():
    """Removes the last dive's results, and returns an RTP address on a free port."""
    shutil.rmtree(OUT, ignore_errors=True)
    return f"rtp://127.0.0.1:{free_port()}"


def live_command(url, *options):
    """Makes a context in which `streamvos live` runs, without 3D."""
    return command("live", url, "--out", OUT, "--no-3d", "--port", 0, *options)


def dive(clip, **options):
    """Streams a clip to a live session. Returns its results, and a function for the mask on show at each frame."""
    url = fresh()
    video = as_a_camera_sends(clip)
    shown = {}

    def send():
        with sending(video, url) as sender:
            sender.wait()
        time.sleep(0.3)
        session.stop()

    def start_sending(analysis):
        analysis.on_shown = lambda view: shown.update({view.frame.index: view.mask})
        threading.Thread(target=send).start()

    def provisional_mask(frame):
        last_shown = max(number for number in shown if number <= frame)
        return shown[last_shown].mask

    with LiveSession(url, OUT, mask=true_mask_path(clip, 0), no_3d=True, **options) as session:
        session.analyse(start_sending)
        results = session.finish()
    return results, provisional_mask


def accuracy():
    """Scores a dive's stored and provisional masks beside those of an ordinary run on its recording."""
    rows = []
    for clip in CLIPS:
        results, provisional_mask = dive(clip)
        mask = true_mask_path(clip, 0)
        run = streamvos.run(OUT, mask, WORK / "live-run", no_3d=True, preset="live", overwrite=True)
        frames = range(5, len(run.frames), 10)
        readers = {"run": run.masks.__getitem__, "stored": results.masks.__getitem__, "provisional": provisional_mask}
        scores = {name: j_and_f(clip, mask_of, frames) for name, mask_of in readers.items()}
        for name, score in scores.items():
            show(f"{clip}: J&F, {name}", score)
        covers_pct = [each.summary["cover_by_travel_pct"] for each in (results, run)]
        show(f"{clip}: stored cover against that of run, points", abs(covers_pct[0] - covers_pct[1]), "<=", 0.5)
        rows.append(scores)
    means = pd.DataFrame(rows).mean()
    show("Mean J&F of run on the recordings", means["run"])
    show("Mean J&F, stored", means["stored"], ">=", means["run"] - 1)
    show("Mean J&F, provisional", means["provisional"], ">=", means["run"] - 6)


def state(page):
    """Fetches the state that the pilot's page shows."""
    with urllib.request.urlopen(f"{page}state") as response:
        return json.load(response)


def frames_received(page):
    """Fetches the number of frames that have arrived."""
    return state(page)["frames_received"]


def wait_for_frames(page, count):
    """Waits until this many more frames have arrived."""
    before = frames_received(page)
    wait_for(lambda: frames_received(page) > before + count)


def finish(process):
    """Ends a dive with Ctrl-C, and opens its results."""
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    return streamvos.open(OUT)


def sender_restarts(video):
    """Kills the sender and starts it again, five times."""
    url = fresh()
    with live_command(url) as process:
        page = page_url(process)
        for _ in range(6):
            with sending(video, url):
                wait_for_frames(page, 30)
            time.sleep(0.7)
        received = frames_received(page)
        summary = finish(process).summary
    show("Five restarts: gaps in the summary", len(summary["gaps_s"]), ">=", 5)
    show("Five restarts: frames with a mask, of those received", summary["frames"] / received, ">=", 0.97)


def packet_loss(video):
    """Sends the video over a link that drops 2% of the packets."""
    url = fresh()
    with live_command(url) as process, lossy_link(urlsplit(url).port, 0.02) as lossy_port:
        page_url(process)
        with sending(video, f"rtp://127.0.0.1:{lossy_port}") as sender:
            sender.wait()
        summary = finish(process).summary
    show("2% packet loss: share of frames with a mask", summary["frames"] / CLIP_FRAMES)
    show("2% packet loss: damaged packets in the summary", summary["damaged_packets"], ">=", 1)
    show("2% packet loss: seabed left out of the cover, %", summary["damage"]["left_out_pct"])


def killed_dive(video):
    """Kills the command and its recorder during a dive, then finishes the results from what is on disk."""
    url = fresh()
    with live_command(url) as process:
        page = page_url(process)
        children = psutil.Process(process.pid).children()
        with sending(video, url):
            wait_for_frames(page, 100)
            received = frames_received(page)
            for victim in (*children, process):
                victim.kill()
    with command("reconstruct", OUT) as process:
        assert process.wait() == 0
    frames_lost = received - streamvos.open(OUT).summary["frames"]
    show("kill -9 of both processes: seconds lost", frames_lost / CLIP_FRAME_RATE, "<=", 2)


def h265_across_a_kill():
    """Sends H.265 once before and once after a kill -9 of the command, and counts the frames that get a mask."""
    pictures = (picture.rgb() for picture in clip_pictures(CLIP))
    options = {"preset": "ultrafast", "x265-params": "log-level=none:keyint=25"}
    video = kept(f"{CLIP}-h265.mp4", lambda path: encode(path, pictures, codec="libx265", options=options))
    url = fresh()
    for is_killed in (True, False):
        with live_command(url.replace("rtp", "udp265")) as process:
            page = page_url(process)
            with sending(video, url):
                wait_for(lambda page=page: frames_received(page) == CLIP_FRAMES)
            if not is_killed:
                summary = finish(process).summary
    show("H.265 across a kill: frames with a mask, of those sent", summary["frames"] / (2 * CLIP_FRAMES), ">=", 1)


def faults():
    """Measures what a dive loses to restarts of the sender, to packet loss and to a kill."""
    h265_across_a_kill()
    video = as_a_camera_sends(CLIP)
    sender_restarts(video)
    packet_loss(video)
    killed_dive(video)


def watch(page, done):
    """Asks for pictures as often as the pilot's page does, until the event `done` is set."""
    last_frame = -1
    while not done.wait(0.04):
        with suppress(OSError), urllib.request.urlopen(f"{page}view.jpg?after={last_frame}") as response:
            last_frame = response.headers.get("X-Frame", last_frame)


def endurance(loops=30, *options):
    """Measures delay and memory over 20 s loops, with the page open. Returns the 99th percentile delay in ms."""
    video = as_a_camera_sends(CLIP, there_and_back=True)
    url = fresh()
    done = threading.Event()
    memory_gb_by_second = []
    with live_command(url, *options) as process:
        page = page_url(process)
        threading.Thread(target=watch, args=(page, done), daemon=True).start()
        parent = psutil.Process(process.pid)
        processes = [parent, *parent.children()]
        with sending(video, url, loops) as sender:
            while sender.poll() is None:
                time.sleep(1)
                memory_gb_by_second.append(sum(each.memory_info().rss for each in processes) / 1e9)
        done.set()
        last_state = state(page)
        start = time.perf_counter()
        results = finish(process)
        finishing_s = time.perf_counter() - start
    frames_sent = 2 * CLIP_FRAMES * loops
    show("Frames recorded and given a mask, of those sent", len(results.frames) / frames_sent, ">=", 1)
    show("Frames left for the end", last_state["frames_left_for_later"])
    show("Delay, median, ms", last_state["delay_ms_median"])
    show("Delay, 99th percentile, ms", last_state["delay_ms_p99"], "<=", 200)
    show("Seconds to finish after Ctrl-C, without 3D", finishing_s)
    if len(memory_gb_by_second) > 180:
        second_minute_gb = max(memory_gb_by_second[60:120])
        show("Peak memory in the second minute, GB", second_minute_gb)
        show("Peak memory in the last minute, GB", max(memory_gb_by_second[-60:]), "<=", 1.05 * second_minute_gb)
    return last_state["delay_ms_p99"]


if __name__ == "__main__":
    run_parts(accuracy, faults, endurance)
