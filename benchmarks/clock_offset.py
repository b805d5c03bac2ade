"""Finds the clock offset of shifted logs from the camera's motion.

`clips` shifts each transect's own log, alone and within ten minutes of other manoeuvres, and also offers those
manoeuvres without it. `long` simulates ten-minute transects, with drifting odometry and logs of three qualities.
"""

from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import CLIPS, TRANSECTS, WORK, clip_video, run_parts, show, streamvos
from scipy.ndimage import gaussian_filter1d

from streamvos.config.survey import Survey
from streamvos.pipeline.navigation import read_navigation
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.trajectory.odometry import integrate_motion

FILMED = datetime(2024, 8, 15, 14, tzinfo=UTC)
FIXES_PER_S = 5
MAX_SHIFT_S = 120
TRIALS = 20
LONG_TRIALS = 10
LONG_S = 600


def smooth_noise(count, seconds, rng):
    """Returns unit noise that changes over about this many seconds, at the rate of the fixes."""
    noise = gaussian_filter1d(rng.standard_normal(count), seconds * FIXES_PER_S)
    return noise / noise.std()


def manoeuvres(duration_s, rng, change_s=2):
    """Returns the positions of a vehicle that speeds up, stops and turns at random, as east + i north."""
    count = duration_s * FIXES_PER_S
    speeds = (0.25 + 0.12 * smooth_noise(count, change_s, rng)).clip(0)
    return np.cumsum(speeds * np.exp(0.5j * smooth_noise(count, 30, rng))) / FIXES_PER_S


def outcome(time_s, positions_m, shift_s, odometry, frame_times_s):
    """Reads a dated log whose clock is ahead. Returns the error of the offset, or None if that was asked for."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "log.csv")
        columns = {"time": FILMED.timestamp() + time_s + shift_s, "east": positions_m.real, "north": positions_m.imag}
        pd.DataFrame(columns).to_csv(path)
        navigation = read_navigation(Survey(nav=(path,)), FILMED, frame_times_s[-1], odometry, frame_times_s)
    if navigation.clock_in_doubt or navigation.record.offset_s is None:
        assert "--nav-offset" in navigation.warnings[0]
        return None
    return abs(navigation.record.offset_s - shift_s)


def show_outcomes(title, errors_s, tolerance_s, wanted=None):
    """Shows how many offsets were found, asked for and wrong. All should be as `wanted`, and none wrong."""
    kinds = Counter("asked" if error is None else "found" if error <= tolerance_s else "wrong" for error in errors_s)
    for kind in ("found", "asked"):
        show(f"{title}: {kind}, of {len(errors_s)}", kinds[kind], ">=" if kind == wanted else None, len(errors_s))
    show(f"{title}: wrong", kinds["wrong"], "<=", 0)
    if kinds["found"]:
        show(f"{title}: worst error, s", max(error for error in errors_s if error is not None), "<=", tolerance_s)


def clips():
    rng = np.random.default_rng(0)
    for clip in CLIPS:
        results = ResultsFolder(WORK / "masks" / clip)
        if not results.summary.exists():
            streamvos("run", clip_video(clip), "--out", results.path, "--no-3d")
        store = MaskStore.open(results.store)
        video = (store.odometry, store.series.time_s)
        log = pd.read_csv(TRANSECTS / f"{clip}.nav.csv")
        own_s, own_m = log["time_s"].to_numpy(), (log["y_m"] + 1j * log["x_m"]).to_numpy()
        alone, within, without = [], [], []
        for shift_s in rng.uniform(1, MAX_SHIFT_S, TRIALS) * rng.choice([-1, 1], TRIALS):
            before, after = manoeuvres(300, rng), manoeuvres(300, rng)
            whole_m = np.r_[before[:-1] - before[-1] + own_m[0], own_m, after + own_m[-1]]
            whole_s = (np.arange(len(whole_m)) - len(before) + 1) / FIXES_PER_S
            other_m = np.r_[before - before[-1], after]
            alone.append(outcome(own_s, own_m, shift_s, *video))
            within.append(outcome(whole_s, whole_m, shift_s, *video))
            without.append(outcome(whole_s[: len(other_m)], other_m, shift_s, *video))
        wanted = "found" if clip.startswith("rough") else "asked"
        show_outcomes(f"{clip}, its log alone", alone, 0.5, wanted)
        show_outcomes(f"{clip}, within a longer log", within, 0.5, wanted)
        show_outcomes(f"{clip}, another dive's log", without, -1, "asked")


def long():
    rng = np.random.default_rng(0)
    qualities = {"DVL, 2 cm": (0.02, 3), "acoustic, 0.5 m": (0.5, 5), "acoustic, 2 m": (2, 20)}
    for name, (jitter_m, tolerance_s) in qualities.items():
        errors_s = []
        for _ in range(LONG_TRIALS):
            true_m = manoeuvres(3 * LONG_S, rng, change_s=10)
            time_s = np.arange(len(true_m)) / FIXES_PER_S - LONG_S
            filmed = (time_s >= 0) & (time_s < LONG_S)
            count = filmed.sum()
            altitudes = np.exp(0.2 * smooth_noise(count, 10, rng))
            wobble = 0.04 * (smooth_noise(count, 0.7, rng) + 1j * smooth_noise(count, 0.7, rng))
            steps = np.diff(true_m[filmed], prepend=true_m[filmed][0]) / altitudes + np.diff(wobble, prepend=0)
            motion = np.c_[steps.real, steps.imag, rng.normal(0, 0.002, count)]
            odometry = integrate_motion(motion, (160, 90), np.ones(count, bool), time_s[filmed])
            noise_m = jitter_m * (smooth_noise(len(true_m), 1, rng) + 1j * smooth_noise(len(true_m), 1, rng))
            shift_s = rng.uniform(-MAX_SHIFT_S, MAX_SHIFT_S)
            errors_s.append(outcome(time_s, true_m + noise_m, shift_s, odometry, time_s[filmed]))
        show_outcomes(f"10 minutes, {name}", errors_s, tolerance_s)


if __name__ == "__main__":
    run_parts(clips, long)
