"""Tuned values of odometry, the fit to navigation, scale and georeferencing.

A "side" is the short side of the picture. A "range" is the usual distance from the camera to the seabed in view.
"""

from dataclasses import dataclass

from streamvos.config.tuning.navigation import CLOCK, NAVIGATION_LOGS, ClockTuning, NavigationLogTuning


@dataclass(frozen=True)
class DeadReckoningTuning:
    overlap_distance_widths: float = 1.5
    """Keyframes nearer than this may overlap. More tries more loop closures, false ones among them."""
    drift_share: float = 0.3
    """Error allowed for, as a share of the distance travelled. More closes longer loops, and vets them less."""


@dataclass(frozen=True)
class OdometryTuning:
    cells_per_side: int = 32
    """Resolution of the grid that records the seabed already seen. More counts finer, and is slower."""
    min_step_sides: float = 0.06
    """The camera must move this far before anything counts. More ignores wider station-keeping, in coarser steps."""
    turn_sides_per_rad: float = 0.5
    """How far a turn counts towards that step. More samples the view more often while the camera turns."""
    memory_steps: int = 600
    """Seabed seen more steps ago is forgotten. More recognises longer returns; less suffers less from drift."""
    same_view_distance_sides: float = 0.3
    """Frames nearer than this show much the same seabed. More lets a frame stand in for ones that it overlaps less."""


@dataclass(frozen=True)
class LostMotionTuning:
    max_frame_interval_s: float = 0.5
    """Frames further apart are separate pictures. More bridges losses in slower footage, and in time lapses."""
    max_footage_step_sides: float = 0.1
    """A step of footage that was saved as a folder is shorter. More takes overlapping photos for footage."""
    min_small_step_share: float = 0.5
    """Share of such a folder's steps that are that short. Less allows more murk, and more unrelated photos."""
    min_footage_travel_sides: float = 0.3
    """How far such a folder travels. Less takes bursts of photos of one spot for footage."""
    assumed_frame_rate: float = 25.0
    """Of such a folder, for the times below. More makes each of them span more frames."""
    max_absence_s: float = 3.0
    """After longer without seabed, the view counts as new. More counts fewer views twice, and misses more."""
    clear_round_cut_s: float = 1.0
    """A cut has no other loss this near. More takes fewer murky frames for cuts, and misses cuts that come fast."""
    velocity_window_s: float = 0.5
    """The velocity on each side of a loss is a mean over this. More evens out surge; less follows a stop sooner."""


@dataclass(frozen=True)
class RouteTuning:
    vertex_spacing_ranges: float = 0.35
    """Lanes closer than this merge. More discounts looser returns; less keeps close lanes apart."""
    sway_tolerance_ranges: float = 0.3
    """Sway narrower than this is no detour. More straightens the route, and cuts real corners too."""


@dataclass(frozen=True)
class AlongTrackTuning:
    max_view_lead_ranges: float = 3
    """How far past the route's ends the middle of a view is still located. More allows a more oblique camera."""
    min_views: float = 0.1
    """Floor on the pictures' worth of travel that a length is divided by. It caps a hover's view length."""
    fix_spacing_sides: float = 0.08
    """Travel between the samples that are fitted to the navigation. Less takes more of them, and is slower."""
    assumed_range_sides: float = 2
    """The range taken when there is no 3D model to measure it. More suits a narrower lens."""


@dataclass(frozen=True)
class RobustRegressionTuning:
    l1_iterations: int = 20
    """Rounds of least absolute errors, which outliers cannot drag far. More converges further, and is slower."""
    tukey_iterations: int = 10
    """Rounds of Tukey's biweight after those, which drops the outliers. More converges further, and is slower."""
    scatter_per_median_error: float = 1.3
    """Turns the median absolute error into the scatter. More keeps more outliers, and passes fewer fits."""
    max_l1_weight_ratio: float = 10
    """Cap on a weight, against that of an error of one scatter. More is nearer to true L1, and less stable."""
    tukey_cutoff_scatters: float = 5
    """Errors beyond this get no weight. More uses more of the data; less resists smaller jumps."""
    drift_harmonics: tuple[int, ...] = (2, 3, 4, 5)
    """Cosine terms of the residuals that a slope's error is judged from. More are steadier, and less like drift."""
    drift_spectrum_exponent: float = 0.75
    """How fast drift is taken to grow towards low frequencies. More states a larger uncertainty."""


