"""Accuracy and speed of the masks on the four transects and the real clip: python masks.py [PRESET...]"""

import shutil
import sys

import numpy as np
from common import CLIPS, REAL, TRANSECTS, WORK, clip_video, show, streamvos, true_mask_path, truth

from streamvos import open as open_results
from streamvos.evaluation.videos import evaluate_videos
from streamvos.store.reader import MaskStore


def labelled(clip, frames):
    """Gives the options that pass the true masks of these frames."""
    folder = WORK / "given" / f"{clip}-{len(frames)}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for frame in frames:
        shutil.copyfile(true_mask_path(clip, frame), folder / f"{frame:05d}.png")
    return ["--mask", folder] if frames else []


def run(video, out, *options):
    """Gives the frames a second, from the first decode to the last stored mask, and the peak memory."""
    _, memory_gb = streamvos("run", video, "--out", out, "--no-3d", "--overwrite", *options)
    summary = open_results(out).summary
    return summary["frames"] / summary["timings_s"]["segment"], memory_gb


def show_interval(title, clip, out, wants_figure):
    """Shows whether a run's interval holds the true cover by travel, and how wide it is."""
    summary = open_results(out).summary
    weights = MaskStore.open(out / "masks.zarr").odometry.frame_weights
    true_pct = 100 * np.average([truth(clip, frame).mean() for frame in range(len(weights))], weights=weights)
    low, high = summary["cover_ci95_pct"]
    figures = f"{summary['cover_by_travel_pct']:.1f} in {low:.1f} to {high:.1f}"
    show(f"{title}: {figures} holds {true_pct:.1f}", low <= true_pct <= high, ">=", 1)
    show(f"{title}: its width", high - low, "<=" if wants_figure else None, 20)


def score(preset, frames):
    """Shows the clips' J&F, cover error, interval, speed and memory. Labelled frames are not scored."""
    title = f"{preset}, {len(frames)} masks"
    rows = []
    for clip in CLIPS:
        out = WORK / "masks" / clip
        speed = run(clip_video(clip), out, "--preset", preset, *labelled(clip, frames))
        scores = evaluate_videos(out, TRANSECTS / "masks" / clip)["videos"][clip]
        exact_frames = len(set(frames) - {0})
        j_and_f = (scores["J&F"] * scores["frames"] - 100 * exact_frames) / (scores["frames"] - exact_frames)
        show(f"{title}, {clip}: J&F", j_and_f)
        show_interval(f"{title}, {clip}", clip, out, wants_figure=bool(frames))
        rows.append((j_and_f, scores["cover_error_pct"], *speed))
    accuracy, cover_error, rate, memory_gb = np.array(rows).T
    has_targets = preset == "default" and frames == [0]
    show(f"{title}: mean J&F", accuracy.mean(), ">=" if has_targets else None, 76)
    show(f"{title}: cover error, points", cover_error.mean(), "<=" if has_targets else None, 3)
    show(f"{title}: frames/s, mean", rate.mean())
    show(f"{title}: frames/s, slowest clip", rate.min(), ">=" if has_targets else None, 30)
    show(f"{title}: peak memory, GB", memory_gb.max(), "<=", 2)


def main(presets):
    for preset in presets:
        score(preset, [0])
        out = WORK / "masks" / "real"
        rate, _ = run(REAL, out, "--preset", preset)
        show(f"{preset}: frames/s on the real clip, 1920x1080", rate, ">=" if preset == "default" else None, 25)
        low, high = open_results(out).summary["cover_ci95_pct"]
        show(f"{preset}: the real clip's interval, {low:.1f} to {high:.1f}, is wide", high - low, "<=", 20)
    if "default" in presets:
        score("default", [])
    if not sys.argv[1:]:
        score("default", [0, 100, 200])


if __name__ == "__main__":
    main(sys.argv[1:] or ["default", "fast", "accurate"])
