"""audit.json: random points of a survey, and a person's labels on them. audit_estimate.py makes a cover of these."""

from pathlib import Path
from typing import Literal, Self

from numpy.random import Generator
from pydantic import BaseModel, Field, NonNegativeInt

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.digests import text_digest
from streamvos.core.json_records import read_record
from streamvos.core.types import Size
from streamvos.ecology.point_counts import random_points
from streamvos.store.reader import MaskStore
from streamvos.trajectory.odometry import Odometry

MIN_POINTS = ECOLOGY.audit.min_points


class AuditPoint(BaseModel):
    """A pixel of a frame, and the person's answer once there is one."""

    frame: NonNegativeInt
    x: NonNegativeInt
    y: NonNegativeInt
    answer: Literal["coral", "other seabed", "not seabed"] | None = None


class AuditFile(BaseModel):
    """The stored points. Where they fall does not depend on the masks, so they hold for a later run of these frames."""

    format_version: Literal[1] = 1
    survey: str
    """The `survey_digest` of the frames that the points are on."""
    points: list[AuditPoint] = Field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> Self | None:
        """Reads the file, or returns None if there is none."""
        return read_record(cls, path, "Restore it, or move it away.")


def survey_digest(store: MaskStore) -> str:
    """Computes a digest that tells these frames from those of another video or trim."""
    source = store.attributes.source
    return text_digest(f"{source.sizes_bytes} {store.size} {len(store.frames)} {source.trim.model_dump_json()}")


def draw_points(odometry: Odometry, size: Size, count: int, rng: Generator) -> list[AuditPoint]:
    """Draws points by the frames' weights, independently, so an audit that stops early is still a random sample."""
    weights = odometry.frame_weights
    frames = rng.choice(odometry.frames, count, p=weights / weights.sum()).tolist()
    pixels = random_points(size, count, rng).tolist()
    return [AuditPoint(frame=frame, x=x, y=y) for frame, (x, y) in zip(frames, pixels, strict=True)]
