"""Random points on a survey's frames: where they fall, and what counting them would have given."""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from streamvos.core.classes import MaskClass, coral_ids
from streamvos.core.errors import InputError
from streamvos.core.types import Array, Size
from streamvos.ecology.cover import coral_amount, point_cover_pct
from streamvos.ecology.damage import without_damaged_frames
from streamvos.store.reader import MaskStore
from streamvos.store.schema import FrameSeries
from streamvos.trajectory.odometry import Odometry

if TYPE_CHECKING:
    import pandas as pd

POINT_COUNTS = (10, 20, 50, 100, 200, 300)
FRAME_COUNTS = (5, 10, 20, 50, 100, 200)
ANSWERS = ("coral", "other seabed", "not seabed")
"""What a point can fall on."""


def require_coral(store: MaskStore) -> None:
    """Raises InputError unless a class counts as live coral."""
    if not coral_ids(store.attributes.classes):
        raise InputError(f"{store.path.parent}: none of its classes counts as live coral, so it has no cover.")


def odometry_over_seabed(store: MaskStore) -> Odometry:
    """Returns a finished survey's odometry, or raises InputError if no frame has seabed to put points on."""
    store.require_complete()
    if not store.odometry.frame_weights.any():
        raise InputError(f"{store.path.parent}: no frame shows seabed, so there is nothing to put points on.")
    return store.odometry


def undamaged_odometry(store: MaskStore) -> Odometry:
    """Returns `odometry_over_seabed` with no weight on damaged frames, as for the cover."""
    undamaged = without_damaged_frames(odometry_over_seabed(store), store.series)
    if not undamaged.frame_weights.any():
        raise InputError(f"{store.path.parent}: every frame of seabed is damaged. Use `streamvos audit`.")
    return undamaged


def answer_shares(series: FrameSeries, classes: Sequence[MaskClass]) -> Array:
    """Computes the (frames, 3) share of each frame's pixels that has each of ANSWERS."""
    coral_px = coral_amount(series.class_px, classes)
    frame_px = series.class_px.sum(1)
    return np.stack([coral_px, series.seabed_px - coral_px, frame_px - series.seabed_px], 1) / frame_px[:, None]


def systematic_sample(weights: Array, count: int, offsets: Array | float = 0.5) -> Array:
    """Samples rows systematically, at equal steps of the summed weights: `count` for each offset, of 0 to 1 step."""
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, np.add.outer(offsets, np.arange(count)) / count * cumulative[-1], "right")


def random_points(size: Size, count: int, rng: Generator) -> Array:
    """Draws (count, 2) pixels uniformly, as x and y."""
    return rng.integers(size, size=(count, 2))


def simulate_counts(
    shares: Array, frame_weights: Array, frames: int, points: int, repeats: int, rng: Generator
) -> Array:
    """Simulates counts of `points` on each of `frames` frames, and returns the cover in percent from each count.

    Points that miss the seabed are left out, as on a tape or a fish, and so is a count in which all do. A random pixel
    has each answer with the frame's share of it, so the masks themselves need not be read.
    """
    rows = systematic_sample(frame_weights, frames, offsets=rng.random(repeats))
    answers = rng.multinomial(points, shares[rows]).sum(1)
    coral, other_seabed, _ = answers.T
    return point_cover_pct(answers[coral + other_seabed > 0])


def point_count_table(shares: Array, frame_weights: Array, repeats: int, seed: int = 0) -> pd.DataFrame:
    """Tabulates the spread of simulated counts for each effort, beside the cover of every pixel: points.csv."""
    import pandas as pd

    rng = np.random.default_rng(seed)
    dense_pct = float(point_cover_pct(frame_weights @ shares))
    rows = []
    for frames, points in product(FRAME_COUNTS, POINT_COUNTS):
        covers_pct = simulate_counts(shares, frame_weights, frames, points, repeats, rng)
        low_pct, high_pct = np.percentile(covers_pct, (2.5, 97.5))
        rows.append(
            {
                "frames": frames,
                "points": points,
                "mean_pct": covers_pct.mean(),
                "sd_pct": covers_pct.std(ddof=1),
                "low_pct": low_pct,
                "high_pct": high_pct,
                "dense_pct": dense_pct,
            }
        )
    return pd.DataFrame(rows)
