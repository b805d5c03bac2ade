"""The tuned values of the 3D model, from the choice of keyframes to the orthomosaic."""

from dataclasses import dataclass


@dataclass(frozen=True)
class KeyframeSelectionTuning:
    """A `shift` is the seabed's motion since the last keyframe, as a share of the `keyframe_shift` setting."""

    flow_pixels: int = 320 * 180
    """Area at which motion and sharpness are measured. More sees finer detail; less is faster."""
    motion_quantile: float = 0.95
    """Quantile of the flow that counts as the motion. High, since in a forward view the near seabed moves first."""
    out_of_view_shift: float = 2.0
    """Shift assumed when no seabed of the last keyframe is in view. Over `max_shift`, it forces a keyframe."""
    min_shift: float = 0.75
    """Earliest shift of a keyframe. Less offers more frames to find a sharp one in; more spaces them evenly."""
    max_shift: float = 1.15
    """Shift at which a keyframe is chosen. More offers more frames to choose from; less keeps more overlap."""
    shift_bonus: float = 0.1
    """Share added to a frame's sharpness for each unit of shift. More favours fewer keyframes over sharper ones."""
    bins_per_shift: int = 10
    """The sharpest frame is remembered in each of these bins. More offers a finer choice; fewer holds fewer frames."""
    end_partner_shift: float = 0.25
    """Shift between each end of a stretch and its stereo partner. More gives a longer baseline, but less overlap."""
    min_end_partner_shift: float = 0.2
    """Earliest shift of the partner of a stretch's last keyframe. Less adds near copies of the keyframe before."""
    min_end_shift: float = 0.1
    """Shift over which a stretch's last frame is a keyframe. Less loses less seabed, but adds near copies."""
    min_seabed_share: float = 0.05
    """Share of a keyframe that must be seabed. Less keeps glimpses of it; more avoids frames that are hard to track."""
    ncc_window_px: int = 15
    """Window of the correlation that checks the flow. Larger is less noisy; smaller forgives local errors."""
    min_ncc: float = 0.6
    """Correlation at which the flow has matched a pixel. More rejects more wrong flow, and more blurred frames."""
    min_matched_share: float = 0.25
    """Matched area, over the seabed's, below which tracking has broken. More finds more cuts, and more false ones."""
    homography_tolerance_px: float = 4.0
    """Inlier distance of the rough homography between keyframes. More allows for relief, and for wrong flow."""
    jpeg_quality: int = 95
    """Of the keyframes kept on disk. More keeps finer texture for stereo; less takes less room."""


@dataclass(frozen=True)
class CornerTuning:
    count: int = 500
    """Corners wanted in a keyframe. More constrain the poses better; fewer are faster."""
    min_new_count: int = 50
    """Corners that a keyframe may add even when it has enough. More covers new seabed sooner; fewer is faster."""
    min_quality: float = 0.02
    """Corner strength as a share of the strongest. Less finds corners on plain seabed, which track less well."""
    block_px: int = 5
    """Window of the Shi-Tomasi score. Larger ignores more noise; smaller finds finer corners."""
    spacing_share: float = 0.7
    """Distance between corners, over that of an even grid of them. More spreads them; less allows stronger ones."""
    min_spacing_px: int = 3
    """Floor on that distance. More avoids near copies of a corner; less fits more on a small area."""
    min_area_share: float = 0.25
    """Smallest share of the picture that the grid is spread over. Less crowds more corners on a glimpse of seabed."""
    mask_erosion_px: int = 7
    """Side of the square that the seabed mask is eroded by. More keeps clear of fish and gear, but loses seabed."""


