"""The tuned values that decide the masks.

A score is a logit divided by `logit_scale`, so above 0 means yes. Unless a field says otherwise, `px` are pixels of the
motion grid, `levels` are those of an 8-bit image, and a short side is the picture's.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class FlowTuning:
    """Optical flow from frame to frame, and the seabed's motion that is read from it."""

    grid_multiple_px: int = 8
    """The motion grid's sides are multiples of this. More divides evenly into larger cells, but distorts the aspect."""
    outlier_cell_px: int = 8
    """Flow is compared with its surroundings in cells this wide. More rejects larger fish, and more real parallax."""
    outlier_median_cells: int = 5
    """Window, 3 or 5, of the median filter over every other cell. More rejects larger fish, and more real parallax."""
    outlier_tolerance_px: float = 0.4
    """Flow this far from the local median is kept. More keeps relief; less rejects slower fish."""
    outlier_tolerance_share: float = 0.3
    """The tolerance grows by this share of the local motion. More keeps the parallax of a fast camera, and fish too."""
    outlier_dilation_cells: int = 2
    """Outliers are dilated by this. More covers a fish's outline, and smooths the seabed round it."""
    check_window_px: int = 9
    """Window, at half size, in which flow is checked by NCC. More is steadier; less is more local."""
    textured_levels: int = 10
    """Local contrast above which a point can check the flow. More ignores noise, but leaves fewer points."""
    matching_ncc: float = 0.6
    """NCC above which a point confirms the flow. More rejects more bad flow, and more blurred frames."""
    blank_textured_share: float = 0.1
    """With no more than this textured, flow is accepted unchecked. More follows open water; less catches cuts in it."""
    min_matching_share: float = 0.4
    """Share of the textured points that must confirm the flow. More catches more cuts, but loses track more often."""
    refine_every_frames: int = 10
    """Chained flow is registered to the keyframe this often. Less drifts less under ripple light, and costs more."""
    motion_margin_px: int = 4
    """Flow that ends this near the edge is left out of the seabed's motion. More is cleaner, with fewer points."""
    motion_min_points: int = 6
    """With fewer points of seabed, the motion is zero. More avoids noisy motion, but misses real motion."""
    rotation_min_radius_px: float = 1.0
    """Points this near the centroid count as not rotating. More avoids noisy angles, but biases towards zero."""


@dataclass(frozen=True)
class CoarseMotionTuning:
    """The seabed's motion where optical flow is lost."""

    pixels: int = 64 * 36
    """Area at which frames are compared. Less averages more noise away; more tells unrelated views apart better."""
    blur_sigma_px: float = 1.0
    """Smoothing at that size. More resists heavier noise; less is drawn less towards what is fixed in the picture."""
    contrast_window_px: int = 9
    """Shapes wider than this count as lighting. More resists heavier blur; less resists a lamp's fixed beam."""
    min_overlap: float = 0.4
    """Share of the picture that two frames must have in common. Less follows a faster camera, and chance matches."""
    ecc_iterations: int = 20
    """Rounds of refinement. More follows faster turns; fewer is quicker."""
    ecc_tolerance: float = 1e-4
    """Rise in correlation that ends the refinement. Less converges further; more is quicker."""
    check_window_px: int = 9
    """Window in which the result is checked by NCC. More is steadier; less is more local."""
    matching_ncc: float = 0.6
    """NCC above which a point confirms the motion. More passes fewer chance matches, and fewer noisy frames."""
    min_matching_share: float = 0.5
    """Share of the overlap that must confirm it. More catches more cuts, but loses track over plain seabed."""


@dataclass(frozen=True)
class KeyframeTuning:
    """When a keyframe is due. The usual share of new seabed and the longest gap are in the user's settings."""

    behind_new_share: float = 0.45
    """A busy recogniser is spared until this much is new. More would cost the stored masks; less, the pilot's."""
    damaged_new_share: float = 0.9
    """Damaged frames wait for an intact one until this much is new. With more, neither shows what lies between."""
    retry_frames: int = 6
    """Gap between keyframes while flow is lost, as in bubbles. Less recovers sooner, and costs more."""
    blur_px: int = 15
    """Frames are blurred by this before they are compared. More ignores ripple light, and small changes of scene."""
    new_colour_levels: int = 30
    """A tracked point whose colour changed by more is new. Less notices more fish, and more changes of light."""
    lost_change_levels: float = 4.0
    """With flow lost, a mean change above this is due at once. Less catches subtler cuts, and costs more."""
    zoom_weight: float = 1.5
    """How much the area lost by moving closer counts as new. More renews distant seabed sooner, and costs more."""


