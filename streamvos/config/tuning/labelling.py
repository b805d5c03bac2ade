"""The tuned values of the editor. They shape what it proposes, and no figure of a run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class NearbyTuning:
    """How far a correction is carried by optical flow, until the labels are propagated again."""

    reach_frames: int = 50
    """On either side. More reaches further, and takes longer."""
    reach_photos: int = 2
    """The same in a folder of photos, which overlap less and are slower to read."""
    pixels: int = 60_000
    """Area of the grid on which flow is computed. More follows finer relief, and takes longer."""
    min_overlap: float = 0.15
    """Share of a frame that the labelled one must show too. Less carries slivers along the border."""
    window_px: int = 15
    """Of the local correlation. Smaller matches more by chance."""
    min_ncc: float = 0.4
    """Mean correlation in the overlap. Less allows for more murk, and carries labels across a cut."""


@dataclass(frozen=True)
class ClickWindowTuning:
    """The part of a frame that SAM is shown while the view is zoomed in."""

    margin: float = 0.15
    """Around the view, as a share of its sides. More allows more panning, and gives a colony fewer of SAM's pixels."""
    min_side_px: int = 384
    """Less gives a small colony more of SAM's pixels, and less of the reef around it."""
    max_excess: float = 2.0
    """How many times wider than needed a window may be, and still be kept. Less encodes the picture more often."""


NEARBY = NearbyTuning()
CLICK_WINDOW = ClickWindowTuning()
