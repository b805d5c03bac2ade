"""A rendered 100 m transect beside a 10 m one: cost a metre, memory, bend, and length from a poor log."""

import copy

import numpy as np
import pandas as pd
from common import WORK, show, streamvos
from helpers import true_cover_pct
from scipy.signal import lfilter
from truth import position_errors, read_cameras

from recon.poses import track_features
from recon.sparse.georeferencing import georeference
from recon.sparse.posing import solve_sub_models
from recon.sparse.sub_model import SubModel
from recon.workspace import Workspace
from streamvos import open as open_results
from streamvos.config.recon_settings import ReconSettings
from streamvos.config.survey import Survey
from streamvos.core.progress import no_progress
from streamvos.pipeline.build_model import masked_frames
from streamvos.pipeline.navigation import read_navigation
from streamvos.store.input_files import reopen_source
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.trajectory.route import Route
from streamvos.trajectory.scale_sources import ScaleSources
from streamvos.workflows.demo.rendered_dive import FRAME_RATE, RenderedDive

SHORT_M = 10
LONG_M = 100
FRAMES_PER_M = 20
FRAMES_PER_FIX = 4
POOR_LOGS = 10


def rendered_transect(length_m):
    """Renders a transect, once. Returns its folder and each frame's true camera centre."""
    folder = WORK / f"long-{length_m}"
    if not (folder / "centres.npy").exists():
        dive = RenderedDive.steady(length_m, FRAMES_PER_M * length_m, seed=length_m, size=(640, 360))
        dive.write(folder)
        np.save(folder / "cover.npy", true_cover_pct(dive))
        np.save(folder / "centres.npy", dive.centres_m)
    return folder, np.load(folder / "centres.npy")


def bend_pct(centres, true_centres_m):
    """Computes the largest departure from the true path after a similarity fit, over the path's length."""
    return 100 * position_errors(centres, true_centres_m).max() / np.ptp(true_centres_m[:, 0])


def unit_drift(fixes, rng):
    """Draws (fixes, 2) of AR(1) noise with unit variance, which is correlated over a tenth of them."""
    correlation = 1 - 10 / fixes
    innovations = rng.standard_normal((2, 2 * fixes))
    drift = lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], innovations)
    return drift[:, fixes:].T  # the first half is burn-in


def write_poor_log(path, true_centres_m, rng):
    """Writes a navigation log with 2 m of drift, two jumps of 40 m, and a third of its fixes repeated."""
    frames = np.arange(0, len(true_centres_m), FRAMES_PER_FIX)
    count = len(frames)
    fixes_m = true_centres_m[frames, :2] + 2 * unit_drift(count, rng) / np.sqrt(2)
    for jump_start in rng.integers(count, size=2):
        fixes_m[jump_start : jump_start + count // 50] += 40 / np.sqrt(2)
    for repeated in np.flatnonzero(rng.random(count - 1) < 1 / 3):
        fixes_m[repeated + 1] = fixes_m[repeated]
    pd.DataFrame({"time": frames / FRAME_RATE, "east": fixes_m[:, 0], "north": fixes_m[:, 1]}).to_csv(path)


def with_exact_navigation(length_m):
    """Reconstructs a transect with its true log and shows the figures. Returns the 3D stage's seconds a metre."""
    folder, true_centres_m = rendered_transect(length_m)
    results = ResultsFolder(folder / "results")
    if not results.summary.exists():
        streamvos("run", folder / "survey.mp4", "--out", results.path, "--no-3d", "--overwrite", "--preset", "fast")
    seconds, memory_gb = streamvos("reconstruct", results.path, "--nav", folder / "survey.nav.csv")
    summary = open_results(results.path).summary
    cameras = read_cameras(results.path)
    seconds_per_m = summary["timings_s"]["reconstruct"] / length_m
    largest_bytes = max(path.stat().st_size for path in results.model.iterdir())
    title = f"{length_m} m"
    show(f"{title}: seconds a metre", seconds_per_m)
    show(f"{title}: seconds with the report", seconds)
    show(f"{title}: peak memory, GB", memory_gb, "<=", 4)
    show(f"{title}: segments", summary["segments"], "<=", 1)
    show(f"{title}: error in cover by area, points", summary["cover_by_area_pct"] - np.load(folder / "cover.npy"))
    show(f"{title}: bend with navigation, %", bend_pct(cameras.centres, true_centres_m[cameras.frames]), "<=", 0.5)
    show(f"{title}: largest model file, MB", largest_bytes / 1e6)
    return seconds_per_m


def without_good_navigation(length_m):
    """Solves a segmented transect's poses, and shows their bend with no log and their length from poor logs."""
    folder, true_centres_m = rendered_transect(length_m)
    store = MaskStore.open(ResultsFolder(folder / "results").store)
    recording = reopen_source(store)
    workspace = Workspace(folder / "poses", fingerprint="")
    frames = masked_frames(recording, store, no_progress)
    tracks = track_features(frames, recording.square_size, workspace, ReconSettings())
    sub_models = solve_sub_models(tracks, workspace, intrinsics=None)
    largest = max(sub_models, key=lambda sub_model: len(sub_model.frames))
    title = f"{length_m} m"
    show(f"{title}: bend with no navigation, %", bend_pct(largest.centres, true_centres_m[largest.frames]))

    rng = np.random.default_rng(0)
    time_s = store.series.time_s
    log = folder / "poor.csv"
    errors_pct = []
    uncertainties_pct = []
    for _ in range(POOR_LOGS):
        write_poor_log(log, true_centres_m, rng)
        navigation = read_navigation(Survey(nav=(log,)), None, time_s[-1], store.odometry, time_s)
        sub_model = SubModel(copy.deepcopy(largest.model))
        sources = ScaleSources(navigation=navigation)
        reference = georeference([sub_model], sources, store.odometry, time_s, workspace.keyframes)
        measured_m = Route.from_positions(sub_model.centres, sub_model.usual_range()).length
        errors_pct.append(100 * abs(measured_m / length_m - 1) if sub_model.scaled else np.inf)
        uncertainties_pct.append(reference.scale_uncertainty_pct or np.inf)
    workspace.remove()
    show(f"{title}: length error from {POOR_LOGS} poor logs, median %", np.median(errors_pct), "<=", 5)
    show(f"{title}: length error from {POOR_LOGS} poor logs, worst %", max(errors_pct), "<=", 5)
    show(f"{title}: their stated uncertainty, median %", np.median(uncertainties_pct))


def main():
    short_cost = with_exact_navigation(SHORT_M)
    long_cost = with_exact_navigation(LONG_M)
    show(f"Cost a metre, {LONG_M} m over {SHORT_M} m", long_cost / short_cost, "<=", 1.3)
    without_good_navigation(LONG_M)


if __name__ == "__main__":
    main()