@dataclass(frozen=True)
class FixedRegionTuning:
    """Finding what is fixed in the picture, such as text and the vehicle's own parts."""

    memory_short_sides: float = 0.8
    """Seabed motion over which the evidence fades by two thirds. More is surer; less finds an overlay sooner."""
    max_update_rate: float = 0.1
    """The most that one frame counts in the running mean. More adapts sooner to a fast camera, with more noise."""
    rate_cell_px: int = 8
    """The update rate is computed at this spacing. More is quicker and coarser."""
    saturation_levels: float = 25.0
    """Local contrast is clipped here. Less finds fainter overlays, and lets faint noise count as much."""
    blur_px: int = 7
    """Window over which the evidence is averaged. More ignores specks, and thin lettering."""
    threshold: float = 0.5
    """Evidence, from 0 to 1, above which a pixel is fixed. Less finds overlays sooner, and takes more seabed."""
    opening_px: int = 4
    """Fixed regions narrower than this are dropped. More removes false specks, and real thin parts."""
    closing_px: int = 21
    """Gaps narrower than this are filled. More joins letters and blank panels, and takes the seabed between."""


@dataclass(frozen=True)
class DarknessTuning:
    """What is too dark to judge. Here `px` are at stride 4 of the CNN's input."""

    dark_levels: int = 10
    """What is darker in every channel is not seabed. More drops guesses in shadow, and real seabed with them."""
    blur_px: int = 7
    """Window over which darkness is judged. More keeps small shadows as seabed."""
    bar_black_share: float = 0.9
    """A row or column at the edge with this much black is a bar. Less allows more text, and takes dark seabed."""


@dataclass(frozen=True)
class RangeGateTuning:
    """The vote on what is too far or dark. Here `px` are at stride 4 of the CNN's input."""

    contrast_radius_px: int = 4
    """Of the window in which contrast is measured. More is steadier, and reaches into the water beside a wall."""
    contrast_range: tuple[float, float] = (0.01, 0.025)
    """Mean deviation of log brightness over which far seabed is told from water. Lower takes noise for seabed."""
    cell_px: int = 8
    """Votes are summed in cells this wide. More is quicker and coarser."""
    vote_sigma_cells: float = 4.0
    """Reach of a vote. More cuts larger colonies with their wall, and follows the limit of the range less closely."""
    steepness: float = 5.0
    """Gain on the log of the ratio of votes. More is a harder cut."""
    min_logit: float = -5.0
    """Of seabed, beyond the range. Less is harder for the user's masks to bring back."""


@dataclass(frozen=True)
class CorrectionTuning:
    """The kernel regression of the model's errors on the user's masks."""

    margin_score: float = 0.7
    """A labelled pixel is in error until its score is this far on the right side. More corrects harder."""
    cosine_scale: float = 0.4
    """Fall in cosine similarity over which a correction fades by two thirds. More reaches less similar things."""
    penalty: float = 0.1
    """Ridge penalty. More generalises further; less fits the masks more closely."""
    min_labelled_share: float = 0.25
    """A token is used if more than this is labelled. Less uses smaller marks, whose tokens show other things too."""
    resembling_similarity: float = 0.8
    """An unlabelled token less like the labelled ones is not to change. Less lets a few marks reach further."""
    max_tokens: int = 1500
    """More learns from more of the masks, at a cost that grows as the cube."""


