"""Kills `streamvos run` at 20 random moments across its stages, and gives the same command again each time."""

import shutil
import subprocess
import time
from collections import Counter

import numpy as np
from clips import encode, kept
from common import TRANSECTS, WORK, show, streamvos
from helpers import command

import streamvos as api
from streamvos.video.recording import Recording

CLIP = "rough-b"


def stage_of(out):
    if not (out / "masks.zarr").exists():
        return "start-up"
    results = api.open(out)
    assert (results.masks[: len(results.frames)] != 255).all()
    marks = {
        "done": "summary.json",
        "report": "model/model.json",
        "depth and fusion": "model/work/poses",
        "poses": "model/work",
    }
    return next((stage for stage, name in marks.items() if (out / name).exists()), "segmenting")


def main():
    frames = Recording([TRANSECTS / f"{CLIP}.mp4"]).frames_at(range(130))
    video = kept("kills.mp4", lambda path: encode(path, (frame.picture.rgb((640, 360)) for frame in frames)))
    arguments = (
        "run",
        video,
        "--mask",
        TRANSECTS / "masks" / CLIP / "00000.png",
        "--preset",
        "fast",
        "--length",
        1,
        "--out",
    )
    shutil.rmtree(WORK / "unbroken", ignore_errors=True)
    seconds, _ = streamvos(*arguments, WORK / "unbroken")
    unbroken, stages, rows, out = api.open(WORK / "unbroken"), Counter(), [], WORK / "killed"
    # One in each twentieth of the run, so that no stage is missed by chance.
    for share in (np.arange(20) + np.random.default_rng(0).random(20)) / 20:
        stage = "done"
        while stage == "done":  # the kill came too late
            shutil.rmtree(out, ignore_errors=True)
            with command(*arguments, out, stderr=subprocess.DEVNULL):
                time.sleep(share * seconds)
            seconds *= 0.95 if (stage := stage_of(out)) == "done" else 1
        stages[stage] += 1
        streamvos(*arguments, out)
        results = api.open(out)
        rows.append(
            (
                np.mean(results.masks[:] == unbroken.masks[:]),
                abs(results.summary["cover_pct"] - unbroken.summary["cover_pct"]),
            )
        )
    print(dict(stages))
    show("Least share of pixels that agree with an unbroken run", min(row[0] for row in rows), ">=", 0.995)
    show("Largest difference in cover, points", max(row[1] for row in rows), "<=", 0.1)


if __name__ == "__main__":
    main()
