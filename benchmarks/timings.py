"""Every command, on inputs that nothing was tuned on.

python timings.py [small] [python] [long] [long_model] [large] [training]

The footage is the real clip and the project's own renders. `long_model` and `large` read the run that `long` leaves.
"""

import shutil
import subprocess
import sys
import time

import numpy as np
from clips import CAMERA, encode, kept, looped
from common import REAL, WORK, show, streamvos
from helpers import command, page_url
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import streamvos as api
from streamvos.core.images import resize_labels
from streamvos.formats.masks.mask_image import write_mask
from streamvos.video.recording import Recording
from streamvos.workflows.demo.rendered_dive import RenderedDive
from streamvos.workflows.demo.synthetic_reef import make_reef

OUT, LONG = WORK / "timings", WORK / "ten-minutes"
HD = (1280, 720)
FIRST_MASK = """
import sys, streamvos
from streamvos.video.recording import Recording
from pathlib import Path
streamvos.Propagator().push(next(Recording([Path(sys.argv[1])]).frames()).picture).provisional.mask
import os; os._exit(0)
"""


def real_pictures(size, count=210):
    return (frame.picture.rgb(size) for frame in Recording([REAL]).frames_at(range(count)))


def real(name, size, rate=25, frames=50, **how):
    return kept(name, lambda path: encode(path, real_pictures(size, frames), rate, colorspace=1, **how))


def ten_minutes():
    def make(path):
        pictures = list(real_pictures(HD))
        encode(path, pictures + pictures[::-1], options=CAMERA, colorspace=1)

    return looped(kept("real-and-back.mp4", make), 600)


def rendered(name, length_m):
    return kept(name, lambda path: RenderedDive(make_reef(6, seed=11), np.linspace(0, length_m, 50)).write_video(path))


def photos(count, size, folder=None):
    (folder := folder or OUT / f"photos-{count}").mkdir()
    for frame in Recording([REAL]).frames_at(range(0, 200, 20)):
        Image.fromarray(frame.picture.rgb(size)).save(folder / f"{frame.index // 20}.jpg", quality=92)
    for index in range(10, count):
        (folder / f"{index}.jpg").symlink_to(folder / f"{index % 10}.jpg")
    return folder


def timed(title, *arguments):
    seconds, _ = streamvos(*arguments)
    show(f"{title}: seconds", seconds)
    return seconds


def call(title, work, *target):
    start = time.perf_counter()
    work()
    show(f"{title}: seconds", seconds := time.perf_counter() - start, *target)
    return seconds


def run(title, video, *options, out=OUT / "run"):
    timed(f"run --no-3d, {title}", "run", video, "--out", out, "--overwrite", "--no-3d", *options)
    show("  of which segmenting", seconds := api.open(out).summary["timings_s"]["segment"])
    return seconds


def evaluate(title, folder):
    timed(f"export davis, {title}", "export", folder, "davis", "--out", masks := OUT / f"davis-{title}")
    seconds = timed(f"eval, {title}", "eval", folder, masks)
    show("  frames/s, start-up included", len(api.open(folder).frames) / seconds, ">=", 50)


def pages(title, video, folder):
    """In Chromium. Both commands get a folder of their own to write in."""
    audited, last = shutil.copytree(folder, OUT / f"audit-{title}"), len(api.open(folder).frames) - 1
    with sync_playwright() as tool:
        page = tool.chromium.launch(executable_path=shutil.which("chromium")).new_page()

        def until(selector, words):
            page.wait_for_function(
                "([s, w]) => document.querySelector(s).textContent.includes(w)", arg=[selector, words]
            )

        def answer(count):
            for number in range(2, count + 2):
                page.keyboard.press("1")
                until("#count", f"{number} of")

        def go_to(frame):
            with page.expect_response(f"**/frames/{frame}.jpg*"):
                page.fill("#scrub", str(frame))

        call(f"Opening the report, {title}", lambda: page.goto((folder / "report.html").as_uri()))
        with command("audit", audited, "--port", 0) as process:
            call(f"audit, to its first point, {title}", lambda: (page.goto(page_url(process)), until("#count", "1 of")))
            call("  its first 20 answers, with no pause", lambda: answer(20))
        with command("label", video, "--out", OUT / f"labels-{title}", "--port", 0) as process:
            call(
                f"label, to its proposal, {title}",
                lambda: (page.goto(page_url(process)), until("#editor-status", "proposal")),
            )
            expect(page.locator("#editor-status")).to_contain_text("Ready", timeout=60_000)
            call("  going to the last frame", lambda: go_to(last))


def on_results(title, video, folder):
    for name in ("report", "points"):
        timed(f"{name}, {title}", name, folder)
    for kind, name in (("overlay", f"{title}.mp4"), ("colmap", f"colmap-{title}"), ("coralnet", f"points-{title}")):
        timed(f"export {kind}, {title}", "export", folder, kind, "--out", OUT / name)
    evaluate(title, folder)
    call(f"streamvos.open and its tables, {title}", lambda: (r := api.open(folder), r.coverage, r.transect, r.summary))
    masks = api.open(folder).masks
    call("  100 masks at random", lambda: [masks[row] for row in np.random.default_rng(0).choice(masks.shape[0], 100)])
    timed(f"The same run again, {title}", "run", video, "--out", folder, "--no-3d")
    pages(title, video, folder)