@dataclass(frozen=True)
class NavigationFitTuning:
    min_fixes: int = 6
    """Fewer positions or depths than this are not fitted. Less uses sparser logs, on less evidence."""
    min_uncertainty_pct: float = 0.5
    """Floor on the stated uncertainty: however well a log fits, it cannot vouch for its own scale."""
    max_scatter_share: float = 0.5
    """Scatter over the path's spread, beyond which the log is of something else. More accepts noisier logs."""
    swapped_axes_scatter_ratio: float = 0.3
    """x and y are swapped if that cuts the scatter to this share. More swaps on weaker evidence."""
    slope_prior_std: float = 0.15
    """Prior spread of a transect's slope, as rise over run. More trusts the depth log, and its swell, more."""


@dataclass(frozen=True)
class OdometryDriftTuning:
    knot_spacings_sides: tuple[float, ...] = (2, 8, 32)
    """Tried in turn until the fixes support one. Finer follows drift more closely, and needs a better log."""
    max_knots: int = 400
    """More keeps the spacing on longer transects, and is slower."""
    max_scatter_share: float = 0.02
    """Scatter of the fixes over the knot spacing. More lets a noisier log bend the path."""
    max_shift_share: float = 0.6
    """Change of the correction between knots, over their spacing. More mends worse drift, and follows jumps."""


@dataclass(frozen=True)
class ModelDriftTuning:
    knot_spacing_ranges: float = 20
    """Less takes out shorter bends, and follows more of the log's jitter."""
    min_length_ranges: float = 2
    """Shorter sub-models are not bent. Less corrects them too, on less evidence."""
    min_logged_share: float = 0.9
    """Share of the keyframes that need a fix. Less lets the spline span longer gaps in the log."""
    min_fixes_per_coefficient: float = 4
    """More guards against overfitting; less corrects sub-models with fewer keyframes."""
    max_bend_share: float = 0.1
    """Largest bend over the length. More mends worse models, and follows more of the log's own drift."""
    max_curvature_per_range: float = 0.008
    """Largest bend over the length squared, which is how a wrong lens bends a model. It trades the same."""
    min_bend_standard_errors: float = 5
    """The bend must stand this far above the fit's noise. Less takes out slighter bends, and false ones."""
    min_bend_scatters: float = 10
    """It must also be this many times the log's scatter, within the limits below. It trades the same."""
    min_bend_limits_ranges: tuple[float, float] = (0.004, 0.015)
    """That threshold for an exact log, and for a noisy one. Less takes out slighter domes, and takes swell for one."""
    max_horizontal_scatter_ranges: float = 0.1
    """Positions that scatter more are not followed. More lets a noisier log bend the model."""
    max_vertical_scatter_ranges: float = 0.3
    """The same for depths."""
    max_scatter_share: float = 0.005
    """The same for both, as a share of the length."""
    max_path_per_axis_length: float = 3
    """A path longer than this per unit of its long axis folds back, and is not bent. More bends more winding ones."""


@dataclass(frozen=True)
class ScaleTuning:
    min_model_share: float = 0.9
    """Share of a survey that a 3D model must hold to give its distances and cover. Less lets a part stand for all."""
    min_depression_deg: float = 45.0
    """A flatter view of the seabed is slanted, which distorts cover by travel. More allows for slighter distortion."""
    min_slanted_model_share: float = 0.7
    """Share of its seabed that a slanted model must hold, as colonies hide some. More falls back on travel sooner."""
    length_uncertainty_pct: float = 3
    """Of a given length as that of the camera's path. More lets other sources differ from it further."""
    odometry_uncertainty_pct: float = 25
    """Of the part of that length which lies beyond the 3D model. It trades the same."""
    laser_uncertainty_pct: float = 2
    """Of the beams' spacing, as they are never quite parallel. It trades the same."""
    sounder_uncertainty_pct: float = 5
    """Of an echo as the camera's own height, with the sounder mounted elsewhere. It trades the same."""
    altitude_uncertainty_pct: float = 10
    """Of a usual height that a person gives. It trades the same."""
    min_distinct_fixes: int = 4
    """Fixes that the log must have along the path. Less takes the line between two wrong ones for the track."""
    min_fitted_scale: float = 1e-6
    """Metres a unit, below which a logged position is said to stay still. It only changes the reason given."""
    max_uncertainty_pct: float = 20.0
    """A scale less certain than this, at 95%, is refused. More gives metres more often, and worse ones."""
    plausible_range_m: tuple[float, float] = (0.1, 25.0)
    """Ranges that a camera can film at. Wider passes more logs that are of the wrong dive or in the wrong unit."""
    keyframes_per_measurement: float = 8
    """Neighbours see the same seabed, so this many count as one measurement. More states a larger uncertainty."""
    min_laser_keyframes: int = 3
    """Keyframes that must show both dots. Less gives a scale from fewer, which may be false."""
    min_laser_share: float = 0.2
    """The same, as a share of the keyframes searched."""
    min_logged_altitudes: int = 3
    """Keyframes that need a logged altitude. Less uses sparser logs, on less evidence."""
    disagreement_margin_pct: float = 2
    """Two sources disagree if they differ by this, beyond their uncertainties. Less warns and refuses more."""


