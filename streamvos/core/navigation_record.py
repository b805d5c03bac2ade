"""What was read from the navigation logs, and what each source of scale gave. The field names are keys of summary.json.

Importing this loads no numerical library.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict

ClockBasis = Literal["given", "motion", "stated", "unknown"]
"""What put the logs on the video's clock: `--nav-offset`, the camera's motion, the files' own times, or nothing."""
ScaleSource = Literal["length", "lasers", "navigation", "logged altitude", "altitude"]
Verdict = Literal["used", "agrees", "disagrees", "refused"]
Segment = int | Literal["all"] | None
"""One of the 3D model's segments, all of them together, or None for the camera's path without a model."""


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class LogRecord(_Frozen):
    """What was read from one log."""

    file: str
    """Its name."""
    read: dict[str, str]
    """For each quantity, the columns or messages that gave it, with their unit."""
    not_read: list[str]
    """A table's other columns."""
    vehicle: str | None
    """Which of a telemetry log's systems was followed."""
    runs: tuple[str, str]
    """Its first and last time, on its own clock."""
    matched: tuple[str, str] | None
    """The part of that which the video shows. None if there is none."""
    notes: list[str]
    """What was left out or assumed."""


class NavigationRecord(_Frozen):
    """What was read from a survey's logs, and how they were put on the video's clock."""

    logs: list[LogRecord]
    track: str | None
    """Which of the logged positions were followed."""
    clock_basis: ClockBasis
    offset_s: float | None
    """How far the logs' clock is ahead of the video's, as `--nav-offset` takes it. None if that is unknown."""
    offset_uncertainty_s: float | None = None
    """How far from an offset that the motion gave others fit as well."""

    @property
    def clock_text(self) -> str:
        """Words how the logs were put on the video's clock."""
        match self.clock_basis:
            case "given":
                return f"The clock offset is {self.offset_s:.10g} s, as given."
            case "motion":
                within = f"to within {self.offset_uncertainty_s:g} s"
                return f"The clock offset is {self.offset_s:.10g} s, found from the camera's motion {within}."
            case "stated":
                return "The times are taken as they stand, since the camera's motion does not show a clock offset."
            case "unknown":
                return "The clock offset is not known."


class ScaleCheck(_Frozen):
    """What one source of scale gave."""

    source: ScaleSource
    segment: Segment = None
    length_m: float | None = None
    """Of that path, by this source alone. None if it gave no scale."""
    uncertainty_pct: float | None = None
    """Of that length, at 95%."""
    verdict: Verdict
    reason: str | None = None
    """Why it was refused."""
