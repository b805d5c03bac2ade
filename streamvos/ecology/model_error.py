"""Model error in a survey's covers: the interval of the headline, of each step and of each frame."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from streamvos.core.types import Array
from streamvos.ecology.cover import SurveyCover, per_frame_cover_pct
from streamvos.ecology.steps import step_edges, step_indices
from streamvos.store.cover_interval import (
    CoverEstimate,
    is_fully_labelled,
    limits_pct,
    reading_evidence,
    seabed_weights,
    survey_estimate,
)
from streamvos.store.schema import FrameSeries, StoreAttributes
from streamvos.trajectory.along_track import AlongTrack


@dataclass(frozen=True)
class ModelError:
    """What the frames' doubts say of the model's readings, without an audit."""

    headline: CoverEstimate | None
    by_travel: CoverEstimate | None
    step_limits_pct: Array
    """(steps, 2), on the headline's basis. NaN where a step has no cover."""
    frame_limits_pct: Array
    """(frames, 2). NaN where a frame has no cover."""

    def withheld(self) -> Self:
        """Returns a copy that says nothing of the whole survey."""
        return replace(self, headline=None, by_travel=None)


def _step_means(values: Array, steps: Array, weights: Array, step_count: int) -> Array:
    """Averages the frames' values in each step. A step that no frame weighs in is interpolated from its neighbours."""
    step_weights = np.bincount(steps, weights, step_count)
    filled = np.flatnonzero(step_weights)
    if not filled.size:
        return np.full(step_count, np.nan)
    sums = np.bincount(steps, weights * values, step_count)
    return np.asarray(np.interp(np.arange(step_count), filled, sums[filled] / step_weights[filled]))


def assess_model_error(
    cover: SurveyCover, series: FrameSeries, attributes: StoreAttributes, frame_weights: Array, track: AlongTrack
) -> ModelError:
    """Averages the frames' doubts as each cover averages their masks. `frame_weights` are those of the cover."""
    travel_weights = seabed_weights(series, frame_weights)
    located_weights = np.where(np.isfinite(track.distance), travel_weights, 0)
    steps = step_indices(step_edges(track), np.nan_to_num(track.distance))
    step_seabed = cover.headline.step_seabed
    step_count = len(step_seabed)

    headline_weights = travel_weights
    if cover.basis == "area":  # each step's area is shared among its frames
        step_travel = np.bincount(steps, located_weights, step_count)
        headline_weights = located_weights * (step_seabed / np.where(step_travel > 0, step_travel, np.inf))[steps]

    fully_labelled = is_fully_labelled(series.labelled, series.doubt)
    step_doubt = np.stack([_step_means(side, steps, located_weights, step_count) for side in series.doubt.T], 1)
    step_labelled_share = _step_means(fully_labelled, steps, located_weights, step_count)
    by_travel_pct = cover.by_travel.cover_pct
    evidence = reading_evidence(attributes, series)
    return ModelError(
        headline=survey_estimate(cover.headline.cover_pct, by_travel_pct, series, headline_weights, evidence),
        by_travel=survey_estimate(by_travel_pct, by_travel_pct, series, travel_weights, evidence),
        step_limits_pct=limits_pct(cover.headline.step_cover_pct, step_doubt, step_labelled_share),
        frame_limits_pct=limits_pct(per_frame_cover_pct(series, attributes.classes), series.doubt, fully_labelled),
    )
