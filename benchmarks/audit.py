"""Point counts against the binomial formula, and the audit's interval, with true masks answering for the person."""

import numpy as np
import pandas as pd
from common import CLIP_SIZE, WORK, clip_video, show, true_mask_path, truth
from scipy.ndimage import binary_dilation

import streamvos
from streamvos.ecology.audit import draw_points
from streamvos.ecology.audit_estimate import AuditEstimate, answer_indices
from streamvos.ecology.cover import point_cover_pct
from streamvos.ecology.point_counts import ANSWERS, answer_shares, random_points, simulate_counts
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder

AUDITS = 1000
POINTS = 300
POINT_COUNT_REPEATS = 4000
STRIDE_PX = 4
"""Answers are kept for every fourth pixel each way, so that a whole clip fits in memory."""
BIAS_PX = 12
"""How far the biased model's outlines are grown."""
CORAL_ANSWER = ANSWERS.index("coral")


def check_point_counts(store, rng, frame=100):
    """Compares the spread of point counts on one frame, thrown and simulated, with the binomial formula."""
    mask = store.mask(frame)
    shares = answer_shares(store.series, store.attributes.classes)[[frame]]
    cover = mask.mean()
    for count in (10, 50, 300):
        binomial_sd = 100 * np.sqrt(cover * (1 - cover) / count)
        show(f"{count} points on one frame: SD by the binomial formula", binomial_sd)
        thrown_pct = []
        for _ in range(POINT_COUNT_REPEATS):
            x, y = random_points(store.size, count, rng).T
            thrown_pct.append(100 * mask[y, x].mean())
        show("  by throwing points at the mask", np.std(thrown_pct))
        simulated_sd = simulate_counts(shares, np.ones(1), 1, count, POINT_COUNT_REPEATS, rng).std()
        show("  from `points`, relative difference from the formula", abs(simulated_sd / binomial_sd - 1), "<=", 0.05)


def answers_on_grid(label_maps):
    """Converts label maps to (frames, height, width) indices into ANSWERS, at every STRIDE_PX."""
    return np.array([answer_indices(labels[::STRIDE_PX, ::STRIDE_PX], [1]).astype(np.uint8) for labels in label_maps])


def with_grown_coral(answers):
    """Dilates the coral in each frame by BIAS_PX."""
    side = 2 * BIAS_PX // STRIDE_PX + 1
    grown = binary_dilation(answers == CORAL_ANSWER, np.ones((1, side, side)))
    return np.where(grown, np.uint8(CORAL_ANSWER), answers)


def shares_by_travel(answers, odometry):
    """Computes the share of the survey that has each of ANSWERS, with frames weighted by their new seabed."""
    frame_shares = [np.bincount(frame.ravel(), minlength=len(ANSWERS)) / frame.size for frame in answers]
    return np.average(frame_shares, axis=0, weights=odometry.frame_weights)


def random_confusion(odometry, model_answers, true_answers, rng):
    """Draws one audit's points, and counts them by the model's answer (rows) and the true one (columns)."""
    confusion = np.zeros((len(ANSWERS), len(ANSWERS)), int)
    for point in draw_points(odometry, CLIP_SIZE, POINTS, rng):
        cell = (point.frame, point.y // STRIDE_PX, point.x // STRIDE_PX)
        confusion[model_answers[cell], true_answers[cell]] += 1
    return confusion


def simulate_audits(title, odometry, model_answers, true_answers, rng):
    """Repeats the audit, and shows its bias, how often its interval holds the true cover, and how wide that is."""
    model_shares = shares_by_travel(model_answers, odometry)
    true_pct = float(point_cover_pct(shares_by_travel(true_answers, odometry)))
    rows = []
    for _ in range(AUDITS):
        estimate = AuditEstimate(model_shares, random_confusion(odometry, model_answers, true_answers, rng))
        low_pct, high_pct = estimate.interval_pct
        rows.append(
            {
                "error": estimate.cover_pct - true_pct,
                "held": low_pct <= true_pct <= high_pct,
                "width": high_pct - low_pct,
                "points_alone_width": np.ptp(estimate.points_alone_interval_pct),
            }
        )
    means = pd.DataFrame(rows).mean()
    show(f"{title}: the model's error, points", float(point_cover_pct(model_shares)) - true_pct)
    show(f"{title}: the audit's mean error, points", means["error"])
    show(f"{title}: share of intervals that hold the truth", means["held"], ">=", 0.93)
    show(f"{title}: width over that of the points alone", means["width"] / means["points_alone_width"], "<=", 1)


def main():
    rng = np.random.default_rng(0)
    folder = ResultsFolder(WORK / "audit")
    for clip in ("clear-b", "rough-b"):
        streamvos.run(clip_video(clip), true_mask_path(clip, 0), folder.path, no_3d=True, overwrite=True)
        store = MaskStore.open(folder.store)
        if clip == "clear-b":
            check_point_counts(store, rng)
        model_answers = answers_on_grid(store.labels(frame) for frame in store.frames)
        true_answers = answers_on_grid(truth(clip, frame).view(np.uint8) for frame in store.frames)
        biased_answers = with_grown_coral(model_answers)
        simulate_audits(f"{clip}, real model", store.odometry, model_answers, true_answers, rng)
        simulate_audits(f"{clip}, outlines grown by {BIAS_PX} px", store.odometry, biased_answers, true_answers, rng)


if __name__ == "__main__":
    main()
