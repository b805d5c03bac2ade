"""A person's labels on random points, and the cover that they and the model give together."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.random import Generator
from pydantic import BaseModel, Field, NonNegativeInt
from scipy.special import betaincinv

from streamvos.core.classes import NOT_SEABED, coral_ids
from streamvos.core.digests import text_digest
from streamvos.core.json_records import read_record
from streamvos.core.types import Array, Size
from streamvos.ecology.point_counts import ANSWERS, answer_shares, random_points
from streamvos.store.reader import MaskStore
from streamvos.trajectory.odometry import Odometry

MIN_POINTS = 30
_DRAWS = 20_000
# Imagined points of each answer, for each of the model's answers. They keep the interval honest where the person
# has not yet disagreed. Seabed is rarely taken for water or the reverse, so those get less.
_PRIOR = np.array([[0.5, 0.5, 0.1], [0.5, 0.5, 0.1], [0.2, 0.2, 0.5]])


class AuditPoint(BaseModel):
    frame: NonNegativeInt
    x: NonNegativeInt
    y: NonNegativeInt
    answer: Literal["coral", "other seabed", "not seabed"] | None = None


class AuditFile(BaseModel):
    """Where the points fall does not depend on the masks, so the answers hold for any later run of the same frames."""

    format_version: Literal[1] = 1
    survey: str
    points: list[AuditPoint] = Field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        return read_record(cls, path, "Restore it, or move it away.")


def survey_name(store: MaskStore) -> str:
    source = store.attributes.source
    return text_digest(f"{source.sizes_bytes} {store.size} {len(store.frames)} {source.trim.model_dump_json()}")


def draw_points(way: Odometry, size: Size, count: int, rng: Generator) -> list[AuditPoint]:
    """Each independently of the rest, so an audit that stops early is still a random sample."""
    frames = rng.choice(way.frames, count, p=way.frame_weights / way.frame_weights.sum()).tolist()
    return [
        AuditPoint(frame=f, x=x, y=y)
        for f, (x, y) in zip(frames, random_points(size, count, rng).tolist(), strict=True)
    ]


def _cover(amounts: Array) -> Array:
    return np.asarray(100 * amounts[..., 0] / np.maximum(amounts[..., :2].sum(-1), 1e-12))


@dataclass(frozen=True)
class Audit:
    """Prediction-powered inference, stratified by the model's answer.

    The model gives the share of the survey that has each of its answers, exactly. The person's labels give what each
    answer really is. Only that part is uncertain, and it is the less so the more often the two agree.
    """

    model_shares: Array
    confusion: Array
    """Counts, with the model's answer by row and the person's by column."""

    @property
    def cover_pct(self) -> float:
        counts = self.confusion + 1e-9 * np.eye(3)  # an answer that no point has is taken as it stands
        return float(_cover(self.model_shares @ (counts / counts.sum(1, keepdims=True))))

    @property
    def interval_pct(self) -> tuple[float, float]:
        rng = np.random.default_rng(0)
        rows = zip(self.model_shares, self.confusion + _PRIOR, strict=True)
        covers = _cover(np.sum([share * rng.dirichlet(counts, _DRAWS) for share, counts in rows], 0))
        low, high = np.percentile(covers, (2.5, 97.5))
        return min(float(low), self.cover_pct), max(float(high), self.cover_pct)

    @property
    def points_alone_interval_pct(self) -> tuple[float, float]:
        """Jeffreys' interval."""
        low, high = 100 * betaincinv(*(self.confusion.sum(0)[:2] + 0.5), np.array([0.025, 0.975]))
        return float(low), float(high)

    def summary(self, sampling_pct: tuple[float, float] | None, headline_pct: float) -> dict[str, Any]:
        cover, interval, combined = self.cover_pct, np.array(self.interval_pct), None
        if sampling_pct:  # the two errors are independent
            margins = np.hypot(interval - cover, np.array(sampling_pct) - headline_pct)
            combined = (cover + margins * (-1, 1)).clip(0, 100).round(2).tolist()
        return {
            "points": int(self.confusion.sum()),
            "cover_pct": round(cover, 2),
            "cover_basis": "travel",
            "ci95_pct": interval.round(2).tolist(),
            "ci95_with_sampling_pct": combined,
            "model_cover_pct": round(float(_cover(self.model_shares)), 2),
            "points_alone_cover_pct": round(float(_cover(self.confusion.sum(0))), 2),
            "points_alone_ci95_pct": np.round(self.points_alone_interval_pct, 2).tolist(),
            "confusion": {
                ours: dict(zip(ANSWERS, row, strict=True))
                for ours, row in zip(ANSWERS, self.confusion.tolist(), strict=True)
            },
        }


def model_shares(store: MaskStore, way: Odometry) -> Array:
    return np.asarray(np.average(answer_shares(store.series, store.attributes.classes), 0, way.frame_weights))


def answers_of(labels: Array, coral: list[int]) -> Array:
    """Indices into ANSWERS."""
    return np.where(labels == NOT_SEABED, 2, np.where(np.isin(labels, coral), 0, 1))


def audit_of(store: MaskStore, way: Odometry, path: Path) -> tuple[Audit | None, list[str]]:
    """With any warnings."""
    saved, coral = AuditFile.read(path), coral_ids(store.attributes.classes)
    answered = [point for point in saved.points if point.answer] if saved else []
    if not saved or not answered or not coral or not way.frame_weights.any():
        return None, []
    if saved.survey != survey_name(store):
        return None, [f"{path.name} is an audit of another video or trim, so it is not used."]
    if len(answered) < MIN_POINTS:
        return None, [f"The audit has {len(answered)} answers and needs {MIN_POINTS}, so it is not used yet."]
    confusion = np.zeros((3, 3), int)
    for point in answered:
        confusion[answers_of(store.labels(point.frame)[point.y, point.x], coral), ANSWERS.index(point.answer)] += 1
    return Audit(model_shares(store, way), confusion), []
