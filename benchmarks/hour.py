"""An hour of 1280x720 beside six minutes of it, without 3D: python hour.py [PRESET]

With no preset, the networks and the flow get very small pictures. That shortens the wait, and anything that grows with
the video's length is a larger share of the rest.
"""

import shutil
import sys
import time

import numpy as np
from clips import as_a_camera_sends, looped
from common import TRANSECTS, WORK, show
from masks import run
from playwright.sync_api import sync_playwright

import streamvos

CLIP = "clear-a"


def main(preset):
    (light := WORK / "light.toml").write_text(
        "[segment]\nmeaning_pixels=30000\ndetail_pixels=120000\nmotion_pixels=20000"
    )
    settings = ("--preset", preset) if preset else ("--config", light)
    out, options = WORK / "hour", (*settings, "--mask", TRANSECTS / "masks" / CLIP / "00000.png")
    loop = as_a_camera_sends(CLIP, there_and_back=True)
    (short_rate, short_gb), (rate, memory_gb) = (run(looped(loop, seconds), out, *options) for seconds in (360, 3600))
    show("Six minutes: frames/s", short_rate)
    show("Six minutes: peak memory, GB", short_gb)
    show("An hour: frames/s", rate, ">=", 0.95 * short_rate)
    show("An hour: peak memory, GB", memory_gb, "<=", 1.1 * short_gb)
    show("The store, MB", sum(path.stat().st_size for path in (out / "masks.zarr").rglob("*") if path.is_file()) / 1e6)
    masks, delays_ms = streamvos.open(out).masks, []
    for frame in np.random.default_rng(0).integers(masks.shape[0], size=300):
        start, _ = time.perf_counter(), masks[frame]
        delays_ms.append(1000 * (time.perf_counter() - start))
    show("Reading one mask, slowest of 300, ms", max(delays_ms), "<=", 20)
    with sync_playwright() as tool:
        page, start = tool.chromium.launch(executable_path=shutil.which("chromium")).new_page(), time.perf_counter()
        page.goto((out / "report.html").as_uri())
        show("Opening the report, seconds", time.perf_counter() - start, "<=", 2)


if __name__ == "__main__":
    main(sys.argv[1] if sys.argv[1:] else None)