@dataclass(frozen=True)
class RecogniserTuning:
    """Corrections to the model's scores for one picture. Here `px` are at stride 4 of the CNN's input."""

    max_coral_seabed_logit: float = 3.0
    """The most that coral adds to a borrowed seabed logit. More keeps unfamiliar coral, and false coral in water."""
    prior_cover_range: tuple[float, float] = (0.02, 0.9)
    """The cover in the class prior is clipped to this. Wider corrects extreme reefs more, and amplifies mistakes."""
    unsharp_amount: float = 0.9
    """Strength of the unsharp mask. More restores gaps and small colonies, and adds speckle."""
    unsharp_sigma_px: float = 5.0
    """Radius of the unsharp mask. More restores larger details, with wider halos."""
    unsharp_limit_score: float = 0.45
    """The model's scores are clipped to this for sharpening. More sharpens further, and raises halos round water."""
    guide_radius_px: int = 5
    """Of the guided filter. More moves outlines further to an edge, and erases small colonies of the rock's colour."""
    guide_penalty: float = 0.1
    """Added to the guide's local variance. More follows only stronger edges."""
    guide_jitter: float = 0.02
    """Added to the variances before the guide is whitened. More amplifies less colour noise."""
    guide_limit_score: float = 1.0
    """Scores are clipped to this for the guided filter. More lets sure regions spread further."""
    gaussian_radius_sigmas: float = 2.5
    """Gaussian kernels are cut off here. More is truer and slower."""
    max_score: float = 1.5
    """Scores are clipped to this before fusion. More lets one confident keyframe outvote the others."""


@dataclass(frozen=True)
class DoubtTuning:
    """How far a coral score may be off. Larger margins hold the truth more often, and withhold more figures."""

    margin_score: float = 0.25
    """On seabed like the model's training pictures."""
    strange_margin_score: float = 0.4
    """Added on seabed that is nothing like them."""
    similarity_offsets: tuple[float, float] = (-0.03, 0.12)
    """From the card's `familiar_similarity`, to where seabed is wholly strange and wholly familiar."""
    taught_margin_score: float = 0.17
    """On seabed like that in masks which show both coral and the rest."""
    points_margin_score: float = 0.25
    """On seabed like that under many labelled points."""
    unconfirmed_points: float = 2.0
    """Over the number of points: the share of the seabed that stays in doubt, of that whose side they changed."""
    blur_margin_score: float = 0.4
    """Added in a picture that has lost its detail."""
    detail_sigmas_px: tuple[float, float] = (1.0, 4.0)
    """Detail is what the first blur takes away, over what the second then does. Less looks at finer texture."""
    detail_range: tuple[float, float] = (0.3, 0.46)
    """Detail at which that margin is added in full, and not at all. Higher doubts soft but usable footage too."""


@dataclass(frozen=True)
class OutOfDistributionTuning:
    """A picture under both thresholds is a deck, a face or a shore, and has no seabed."""

    max_similarity: float = 0.3
    """Mean cosine similarity to the training and support frames. More rejects more decks, and unfamiliar reefs."""
    max_seabed_share: float = 0.8
    """Share of the picture that the model calls seabed. More rejects more decks, and unfamiliar reefs."""
    similarity_window_tokens: int = 3
    """Odd window over which every cosine similarity is averaged. More is steadier; less is more local."""


@dataclass(frozen=True)
class FewShotTuning:
    """The ridge regressions on the user's masks. Here `px` are at stride 4 of the CNN's input."""

    max_support_frames: int = 16
    """Labelled frames that are learned from. More covers more of the dive, and takes more memory and time."""
    samples_per_frame: int = 8000
    """Rows fitted for one frame; more frames get more, by their root. More is steadier, at 40 ms a thousand."""
    support_tokens: int = 2500
    """Tokens kept to judge similarity to the support frames. More recognises more of them, and is slower."""
    min_labelled_share: float = 0.5
    """A cell is a sample if more than this is labelled. Less uses sparser labels, with noisier targets."""
    min_sample_weight: float = 0.1
    """Weight of open water against seabed's 1. More learns water better, and crowds out rock."""
    variance_shares: tuple[float, ...] = (0.6, 0.13, 0.13, 0.13, 0.13)
    """Variance given to DINOv2, the CNN's three strides, and colour. More lets that group decide more of the fit."""
    std_samples: int = 1500
    """Rows from which each feature's standard deviation is taken. More is steadier and slower."""
    std_shrinkage: float = 0.3
    """Share of its group's mean added to each standard deviation. More keeps quiet features from being amplified."""
    linear_penalty: float = 3e-4
    """Ridge penalty on all features. More generalises further; less fits the masks more closely."""
    colour_penalty: float = 5e-5
    """Ridge penalty on the colour kernel. More generalises further; less fits the masks more closely."""
    colour_weight: float = 0.3
    """The colour regression's share of the score. More sharpens outlines, and depends more on the light."""
    colour_sigmas_px: tuple[float, float] = (2.0, 4.5)
    """Two blurs in turn give the colour of a pixel's surroundings. More gives wider context, and softer outlines."""
    colour_contrast_sigma_px: float = 2.0
    """Blur of the local colour contrast. More is a steadier measure of texture, with softer outlines."""
    nystrom_centres: int = 160
    """Centres of the Nystrom approximation. More fits finer colours, and is slower."""
    nystrom_jitter: float = 1e-3
    """Added to the kernel's eigenvalues. More is stabler; less fits finer colours."""
    rbf_gamma: float = 0.5
    """Of the colour kernel. More separates closer colours, and generalises less."""


