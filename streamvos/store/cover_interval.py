"""The interval with model error that doubt gives a reading of the cover, and when it is too wide for a figure.

It lies here, and not in `ecology`, because the summaries of earlier releases get theirs as they are opened.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.types import Array
from streamvos.store.provenance import CoverEvidence
from streamvos.store.schema import FrameSeries, StoreAttributes

_TUNING = ECOLOGY.headline


def is_fully_labelled(labelled: ArrayLike, doubt: ArrayLike) -> Array:
    """Tells which frames have a mask of the user's that leaves nothing to the model."""
    return np.asarray(np.logical_and(labelled, np.asarray(doubt).sum(-1) <= _TUNING.max_labelled_doubt))


def limits_pct(reading_pct: ArrayLike, doubt: ArrayLike, labelled_share: ArrayLike = 0.0) -> Array:
    """Computes (..., 2) 95% limits: each reading less its false coral and plus its missed coral, and a floor beyond.

    `doubt` is (..., 2). `labelled_share` is that of the seabed in fully labelled frames.
    """
    floor_pct = np.where(np.asarray(labelled_share) >= _TUNING.min_labelled_share, 0, _TUNING.margin_floor_pct)
    margins_pct = 100 * np.asarray(doubt, float) + floor_pct[..., None]
    return np.asarray(np.expand_dims(reading_pct, -1) + margins_pct * (-1, 1)).clip(0, 100)


def is_too_wide(low_pct: float, high_pct: float) -> bool:
    """Tells whether an interval is too wide for any one figure to stand for it."""
    return round(high_pct - low_pct, 2) > _TUNING.max_interval_width_pct


@dataclass(frozen=True)
class CoverEstimate:
    """The cover of the seabed that was filmed, with model error. Its figures are rounded to two decimals."""

    best_pct: float
    """The model's reading, or the audit's correction of it. It is a result only as `cover_pct`."""
    ci95_pct: tuple[float, float]
    evidence: CoverEvidence

    @classmethod
    def of(cls, best_pct: float, limits: ArrayLike, evidence: CoverEvidence) -> Self | None:
        """Rounds the figures. None if there is no reading."""
        if not np.isfinite(best_pct):
            return None
        low, high = np.asarray(limits).tolist()
        return cls(round(float(best_pct), 2), (round(low, 2), round(high, 2)), evidence)

    @property
    def cover_pct(self) -> float | None:
        """Gives the figure, or None if the interval is too wide for one."""
        return None if is_too_wide(*self.ci95_pct) else self.best_pct


def estimate_fields(estimate: CoverEstimate | None) -> dict[str, Any]:
    """Gives an estimate under the keys that every summary has for it."""
    return {
        "cover_pct": estimate.cover_pct if estimate else None,
        "cover_ci95_pct": list(estimate.ci95_pct) if estimate else None,
        "cover_evidence": estimate.evidence if estimate else None,
    }


def seabed_weights(series: FrameSeries, frame_weights: Array) -> Array:
    """Computes the views of seabed that each frame adds to the cover by travel."""
    return np.asarray(frame_weights * series.seabed_px / series.class_px.sum(1))


def unaudited_evidence(has_masks: bool, has_points: bool) -> CoverEvidence:
    """Names what a cover rests on without an audit."""
    if has_masks:
        return "masks"
    return "points" if has_points else "model"


def reading_evidence(attributes: StoreAttributes, series: FrameSeries) -> CoverEvidence:
    """Names what a survey's reading rests on. A mask can teach it from a frame that the trim leaves out."""
    return unaudited_evidence(
        bool(attributes.model.mask_count or series.labelled.any()), bool(attributes.taught_points)
    )


def survey_estimate(
    reading_pct: float, by_travel_pct: float, series: FrameSeries, weights: Array, evidence: CoverEvidence | None = None
) -> CoverEstimate | None:
    """Gives a survey's reading the mean of its frames' doubts, under the weights that the frames have in it.

    A model errs in the same way throughout, so its error does not shrink with the number of frames. The interval also
    holds the reading by travel, since nothing says which is wrong where the two differ. Without `evidence`,
    the labelled frames tell it.
    """
    if not weights.any():
        return None
    doubt = np.average(series.doubt, axis=0, weights=weights)
    labelled_share = np.average(is_fully_labelled(series.labelled, series.doubt), weights=weights)
    low, high = limits_pct(reading_pct, doubt, labelled_share)
    limits = np.fmin(low, by_travel_pct), np.fmax(high, by_travel_pct)
    evidence = evidence or unaudited_evidence(bool(series.labelled.any()), has_points=False)
    return CoverEstimate.of(reading_pct, limits, evidence)
