"""Kills `streamvos run` at 20 random moments across its stages, and gives the same command again each time."""

import shutil
import subprocess
import time
from collections import Counter

import numpy as np
from clips import kept
from common import WORK, clip_video, show, streamvos, true_mask_path
from helpers import command, encode

from streamvos import open as open_results
from streamvos.core.classes import NOT_WRITTEN
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.recording import Recording

CLIP = "rough-b"
FRAMES = 130
KILLS = 20
COVERS = ("cover_by_travel_pct", "cover_by_area_pct")


def write_short_clip(path):
    """Encodes the clip's first FRAMES at 640x360."""
    frames = Recording([clip_video(CLIP)]).frames_at(range(FRAMES))
    encode(path, (frame.picture.rgb((640, 360)) for frame in frames))


def stage_reached(out):
    """Names the stage in which a run was killed, from the files that it left."""
    folder = ResultsFolder(out)
    staged = ResultsFolder(folder.scratch("report"))
    if folder.summary.exists():
        return "done"
    if staged.has_model or folder.has_model:
        return "report"
    if (folder.workspace / "poses").exists():
        return "depth and fusion"
    if folder.workspace.exists():
        return "poses"
    return "segmenting" if folder.has_store else "start-up"


def check_stored_masks(out):
    """Checks that a killed run's store opens, and that each frame which it counts as done was written."""
    if ResultsFolder(out).has_store:
        results = open_results(out)
        assert (results.masks[: len(results.frames)] != NOT_WRITTEN).all()


def kill_after(seconds, arguments, out):
    """Starts a run in a new folder and kills it. Returns the stage that it reached."""
    shutil.rmtree(out, ignore_errors=True)
    with command(*arguments, "--out", out, stderr=subprocess.DEVNULL):
        time.sleep(seconds)
    check_stored_masks(out)
    return stage_reached(out)


def main():
    video = kept("kills.mp4", write_short_clip)
    arguments = ("run", video, "--mask", true_mask_path(CLIP, 0), "--preset", "fast", "--length", 1)
    shutil.rmtree(WORK / "unbroken", ignore_errors=True)
    run_s, _ = streamvos(*arguments, "--out", WORK / "unbroken")
    unbroken = open_results(WORK / "unbroken")

    out = WORK / "killed"
    stages = Counter()
    agreements = []
    cover_differences = []
    # Stratified, with one kill in each equal part of the run, so that no stage is missed by chance.
    shares_of_run = (np.arange(KILLS) + np.random.default_rng(0).random(KILLS)) / KILLS
    for share in shares_of_run:
        while (stage := kill_after(share * run_s, arguments, out)) == "done":
            run_s *= 0.95  # the kill came too late
        stages[stage] += 1
        streamvos(*arguments, "--out", out)
        resumed = open_results(out)
        agreements.append(np.mean(resumed.masks[:] == unbroken.masks[:]))
        cover_differences += [abs(resumed.summary[key] - unbroken.summary[key]) for key in COVERS]
    print(dict(stages))
    show("Least share of pixels that agree with an unbroken run", min(agreements), ">=", 0.995)
    show("Largest difference in cover, by travel or by area, points", max(cover_differences), "<=", 0.1)


if __name__ == "__main__":
    main()