@dataclass(frozen=True)
class SupportBlendTuning:
    """How the few-shot scores are blended with the model's."""

    support_weight: float = 0.7
    """The few-shot share where the masks are fully informative. More follows the user; less, the model."""
    support_weight_own_model: float = 0.4
    """The same for a model trained on the user's own labels, which has seen many frames like these."""
    half_weight_area_frames: float = 0.02
    """Masks with this much of both coral and the rest get half their weight. More distrusts small masks."""
    similarity_range: tuple[float, float] = (0.45, 0.65)
    """Cosine similarity to the support frames over which their weight rises from 0 to 1. Lower extrapolates more."""
    lead_range: tuple[float, float] = (-0.1, 0.05)
    """That similarity less the model's own, over which the masks take over from the model. Lower lets them sooner."""
    full_agreement: float = 0.15
    """Agreement with the masks from which the model counts in full. More discards a doubtful model sooner."""
    full_evidence_share: float = 0.1
    """Of the support frames, which the model must call coral to be discarded for disagreeing. Less does so sooner."""
    cover_anchor: float = 1.0
    """How far the model, not one frame's masks, sets the amount of coral. More is steadier, with the model's bias."""
    minority_gain: float = 0.15
    """Score given to the rarer side, for each logit of the cover. More offsets more smoothing, and adds speckle."""
    minority_cover_range: tuple[float, float] = (0.2, 0.8)
    """The cover is clipped to this for that. Wider corrects more, and finds coral on bare seabed."""
    unsharp_limit_score: float = 1.5
    """Few-shot scores are clipped to this for sharpening. More sharpens further, and raises halos."""
    seabed_shift_quantile: float = 0.01
    """Seabed logits are raised until only this share of the user's coral is not seabed. Less admits more water."""
    max_seabed_shift_logit: float = 6.0
    """Limit of that shift. More rescues stranger coral, and admits more water."""
    class_weight: float = 2.0
    """Few-shot class scores against the model's probabilities, on familiar seabed. More follows the user."""
    class_weight_floor: float = 0.01
    """Added to that everywhere, to break ties on unfamiliar seabed. More overrules the model there."""


@dataclass(frozen=True)
class KernelTerm:
    """One RBF term of the covariance of the model's errors. A higher rate keeps a lesson to closer likenesses."""

    variance: float
    """In squared logits. More follows each point further, a mistaken one too."""
    token_rate: float
    """For the cosine distance of DINOv2's tokens."""
    colour_rates: tuple[float, float, float, float]
    """For each squared standard deviation of the pixel's colour, its near and far surroundings, and its contrast."""
    context_rate: float = 0.0
    """For the cosine distance of the two pictures' mean tokens."""


