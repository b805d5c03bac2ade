"""Coral cover: the one place where amounts of seabed become percentages."""

from collections.abc import Sequence

import numpy as np

from streamvos.core.classes import MaskClass, coral_ids
from streamvos.core.types import Array
from streamvos.store.schema import FrameSeries


def percent(part: Array, whole: Array) -> Array:
    """NaN where there is no whole."""
    return np.asarray(100 * part / np.where(whole > 0, whole, np.nan))


def coral_amount(amounts: Array, classes: Sequence[MaskClass]) -> Array:
    """From (rows, 1 + classes). NaN if no class is coral, since 0 would say that the reef has none."""
    ids = coral_ids(classes)
    return np.asarray(amounts[..., ids].sum(-1)) if ids else np.full(amounts.shape[:-1], np.nan)


def bleached_pct(amounts: Array, classes: Sequence[MaskClass]) -> Array | None:
    """Of the live coral. None if no class is of bleached coral."""
    ids = [c.id for c in classes if c.bleached]
    return percent(amounts[..., ids].sum(-1), coral_amount(amounts, classes)) if ids else None


def class_columns(amounts: Array, seabed: Array, classes: Sequence[MaskClass]) -> dict[str, Array]:
    bleached = bleached_pct(amounts, classes)
    columns = {f"{c.name}_pct": percent(amounts[..., c.id], seabed) for c in classes}
    return columns if bleached is None else {"bleached_share_pct": bleached} | columns


def travel_amounts(series: FrameSeries, frame_weights: Array, distance: Array, edges: Array) -> Array:
    """(steps, 1 + classes) in pictures' worth of seabed, with bare seabed first."""
    amounts = series.class_px / series.class_px.sum(1, keepdims=True) * frame_weights[:, None]
    amounts[:, 0] = series.seabed_px / series.class_px.sum(1) * frame_weights - amounts[:, 1:].sum(1)
    known = np.isfinite(distance)
    steps = np.searchsorted(edges[1:-1], distance[known], "right")
    return np.stack([np.bincount(steps, column, len(edges) - 1) for column in amounts[known].T], 1)


def cover_pct(amounts: Array, seabed: Array, classes: Sequence[MaskClass]) -> Array:
    """Computes live coral's share of the seabed, from amounts (..., 1 + classes) in the same unit as `seabed`."""
    return percent(coral_amount(amounts, classes), seabed)
