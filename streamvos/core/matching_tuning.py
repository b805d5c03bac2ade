"""Tuned values of optical flow, contrast normalisation, feature matching and the interpolation of navigation logs.

They are here, and not in `config.tuning` with the other stages', because `core` imports nothing above it.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class DenseFlowTuning:
    """Where DIS (dense inverse search) flow departs from OpenCV's fast preset."""

    finest_pyramid_level: int = 1
    """Flow is solved down to this level, where 0 is full size. Lower follows finer detail; higher is quicker."""
    patch_stride_px: int = 4
    """Distance between the patches that are aligned. Less gives denser flow; more is quicker."""
    descent_iterations: int = 8
    """Gradient descent steps for each patch. Fewer are quicker; twice as many give no better masks."""
    refinement_iterations: int = 0
    """Variational refinement steps at each level. More smooth the flow, and take longer."""


@dataclass(frozen=True)
class LocalContrastTuning:
    """Local contrast normalisation, and the correlation of its results."""

    window_px: int = 15
    """Default side of the local mean. Larger keeps coarser texture; smaller removes more of the lighting."""
    log_offset_grey: float = 12.0
    """Added before the logarithm. More damps the noise in shadows, and their texture with it."""
    min_contrast: float = 0.02
    """Added to the local contrast, in log units. More keeps noise in flat areas down; less brings out faint texture."""
    gain_grey: float = 45.0
    """Grey levels for one unit of normalised contrast. More resolves faint texture, and clips strong texture."""
    ncc_damping_grey2: float = 20.0
    """Added to the correlation's denominator, in squared grey levels. More pulls faint texture's score towards 0."""


@dataclass(frozen=True)
class SiftTuning:
    """SIFT features and their matching."""

    max_features: int = 500
    """For each picture. More can match a smaller overlap, and take longer."""
    layers_per_octave: int = 3
    """More sample scale more finely, and take longer."""
    contrast_threshold: float = 0.03
    """Lower finds features in fainter texture, and more of them in noise."""
    edge_threshold: float = 10.0
    """Largest ratio of principal curvatures. Higher keeps more features on edges, which are poorly located."""
    blur_sigma_px: float = 1.6
    """Blur at the base of the scale space. More resists noise; less keeps finer features."""
    max_distance_ratio: float = 0.8
    """Lowe's ratio test. Higher keeps more matches, and more false ones."""
    min_matches: int = 10
    """Inliers that show two pictures to overlap. Fewer accept a smaller overlap, and more chance fits."""


@dataclass(frozen=True)
class MotionFitTuning:
    """Fitting one motion to a whole picture."""

    samples_across: int = 24
    """Points along the longer side in a sparse sample of a picture. More steady a fit; fewer are quicker."""
    min_inliers: int = 12
    """Default support that a homography needs. Fewer accept a smaller overlap, and more chance fits."""
    max_ransac_iterations: int = 1000
    """More find a homography among more outliers, and take longer where there is none."""


@dataclass(frozen=True)
class MatchingTuning:
    """What segmentation and reconstruction share in relating one picture to another."""

    flow: DenseFlowTuning = DenseFlowTuning()
    contrast: LocalContrastTuning = LocalContrastTuning()
    sift: SiftTuning = SiftTuning()
    fit: MotionFitTuning = MotionFitTuning()


@dataclass(frozen=True)
class LogInterpolationTuning:
    """How far a navigation log is trusted between and beyond its samples."""

    max_gap_s: float = 20.0
    """Gaps up to this long are interpolated. Longer gives more frames a position, on less evidence."""
    max_gap_intervals: float = 3.0
    """So are gaps of up to this many median sampling intervals. More bridges more lost samples in a slow log."""
    end_margin_intervals: float = 0.25
    """The first and last values hold for this many median intervals. More covers more frames, with staler values."""


MATCHING = MatchingTuning()
LOG_INTERPOLATION = LogInterpolationTuning()