@dataclass(frozen=True)
class PointTuning:
    """Learning from labelled points."""

    terms: tuple[KernelTerm, ...] = (
        KernelTerm(14.0, 0.35, (0.008, 0.02, 0.01, 0.005)),
        KernelTerm(3.0, 0.5, (0.1, 0.08, 0.05, 0.07)),
        KernelTerm(3.0, 1.0, (0.0, 0.03, 0.0, 0.0), context_rate=25.0),
    )
    """The error that a whole site shares, that of one colour of seabed, and that of one colony."""
    slope_variance: float = 0.2
    """Of `logits_per_score`. More finds out sooner that the model's scores mean little here."""
    logits_per_score: float = 2.8
    """The log odds that a score of 1 stands for before any point. More trusts the model for longer."""
    min_colour_std: float = 0.003
    """Added to the spread of each colour feature. More ignores the noise of colourless footage."""
    class_penalty: float = 0.5
    """Of the kernel ridge regression of the classes. More forgives mistaken labels, and loses rare classes."""
    on_seabed_score: float = 0.4
    off_seabed_score: float = -1.0
    """The seabed scores that points should reach. Further from 0 spreads a correction further."""
    seabed_cosine_scale: float = 0.12
    """Fall in cosine similarity over which a rise in them fades by two thirds. More makes a quadrat's frame seabed."""
    minority_gain: float = 0.25
    """Moves the outline by this share of the cover's logit. More restores more of what smoothing erases."""
    unsharp_limit_score: float = 1.2
    """The taught scores are clipped to this for sharpening. More restores finer gaps, and adds speckle."""
    max_threshold_logit: float = 1.0
    """The most that the outline moves to give the expected cover. More invents more of what is rare."""
    half_share_count: float = 10.0
    """With this many points, the outline and the doubt's margin have moved half way. More is warier of a few."""
    max_count_per_picture: float = 30.0
    """The most that one picture's points count as. More trusts a few pictures to stand for the survey."""
    typical_per_picture: int = 32
    typical_per_point: int = 10
    max_typical: int = 2500
    """Random pixels of the taught pictures, on which the outline is placed. More is steadier and slower."""
    max_points: int = 1500
    max_pictures: int = 100
    """Of those given, the most that are learned from. Each point slows every keyframe."""
    max_token_cache_bytes: int = 300_000_000
    """About 200 keyframes. More teaches longer videos quickly, and takes more of the disk."""


@dataclass(frozen=True)
class PointChoiceTuning:
    """Choosing the points to ask a person about, and showing what the answers changed."""

    pictures: int = 24
    """Keyframes that they may lie on. More finds rarer kinds of seabed, and starts later."""
    candidates: int = 4000
    """Random pixels of those to choose from. More finds more doubtful ones, and is slower."""
    border_share: float = 0.03
    """Of each side, left out at the edges, where a person sees too little round the point."""
    kinds: int = 12
    """Clusters of seabed that are asked about first. More covers rarer kinds, and puts off the doubtful points."""
    kind_channel_stride: int = 4
    """Every nth channel of the tokens is clustered. More is quicker and noisier."""
    change_frames: int = 40
    change_stride_px: int = 4
    """The frames, and the spacing of their pixels, on which a redo's change is measured. More frames are slower."""
    change_examples: int = 4
    """Frames that show that change."""


@dataclass(frozen=True)
class MaskCheckTuning:
    """When a mask contradicts the model so much that the user is asked. benchmarks/mask_checks.py has the margins."""

    min_area: float = 0.025
    """A statistic needs this share of the picture. Less checks poorer reefs, and asks about a few false colonies."""
    min_sure_probability: float = 0.8
    """The model is never sure below this. Less checks a hesitant model's coral too, and asks about more true masks."""
    max_coral_unmarked: float = 0.5
    """Share of the model's surest coral that may be unmarked. Less catches fuller partial masks, and true ones."""
    max_bare_marked: float = 0.85
    """Share of its surest bare seabed that may be marked. Less catches more masks, and coral that the model misses."""
    max_off_seabed: float = 0.6
    """Share of the marked coral that may be off the seabed. Less catches glimpses of reef, and far or dark coral."""
    min_alignment_z: float = 2.7
    """Outlines that fit less well are another frame's. More catches lucky fits, and asks about roughly drawn masks."""
    convincing_auc: float = 0.8
    """From this AUC up, outlines need not fit. Less passes rougher masks, and those of nearby frames."""
    few_colonies_share: float = 0.5
    """A mask with under this share of the model's coral is called partial, not another frame's. It only words that."""
    grid_pixels: int = 160 * 90
    """Area of the grid on which outlines are compared. More gives more weight to their finest detail."""
    outline_sigma_px: float = 4.0
    """Outlines are what is finer than this on that grid. More forgives rough drawing, and tells frames apart less."""