@dataclass(frozen=True)
class TrackingTuning:
    guide_pixels: int = 480 * 270
    """Area at which corners, SIFT and the guiding dense flow are computed. More is finer; less is faster."""
    warp_sigma_px: float = 8.0
    """Smoothing of the flow that the target is warped by. More keeps patches from tearing; less follows relief."""
    window_px: int = 21
    """Lucas-Kanade window. Larger is steadier in noise; smaller straddles fewer changes of depth."""
    max_pyramid_level: int = 1
    """Lucas-Kanade's coarsest level. More recovers from a worse guess, but can jump to a neighbouring corner."""
    max_forward_backward_error_px: float = 0.7
    """How far from its start a corner may end when tracked back. Less gives fewer, more precise tracks."""
    static_px: float = 1.0
    """Motion up to which a corner stands still. More drops more dirt on the lens, and more distant seabed."""
    min_seabed_motion_px: float = 4.0
    """Expected motion from which still corners are dropped. Less finds more dirt, but trusts the homography more."""
    epipolar_tolerances_per_width: float = 400.0
    """The picture's long side over RANSAC's inlier distance. More drops more fish; less allows more lens distortion."""
    ransac_confidence: float = 0.999
    """Of the fundamental matrix. More misses fewer solutions; less is faster."""
    min_tracks: int = 25
    """Tracks needed to link two keyframes. More refuses more false links, and breaks the model more often."""
    min_tracked_share: float = 0.5
    """Share of surviving tracks below which SIFT is tried too. More rescues more fast motion; less is faster."""
    sift_tolerances_per_width: float = 60.0
    """The picture's long side over a SIFT homography's inlier distance. More is stricter; less allows more relief."""


@dataclass(frozen=True)
class LoopClosureTuning:
    keyframe_stride: int = 3
    """One keyframe in this many is indexed. Fewer finds more loops; more is faster."""
    kd_trees: int = 2
    """Trees in FLANN's index. More find truer neighbours; fewer take less memory and time."""
    search_checks: int = 32
    """Leaves that FLANN visits for a descriptor. More find truer neighbours; fewer are faster."""
    neighbours: int = 6
    """Nearest neighbours of each descriptor. More reach more keyframes, and more by chance."""
    max_squared_distance_ratio: float = 0.6
    """A neighbour votes if its squared distance is under this share of the farthest's. Less gives fewer false votes."""
    min_votes: int = 10
    """Votes that make a keyframe a candidate. Fewer find smaller overlaps, and more false ones."""
    max_candidates: int = 9
    """Best-voted keyframes considered for each. More reach past its own neighbours, to weaker candidates."""
    max_attempts: int = 2
    """Candidates that each keyframe is tracked into. More give more links; fewer are faster."""
    linked_tracks: int = 30
    """Shared tracks from which two keyframes need no link. More adds links that matter less."""
    max_straightness: float = 0.8
    """Distance over path length above which a pair is no loop. More tries gentler bends; less is faster."""


@dataclass(frozen=True)
class MappingTuning:
    """Tracks hold few false matches, so the mapper needs far less refinement than COLMAP's defaults spend."""

    pair_gaps: tuple[int, ...] = (1, 2, 3, 5)
    """Keyframes this many apart are given to the mapper as pairs. More pairs tie it better; fewer are faster."""
    min_pair_matches: int = 15
    """Shared tracks needed in such a pair. Fewer keeps weaker pairs."""
    max_observations: int = 500_000
    """Beyond this only the longest tracks are kept. Bundle adjustment takes about 1.5 kB an observation."""
    min_observations_per_keyframe: int = 100
    """Floor under that thinning. More keeps a long transect's poses steadier; fewer saves memory."""
    initial_focal_widths: float = 0.8
    """First guess at an unknown focal length, in long sides of the picture. Less suits wider lenses."""
    calibration_window_keyframes: int = 25
    """Length of the pieces that the lens is calibrated on. Longer constrains it better, but can bend."""
    max_calibration_windows: int = 12
    """More steadies the median lens; fewer are faster."""
    min_keyframes: int = 3
    """In a sub-model. More drops more scraps, and the seabed on them."""
    min_points: int = 50
    """A sub-model needs more 3D points than this. More drops more scraps, and the seabed on them."""
    max_sub_models: int = 1000
    """Fewer would stop sooner on broken footage, and leave the rest out."""
    initial_min_angle_deg: float = 4.0
    """Triangulation angle of the first pair. Less starts on shorter baselines, less precisely."""
    initial_min_inliers: int = 60
    """Of the first pair. Fewer starts on plainer seabed, less surely."""
    initial_max_forward_motion: float = 1.0
    """Forward share of the first pair's motion. Less would refuse a forward-looking camera, which does little else."""
    min_pose_inliers: int = 20
    """Needed to register a keyframe. Fewer breaks the model less often, but admits worse poses."""
    local_keyframes: int = 4
    """In each local bundle adjustment. More drifts less; fewer is faster."""
    local_refinements: int = 1
    """Rounds of local bundle adjustment. More converges further; fewer is faster."""
    local_iterations: int = 5
    """In each local round. More converges further; fewer is faster."""
    local_tolerance: float = 1e-3
    """Relative fall in cost that ends a local round. Less converges further; more is faster."""
    global_refinements: int = 1
    """Rounds of global bundle adjustment. More converges further; fewer is faster."""
    global_iterations: int = 15
    """In each global round. More converges further; fewer is faster."""
    global_tolerance: float = 1e-4
    """Relative fall in cost that ends a global round. Less converges further; more is faster."""
    global_growth_ratio: float = 2.0
    """Growth in keyframes or points between global adjustments. Less drifts less; more is faster."""


