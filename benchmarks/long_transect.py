"""A rendered 100 m transect beside a 10 m one: cost a metre, memory, bend, and length from a poor log."""

import copy

import numpy as np
import pandas as pd
import pycolmap
from common import WORK, show, streamvos
from scipy.signal import lfilter
from truth import cameras

from recon.reconstruction import Reconstructor
from recon.sparse.georeferencing import ScaleHints, georeference
from recon.sparse.sub_model import SubModel
from recon.workspace import Workspace
from streamvos import open as open_results
from streamvos.config.recon_settings import ReconSettings
from streamvos.config.survey import Survey
from streamvos.core.devices import choose_device
from streamvos.core.progress import no_progress
from streamvos.formats.navigation.reader import read_navigation
from streamvos.pipeline.build_model import masked_frames
from streamvos.store.input_files import reopen_source
from streamvos.store.reader import MaskStore
from streamvos.trajectory.route import Route
from streamvos.workflows.demo.rendered_dive import FRAME_RATE, RenderedDive

FRAMES_PER_M = 20


def rendered(length_m):
    """Rendered once and kept."""
    folder = WORK / f"long-{length_m}"
    if not (folder / "centres.npy").exists():
        dive = RenderedDive.steady(length_m, FRAMES_PER_M * length_m, seed=length_m, size=(640, 360))
        dive.write(folder)
        np.save(folder / "cover.npy", 100 * (dive.reef.forms[dive.visible_cells()] > 0).mean())
        np.save(folder / "centres.npy", dive.centres_m)
    return folder, np.load(folder / "centres.npy")


def bend_pct(centres, truth):
    """The largest departure from the true track after a similarity fit, over its length."""
    fitted = pycolmap.estimate_sim3d(centres, truth) * centres
    return 100 * np.linalg.norm(fitted - truth, axis=1).max() / np.ptp(truth[:, 0])


def poor_log(path, centres, rng):
    """2 m of drift that lasts a tenth of the dive, a third of the fixes repeated, and two jumps of 40 m."""
    rows = np.arange(0, len(centres), 4)
    keep = 1 - 10 / len(rows)
    noise = lfilter([(1 - keep**2) ** 0.5], [1, -keep], rng.standard_normal((2, 2 * len(rows))))[:, len(rows) :]
    fixes = centres[rows, :2] + 2 * noise.T / 2**0.5
    for start in rng.integers(len(rows), size=2):
        fixes[start : start + len(rows) // 50] += 40 / 2**0.5
    for row in np.flatnonzero(rng.random(len(rows) - 1) < 1 / 3):
        fixes[row + 1] = fixes[row]
    pd.DataFrame({"time": rows / FRAME_RATE, "east": fixes[:, 0], "north": fixes[:, 1]}).to_csv(path)


def without_good_navigation(out, truth):
    store = MaskStore.open(out / "masks.zarr")
    recording, work = reopen_source(store), Workspace(out.parent / "poses", "")
    segments = Reconstructor(work, ReconSettings(), choose_device()).find_poses(
        masked_frames(recording, store, no_progress), recording.size
    )
    model = max(segments, key=lambda segment: len(segment.frames))
    show("100 m: bend with no navigation, %", bend_pct(model.centres, truth[model.frames]))
    rng, errors, stated = np.random.default_rng(0), [], []
    for _ in range(10):
        poor_log(out.parent / "poor.csv", truth, rng)
        navigation = read_navigation(Survey(nav=[out.parent / "poor.csv"]), None, len(truth) / FRAME_RATE)
        segment = SubModel(copy.deepcopy(model.model))
        placement = georeference([segment], ScaleHints(navigation=navigation), store.series.time_s, work.keyframes)
        errors.append(
            abs(Route.from_positions(segment.centres, segment.usual_range()).length - 100) if segment.scaled else np.inf
        )
        stated.append(placement.uncertainty_pct or np.inf)
    show("100 m: length error from 10 poor logs, median %", np.median(errors), "<=", 5)
    show("100 m: length error from 10 poor logs, worst %", max(errors), "<=", 5)
    show("100 m: their stated uncertainty, median %", np.median(stated))
    work.remove()


def main():
    cost = {}
    for length_m in (10, 100):
        folder, truth = rendered(length_m)
        out = folder / "results"
        if not (out / "summary.json").exists():
            streamvos("run", folder / "survey.mp4", "--out", out, "--no-3d", "--overwrite", "--preset", "fast")
        seconds, memory_gb = streamvos("reconstruct", out, "--nav", folder / "survey.nav.csv")
        summary, (frames, centres, _) = open_results(out).summary, cameras(out)
        cost[length_m] = summary["timings_s"]["reconstruct"] / length_m
        show(f"{length_m} m: seconds a metre", cost[length_m])
        show(f"{length_m} m: seconds with the report", seconds)
        show(f"{length_m} m: peak memory, GB", memory_gb, "<=", 4)
        show(f"{length_m} m: segments", summary["segments"], "<=", 1)
        show(f"{length_m} m: cover error, points", summary["cover_pct"] - np.load(folder / "cover.npy"))
        show(f"{length_m} m: bend with navigation, %", bend_pct(centres, truth[frames]), "<=", 0.5)
        show(f"{length_m} m: largest model file, MB", max(p.stat().st_size for p in (out / "model").iterdir()) / 1e6)
    show("Cost a metre, 100 m over 10 m", cost[100] / cost[10], "<=", 1.3)
    without_good_navigation(out, truth)


if __name__ == "__main__":
    main()