def small():
    show("--help: seconds", min(streamvos("--help")[0] for _ in range(3)), "<=", 0.3)
    run("2 s of 480p", real("real-480.mp4", (854, 480)))
    run("2 s of 1080p60", real("real-1080.mp4", (1920, 1080), 60, 120))
    hd_s = run("2 s of 720p", hd := real("real-720.mp4", HD))
    hevc = {"preset": "ultrafast", "x265-params": "log-level=0"}
    uhd = real("real-4k.mp4", (3840, 2160), codec="libx265", options=hevc)
    decode_s = call("Decoding 2 s of 4K HEVC", lambda: sum(1 for _ in Recording([uhd]).frames()))
    show("  against its decode and twice the 720p time", run("2 s of 4K HEVC", uhd), "<=", decode_s + 2 * hd_s)
    run("2 s of 720p, benthic", hd, "--model", "benthic")
    run("2 s of a hover", rendered("hover.mp4", 0.02))
    run("2 s at 2 m/s", rendered("fast.mp4", 4))
    video = real("real-720-whole.mp4", HD, 30, 210)
    for count in (1, 20):
        write_mask(OUT / "mask.png", resize_labels(np.arange(40, dtype=np.uint8).reshape(5, 8) % (count + 1), HD))
        run(f"7 s of 720p, a mask of {count} classes", video, "--mask", OUT / "mask.png")
    evaluate("20 classes", OUT / "run")
    seconds = timed("run with 3D, 7 s of 720p", "run", video, "--out", OUT / "whole")
    show("  over the clip's duration", seconds / api.open(OUT / "whole").summary["duration_s"], "<=", 2)
    timed("reconstruct, 7 s", "reconstruct", OUT / "whole")
    on_results("7 s", video, OUT / "whole")
    (trip := OUT / "trip").mkdir()
    for name in "abc":
        shutil.copy(hd, trip / f"{name}.mp4")
    timed("batch --no-3d, three times 2 s of 720p", "batch", trip, "--out", OUT / "batch", "--no-3d")
    timed("classify, 10 photos of 4032x3024", "classify", photos(10, (4032, 3024)), "--out", OUT / "classified")
    timed("doctor", "doctor")
    timed("demo", "demo", "--out", OUT / "demo")


def python():
    hd, pictures = real("real-720.mp4", HD), list(real_pictures(HD))
    first_mask = [sys.executable, "-c", FIRST_MASK, hd]
    call("From starting Python to the first mask", lambda: subprocess.run(first_mask, check=True), "<=", 6)
    for title in ("with its imports", "again"):
        call(f"streamvos.run, 2 s of 720p, {title}", lambda: api.run(hd, out=OUT / "run", no_3d=True, overwrite=True))
    propagator, delays_ms, start = api.Propagator(), [], time.perf_counter()
    for rgb in pictures:
        before, step = time.perf_counter(), propagator.push(rgb)
        step.provisional.draw()
        delays_ms.append(1000 * (time.perf_counter() - before))
        [final.draw() for final in step.final]
    [final.draw() for final in propagator.finish()]
    show("Propagator, drawing every mask: frames/s", len(pictures) / (time.perf_counter() - start))
    show("  from push to the provisional mask, median, ms", np.median(delays_ms))


def long():
    show("  frames/s", 15000 / run("10 min of 720p", ten_minutes(), out=LONG))


def long_model():
    seconds, peak_gb = streamvos("reconstruct", shutil.copytree(LONG, OUT / "ten-minutes"))
    show("reconstruct, 10 min: seconds", seconds)
    show("  peak memory, GB", peak_gb)


def large():
    run("the last 2 s of 10 min", ten_minutes(), "--start", 598)
    on_results("10 min", ten_minutes(), LONG)
    many = photos(500, (1920, 1080))
    timed(
        "classify --preset fast, 500 photos of 1920x1080", "classify", many, "--out", OUT / "many", "--preset", "fast"
    )


def training():
    """On the built-in model's own masks, which is enough for a timing."""
    masks = api.run(REAL, out=OUT / "labels", no_3d=True, preset="fast").masks
    for count in (10, 500):
        (root := OUT / f"data-{count}" / "masks").mkdir(parents=True)
        for index in range(count):
            write_mask(root / f"{index}.png", masks[index % 10 * 20])
        images = photos(count, (1920, 1080), root.parent / "images")
        seconds, peak_gb = streamvos("train", images.parent, "--out", OUT / f"{count}.safetensors")
        show(f"train, {count} photos of 1920x1080: seconds", seconds)
        show("  peak memory, GB", peak_gb)


if __name__ == "__main__":
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    for part in sys.argv[1:] or ["small", "python", "long", "long_model", "large", "training"]:
        globals()[part]()