@dataclass(frozen=True)
class BundleAdjustmentTuning:
    cauchy_scale_px: float = 0.5
    """Error from which the robust pass discounts an observation. Less resists more outliers, but converges slower."""
    robust_iterations: int = 6
    """More separates the outliers better; fewer is faster."""
    robust_tolerance: float = 1e-4
    """Relative fall in cost that ends the robust pass. Less converges further; more is faster."""
    least_squares_iterations: int = 40
    """More straightens a bent transect further; fewer is faster."""
    least_squares_tolerance: float = 1e-5
    """Relative fall in cost that ends the least-squares pass. Less converges further; more is faster."""
    initial_trust_region_radius: float = 1e9
    """More lets the first steps go far along a flat valley; less wastes fewer steps on overshooting."""
    outlier_medians: float = 4.0
    """Reprojection error of an outlier, in median errors. Less drops more outliers, and more good observations."""
    min_outlier_error_px: float = 0.3
    """Floor on that threshold. More keeps more observations of very clean footage."""
    max_error_px: float = 2.5
    """No observation with a larger reprojection error is kept. Less gives fewer, more precise points."""
    min_triangulation_angle_deg: float = 1.5
    """More drops points of uncertain depth, and with them distant seabed."""


@dataclass(frozen=True)
class ParallaxTuning:
    max_points: int = 5000
    """3D points sampled for the test. More finds more pairs of keyframes; fewer is faster."""
    min_pair_matches: int = 12
    """Tracks that must span a pair of keyframes. More makes each test surer, but leaves fewer pairs."""
    max_pairs: int = 5
    """Widest pairs tested, of which one must show parallax. More accepts more sub-models."""
    focal_range_widths: tuple[float, float] = (0.35, 2.5)
    """Focal lengths tried, in long sides of the picture. A wider range explains more motion as a pure rotation."""
    focal_steps: int = 60
    """More fits a pure rotation more closely; fewer is faster."""
    min_residual_errors: float = 3.0
    """Residual that shows parallax, in mean reprojection errors. More refuses more pans, and more flat seabed."""
    min_residual_px: float = 0.3
    """Floor on that residual. More refuses more pans in very clean footage, and more flat seabed."""


@dataclass(frozen=True)
class PyramidLevel:
    downscale: int
    """How many times smaller than the depth map this level is."""
    search_radius: int
    """Depth hypotheses on each side of the estimate. More recovers from a worse one; fewer is faster."""
    step_px: float
    """Disparity between hypotheses. More reaches further; less is more precise."""
    window_px: int
    """Window of the matching cost. Larger is steadier; smaller keeps finer relief."""


@dataclass(frozen=True)
class DepthPriorTuning:
    cell_px: int = 16
    """Grid on which the sparse points' residuals are smoothed. Smaller follows them more closely."""
    sigma_cells: float = 1.3
    """Their smoothing. More bridges wider gaps between points; less keeps more relief."""
    plane_weight: float = 0.01
    """Pull towards the fitted plane, against the points' smoothed density. More returns to it sooner."""
    max_extrapolation: float = 2.0
    """Factor by which the prior may exceed the points' range of depths. More trusts the plane further."""