@dataclass(frozen=True)
class ScoreMapTuning:
    """A keyframe's scores and the weight of evidence behind them, in predictions by the recogniser."""

    label_weight: float = 30.0
    """Weight of a user's label, and the most that evidence adds up to. More keeps labels, and mistakes, longer."""
    labelled_seabed_score: float = 0.5
    """Least seabed score of a pixel with a class. More keeps it seabed against later predictions."""
    label_dilation_px: int = 3
    """Window by which labelled coral classes spread. More covers outlines that move, and overwrites neighbours."""
    border_short_sides: float = 0.15
    """Weight ramps up over this border, where the recogniser has less context. More trusts the centre alone."""
    min_border_weight: float = 0.1
    """Weight at the very edge. Less lets a later, more central view replace it sooner."""
    speck_seabed_score: float = 0.3
    """Regions under this seabed score may be drifting specks. More takes in fainter ones, and doubtful seabed."""
    speck_area_share: float = 0.0008
    """Such regions are filled if smaller than this share of the picture. More fills small fish too."""
    speck_dilation_px: int = 3
    """Window by which specks are dilated. More removes their fringe, and real detail."""
    speck_fill_px: int = 15
    """Window from which a speck is filled. More reaches across larger ones, and blurs more."""
    occluded_weight: float = 0.02
    """Weight of a coral score where there was no seabed. More lets a fish speak for the seabed under it."""


@dataclass(frozen=True)
class WarpTuning:
    """Whether a warped keyframe still shows the same thing. Here `px` are at half the motion grid's size."""

    colour_blur_px: int = 3
    """Colours are blurred by this before they are compared. More forgives slipped flow, and misses small fish."""
    colour_offset_levels: float = 80.0
    """Added before the logarithm, since deep down red is mostly noise. More is quieter, and less exposure-invariant."""
    brightness_weight: float = 0.1
    """Of each channel's logarithm in the brightness. More catches grey fish, and ripple light."""
    occlusion_colour_change: float = 0.095
    """Change of log colour at which consistency is a half. Less catches more fish, and more flicker."""
    ncc_window_px: int = 11
    """Window of the NCC between the two pictures. More is steadier; less is more local."""
    same_texture_ncc: float = 0.6
    """From this NCC up, texture excuses a change of colour. Less forgives more changes of light, and more fish."""
    same_texture_slope: float = 5.0
    """Consistency gained for each unit of NCC above that. More is a harder switch."""
    confident_flow_ncc: float = 0.28
    """NCC at which confidence in the flow begins. More carries fewer slipped scores, and less on smooth seabed."""
    confident_flow_ncc_span: float = 0.3
    """Further NCC over which that confidence rises to 1. More is more cautious."""


@dataclass(frozen=True)
class TemporalFusionTuning:
    """Fusing a keyframe with the one before, and with labelled frames of the same seabed."""

    memory: float = 0.7
    """Share of the evidence passed to the next keyframe. More steadies the masks; less forgets mistakes sooner."""
    max_reference_frames: int = 32
    """Labelled frames that are matched to each keyframe. More finds more of them again, and is slower."""
    reference_erosion_px: int = 9
    """Window by which the seabed is eroded before SIFT. More avoids the edges of overlays, with fewer features."""
    reference_tolerance_divisor: float = 60.0
    """The homography's inlier tolerance is the long side over this. Less allows more relief, and more false matches."""
    min_reference_confidence: float = 0.55
    """Mean flow confidence that accepts a labelled frame. More rejects false matches, and changed viewpoints."""


