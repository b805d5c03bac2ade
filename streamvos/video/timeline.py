"""Numbers a recording's frames and puts them on one timeline, whatever its files' timestamps do."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class FrameClock:
    """The timeline's state at one frame. A new one stands just before the first frame."""

    frame_interval_s: float
    """The usual time from one frame to the next."""
    one_clock: bool
    """The parts' timestamps are on a dive's clock already, and the gaps between parts are real."""
    index: int = -1
    time_s: float = 0.0
    part: int = 0
    offset_s: float | None = None
    """Added to this part's timestamps to give `time_s`."""

    def advance(self, part: int, pts_s: float | None) -> Self:
        """Returns the state at the next frame, given the part that it is in and its timestamp there.

        A new part, a restart of the timestamps and a frame with none each follow one interval after the last frame.
        """
        due_s = self.time_s + self.frame_interval_s if self.index >= 0 else 0.0
        offset_s = self.offset_s if self.one_clock or part == self.part else None
        if pts_s is None:
            time_s = due_s
        else:
            if offset_s is None or (not self.one_clock and pts_s + offset_s <= self.time_s):
                offset_s = due_s - pts_s
            time_s = pts_s + offset_s
        return replace(self, index=self.index + 1, time_s=time_s, part=part, offset_s=offset_s)
