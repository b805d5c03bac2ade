"""Which stretches of a recording belong to the survey."""

import math
import re
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, NonNegativeFloat, model_validator

_ROUNDING_S = 1e-4


def _seconds(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    text = value.strip()
    if not re.fullmatch(r"(\d+(:[0-5]?\d){1,2}|\d+)([.,]\d*)?", text):
        raise ValueError("write seconds, or a time like 1:30 or 0:01:30.5")
    parts = text.replace(",", ".").split(":")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(parts)))


def _pair(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    times = value.split("-")
    if len(times) != 2:
        raise ValueError("write a stretch like 1:30-2:10")
    return times


Seconds = Annotated[NonNegativeFloat, BeforeValidator(_seconds)]


class Trim(BaseModel):
    """The stretches to keep, in seconds from the first frame. A stretch holds its start, but not its end."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    start: Seconds | None = None
    end: Seconds | None = None
    skip: tuple[Annotated[tuple[Seconds, Seconds], BeforeValidator(_pair)], ...] = ()

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        for start, end in (*self.skip, (self.start or 0, math.inf if self.end is None else self.end)):
            if end <= start:
                raise ValueError(f"the stretch from {start:g} s to {end:g} s does not end after it starts")
        return self

    @property
    def cuts(self) -> bool:
        """Whether anything is left out."""
        return bool(self.start or self.end or self.skip)

    def next_kept_s(self, time_s: float) -> float | None:
        """Finds the first time from this one on that is kept. None if there is none."""
        kept_s = time_s
        for start, end in sorted(((0, self.start or 0), *self.skip)):
            if start - _ROUNDING_S <= kept_s < end - _ROUNDING_S:
                kept_s = end - _ROUNDING_S
        return None if self.end is not None and kept_s >= self.end - _ROUNDING_S else kept_s

    def keeps(self, time_s: float) -> bool:
        """Says whether a frame at this time is kept."""
        return self.next_kept_s(time_s) == time_s

    def kept_s(self, duration_s: float) -> float:
        """Computes how much of a recording of this length is kept."""
        end = min(self.end or duration_s, duration_s)
        return max(0, end - (self.start or 0) - sum(max(0, min(last, end) - first) for first, last in self.skip))
