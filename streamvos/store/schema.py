"""What masks.zarr holds. docs/outputs.md describes it for other readers."""

import base64
import io
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Self

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, JsonValue

from streamvos.config.mask_meaning import MaskMeaning
from streamvos.config.survey import Survey
from streamvos.config.trim import Trim
from streamvos.core.classes import MaskClass
from streamvos.core.paths import PortablePath
from streamvos.core.points import LabelledPoint
from streamvos.core.types import Array, Size
from streamvos.store.provenance import Provenance
from streamvos.video.dive_parts import dive_name

FORMAT_VERSION = 3


class Source(BaseModel):
    """The recording that the masks are of."""

    model_config = ConfigDict(frozen=True)

    paths: list[PortablePath]
    """Where its parts were last seen."""
    sizes_bytes: list[int]
    frame_rate: float | None
    filmed: datetime | None = None
    """The file's own record of when it starts."""
    frame_names: list[str] = []
    """File stems, when the source is a folder of frames."""
    photo_files: list[str] = []
    """Those files' whole names. Releases before format 3 kept none."""
    photo_sizes: list[Size] = []
    """Their own upright sizes, of which the masks have the first. Releases before format 3 kept none."""
    separate_photos: bool = False
    """The photos do not overlap, so each was segmented on its own."""
    damaged_packets: int = 0
    expected_frames: int | None = None
    trim: Trim = Trim()
    one_clock: bool = False

    @property
    def name(self) -> str:
        """The first video's stem, or the folder's name."""
        if self.one_clock:
            return dive_name(self.paths[0].parent)
        return self.paths[0].name if self.frame_names else self.paths[0].stem


class ModelDescription(BaseModel):
    """The recogniser, in the words that the report uses."""

    model_config = ConfigDict(frozen=True)

    name: str
    method: str
    coral_means: str
    credit: str
    option: str | None = None
    """What `--model` was given as. Releases before format 3 did not keep it."""
    audit_rounds: list[str] = []
    """Those whose answers it was trained on, and which so cannot judge it."""
    user_points: PortablePath | None = None
    codes: dict[int, str] = {}
    """The user's commonest label for each class id, 0 and NOT_SEABED, in those points."""
    points_name_classes: bool = True
    """If not, their labels say only what is coral, other seabed and not seabed."""
    user_masks: PortablePath | None = None
    mask_count: int = 0
    """The user's masks that it learned from, on frames that are here or not."""
    mask_is: MaskMeaning | None = None
    """What the user said that the masks mean, if anything."""
    overruled_masks: list[str] = []
    """A sentence on each mask that contradicts the model, and was learned from all the same."""


class StoreAttributes(BaseModel):
    """The zarr group's attributes. Keys that users add are kept."""

    model_config = ConfigDict(frozen=True, extra="allow")

    format_version: int = FORMAT_VERSION
    streamvos_version: str
    """Of the release that made the masks."""
    kind: Literal["run", "live"] = "run"
    """A live store holds only the frames that the analysis kept up with. It never becomes complete."""
    frames_done: int = 0
    complete: bool = False
    classes: list[MaskClass]
    settings: dict[str, JsonValue]
    survey: Survey
    model: ModelDescription
    source: Source
    provenance: Provenance
    inputs: dict[str, str] = {}
    """A digest of each thing that the results depend on, so that a later run can tell whether it is the same one."""
    points: list[LabelledPoint] = []
    """Those of `--points` that the masks have learned from, on frames that are here or not."""
    answers: list[LabelledPoint] = []
    """Those of an audit's teaching round that the masks have learned from."""
    ignore_png: str | None = None
    """What `--ignore` hid, as a 1-bit PNG in base64. Releases before format 3 did not keep it."""
    live: dict[str, int | None] | None = None
    """How the analysis kept up, if this was a live dive."""
    no_model_reason: str | None = None
    timings_s: dict[str, float] = {}

    @property
    def taught_points(self) -> list[LabelledPoint]:
        """All the points that the masks have learned from. None of them can judge these masks."""
        return [*self.points, *self.answers]

    @property
    def ignored(self) -> Array | None:
        """Decodes `ignore_png` to booleans, at the size at which it was drawn."""
        if self.ignore_png is None:
            return None
        return np.array(Image.open(io.BytesIO(base64.b64decode(self.ignore_png))))

    def with_ignored(self, ignored: Array | None) -> Self:
        """Returns a copy whose `ignored` are these booleans."""
        if ignored is None:
            return self.updated(ignore_png=None)
        png = io.BytesIO()
        Image.fromarray(ignored).save(png, "PNG")
        return self.updated(ignore_png=base64.b64encode(png.getvalue()).decode())

    def updated(self, **changes: Any) -> Self:
        """Returns a copy with these fields changed."""
        return self.model_copy(update=changes)

    def with_source(self, **changes: Any) -> Self:
        """Returns a copy with these fields of `source` changed."""
        return self.updated(source=self.source.model_copy(update=changes))

    def with_provenance(self, **stages: Any) -> Self:
        """Returns a copy with the provenance of these stages changed."""
        return self.updated(provenance=self.provenance.model_copy(update=stages))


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
    doubt: Array
    """(frames, 2): shares of the seabed in view that may be false coral, and missed coral, at about 95%."""
    keyframe: Array
    labelled: Array
    damaged: Array
    """The mask rests on a picture that lost data."""

    @property
    def intact(self) -> Array:
        """The frames whose masks count: undamaged, and with seabed in view."""
        return np.asarray((self.seabed_px > 0) & ~self.damaged)
