"""What teaching changed in a survey's masks."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import NOT_SEABED, coral_ids
from streamvos.core.types import Array
from streamvos.ecology.cover import cover_by_travel_pct
from streamvos.store.cover_interval import seabed_weights
from streamvos.store.reader import MaskStore

_TUNING = SEGMENTATION.point_choice


@dataclass(frozen=True)
class ChangedFrame:
    """A frame's labels, with NOT_SEABED, before and after."""

    frame: int
    before: Array
    after: Array


def _weights(store: MaskStore) -> Array:
    series = store.series
    return seabed_weights(series, store.odometry.weights_for(series.intact))


def _reading_pct(store: MaskStore) -> float | None:
    weights = store.odometry.weights_for(store.series.intact)
    reading_pct = cover_by_travel_pct(store.series, weights, store.attributes.classes)
    return reading_pct if np.isfinite(reading_pct) else None


def _changed_shares(before: MaskStore, after: MaskStore, frame: int) -> tuple[float, float]:
    """Gives the shares of a frame's seabed that became coral, and that ceased to be."""
    stride = _TUNING.change_stride_px
    labels = np.array([store.labels(frame)[::stride, ::stride] for store in (before, after)])
    was_coral, is_coral = np.isin(labels, coral_ids(after.attributes.classes))
    seabed_px = max(1, int((labels != NOT_SEABED).any(0).sum()))
    return (is_coral & ~was_coral).sum() / seabed_px, (was_coral & ~is_coral).sum() / seabed_px


@dataclass(frozen=True)
class TeachingChange:
    """How the masks differ from those before."""

    points: int
    """The answers that they now rest on."""
    reading_before_pct: float | None
    reading_after_pct: float | None
    """The cover by travel."""
    gained_pct: float
    """Of the seabed, in a sample of frames: what became coral."""
    lost_pct: float
    examples: list[ChangedFrame]
    """The most changed frame of each stretch of the survey, in order."""

    @classmethod
    def between(cls, before: MaskStore, after: MaskStore) -> Self:
        """Compares two stores of the same frames, on frames at even steps of new seabed."""
        travelled = (_weights(before) + _weights(after)).cumsum()
        steps = (np.arange(_TUNING.change_frames) + 0.5) / _TUNING.change_frames * travelled[-1]
        frames, repeats = np.unique(after.frames[np.searchsorted(travelled, steps)], return_counts=True)
        shares = np.array([_changed_shares(before, after, frame) for frame in frames.tolist()])
        gained_pct, lost_pct = (100 * np.average(shares, axis=0, weights=repeats)).tolist()

        changed = shares.sum(1)
        stretches = np.array_split(np.arange(len(frames)), min(len(frames), _TUNING.change_examples))
        most_changed = (rows[changed[rows].argmax()] for rows in stretches)
        example_frames = [int(frames[row]) for row in most_changed if changed[row]]
        examples = [ChangedFrame(frame, before.labels(frame), after.labels(frame)) for frame in example_frames]
        points = len(after.attributes.answers)
        return cls(points, _reading_pct(before), _reading_pct(after), gained_pct, lost_pct, examples)

    def describe(self) -> str:
        """Says what changed, in a sentence or two."""
        answers = f"With {self.points} answer{'' if self.points == 1 else 's'}"
        if not self.gained_pct and not self.lost_pct:
            return f"{answers}, the coral's outlines are as they were."
        text = f"{answers}, {self.gained_pct:.1f}% of the seabed became coral and {self.lost_pct:.1f}% ceased to be."
        if self.reading_before_pct is None or self.reading_after_pct is None:
            return text
        readings = f"from {self.reading_before_pct:.1f}% to {self.reading_after_pct:.1f}%"
        return f"{text} The model's reading of the seabed in view went {readings}."
