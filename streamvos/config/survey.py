"""What the user knows about a survey that the video does not show."""

from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError

from streamvos.core.errors import InputError, describe_invalid
from streamvos.core.paths import PortablePath


class Survey(BaseModel):
    """The sources of scale and position, and how areas are to be measured."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    nav: tuple[PortablePath, ...] = ()
    nav_offset_s: float | None = None
    """How far the log's clock is ahead of the video's."""
    nav_units: Literal["m", "ft"] | None = None
    video_start: datetime | None = None
    length_m: PositiveFloat | None = None
    altitude_m: PositiveFloat | None = None
    laser_spacing_m: PositiveFloat | None = None
    belt_width_m: PositiveFloat | None = None
    min_patch_cm2: PositiveFloat = 10.0

    def updated(self, **given: Any) -> Self:
        """Returns a validated copy with each of the given values that is not None."""
        given = {name: value for name, value in given.items() if value is not None}
        if "nav" in given:
            logs = [given["nav"]] if isinstance(given["nav"], str | PathLike) else given["nav"]
            given["nav"] = [Path(path).resolve() for path in logs]
        try:
            return self.model_validate(self.model_dump() | given)
        except ValidationError as error:
            raise InputError(f"{describe_invalid(error)}.") from error

    @property
    def may_give_scale(self) -> bool:
        """Whether the user gave any source of scale."""
        return bool(self.nav or self.length_m or self.altitude_m or self.laser_spacing_m)
