"""Point counts against the binomial formula, and the audit's interval, with true masks answering for the person."""

import numpy as np
from common import CLIPS, TRANSECTS, WORK, show, truth
from scipy.ndimage import binary_dilation

import streamvos
from streamvos.ecology.audit import Audit, answers_of, draw_points
from streamvos.ecology.point_counts import answer_shares, random_points, simulate_counts
from streamvos.store.reader import MaskStore

REPEATS, POINTS, EVERY = 1000, 300, 4


def single_frame(store, rng):
    mask, shares = store.mask(100), answer_shares(store.series, store.attributes.classes)[[100]]
    for count in (10, 50, 300):
        formula = 100 * np.sqrt(mask.mean() * (1 - mask.mean()) / count)
        thrown = [100 * mask[tuple(random_points(store.size, count, rng).T[::-1])].mean() for _ in range(4000)]
        show(f"{count} points on one frame: SD by the binomial formula", formula)
        show("  by throwing points at the mask", np.std(thrown))
        spread = simulate_counts(shares, np.ones(1), 1, count, 4000, rng).std()
        show("  from `points`, relative difference from the formula", abs(spread / formula - 1), "<=", 0.05)


def audits(title, way, ours, theirs, rng):
    """The answers are of every fourth pixel each way, which keeps a whole clip in memory."""
    shares, true_shares = (
        np.average([np.bincount(a.ravel(), minlength=3) / a.size for a in side], 0, way.frame_weights)
        for side in (ours, theirs)
    )
    true_pct, rows = 100 * true_shares[0] / true_shares[:2].sum(), []
    for _ in range(REPEATS):
        places = tuple(
            np.array([(p.frame, p.y // EVERY, p.x // EVERY) for p in draw_points(way, (1280, 720), POINTS, rng)]).T
        )
        audit = Audit(shares, np.bincount(3 * ours[places] + theirs[places], minlength=9).reshape(3, 3))
        low, high = audit.interval_pct
        rows.append(
            (low <= true_pct <= high, high - low, np.ptp(audit.points_alone_interval_pct), audit.cover_pct - true_pct)
        )
    held, width, alone, bias = np.mean(rows, 0)
    show(f"{title}: the model's error, points", 100 * shares[0] / shares[:2].sum() - true_pct)
    show(f"{title}: the audit's mean error, points", bias)
    show(f"{title}: share of intervals that hold the truth", held, ">=", 0.93)
    show(f"{title}: width over that of the points alone", width / alone, "<=", 1)


def main():
    rng = np.random.default_rng(0)
    for clip in (CLIPS[1], CLIPS[3]):
        streamvos.run(
            TRANSECTS / f"{clip}.mp4",
            TRANSECTS / "masks" / clip / "00000.png",
            WORK / "audit",
            no_3d=True,
            overwrite=True,
        )
        store = MaskStore.open(WORK / "audit" / "masks.zarr")
        if clip == CLIPS[1]:
            single_frame(store, rng)
        ours = np.array([answers_of(store.labels(f)[::EVERY, ::EVERY], [1]) for f in store.frames], np.uint8)
        theirs = np.array([~truth(clip, f)[::EVERY, ::EVERY] for f in store.frames], np.uint8)
        grown = np.where(binary_dilation(ours == 0, np.ones((1, 7, 7))), np.uint8(0), ours)
        audits(f"{clip}, real model", store.odometry, ours, theirs, rng)
        audits(f"{clip}, outlines grown by 12 px", store.odometry, grown, theirs, rng)


if __name__ == "__main__":
    main()
