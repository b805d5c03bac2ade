"""Random points on a survey's frames: where they fall, and what counting them would have given."""

from dataclasses import replace
from typing import TYPE_CHECKING

from streamvos.core.classes import coral_ids
from streamvos.core.errors import InputError
from streamvos.store.reader import MaskStore

if TYPE_CHECKING:
    import pandas as pd

    from streamvos.trajectory.odometry import Odometry


from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.random import Generator

from streamvos.core.classes import MaskClass
from streamvos.core.types import Array, Size
from streamvos.ecology.cover import coral_amount
from streamvos.store.schema import FrameSeries

POINT_COUNTS = (10, 20, 50, 100, 200, 300)
FRAME_COUNTS = (5, 10, 20, 50, 100, 200)
ANSWERS = ("coral", "other seabed", "not seabed")


def answer_shares(series: FrameSeries, classes: Sequence[MaskClass]) -> Array:
    """(frames, 3): the share of each frame's pixels that has each of ANSWERS."""
    coral, all_px = coral_amount(series.class_px, classes), series.class_px.sum(1)
    return np.asarray(np.stack([coral, series.seabed_px - coral, all_px - series.seabed_px], 1) / all_px[:, None])


def spaced_rows(weights: Array, count: int, offsets: Array | float = 0.5) -> Array:
    """Rows at equal steps of the summed weights. Each offset, from 0 to 1 of a step, gives one set of `count`."""
    total = np.cumsum(weights)
    return np.searchsorted(total, np.add.outer(offsets, np.arange(count)) / count * total[-1], "right")


def random_points(size: Size, count: int, rng: Generator) -> Array:
    """(count, 2): x and y."""
    return rng.integers(size, size=(count, 2))


def counted_covers(
    shares: Array, frame_weights: Array, frames: int, points: int, repeats: int, rng: Generator
) -> Array:
    """The cover in percent from each of many counts. Points that miss the seabed are left out, as on a tape or a fish.

    A random pixel has each answer with the frame's share of it, so the masks themselves need not be read.
    """
    hits = rng.multinomial(points, shares[spaced_rows(frame_weights, frames, rng.random(repeats))]).sum(1)
    hits = hits[hits[:, :2].any(1)]
    return np.asarray(100 * hits[:, 0] / hits[:, :2].sum(1))


def point_count_table(shares: Array, frame_weights: Array, repeats: int, seed: int = 0) -> pd.DataFrame:
    rng, rows = np.random.default_rng(seed), []
    coral, other, _ = frame_weights @ shares
    for frames in FRAME_COUNTS:
        for points in POINT_COUNTS:
            covers = counted_covers(shares, frame_weights, frames, points, repeats, rng)
            low, high = np.percentile(covers, (2.5, 97.5))
            rows.append((frames, points, covers.mean(), covers.std(ddof=1), low, high, 100 * coral / (coral + other)))
    return pd.DataFrame(rows, columns=["frames", "points", "mean_pct", "sd_pct", "low_pct", "high_pct", "dense_pct"])


def odometry_over_seabed(store: MaskStore) -> "Odometry":

    store.require_complete()
    if not (way := store.odometry).frame_weights.any():
        raise InputError(f"{store.path.parent}: no frame shows seabed, so there is nothing to put points on.")
    return way


def intact_odometry(store: MaskStore) -> "Odometry":
    """Without the damaged frames, as for the cover."""
    way = odometry_over_seabed(store)
    if not (views := way.weights_for(store.series.intact)).any():
        raise InputError(f"{store.path.parent}: every frame of seabed is damaged. Use `streamvos audit`.")
    return replace(way, frame_weights=views)


def require_coral(store: MaskStore) -> None:
    if not coral_ids(store.attributes.classes):
        raise InputError(f"{store.path.parent}: none of its classes counts as live coral, so it has no cover.")
