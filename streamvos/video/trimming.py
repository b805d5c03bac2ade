"""Chooses which of a recording's frames to read: those that a trim keeps, or those asked for by number.

A selector tells a reader where the wanted frames go on, so that it can seek over the others.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from streamvos.config.trim import Trim


@dataclass(frozen=True)
class Target:
    """The next wanted frame is the first that has at least this number and this time."""

    index: int
    time_s: float = 0.0

    def is_reached_by(self, index: int, time_s: float) -> bool:
        """Tells whether the frame with this number and time is wanted."""
        return self.index <= index and self.time_s <= time_s


FrameSelector = Callable[[int, float], Target | None]
"""From a frame's number and time, to the next wanted frame from there on. None if there are no more."""


def select_kept(trim: Trim, after: int = -1) -> FrameSelector:
    """Selects the frames that the trim keeps, of those numbered above `after`."""

    def select(_index: int, time_s: float) -> Target | None:
        kept_s = trim.next_kept_s(time_s)
        return None if kept_s is None else Target(after + 1, kept_s)

    return select


def select_indices(sorted_indices: Sequence[int]) -> FrameSelector:
    """Selects the frames with these numbers."""

    def select(index: int, _time_s: float) -> Target | None:
        position = bisect_left(sorted_indices, index)
        return Target(sorted_indices[position]) if position < len(sorted_indices) else None

    return select


def select_from(first_index: int) -> FrameSelector:
    """Selects this frame and every later one."""
    return lambda _index, _time_s: Target(first_index)


def estimate_kept_frames(trim: Trim, frame_count: int, frame_rate: float) -> int:
    """Estimates how many of a recording's frames the trim keeps, if they are evenly spaced."""
    return round(trim.kept_s(frame_count / frame_rate) * frame_rate)