@dataclass(frozen=True)
class StereoTuning:
    min_sparse_points: int = 10
    """A keyframe that sees fewer gets no depth map. Fewer keeps keyframes with a poorer prior."""
    max_half_fov_tan: float = 1.4
    """Limit of the undistorted view. More keeps more of a wide lens's rim, but leaves the centre fewer pixels."""
    rim_stride_px: int = 8
    """Sampling of the picture's rim, to find the field of view. Less is more exact; more is faster."""
    baselines: tuple[float, ...] = (0.06, 0.15)
    """Wanted baselines, over depth. A short one is easy to match, and a long one is precise."""
    baseline_depth_quantile: float = 0.3
    """Quantile of the sparse depths that baselines are measured by. Less suits the near seabed; more the far."""
    search_keyframes: int = 12
    """Source views lie fewer keyframes away than this. More finds a baseline where keyframes bunch."""
    keyframe_gap_cost: float = 0.03
    """Cost of each keyframe to a source view, against its baseline's log error. More favours views close in time."""
    contrast_window_px: int = 5
    """Only detail finer than this is matched. Less ignores more ripple light, and more of the seabed's texture."""
    levels: tuple[PyramidLevel, ...] = (
        PyramidLevel(downscale=4, search_radius=5, step_px=0.8, window_px=11),
        PyramidLevel(downscale=2, search_radius=3, step_px=0.8, window_px=11),
        PyramidLevel(downscale=1, search_radius=1, step_px=0.7, window_px=9),
    )
    """From coarse to fine, ending at full size. More levels recover from a worse prior; fewer are faster."""
    disparity_stride_px: int = 8
    """Sampling of the median disparity that sets the step. Less is more exact; more is faster."""
    max_relative_step: float = 0.08
    """Cap on the step in inverse depth, as a share of it. More lets short baselines search further, and stray."""
    max_difference: float = 1.5
    """Truncation of the matching cost, in local contrasts. Less resists occlusion; more tells depths apart better."""
    min_curvature: float = 0.01
    """Floor on the cost's curvature in the subpixel fit. More keeps plain areas nearer to their estimate."""
    smoothing_px: int = 5
    """Less keeps finer relief, and more of the noise that rugosity would count as relief."""
    ncc_window_px: int = 9
    """Window of the correlation that checks each depth. Larger passes fewer chance matches; smaller keeps edges."""
    ncc_damping: float = 0.01
    """Added to that correlation's denominator. More trusts faint texture less."""
    min_ncc: float = 0.45
    """Correlation at which a source view agrees. More leaves fewer wrong depths, and more holes."""
    min_support: float = 0.45
    """Summed squared correlation of the views that agree. More leaves fewer wrong depths, and more holes."""
    min_disparity_px: float = 4.0
    """A source view with less cannot confirm a depth. More is more precise, but leaves a hole at the epipole."""
    max_relative_depth_range: float = 0.04
    """Range of inverse depth over 3x3 pixels, as a share. Less cuts more false bridges, and more steep faces."""
    max_depth_ranges: float = 1.8
    """Depth limit, in usual ranges. More adds seabed that is hazy, thinly sampled and mostly hidden."""
    near_depth_quantile: float = 0.25
    """A view's sparse depth at this quantile replaces the usual range if larger. More keeps more far seabed."""
    prior: DepthPriorTuning = DepthPriorTuning()


@dataclass(frozen=True)
class FusionTuning:
    tile_voxels: int = 1024
    """Side of a tile, in whole blocks. Larger spends less on margins; smaller takes less memory."""
    margin_voxels: int = 24
    """Overlap of tiles, in whole blocks, and reach of the orthomosaic beyond the surface. More guesses further."""
    block_voxels: int = 8
    """Side of the TSDF's hashed blocks. Larger means fewer blocks; smaller stores less empty space."""
    footprint_stride_px: int = 8
    """Sampling of a depth map, to find the seabed that it covers. Less misses fewer scraps; more is faster."""
    truncation_voxels: float = 5.0
    """The TSDF's truncation distance. More merges depth maps that disagree; less keeps thin things."""
    min_weight: float = 0.5
    """Views needed of a voxel. Open3D's default of four would cut off both ends and both sides of a transect."""
    min_component_vertices: int = 96
    """Smaller connected pieces of the mesh are removed. More removes more specks, and more real scraps."""


