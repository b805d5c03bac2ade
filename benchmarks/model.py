"""The 3D model against the transects' true surfaces, and what masking does to it."""

import json
import shutil

import numpy as np
import pandas as pd
from common import CLIPS, REAL, TRANSECTS, WORK, show, streamvos
from masks import labelled
from truth import surface_scores, true_rugosity

from streamvos import open as open_results
from streamvos.config.recon_settings import Masking
from streamvos.video.encoding import write_video
from streamvos.video.recording import Recording


def run(video, name, *options):
    out = WORK / "model" / name
    seconds, _ = streamvos("run", video, "--out", out, "--overwrite", *options)
    return out, open_results(out).summary | {"command_s": seconds}


def show_time(name, summary):
    show(f"{name}: segments", summary["segments"], "<=", 1)
    for part, seconds in (("3D stage", summary["timings_s"]["reconstruct"]), ("whole command", summary["command_s"])):
        show(f"{name}: {part} over the clip's duration", seconds / summary["duration_s"], "<=", 2)


def from_first_mask(clip):
    out, summary = run(TRANSECTS / f"{clip}.mp4", clip, *labelled(clip, [0]))
    scores = surface_scores(out, clip)
    show_time(clip, summary)
    show(f"{clip}: pose error, mm", scores["pose_mm"], "<=", 3)
    show(f"{clip}: share of reef.ply within 1 cm", scores["precision"], ">=" if clip == "clear-a" else None, 0.95)
    show(f"{clip}: share of the surface covered", scores["recall"], ">=" if clip == "clear-a" else None, 0.8)
    show(f"{clip}: F-score at 1 cm", scores["f_score"], ">=", 0.92 if "clear" in clip else 0.85)
    for masking in (Masking.NONE, Masking.FEATURES):
        (config := WORK / "masking.toml").write_text(f'[recon]\nmasking = "{masking}"\n')
        streamvos("reconstruct", out, "--config", config)
        scores = surface_scores(out, clip)
        show(f"{clip}, masking {masking}: pose error, mm", scores["pose_mm"])
        show(f"{clip}, masking {masking}: F-score", scores["f_score"])


def from_true_masks(clip):
    options = ["--mask", TRANSECTS / "masks" / clip, "--nav", TRANSECTS / f"{clip}.nav.csv", "--preset", "fast"]
    out, summary = run(TRANSECTS / f"{clip}.mp4", f"{clip}-true", *options)
    truth, title = json.loads((TRANSECTS / f"{clip}.truth.json").read_bytes()), f"{clip}, true masks"
    show(f"{title}: share of coral.ply on coral", surface_scores(out, clip)["on_coral"], ">=", 0.97)
    show(f"{title}: cover error, points", abs(summary["cover_by_area_pct"] - 100 * truth["cover_by_area"]), "<=", 1.5)
    show(f"{title}: area error, %", abs(100 * summary["area_m2"] / truth["seen_area_m2"] - 100), "<=", 5)
    show(f"{title}: rugosity error", abs(summary["rugosity"] - true_rugosity(clip)), "<=", 0.04)
    return summary


def with_hover(clip, plain):
    """Ten more seconds, rocking over the middle of the clip."""
    pictures = [frame.picture for frame in Recording([TRANSECTS / f"{clip}.mp4"]).frames()]
    order = [*range(120), *(120 + np.rint(3 * np.sin(np.arange(250) / 8)).astype(int)), *range(120, len(pictures))]
    folder = WORK / "hover"
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "hover.masks").mkdir(parents=True)
    write_video(folder / "hover.mp4", ((i / 25, pictures[f].rgb()) for i, f in enumerate(order)), (1280, 720), 25)
    for index, frame in enumerate(order):
        shutil.copyfile(TRANSECTS / "masks" / clip / f"{frame:05d}.png", folder / "hover.masks" / f"{index}.png")
    log = pd.read_csv(TRANSECTS / f"{clip}.nav.csv")
    moved = pd.DataFrame({name: np.interp(np.divide(order, 25), log["time_s"], log[name]) for name in log})
    moved.assign(time_s=np.arange(len(order)) / 25)[::5].to_csv(folder / "nav.csv")
    _, summary = run(folder / "hover.mp4", "hover", "--nav", folder / "nav.csv", "--preset", "fast")
    for key, relation in (("cover_pct", "<="), ("cover_by_travel_pct", "<="), ("cover_by_frame_pct", None)):
        show(f"{clip}: change in {key} from a 10 s hover", abs(summary[key] - plain[key]), relation, 0.5)


def main():
    show_time("real", run(REAL, "real")[1])
    for clip in CLIPS:
        from_first_mask(clip)
    summaries = [from_true_masks(clip) for clip in CLIPS]
    with_hover(CLIPS[0], summaries[0])


if __name__ == "__main__":
    main()
