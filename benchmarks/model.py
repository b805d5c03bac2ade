"""The 3D model against the transects' true surfaces, and what masking does to it."""

import shutil

import numpy as np
import pandas as pd
from clips import clip_pictures
from common import CLIP_FRAME_RATE, CLIP_SIZE, CLIPS, REAL, TRANSECTS, WORK, clip_video, show, streamvos, true_mask_path
from truth import read_truth, surface_scores, true_rugosity

from streamvos import open as open_results
from streamvos.config.recon_settings import Masking
from streamvos.video.encoding import write_video

HOVER_AT_FRAME = 120
HOVER_FRAMES = 10 * CLIP_FRAME_RATE


def run_with_3d(video, name, *options):
    """Runs the whole command into a folder of this name. Returns its results and its seconds."""
    out = WORK / "model" / name
    seconds, _ = streamvos("run", video, "--out", out, "--overwrite", *options)
    return open_results(out), seconds


def show_segments_and_time(name, summary, command_s):
    """Shows whether the model is in one piece, and its times over the clip's duration."""
    show(f"{name}: segments", summary["segments"], "<=", 1)
    for part, seconds in (("3D stage", summary["timings_s"]["reconstruct"]), ("whole command", command_s)):
        show(f"{name}: {part} over the clip's duration", seconds / summary["duration_s"], "<=", 2)


def from_first_mask(clip):
    """Scores the poses and the surface of a default run, and then of one without masking."""
    results, command_s = run_with_3d(clip_video(clip), clip, "--mask", true_mask_path(clip, 0))
    show_segments_and_time(clip, results.summary, command_s)
    scores = surface_scores(results.path, clip)
    at_least = ">=" if clip == "clear-a" else None  # the others have no target for these two
    show(f"{clip}: pose error, mm", scores.pose_error_mm, "<=", 3)
    show(f"{clip}: share of reef.ply within 1 cm", scores.precision, at_least, 0.95)
    show(f"{clip}: share of the surface covered", scores.recall, at_least, 0.8)
    show(f"{clip}: F-score at 1 cm", scores.f_score, ">=", 0.92 if "clear" in clip else 0.85)

    config = WORK / "masking.toml"
    config.write_text(f'[recon]\nmasking = "{Masking.NONE}"\n')
    streamvos("reconstruct", results.path, "--config", config)
    scores = surface_scores(results.path, clip)
    show(f"{clip}, masking {Masking.NONE}: pose error, mm", scores.pose_error_mm)
    show(f"{clip}, masking {Masking.NONE}: F-score", scores.f_score)


def from_true_masks(clip):
    """Scores the measurements of a run that has every true mask and the navigation. Returns its summary."""
    options = ["--mask", TRANSECTS / "masks" / clip, "--nav", TRANSECTS / f"{clip}.nav.csv", "--preset", "fast"]
    results, _ = run_with_3d(clip_video(clip), f"{clip}-true", *options)
    summary = results.summary
    truth = read_truth(clip)
    title = f"{clip}, true masks"
    show(f"{title}: share of coral.ply on coral", surface_scores(results.path, clip).on_coral, ">=", 0.97)
    show(f"{title}: cover error, points", abs(summary["cover_by_area_pct"] - 100 * truth["cover_by_area"]), "<=", 1.5)
    show(f"{title}: area error, %", abs(100 * summary["area_m2"] / truth["seen_area_m2"] - 100), "<=", 5)
    show(f"{title}: rugosity error", abs(summary["rugosity"] - true_rugosity(clip)), "<=", 0.04)
    return summary


def write_hovering_survey(clip, folder):
    """Writes a clip that rocks to and fro midway, with its true masks beside it. Returns the video and its log."""
    pictures = clip_pictures(clip)
    rocking = HOVER_AT_FRAME + np.rint(3 * np.sin(np.arange(HOVER_FRAMES) / 8)).astype(int)
    source_frames = [*range(HOVER_AT_FRAME), *rocking, *range(HOVER_AT_FRAME, len(pictures))]
    time_s = np.arange(len(source_frames)) / CLIP_FRAME_RATE

    masks = folder / "hover.masks"
    masks.mkdir(parents=True)
    for frame, source_frame in enumerate(source_frames):
        shutil.copyfile(true_mask_path(clip, source_frame), masks / f"{frame}.png")

    video = folder / "hover.mp4"
    images = (pictures[source_frame].rgb() for source_frame in source_frames)
    write_video(video, zip(time_s.tolist(), images, strict=True), CLIP_SIZE, CLIP_FRAME_RATE)

    source_log = pd.read_csv(TRANSECTS / f"{clip}.nav.csv")
    source_time_s = np.divide(source_frames, CLIP_FRAME_RATE)
    fixes = {name: np.interp(source_time_s, source_log["time_s"], source_log[name]) for name in source_log}
    log = folder / "nav.csv"
    pd.DataFrame(fixes).assign(time_s=time_s)[::5].to_csv(log)
    return video, log


def with_hover(clip, plain_summary):
    """Shows how far a hover moves each cover from that of the plain clip."""
    folder = WORK / "hover"
    shutil.rmtree(folder, ignore_errors=True)
    video, log = write_hovering_survey(clip, folder)
    results, _ = run_with_3d(video, "hover", "--nav", log, "--preset", "fast")
    for key, relation in (("cover_by_area_pct", "<="), ("cover_by_travel_pct", "<="), ("cover_by_frame_pct", None)):
        change = abs(results.summary[key] - plain_summary[key])
        show(f"{clip}: change in {key} from a 10 s hover", change, relation, 0.5)


def main():
    results, command_s = run_with_3d(REAL, "real")
    show_segments_and_time("real", results.summary, command_s)
    for clip in CLIPS:
        from_first_mask(clip)
    summaries = {clip: from_true_masks(clip) for clip in CLIPS}
    with_hover("clear-a", summaries["clear-a"])


if __name__ == "__main__":
    main()
