"""What the user knows about a survey that the video does not show."""

from collections.abc import Iterable
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, PositiveFloat, ValidationError

from streamvos.core.errors import InputError, describe_invalid
from streamvos.core.paths import PortablePath

_FIELD_BY_OPTION = {
    "nav": "nav",
    "nav-offset": "nav_offset_s",
    "nav-units": "nav_units",
    "nav-system": "nav_system",
    "video-start": "video_start",
    "length": "length_m",
    "altitude": "altitude_m",
    "lasers": "laser_spacing_m",
    "belt-width": "belt_width_m",
}


def _defaults_of(options: str | Iterable[str]) -> dict[str, Any]:
    """Gives the default of each option, named as on the command line or as a field."""
    defaults = {}
    for option in [options] if isinstance(options, str) else options:
        name = _FIELD_BY_OPTION.get(option.lstrip("-"), option)
        if name not in _FIELD_BY_OPTION.values():
            raise InputError(f"--forget: {option!r} is not one of {', '.join(_FIELD_BY_OPTION)}.")
        defaults[name] = Survey.model_fields[name].default
    return defaults


class Survey(BaseModel):
    """The sources of scale and position, and how areas are to be measured."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    nav: tuple[PortablePath, ...] = ()
    nav_offset_s: float | None = None
    """How far the log's clock is ahead of the video's."""
    nav_units: Literal["m", "ft"] | None = None
    nav_system: int | None = None
    """The MAVLink system id of the vehicle that carried the camera, where a log has several."""
    video_start: datetime | None = None
    length_m: PositiveFloat | None = None
    altitude_m: PositiveFloat | None = None
    laser_spacing_m: PositiveFloat | None = None
    belt_width_m: PositiveFloat | None = None
    min_patch_cm2: PositiveFloat = 10.0

    def updated(self, forget: str | Iterable[str] | None = None, **given: Any) -> Self:
        """Returns a validated copy with each of the given values that is not None, and without those to `forget`."""
        given = {name: value for name, value in given.items() if value is not None} | _defaults_of(forget or ())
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
