"""The tuned values that tell separate photos, a transect and an orbit apart."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PhotoOverlapTuning:
    """Whether each photo of a folder shows much of the seabed in the one before."""

    pairs: int = 9
    """Neighbouring photos that are compared. More judges a mixed folder better, and takes longer."""
    pixels: int = 83_000
    """Area at which they are compared. More matches finer texture, and takes longer."""
    tolerance_px: float = 6.0
    """Of the homography between two photos. More allows for more relief, and for more chance fits."""
    window_px: int = 15
    """Of the local correlation. Smaller follows relief better, and matches more by chance."""
    matching_ncc: float = 0.5
    """Correlation from which a place matches. Less allows for more murk, and more chance matches."""
    min_overlap: float = 0.25
    """Share of a photo that its neighbour must show too. Less takes adjoining quadrats for a transect."""
    min_matching_share: float = 0.55
    """Of that overlap. Less allows for more relief and murk, and takes a quadrat's frame for seabed."""


@dataclass(frozen=True)
class LayoutTuning:
    """When overlapping pictures are views of one spot, and not a transect."""

    max_extent_sides: float = 0.5
    """How far the middle of the view may wander, in short sides of the picture. More takes in short transects."""
    max_wander_share: float = 0.4
    """In a 3D model, that as a share of how far the camera does. More takes in transects with a tight turn."""
    min_swing_deg: float = 40.0
    """The widest angle between two views of an orbit. Less takes in a camera that nears a wall."""
    min_modelled_share: float = 0.5
    """Of the pictures, from which a 3D model says how they lie. Less lets a fragment speak for all of them."""


@dataclass(frozen=True)
class PhotosTuning:
    """How a survey's pictures are found to lie."""

    overlap: PhotoOverlapTuning = PhotoOverlapTuning()
    layout: LayoutTuning = LayoutTuning()


PHOTOS = PhotosTuning()