@dataclass(frozen=True)
class FocalLengthTuning:
    window_keyframes: int = 12
    """Keyframes that see much the same seabed. More counts slower turns, which say less of the lens."""
    min_uncertainty_pct: float = 7
    """Of a self-calibrated focal length at best, as a real lens is not quite the model's. More refuses more."""
    wobble_uncertainty_pct_deg: float = 3
    """This over the degrees by which the camera's aim wobbles is added in quadrature. More asks for more wobble."""
    max_uncertainty_pct: float = 50
    """The uncertainty if the video says nothing of the lens: those in use differ that much."""
    max_pitch_sweep_deg: float = 25
    """A model in which the camera usually tilts further within a window has curled up. Less refuses real tilts."""
    max_tilt_deg: float = 20
    """From straight down. Within it, an open focal length changes areas by up to 6%. More gives areas further off."""
    longest_focal_widths: float = 1.0
    """Of a survey camera, in widths of its picture. More takes a slighter slant for one that may stretch areas."""


@dataclass(frozen=True)
class LaserDotTuning:
    max_keyframes: int = 80
    """Keyframes of a sub-model that are searched. More steadies the scale, and is slower."""
    windows_per_width: int = 40
    """The picture's width over the top-hat window's. More finds only smaller dots, and fewer coloured objects."""
    min_contrast_levels: int = 60
    """How far, of 255, a dot's colour excess is above its surroundings'. Less finds fainter dots, and false ones."""
    min_share_of_peak: float = 0.55
    """The same, as a share of the strongest spot's. Less allows more unequal dots."""
    min_colour_excess_levels: int = 25
    """How far a dot's own channel is above the other two. Less finds paler dots, and false ones."""
    dilation_px: int = 3
    """Window that joins the pieces of a burnt-out dot. More joins wider gaps, and dots that are close."""
    min_points: int = 10
    """Sparse points that a keyframe must see. Less uses more keyframes, with rougher depths."""
    plane_points: int = 7
    """Nearest sparse points that give a dot's depth. More averages out their noise; less follows the relief."""


@dataclass(frozen=True)
class GeoreferencingTuning:
    max_roll_deg: float = 35
    """The camera is taken as level if the seabed agrees within this. More trusts the camera; less, the seabed."""
    near_range_quantile: float = 0.2
    """Share of a view's points that count as near, which sets the voxel size. Less gives smaller voxels."""
    min_altitude_points: int = 6
    """Sparse points that a keyframe must see to give an altitude. Less uses more keyframes, and rougher ones."""
    min_logged_depths: int = 3
    """Keyframes that need a logged depth for z to be from the surface. Less uses sparser logs."""
    max_slope_sine: float = 0.9
    """Limit on the tilt taken from the depth log. More allows steeper walls, and wilder logs."""
    layout_gap_ranges: float = 6
    """Gap between sub-models that have no position. More keeps their surfaces further apart, in larger rasters."""


@dataclass(frozen=True)
class TrajectoryTuning:
    dead_reckoning: DeadReckoningTuning = DeadReckoningTuning()
    odometry: OdometryTuning = OdometryTuning()
    lost_motion: LostMotionTuning = LostMotionTuning()
    route: RouteTuning = RouteTuning()
    along_track: AlongTrackTuning = AlongTrackTuning()
    robust_regression: RobustRegressionTuning = RobustRegressionTuning()
    navigation_logs: NavigationLogTuning = NAVIGATION_LOGS
    clock: ClockTuning = CLOCK
    navigation_fit: NavigationFitTuning = NavigationFitTuning()
    odometry_drift: OdometryDriftTuning = OdometryDriftTuning()
    model_drift: ModelDriftTuning = ModelDriftTuning()
    scale: ScaleTuning = ScaleTuning()
    focal_length: FocalLengthTuning = FocalLengthTuning()
    laser_dots: LaserDotTuning = LaserDotTuning()
    georeferencing: GeoreferencingTuning = GeoreferencingTuning()


TRAJECTORY = TrajectoryTuning()
