"""Every command, on inputs that nothing was tuned on.

python timings.py [small] [python] [long] [long_model] [large] [training]

The footage is the real clip and the project's own renders. `long_model` and `large` read the run that `long` leaves.
"""

import shutil
import subprocess
import sys
import time
from contextlib import contextmanager

import numpy as np
from browser import chromium_page
from clips import BT709, CAMERA, kept, looped
from common import REAL, WORK, run_parts, show, streamvos
from helpers import command, encode, page_url
from PIL import Image
from playwright.sync_api import expect

import streamvos as api
from streamvos.core.images import resize_labels
from streamvos.formats.masks.mask_image import write_mask
from streamvos.video.recording import Recording
from streamvos.workflows.demo.rendered_dive import RenderedDive
from streamvos.workflows.demo.synthetic_reef import make_reef

OUT = WORK / "timings"
LONG_RESULTS = WORK / "ten-minutes"
HD = (1280, 720)
FULL_HD = (1920, 1080)
REAL_FRAMES = 210
PHOTO_FRAMES = range(0, 200, 20)
FIRST_MASK_SCRIPT = """
import os, sys, streamvos
from streamvos.video.recording import Recording
from pathlib import Path
with streamvos.Propagator() as propagator:
    first = next(Recording([Path(sys.argv[1])]).frames())
    propagator.push(first.picture).provisional.mask
    os._exit(0)  # shutting down is not timed
"""


def real_images(size, count=REAL_FRAMES):
    """Yields the real clip's first frames as RGB."""
    return (frame.picture.rgb(size) for frame in Recording([REAL]).frames_at(range(count)))


def real_video(name, size, rate=25, frames=50, **encoding):
    """Re-encodes the start of the real clip, once, and returns the video."""
    return kept(name, lambda path: encode(path, real_images(size, frames), rate, colorspace=BT709, **encoding))


def ten_minute_video():
    """Loops the real clip there and back for ten minutes, once, and returns the video."""

    def make(path):
        images = list(real_images(HD))
        encode(path, images + images[::-1], options=CAMERA, colorspace=BT709)

    return looped(kept("real-and-back.mp4", make), 600)


def rendered_video(name, length_m):
    """Renders a 2 s dive of this length, once, and returns the video."""

    def make(path):
        RenderedDive(make_reef(6, seed=11), np.linspace(0, length_m, 50)).write_video(path)

    return kept(name, make)


def write_photos(folder, count, size):
    """Fills a new folder with the real clip's PHOTO_FRAMES, and with links to them up to `count`. Returns it."""
    folder.mkdir()
    for number, frame in enumerate(Recording([REAL]).frames_at(PHOTO_FRAMES)):
        Image.fromarray(frame.picture.rgb(size)).save(folder / f"{number}.jpg", quality=92)
    for number in range(len(PHOTO_FRAMES), count):
        (folder / f"{number}.jpg").symlink_to(folder / f"{number % len(PHOTO_FRAMES)}.jpg")
    return folder


@contextmanager
def timing(title, *target):
    """Shows the seconds that a block takes, against any `target` of `show`."""
    start = time.perf_counter()
    yield
    show(f"{title}: seconds", time.perf_counter() - start, *target)


def time_command(title, *arguments):
    """Runs a command, then shows and returns its seconds."""
    seconds, _ = streamvos(*arguments)
    show(f"{title}: seconds", seconds)
    return seconds


def time_run(title, video, *options, out=OUT / "run"):
    """Times `run --no-3d`, and returns the seconds of its segmenting stage."""
    time_command(f"run --no-3d, {title}", "run", video, "--out", out, "--overwrite", "--no-3d", *options)
    segment_s = api.open(out).summary["timings_s"]["segment"]
    show("  of which segmenting", segment_s)
    return segment_s


def time_evaluation(title, folder):
    """Times the export of a run's masks, and `eval` of the run against them."""
    masks = OUT / f"davis-{title}"
    time_command(f"export davis, {title}", "export", folder, "davis", "--out", masks)
    seconds = time_command(f"eval, {title}", "eval", folder, masks)
    show("  frames/s, start-up included", len(api.open(folder).frames) / seconds, ">=", 50)


def wait_for_text(page, selector, text):
    """Waits until an element holds this text. It looks more often than `expect` does."""
    page.wait_for_function(
        "([selector, text]) => document.querySelector(selector).textContent.includes(text)", arg=[selector, text]
    )


