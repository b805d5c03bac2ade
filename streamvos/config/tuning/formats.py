"""The thresholds that decide how a mask, a region or a data set is read."""

from dataclasses import dataclass


@dataclass(frozen=True)
class PaintedMaskTuning:
    """For masks that tell their classes apart by colour. Levels run from 0 to 255."""

    same_colour_levels: int = 24
    """Colours this close on every channel are one class. More absorbs JPEG's shifts; less keeps similar ones apart."""
    flat_window_px: int = 5
    """Side of the window in which a pixel counts as flat. Larger rejects wider soft edges, and misses small patches."""
    flat_range_levels: int = 1
    """How far a channel may vary in that window. More tolerates noise; less keeps gradients from becoming classes."""
    max_candidate_colours: int = 1000
    """How many of the commonest flat colours are examined. More finds rarer classes, and is slower on a photo."""
    exact_colour_levels: int = 2
    """A flat pixel this close to a class's colour counts towards `min_exact_share`. More accepts noisier masks."""
    min_exact_share: float = 0.25
    """Under this share of such pixels, an image is refused as a photo. More also refuses finely detailed masks."""
    video_black_levels: tuple[int, int] = (14, 18)
    """Grey bars in this range are black, not a class with that id. Wider tolerates noisier bars, and risks more ids."""
    max_stray_px: int = 20
    """A grey level with no more pixels than this is a slip, not a class. More also drops a class's last specks."""
    min_background_share: float = 0.01
    """With less black than this, such pixels are labelled points, and are kept. More keeps more slips too."""
    faintest_stroke_level: int = 96
    """With no flat colour but black, a brighter pixel is a thin stroke. Less finds fainter strokes, and noise."""
    interior_colour_levels: int = 48
    """Flat pixels within this Euclidean distance of a class's colour are its interior. More admits other colours."""
    edge_width_px: int = 12
    """How far from its interior a class claims blended pixels freely. More suits softer edges; less avoids fringes."""
    blend_penalty_levels: int = 150
    """Added to a class's colour distance beyond that. More removes false fringes, and soft strokes with them."""


@dataclass(frozen=True)
class RegionTuning:
    """For turning a mask's connected components into outlines. Shares are of the image's area."""

    min_area_share: float = 500 / (1008 * 756)
    """Smaller components are dropped, as by the 2019 ImageCLEFcoral entry. Less keeps small colonies, and specks."""
    max_confidence_discount: float = 0.5
    """Share of its confidence that the smallest region loses. More ranks small regions further below large ones."""
    half_discount_area_share: float = 0.004
    """A region of this size loses half as much. More extends the discount to larger regions."""
    simplify_tolerance_px: float = 0.8
    """Of the Douglas-Peucker simplification, in the mask's pixels. More gives fewer vertices and a looser outline."""


@dataclass(frozen=True)
class DatasetTuning:
    """For labelled images that are read to train on."""

    max_image_pixels: int = 1_300_000
    """Larger images are shrunk to this. More keeps finer detail, and takes more memory and time."""
    max_masks: int = 4000
    """About how many masks are kept, evenly spaced in each video. All are checked first, so more is slower to start."""
    point_radius_of_width: float = 0.008
    """A point's label is taken to hold this far round it. More gives more to learn from, and more errors at edges."""
    min_point_radius_px: int = 3
    """The same, for small photos."""
    crevices_per_width: int = 16
    """A Coralscapes shadow narrower than the image's width over this is seabed. More leaves more shadows out."""


@dataclass(frozen=True)
class FormatsTuning:
    """The tuned values of every file reader."""

    painted_masks: PaintedMaskTuning = PaintedMaskTuning()
    regions: RegionTuning = RegionTuning()
    datasets: DatasetTuning = DatasetTuning()


FORMATS = FormatsTuning()
