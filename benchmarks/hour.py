"""An hour of 1280x720 beside six minutes of it, without 3D: python hour.py [PRESET]

With no preset, the networks and the flow get very small pictures. That shortens the wait, and anything that grows with
the video's length is a larger share of the rest.
"""

import sys
import time

import numpy as np
from browser import chromium_page
from clips import as_a_camera_sends, looped
from common import WORK, show, true_mask_path
from masks import run

import streamvos
from streamvos.store.results_folder import ResultsFolder

CLIP = "clear-a"
SMALL_PICTURES = "[segment]\nmeaning_pixels=30000\ndetail_pixels=120000\nmotion_pixels=20000"


def settings_options(preset):
    """Returns the command's options for a preset or, with none, for SMALL_PICTURES."""
    if preset:
        return "--preset", preset
    config = WORK / "small-pictures.toml"
    config.write_text(SMALL_PICTURES)
    return "--config", config


def slowest_read_ms(masks, reads):
    """Reads masks at random, and returns the longest time that one took."""
    delays_ms = []
    for frame in np.random.default_rng(0).integers(masks.shape[0], size=reads):
        start = time.perf_counter()
        masks[frame]
        delays_ms.append(1000 * (time.perf_counter() - start))
    return max(delays_ms)


def opening_seconds(report):
    """Times the loading of a report in Chromium."""
    with chromium_page() as page:
        start = time.perf_counter()
        page.goto(report.as_uri())
        return time.perf_counter() - start


def main(preset=None):
    folder = ResultsFolder(WORK / "hour")
    options = (*settings_options(preset), "--mask", true_mask_path(CLIP, 0))
    round_trip = as_a_camera_sends(CLIP, there_and_back=True)
    short_rate, short_memory_gb = run(looped(round_trip, 360), folder.path, *options)
    show("Six minutes: frames/s", short_rate)
    show("Six minutes: peak memory, GB", short_memory_gb)
    rate, memory_gb = run(looped(round_trip, 3600), folder.path, *options)
    show("An hour: frames/s", rate, ">=", 0.95 * short_rate)
    show("An hour: peak memory, GB", memory_gb, "<=", 1.1 * short_memory_gb)
    store_bytes = sum(path.stat().st_size for path in folder.store.rglob("*") if path.is_file())
    show("The store, MB", store_bytes / 1e6)
    show("Reading one mask, slowest of 300, ms", slowest_read_ms(streamvos.open(folder.path).masks, 300), "<=", 20)
    show("Opening the report, seconds", opening_seconds(folder.report), "<=", 2)


if __name__ == "__main__":
    main(*sys.argv[1:])