@dataclass(frozen=True)
class LabelProjectionTuning:
    depth_tolerance_voxels: float = 3.0
    """A view sees a vertex this near to its own depth. More lets more views vote, some through what hides it."""
    depth_tolerance_share: float = 0.01
    """Share of the depth added to that tolerance. More forgives the larger errors of far views."""
    no_depth_weight: float = 0.02
    """Weight of a view with no depth at the vertex. More trusts views in which it may be hidden."""
    rim_weight: float = 0.05
    """Weight at a picture's rim, where its centre has 1 more. More evens them out."""
    distance_power: int = 3
    """Weights fall with this power of depth. More favours the nearest view; less averages out more mistakes."""
    min_elevation_sine: float = 0.6
    """Steepness of a view that may label a point of guessed height. More misplaces less, and fills less."""


@dataclass(frozen=True)
class RelabellingTuning:
    view_stride: int = 2
    """Every nth keyframe votes. More is quicker, and leaves more of the surface with its old class."""
    depth_pixels: int = 320 * 180
    """Of the depth maps that are rendered from the cloud. More leaves gaps, through which hidden points are seen."""


@dataclass(frozen=True)
class OrthomosaicTuning:
    lattice_tolerance_voxels: float = 0.05
    """A vertex this near to a cell's centre gives it its height. More takes in steep faces beside the centre."""
    max_gap_voxels: int = 15
    """Gaps this wide are bridged, such as a tape or the foot of an overhang. More invents more seabed."""
    gap_smoothing_voxels: int = 7
    """Smoothing of the height in bridged gaps. Less leaves a cliff down the middle of them."""


@dataclass(frozen=True)
class BlankSeabedTuning:
    view_pixels: int = 320 * 180
    """Area at which each view's holes are placed. More leaves fewer gaps in a slanted view; less is faster."""
    min_hole_px: int = 7
    """Narrower holes are left out. Less places more sand, and smears more edges over the seabed behind them."""
    max_plain_levels: int = 22
    """Normalised contrast up to which a slanted view's hole is flat. More places rougher sand, and smears more rock."""
    min_rim_px: int = 200
    """Measured pixels round the holes that give their depth. With fewer, the sparse points do, which lie higher."""
    spread_voxels: int = 15
    """Window over which the points' heights are averaged. More bridges sparser points, and overshoots them."""
    max_unremarked_share: float = 0.1
    """Share of the seabed that may be blank without a warning. Less warns more often."""


@dataclass(frozen=True)
class CompletenessTuning:
    cell_voxels: int = 10
    """Side of the cells that are checked for a surface. Smaller counts smaller holes as missing seabed."""
    view_pixels: int = 160 * 90
    """Area at which each view's seabed is projected. More is finer; less is faster."""
    max_depth_share: float = 0.8
    """Seabed is expected up to this share of the depth limit. More also expects what the limit may have cut."""
    erosion_px: int = 7
    """Side of the square that each view's seabed is eroded by. Less expects cells that it only clips."""
    view_stride: int = 2
    """One view in this many is projected. Fewer misses less seabed; more is faster."""
    vertex_stride: int = 5
    """One vertex in this many is looked at. Fewer misses fewer thinly covered cells; more is faster."""


@dataclass(frozen=True)
class ReconstructionTuning:
    keyframes: KeyframeSelectionTuning = KeyframeSelectionTuning()
    corners: CornerTuning = CornerTuning()
    tracking: TrackingTuning = TrackingTuning()
    loop_closure: LoopClosureTuning = LoopClosureTuning()
    mapping: MappingTuning = MappingTuning()
    bundle_adjustment: BundleAdjustmentTuning = BundleAdjustmentTuning()
    parallax: ParallaxTuning = ParallaxTuning()
    stereo: StereoTuning = StereoTuning()
    fusion: FusionTuning = FusionTuning()
    label_projection: LabelProjectionTuning = LabelProjectionTuning()
    relabelling: RelabellingTuning = RelabellingTuning()
    orthomosaic: OrthomosaicTuning = OrthomosaicTuning()
    blank_seabed: BlankSeabedTuning = BlankSeabedTuning()
    completeness: CompletenessTuning = CompletenessTuning()


RECONSTRUCTION = ReconstructionTuning()