@dataclass(frozen=True)
class InterpolationTuning:
    """The frames between two keyframes."""

    consistency_weight: float = 0.03
    """Weight of a keyframe whose colour matches but whose texture does not. More trusts slipped flow."""
    in_view_weight: float = 0.002
    """Weight of a keyframe that merely has the pixel in view. More trusts occluded pixels."""
    occlusion_consistency: float = 0.3
    """A pixel less consistent than this with every keyframe is occluded. More removes more fish, and more seabed."""
    occlusion_opening_divisor: int = 30
    """Occlusions narrower than the short side over this are ignored. More removes smaller fish, and more flicker."""


@dataclass(frozen=True)
class FrameMaskTuning:
    """From scores to a frame's result."""

    min_seabed_share: float = 0.03
    """A frame with less seabed has none. More drops the noisy cover of specks in water, and glimpses of reef."""
    confidence_stride_px: int = 4
    """Spacing of the pixels that the confidence averages. More is quicker and noisier."""
    levels_per_score: float = 80.0
    """Scores are kept in 8 bits at this gain. More places outlines more finely, and saturates sooner."""


@dataclass(frozen=True)
class ProvisionalTuning:
    """The appearance histogram behind provisional masks. Here `px` are at half the motion grid's size."""

    bins: int = 7
    """Along each of the four features. More separates finer appearances, with fewer samples in each."""
    span_stds: float = 4.5
    """Range that the bins cover. More takes in outliers, with coarser bins."""
    whitening_jitter: float = 0.05
    """Added to the correlation matrix's eigenvalues. More amplifies less noise, and separates less."""
    whitening_stride_px: int = 2
    """Spacing of the pixels that the whitening is fitted to. More is quicker and noisier."""
    neighbour_weight: float = 0.1
    """Share that each bin lends to the next. More fills empty bins, and blurs the table."""
    prior_count: float = 1.0
    """Pixels' worth of the keyframe's mean score in each bin. More distrusts rare appearances."""
    contrast_blur_px: int = 7
    """Window over which local contrast is averaged. More is steadier, with softer outlines."""
    score_sigma_px: float = 1.5
    """Blur of the looked-up scores. More removes speckle, and small colonies."""
    max_score: float = 1.0
    """Scores are clipped to this before they are averaged. More lets confident pixels dominate a bin."""
    edge_reach_short_sides: float = 0.012
    """This far into new seabed, the keyframe's edge and the histogram count equally. More smears the edge further."""


@dataclass(frozen=True)
class PhotoTuning:
    """Photos, each on its own."""

    grid_pixels: int = 130_000
    """Area of the grid that scores are kept on. More gives finer outlines, and takes more memory."""
    region_pixels: int = 1008 * 756
    """Largest area at which regions are outlined. More gives finer outlines, and is slower."""


@dataclass(frozen=True)
class SegmentationTuning:
    """All of the stage's tuned values."""

    logit_scale: float = 4.0
    """The logit that a score of 1 stands for. More weakens the model against few-shot scores and labels."""
    flow: FlowTuning = FlowTuning()
    coarse_motion: CoarseMotionTuning = CoarseMotionTuning()
    keyframes: KeyframeTuning = KeyframeTuning()
    fixed_regions: FixedRegionTuning = FixedRegionTuning()
    darkness: DarknessTuning = DarknessTuning()
    range_gate: RangeGateTuning = RangeGateTuning()
    corrections: CorrectionTuning = CorrectionTuning()
    recogniser: RecogniserTuning = RecogniserTuning()
    doubt: DoubtTuning = DoubtTuning()
    out_of_distribution: OutOfDistributionTuning = OutOfDistributionTuning()
    few_shot: FewShotTuning = FewShotTuning()
    support_blend: SupportBlendTuning = SupportBlendTuning()
    points: PointTuning = PointTuning()
    point_choice: PointChoiceTuning = PointChoiceTuning()
    mask_check: MaskCheckTuning = MaskCheckTuning()
    score_maps: ScoreMapTuning = ScoreMapTuning()
    warp: WarpTuning = WarpTuning()
    fusion: TemporalFusionTuning = TemporalFusionTuning()
    interpolation: InterpolationTuning = InterpolationTuning()
    frame_mask: FrameMaskTuning = FrameMaskTuning()
    provisional: ProvisionalTuning = ProvisionalTuning()
    photos: PhotoTuning = PhotoTuning()


SEGMENTATION = SegmentationTuning()
