"""Every command, on inputs that nothing was tuned on: python timings.py [small] [large]

The footage is the real clip and the project's own renders. `large` reads the ten-minute dive that live.py leaves.
"""

import json
import shutil
import subprocess
import sys
import time

import cv2
import numpy as np
from clips import encode, kept
from common import REAL, WORK, show, streamvos
from PIL import Image

import streamvos as api
from streamvos.demo.dive import Dive
from streamvos.demo.reef import make_reef
from streamvos.formats.mask_image import write_mask
from streamvos.video.recording import Recording

OUT = WORK / "timings"
FIRST_MASK = """
import sys, streamvos
from streamvos.video.recording import Recording
from pathlib import Path
streamvos.Propagator().push(next(Recording([Path(sys.argv[1])]).frames()).picture).provisional.mask
import os; os._exit(0)
"""


def real(name, size, rate=25, frames=50, **how):
    pictures = (frame.picture.rgb(size) for frame in Recording([REAL]).frames_at(range(frames)))
    return kept(name, lambda path: encode(path, pictures, rate, colorspace=1, **how))


def rendered(name, length_m):
    return kept(name, lambda path: Dive(make_reef(6, seed=11), np.linspace(0, length_m, 50)).write_video(path))


def timed(title, *arguments, target=None):
    seconds, _ = streamvos(*arguments)
    show(f"{title}: seconds", seconds, target and "<=", target)
    return seconds


def call(title, work):
    start, result = time.perf_counter(), work()
    show(f"{title}: seconds", time.perf_counter() - start)
    return result


def run(title, video, *options):
    timed(f"run --no-3d, {title}", "run", video, "--out", OUT / "run", "--overwrite", "--no-3d", *options)
    seconds = api.open(OUT / "run").summary["timings_s"]["segment"]
    show("  of which segmenting", seconds)
    return seconds


def photos(count, size):
    (folder := OUT / f"photos-{count}").mkdir()
    for frame in Recording([REAL]).frames_at(range(0, 200, 20)):
        Image.fromarray(frame.picture.rgb(size)).save(folder / f"{frame.index // 20}.jpg", quality=92)
    for index in range(10, count):
        (folder / f"{index}.jpg").symlink_to(folder / f"{index % 10}.jpg")
    return folder


def on_results(title, folder, exports):
    for name in ("report", "points"):
        timed(f"{name}, {title}", name, folder)
    for kind in exports:
        timed(
            f"export {kind}, {title}",
            "export",
            folder,
            kind,
            "--out",
            OUT / f"{kind}-{title}{'.mp4' * (kind == 'overlay')}",
        )
    results = call(f"streamvos.open and its tables, {title}", lambda: (r := api.open(folder), r.coverage, r.summary)[0])
    if "davis" in exports:
        seconds = timed(f"eval, {title}", "eval", folder, OUT / f"davis-{title}")
        show(f"eval, {title}: frames/s, start-up included", len(results.frames) / seconds, ">=", 50)


def small():
    show("--help: seconds", min(streamvos("--help")[0] for _ in range(3)), "<=", 0.3)
    hd = real("real-720.mp4", (1280, 720))
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", FIRST_MASK, hd], check=True)
    show("From starting Python to the first mask: seconds", time.perf_counter() - start, "<=", 6)
    run("2 s of 480p", real("real-480.mp4", (854, 480)))
    run("2 s of 1080p60", real("real-1080.mp4", (1920, 1080), 60, 120))
    hd_s = run("2 s of 720p", hd)
    uhd = real(
        "real-4k.mp4", (3840, 2160), codec="libx265", options={"preset": "ultrafast", "x265-params": "log-level=0"}
    )
    start = time.perf_counter()
    show(
        "Decoding 2 s of 4K HEVC: seconds",
        decode_s := (sum(1 for _ in Recording([uhd]).frames()), time.perf_counter() - start)[1],
    )
    show("  against its decode and twice the 720p time", run("2 s of 4K HEVC", uhd), "<=", decode_s + 2 * hd_s)
    for count in (1, 20):
        write_mask(
            OUT / "mask.png",
            cv2.resize(
                np.arange(40, dtype=np.uint8).reshape(5, 8) % (count + 1), (1280, 720), interpolation=cv2.INTER_NEAREST
            ),
        )
        run(f"2 s of 720p, a mask of {count} classes", hd, "--mask", OUT / "mask.png")
    run("2 s of 720p, benthic", hd, "--model", "benthic")
    run("2 s of a hover", rendered("hover.mp4", 0.02))
    run("2 s at 2 m/s", rendered("fast.mp4", 4))
    video = real("real-720-whole.mp4", (1280, 720), 30, 210)
    seconds = timed("run with 3D, 7 s of 720p", "run", video, "--out", OUT / "whole")
    show(
        "  over the clip's duration", seconds / json.loads((OUT / "whole" / "summary.json").read_bytes())["duration_s"]
    )
    timed("The same command again", "run", video, "--out", OUT / "whole")
    timed("reconstruct, 7 s", "reconstruct", OUT / "whole")
    on_results("7 s", OUT / "whole", ("overlay", "davis", "colmap", "coralnet"))
    timed("classify, 10 photos of 4032x3024", "classify", photos(10, (4032, 3024)), "--out", OUT / "classified")
    timed("doctor", "doctor")


def large():
    on_results("10 min", WORK / "live", ("coralnet",))
    timed(
        "classify --preset fast, 500 photos of 1920x1080",
        "classify",
        photos(500, (1920, 1080)),
        "--out",
        OUT / "many",
        "--preset",
        "fast",
    )


if __name__ == "__main__":
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    for part in sys.argv[1:] or ["small", "large"]:
        globals()[part]()