def time_audit_page(title, page, folder):
    """Times the audit's first point and its first answers, on a copy of the results."""
    audited = shutil.copytree(folder, OUT / f"audit-{title}")
    with command("audit", audited, "--teach", 0, "--port", 0) as process:
        with timing(f"audit, to its first point, {title}"):
            page.goto(page_url(process))
            wait_for_text(page, "#count", "1 of")
        with timing("  its first 20 answers, with no pause"):
            for answered in range(1, 21):
                page.keyboard.press("1")
                wait_for_text(page, "#count", f"{answered + 1} of")


def time_label_page(title, page, video, last_frame):
    """Times the editor's first proposal, and a jump to the last frame."""
    with command("label", video, "--out", OUT / f"labels-{title}", "--port", 0) as process:
        with timing(f"label, to its proposal, {title}"):
            page.goto(page_url(process))
            wait_for_text(page, "#editor-status", "proposal")
        expect(page.locator("#editor-status")).to_contain_text("Ready", timeout=60_000)
        with timing("  going to the last frame"), page.expect_response(f"**/preview/{last_frame}?*"):
            page.fill("#scrub", str(last_frame))


def time_reading(title, folder):
    """Times the reading of a results folder from Python."""
    with timing(f"streamvos.open and its tables, {title}"):
        results = api.open(folder)
        for table in ("coverage", "transect", "summary"):
            getattr(results, table)
    masks = results.masks
    with timing("  100 masks at random"):
        for row in np.random.default_rng(0).choice(masks.shape[0], 100):
            masks[row]


def time_uses_of_results(title, video, folder):
    """Times each command and page that works on a finished run."""
    for name in ("report", "points"):
        time_command(f"{name}, {title}", name, folder)
    for kind, name in (("overlay", f"{title}.mp4"), ("colmap", f"colmap-{title}"), ("coralnet", f"points-{title}")):
        time_command(f"export {kind}, {title}", "export", folder, kind, "--out", OUT / name)
    time_evaluation(title, folder)
    time_reading(title, folder)
    time_command(f"The same run again, {title}", "run", video, "--out", folder, "--no-3d")
    with chromium_page() as page:
        with timing(f"Opening the report, {title}"):
            page.goto((folder / "report.html").as_uri())
        time_audit_page(title, page, folder)
        time_label_page(title, page, video, last_frame=len(api.open(folder).frames) - 1)


def time_4k(hd_segment_s):
    """Times a run on 4K HEVC, which may cost its decoding and twice the segmenting of 720p."""
    hevc = {"preset": "ultrafast", "x265-params": "log-level=0"}
    video = real_video("real-4k.mp4", (3840, 2160), codec="libx265", options=hevc)
    start = time.perf_counter()
    for _ in Recording([video]).frames():
        pass
    decode_s = time.perf_counter() - start
    show("Decoding 2 s of 4K HEVC: seconds", decode_s)
    segment_s = time_run("2 s of 4K HEVC", video)
    show("  against its decode and twice the 720p time", segment_s, "<=", decode_s + 2 * hd_segment_s)


def time_many_classes(video):
    """Times runs from chequered masks of one class and of twenty, and the scoring of the second."""
    squares = np.arange(40, dtype=np.uint8).reshape(5, 8)
    mask = OUT / "mask.png"
    for classes in (1, 20):
        write_mask(mask, resize_labels(squares % (classes + 1), HD))
        time_run(f"7 s of 720p, a mask of {classes} classes", video, "--mask", mask, "--mask-is", "complete")
    time_evaluation("20 classes", OUT / "run")


def time_batch(video):
    """Times a batch of three copies of a video."""
    expedition = OUT / "expedition"
    expedition.mkdir()
    for name in "abc":
        shutil.copy(video, expedition / f"{name}.mp4")
    time_command("batch --no-3d, three times 2 s of 720p", "batch", expedition, "--out", OUT / "batch", "--no-3d")


