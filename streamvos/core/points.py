"""Single pixels of a recording, and what a person says lies under them."""

from dataclasses import dataclass


@dataclass(frozen=True, order=True)
class FramePoint:
    """A pixel of an upright frame at the masks' size. `frame` is its number in the source."""

    frame: int
    x: int
    y: int


@dataclass(frozen=True, order=True)
class LabelledPoint(FramePoint):
    """A pixel with a person's label."""

    label: int
    """A class id, 0 for seabed of no class, or NOT_SEABED."""
