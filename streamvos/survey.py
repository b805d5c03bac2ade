"""What the user knows about a survey that the video does not show."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, PositiveFloat


class Survey(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    nav: tuple[Path, ...] = ()
    nav_offset_s: float | None = None
    """How far the log's clock is ahead of the video's."""
    nav_units: Literal["m", "ft"] | None = None
    video_start: datetime | None = None
    length_m: PositiveFloat | None = None
    altitude_m: PositiveFloat | None = None
    laser_spacing_m: PositiveFloat | None = None
    belt_width_m: PositiveFloat | None = None
    min_patch_cm2: PositiveFloat = 10.0

    @property
    def may_give_scale(self) -> bool:
        return bool(self.nav or self.length_m or self.altitude_m or self.laser_spacing_m)
