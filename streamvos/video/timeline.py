"""One timeline for a recording's frames, whatever its files' timestamps do."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Clock:
    """As it stands at one frame."""

    step_s: float
    """The usual time from one frame to the next."""
    one_clock: bool
    """The parts' timestamps are on one timeline already, and the gaps between parts are real."""
    index: int = -1
    time_s: float = 0.0
    part: int = 0
    offset_s: float | None = None
    """From this part's timestamps to `time_s`."""

    def tick(self, part: int, stamp_s: float | None) -> Self:
        """At the next frame. Each part, and each restart of the timestamps, carries on where the last frame ended."""
        due_s = self.time_s + self.step_s if self.index >= 0 else 0.0
        offset_s = self.offset_s if self.one_clock or part == self.part else None
        if stamp_s is not None and (offset_s is None or (stamp_s + offset_s <= self.time_s and not self.one_clock)):
            offset_s = due_s - stamp_s
        time_s = due_s if stamp_s is None or offset_s is None else stamp_s + offset_s
        return replace(self, index=self.index + 1, time_s=time_s, part=part, offset_s=offset_s)
