"""Accuracy and speed of the masks on the four transects and the real clip: python masks.py [PRESET...]"""

import shutil
import sys

import numpy as np
from clips import as_a_camera_sends, looped
from common import CLIPS, REAL, TRANSECTS, WORK, show, streamvos

from streamvos import open as open_results
from streamvos.evaluation.videos import evaluate_videos


def labelled(clip, frames):
    folder = WORK / "given" / f"{clip}-{len(frames)}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for frame in frames:
        shutil.copyfile(TRANSECTS / "masks" / clip / f"{frame:05d}.png", folder / f"{frame:05d}.png")
    return ["--mask", folder] if frames else []


def run(video, out, *options):
    """Frames a second, from the first decode to the last stored mask, and peak memory."""
    _, memory_gb = streamvos("run", video, "--out", out, "--no-3d", "--overwrite", *options)
    summary = open_results(out).summary
    return summary["frames"] / summary["timings_s"]["segment"], memory_gb


def score(preset, frames):
    """Each clip's J&F, cover error, frames a second and memory. Labelled frames are not scored."""
    rows = []
    for clip in CLIPS:
        out = WORK / "masks" / clip
        speed = run(TRANSECTS / f"{clip}.mp4", out, "--preset", preset, *labelled(clip, frames))
        scores = evaluate_videos(out, TRANSECTS / "masks" / clip)["videos"][clip]
        scored, exact = scores["frames"], len(set(frames) - {0})
        rows.append(((scores["J&F"] * scored - 100 * exact) / (scored - exact), scores["cover_error_pct"], *speed))
    return np.array(rows).T


def main(presets):
    default = None
    for preset in presets:
        accuracy, cover_error, rate, memory_gb = score(preset, [0])
        default = accuracy.mean() if preset == "default" else default
        wanted = {"default": 75, "fast": default and default - 4, "accurate": default}[preset]
        for clip, value in zip(CLIPS, accuracy, strict=True):
            show(f"{preset}: J&F on {clip}", value, ">=" if preset == "default" else None, 62)
        show(f"{preset}: mean J&F from frame 0", accuracy.mean(), wanted and ">=", wanted)
        show(f"{preset}: cover error, points", cover_error.mean(), "<=" if preset == "default" else None, 4)
        least_rate = {"default": 30, "fast": 50}.get(preset)
        show(f"{preset}: frames/s, mean", rate.mean())
        show(f"{preset}: frames/s, slowest clip", rate.min(), least_rate and ">=", least_rate)
        show(f"{preset}: peak memory, GB", memory_gb.max(), "<=", 2)
        real_rate, _ = run(REAL, WORK / "masks" / "real", "--preset", preset)
        show(f"{preset}: frames/s on the real clip, 1920x1080", real_rate, ">=" if preset == "default" else None, 25)
        if preset == "default":
            minute = looped(as_a_camera_sends(CLIPS[0], there_and_back=True), 60)
            rate, _ = run(minute, WORK / "masks" / "minute", *labelled(CLIPS[0], [0]))
            show(f"default: frames/s on a minute of {CLIPS[0]}, there and back", rate, ">=", 30)
    if not sys.argv[1:]:
        show(
            "default: mean J&F with masks on frames 0, 100 and 200", score("default", [0, 100, 200])[0].mean(), ">=", 80
        )
        show("default: mean J&F with no mask", score("default", [])[0].mean(), ">=", 60)


if __name__ == "__main__":
    main(sys.argv[1:] or ["default", "fast", "accurate"])
