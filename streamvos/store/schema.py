"""What masks.zarr holds. docs/outputs.md describes it for other readers."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from streamvos.config.survey import Survey
from streamvos.config.trim import Trim
from streamvos.core.classes import MaskClass
from streamvos.core.types import Array
from streamvos.models.card import METHODS

FORMAT_VERSION = 2


class Source(BaseModel):
    paths: list[Path]
    relative_paths: list[Path]
    """From the results folder, which finds the video again when both have moved together."""
    sizes_bytes: list[int]
    frame_rate: float | None
    filmed: datetime | None = None
    """The file's own record of when it starts."""
    frame_names: list[str] = []
    """File stems, when the source is a folder of frames."""
    damaged_packets: int = 0
    expected_frames: int | None = None
    trim: Trim = Trim()
    one_clock: bool = False

    @property
    def name(self) -> str:
        return self.paths[0].name if self.frame_names else self.paths[0].stem


class ModelDescription(BaseModel):
    name: str
    coral_means: str
    credit: str
    user_masks: Path | None = None
    method: str = METHODS["decoder"]


class StoreAttributes(BaseModel):
    model_config = ConfigDict(extra="allow")

    format_version: int = FORMAT_VERSION
    streamvos_version: str
    frames_done: int = 0
    complete: bool = False
    classes: list[MaskClass]
    settings: dict[str, JsonValue]
    survey: Survey
    model: ModelDescription
    source: Source
    inputs: dict[str, str] = {}
    """A digest of each thing that the results depend on, so that a later run can tell whether it is the same one."""
    live: dict[str, int | None] | None = None
    """How the analysis kept up, if this was a live dive."""
    no_model_reason: str | None = None
    timings_s: dict[str, float] = Field(default_factory=dict)


@dataclass(frozen=True)
class FrameSeries:
    """The small arrays: one entry a frame."""

    frame: Array
    """Its number in the source. It rises, and jumps where a stretch is left out."""
    time_s: Array
    class_px: Array
    """(frames, 1 + classes): pixels of each value of `masks`."""
    seabed_px: Array
    motion: Array
    """(frames, 3): the seabed's shift right and down since the frame before, in short sides of the picture, and its
    turn in radians. NaN where it could not be followed."""
    confidence: Array
    novelty: Array
    """Share of the seabed in view that is unlike the model's training frames and the user's masks."""
    keyframe: Array
    labelled: Array
    damaged: Array
    """See `FrameMask.damaged`."""

    @property
    def intact(self) -> Array:
        """The frames whose masks count."""
        return np.asarray((self.seabed_px > 0) & ~self.damaged)
