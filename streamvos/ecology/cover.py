"""Coral cover: the one place where amounts of seabed become percentages, and where the headline cover is chosen.

Amounts are arrays (..., 1 + classes), indexed by class id, in any one unit: pixels, views or square metres.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.classes import MaskClass, coral_ids
from streamvos.core.types import Array
from streamvos.ecology.steps import step_edges, step_indices
from streamvos.ecology.summary import CoverBasis
from streamvos.store.schema import FrameSeries
from streamvos.trajectory.along_track import AlongTrack


def percent(part: Array, whole: Array) -> Array:
    """Computes 100 * part / whole, with NaN where the whole is zero."""
    return np.asarray(100 * part / np.where(whole > 0, whole, np.nan))


def coral_amount(amounts: Array, classes: Sequence[MaskClass]) -> Array:
    """Sums the classes of live coral. NaN if no class is coral, since 0 would say that the reef has none."""
    ids = coral_ids(classes)
    return np.asarray(amounts[..., ids].sum(-1)) if ids else np.full(amounts.shape[:-1], np.nan)


def cover_pct(amounts: Array, seabed: Array, classes: Sequence[MaskClass]) -> Array:
    """Computes live coral's share of the seabed, from amounts (..., 1 + classes) in the same unit as `seabed`."""
    return percent(coral_amount(amounts, classes), seabed)


def bleached_pct(amounts: Array, classes: Sequence[MaskClass]) -> Array | None:
    """Computes bleached coral's share of the live coral. None if no class is of bleached coral."""
    ids = [c.id for c in classes if c.bleached]
    return percent(amounts[..., ids].sum(-1), coral_amount(amounts, classes)) if ids else None


def class_columns(amounts: Array, seabed: Array, classes: Sequence[MaskClass]) -> dict[str, Array]:
    """Computes a table's columns of each class's share of the seabed, after the bleached share if there is one."""
    bleached = bleached_pct(amounts, classes)
    columns = {f"{c.name}_pct": percent(amounts[..., c.id], seabed) for c in classes}
    return columns if bleached is None else {"bleached_share_pct": bleached} | columns


def point_cover_pct(answers: Array) -> Array:
    """Computes the cover from counts or shares (..., 3) of points on coral, other seabed and not seabed."""
    coral, other_seabed, _ = np.moveaxis(answers, -1, 0)
    return np.asarray(100 * coral / np.maximum(coral + other_seabed, 1e-12))


def undamaged_seabed_px(series: FrameSeries) -> Array:
    """Counts each frame's pixels of seabed, as none in a damaged frame."""
    return np.where(series.intact, series.seabed_px, 0)


def per_frame_cover_pct(series: FrameSeries, classes: Sequence[MaskClass]) -> Array:
    """Computes each frame's cover. NaN where the frame is damaged or shows no seabed."""
    return cover_pct(series.class_px, undamaged_seabed_px(series), classes)


def _pooled_cover_pct(step_amounts: Array, classes: Sequence[MaskClass]) -> float:
    return float(percent(coral_amount(step_amounts, classes).sum(), step_amounts.sum()))


def _travel_amounts(series: FrameSeries, frame_weights: Array, distances: Array, edges: Array) -> Array:
    """Sums the frames' weighted shares into (steps, 1 + classes) views of seabed, with bare seabed first."""
    frame_px = series.class_px.sum(1)
    amounts = series.class_px / frame_px[:, None] * frame_weights[:, None]
    amounts[:, 0] = series.seabed_px / frame_px * frame_weights - amounts[:, 1:].sum(1)
    known = np.isfinite(distances)
    steps = step_indices(edges, distances[known])
    return np.stack([np.bincount(steps, column, len(edges) - 1) for column in amounts[known].T], 1)


def cover_by_travel_pct(series: FrameSeries, frame_weights: Array, classes: Sequence[MaskClass]) -> float:
    """Computes the cover with each frame weighted by the new seabed that it brings, whether or not it is located."""
    in_one_step = _travel_amounts(series, frame_weights, np.zeros(len(frame_weights)), edges=np.array([0, 1]))
    return _pooled_cover_pct(in_one_step, classes)