def small():
    """Times every command on a few seconds of video, or a few photos."""
    show("--help: seconds", min(streamvos("--help")[0] for _ in range(3)), "<=", 0.3)
    time_run("2 s of 480p", real_video("real-480.mp4", (854, 480)))
    time_run("2 s of 1080p60", real_video("real-1080.mp4", FULL_HD, rate=60, frames=120))
    two_seconds = real_video("real-720.mp4", HD)
    hd_segment_s = time_run("2 s of 720p", two_seconds)
    time_4k(hd_segment_s)
    time_run("2 s of 720p, benthic", two_seconds, "--model", "benthic")
    time_run("2 s of a hover", rendered_video("hover.mp4", 0.02))
    time_run("2 s at 2 m/s", rendered_video("fast.mp4", 4))

    seven_seconds = real_video("real-720-whole.mp4", HD, rate=30, frames=REAL_FRAMES)
    time_many_classes(seven_seconds)
    with_3d = OUT / "whole"
    seconds = time_command("run with 3D, 7 s of 720p", "run", seven_seconds, "--out", with_3d)
    show("  over the clip's duration", seconds / api.open(with_3d).summary["duration_s"], "<=", 2)
    time_command("reconstruct, 7 s", "reconstruct", with_3d)
    time_uses_of_results("7 s", seven_seconds, with_3d)

    time_batch(two_seconds)
    photos = write_photos(OUT / "photos-10", 10, (4032, 3024))
    time_command("classify, 10 photos of 4032x3024", "classify", photos, "--out", OUT / "classified")
    time_command("doctor", "doctor")
    time_command("demo", "demo", "--out", OUT / "demo")


def time_propagator(images):
    """Times a Propagator that is fed as fast as it goes, with every provisional and final mask drawn."""
    delays_ms = []
    with api.Propagator() as propagator:
        start = time.perf_counter()
        for rgb in images:
            pushed_at = time.perf_counter()
            step = propagator.push(rgb)
            step.provisional.draw()
            delays_ms.append(1000 * (time.perf_counter() - pushed_at))
            for final in step.final:
                final.draw()
        for final in propagator.finish():
            final.draw()
        seconds = time.perf_counter() - start
    show("Propagator, drawing every mask: frames/s", len(images) / seconds)
    show("  from push to the provisional mask, median, ms", np.median(delays_ms))


def python():
    """Times the Python interface."""
    video = real_video("real-720.mp4", HD)
    with timing("From starting Python to the first mask", "<=", 6):
        subprocess.run([sys.executable, "-c", FIRST_MASK_SCRIPT, video], check=True)
    for title in ("with its imports", "again"):
        with timing(f"streamvos.run, 2 s of 720p, {title}"):
            api.run(video, out=OUT / "run", no_3d=True, overwrite=True)
    time_propagator(list(real_images(HD)))


def long():
    """Times a run on ten minutes of video, and leaves its results in LONG_RESULTS."""
    segment_s = time_run("10 min of 720p", ten_minute_video(), out=LONG_RESULTS)
    show("  frames/s", len(api.open(LONG_RESULTS).frames) / segment_s)


def long_model():
    """Times the 3D stage on a copy of LONG_RESULTS."""
    seconds, memory_gb = streamvos("reconstruct", shutil.copytree(LONG_RESULTS, OUT / "ten-minutes"))
    show("reconstruct, 10 min: seconds", seconds)
    show("  peak memory, GB", memory_gb)


def large():
    """Times the other commands on ten minutes of video, or on 500 photos."""
    video = ten_minute_video()
    time_run("the last 2 s of 10 min", video, "--start", 598)
    time_uses_of_results("10 min", video, LONG_RESULTS)
    photos = write_photos(OUT / "photos-500", 500, FULL_HD)
    title = "classify --preset fast, 500 photos of 1920x1080"
    time_command(title, "classify", photos, "--out", OUT / "many", "--preset", "fast")


def training():
    """Times `train` on 10 and 500 photos. Their masks are the built-in model's own, which is enough for a timing."""
    masks = api.run(REAL, out=OUT / "labels", no_3d=True, preset="fast").masks
    for count in (10, 500):
        dataset = OUT / f"data-{count}"
        (dataset / "masks").mkdir(parents=True)
        for number in range(count):
            frame = PHOTO_FRAMES[number % len(PHOTO_FRAMES)]
            write_mask(dataset / "masks" / f"{number}.png", masks[frame])
        write_photos(dataset / "images", count, FULL_HD)
        seconds, memory_gb = streamvos("train", dataset, "--out", OUT / f"{count}.safetensors")
        show(f"train, {count} photos of 1920x1080: seconds", seconds)
        show("  peak memory, GB", memory_gb)


if __name__ == "__main__":
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    run_parts(small, python, long, long_model, large, training)