def cover_by_frame_pct(series: FrameSeries, classes: Sequence[MaskClass]) -> float:
    """Computes the plain mean of the frames' covers. NaN if no frame has one."""
    covers_pct = per_frame_cover_pct(series, classes)
    return float(np.nanmean(covers_pct)) if np.isfinite(covers_pct).any() else np.nan


@dataclass(frozen=True)
class TransectCover:
    """A transect's cover on one basis, and how it is spread along the transect."""

    cover_pct: float
    """NaN if there is none."""
    step_amounts: Array
    """(steps, 1 + classes), with bare seabed first."""
    classes: Sequence[MaskClass]

    @property
    def step_seabed(self) -> Array:
        """Sums the seabed of each step."""
        return self.step_amounts.sum(1)

    @property
    def step_cover_pct(self) -> Array:
        """Computes the cover of each step."""
        return cover_pct(self.step_amounts, self.step_seabed, self.classes)

    @property
    def class_pct(self) -> dict[str, float]:
        """Computes each class's share of the seabed, by its name."""
        seabed = self.step_amounts.sum()
        return {c.name: float(percent(self.step_amounts[:, c.id].sum(), seabed)) for c in self.classes}

    @property
    def bleached_share_pct(self) -> Array | None:
        """Computes bleached coral's share of the live coral, if a class is of bleached coral."""
        return bleached_pct(self.step_amounts.sum(0), self.classes)

    def withheld(self) -> Self:
        """Returns a copy that has no figures."""
        return replace(self, cover_pct=np.nan, step_amounts=np.zeros_like(self.step_amounts))


@dataclass(frozen=True)
class SurveyCover:
    """A survey's cover on each basis, and which of them is the headline."""

    basis: CoverBasis
    by_frame_pct: float
    by_travel: TransectCover
    by_area: TransectCover | None
    """None without a 3D model."""

    @property
    def headline(self) -> TransectCover:
        """Returns the cover that is quoted for the survey."""
        return self.by_area if self.by_area and self.basis == "area" else self.by_travel

    def withheld(self) -> Self:
        """Returns a copy that has no figures."""
        by_area = self.by_area.withheld() if self.by_area else None
        return replace(self, by_frame_pct=np.nan, by_travel=self.by_travel.withheld(), by_area=by_area)


def model_represents_survey(span: float, seabed_held: float, depression_deg: float) -> bool:
    """Tells whether a 3D model may stand for the survey, from its shares of the travel and of the seabed along it.

    A slanted view leaves gaps behind colonies, but they cost less than the distortion of its cover by travel.
    """
    tuning = TRAJECTORY.scale
    if depression_deg < tuning.min_depression_deg:
        return span >= tuning.min_model_share and seabed_held >= tuning.min_slanted_model_share
    return span * seabed_held >= tuning.min_model_share


def headline_basis(by_area: TransectCover | None, model_is_whole: bool) -> CoverBasis:
    """Chooses cover by area if the 3D model gives one and holds nearly all of the survey, and else cover by travel."""
    if by_area and np.isfinite(by_area.cover_pct) and model_is_whole:
        return "area"
    return "travel"


def measure_cover(
    series: FrameSeries,
    classes: Sequence[MaskClass],
    frame_weights: Array,
    track: AlongTrack,
    step_areas: Array | None,
    model_is_whole: bool,
) -> SurveyCover:
    """Computes the cover by frame, by travel and, from a 3D model's `step_areas`, by area; and picks the headline."""
    by_travel = TransectCover(
        cover_pct=cover_by_travel_pct(series, frame_weights, classes),
        step_amounts=_travel_amounts(series, frame_weights, track.distance, step_edges(track)),
        classes=classes,
    )
    by_area = None
    if step_areas is not None:
        by_area = TransectCover(_pooled_cover_pct(step_areas, classes), step_areas, classes)
    basis = headline_basis(by_area, model_is_whole)
    return SurveyCover(basis, cover_by_frame_pct(series, classes), by_travel, by_area)
