"""The tuned values that turn masks and a 3D model into a survey's figures. A view is one picture's worth of seabed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class HeadlineTuning:
    """The headline's interval, and when there is no headline cover."""

    max_damage_left_out_pct: float = 33.0
    """Of the travel, seen only in damaged frames, before the cover is withheld. More reports on less of the reef."""
    max_interval_width_pct: float = 20.0
    """A wider interval has no figure. More gives more surveys a figure, which may be further off."""
    margin_floor_pct: float = 1.0
    """Added to the doubt on each side, for errors that the model is sure of. More is safer, and withholds more."""
    min_labelled_share: float = 0.95
    """With this much of the seabed in fully labelled frames, there is no floor. Less trusts the rest sooner."""
    max_labelled_doubt: float = 0.002
    """A labelled frame with no more doubt is fully labelled. More forgives larger gaps in a mask."""


@dataclass(frozen=True)
class ImpliedDoubtTuning:
    """The doubt of masks from 0.2.0 and 0.1, which stored none.

    Each pair of rates is the share of their coral that may be false, and of their other seabed that may be coral.
    Higher rates hold the truth more often, and withhold more of the earlier figures.
    """

    strange_rates: tuple[float, float] = (1.0, 0.3)
    """On strange seabed. Nearly all their coral was false at three sites, and 16 and 22% of the rest coral at two."""
    strange_novelty: float = 0.5
    """Novelty from which those apply in full. It was 0.57 or more at those sites. Less widens more intervals."""
    familiar_rates: tuple[float, float] = (0.3, 0.1)
    """With no novelty. A blue cast made a quarter of their coral false, and lowered the novelty."""
    rates_with_masks: tuple[float, float] = (0.15, 0.08)
    """With no novelty, and masks that mark some coral. They were then off by 3.4 points on an average frame."""


@dataclass(frozen=True)
class StepTuning:
    """The steps along the transect: the rows of transect.csv, and the samples of the sampling interval."""

    steps_per_view: int = 4
    """More shows finer change along the transect, from less seabed a step."""
    target_min_steps: int = 15
    """A short transect is cut into about this many. More gives it more rows, from less seabed each."""
    max_steps: int = 2000
    """More keeps the detail of a very long transect, in a longer table."""
    min_length: float = 1e-3
    """In the transect's unit. It keeps the steps of a camera that hardly moves from having no length."""
    max_joined_remainder_steps: float = 0.25
    """A remainder up to this joins the last step. More avoids a last row of little seabed, and lengthens that step."""


@dataclass(frozen=True)
class SamplingIntervalTuning:
    """How many cosine components estimate the error. Each is a degree of freedom."""

    min_components: int = 2
    """With fewer there is no interval. More withholds it from longer transects."""
    min_views_per_component: float = 1.5
    """Half the shortest wavelength. Less admits components that the overlap of frames has damped."""
    components_factor: float = 1.1
    """Components are at most this times views ** exponent. More narrows the interval; fewer allow for long patches."""
    components_exponent: float = 0.45
    """More lets long transects use more components, with the same trade."""
    slow_components_divisor: int = 3
    """The variance is taken from at least one in this many components. More can widen the interval, never narrow it."""
    min_views: float = 10.0
    """A shorter transect has no interval: it is either very wide, or narrow by chance. Less gives more of those."""
    max_width_pct: float = 60.0
    """A wider interval is withheld. Less leaves those of transects that look even by chance, which hold less often."""
    unseen_patch_views: float = 19.0
    """A transect this long has its variance doubled, and a shorter one more. More allows for longer patches."""


@dataclass(frozen=True)
class AuditTuning:
    """The correction of the cover by a person's labels."""

    min_points: int = 30
    """Answers on seabed before the audit is used. Fewer give a figure sooner, which leans more on the prior."""
    posterior_draws: int = 20_000
    """Monte Carlo draws for the interval. More steadies its limits, and takes longer."""
    prior_points: tuple[tuple[float, float, float], ...] = ((0.5, 0.5, 0.1), (0.5, 0.5, 0.1), (0.2, 0.2, 0.5))
    """Dirichlet pseudo-counts, by the model's answer and then the person's. More allows for errors not yet seen.

    Seabed is rarely taken for water or the reverse, so those get less.
    """
    min_prior_share: float = 0.4
    """Of those, what even the smallest zone gets. More trusts a zone of few points less."""
    zone_blur_sides: float = 0.025
    """The size of a point's surroundings, in short sides of the picture. More puts more seabed near an outline."""
    zone_limits: tuple[float, ...] = (0.03, 0.25)
    """Shares of the surroundings across coral's outline, which part the zones. More zones have fewer points each."""
    zone_densities: tuple[float, ...] = (0.6, 1.0, 1.4)
    """How densely points are drawn in each zone. Steeper suits good masks, and costs where whole colonies are wrong."""
    zone_pixels: int = 60_000
    """Of the shrunken mask on which zones are found. More follows finer outlines, and takes longer."""
    candidates: int = 40_000
    """Places on which the zones' shares are measured, and from which points are drawn. More is steadier."""
    share_frames: int = 100
    """Frames that those places lie on, for the shares. More is steadier on a long video, and reads more masks."""
    drawn_frames: tuple[int, int] = (60, 400)
    """The fewest and most, for drawing: otherwise two for each point. Fewer lets points share a frame's error."""
    whole_survey_share: float = 0.95
    """Counted frames with this much of the survey's weight are all of it. Less accepts counts that miss a part."""
    max_stretch_share: float = 0.4
    """Otherwise, the most of the survey that one of them may stand for, with the same trade."""
    whole_picture_share: float = 0.85
    """A count whose points fill less of the pictures stands only for that part. Less applies it to quadrats' frames."""
    min_box_points: int = 20
    """A frame's own points show its counted part from this many. Fewer follows each quadrat, and chance."""
    mask_change_share: float = 0.25
    """A labelled frame whose cover changes by more means something else by coral. Less sets more audits aside."""
    mask_change_pct: float = 1.0
    """Added to that, in points of cover, for masks that mark very little."""
    points_change_share: float = 0.05
    """As `mask_change_share`, for points that become or cease to be coral, as a share of those that were."""
    teaching_points: int = 40
    """In the teaching round. More gives better masks, and leaves less patience for the random round."""
    random_points: int = 300
    """In the random round. Four times as many halve the interval."""
    further_points: int = 100
    """Added each time that the person asks for more."""
    min_transect_points: int = 3
    """In each transect of a batch, however many there are. Fewer leaves some with no answer on seabed."""


@dataclass(frozen=True)
class AuditGroundTuning:
    """How an audit's points are spread over the planar area of a 3D model."""

    max_points: int = 80_000
    """In the lattice, which has at least a quarter as many. More measures the strata better, and takes longer."""
    field_margin: float = 1.3
    """Points up to this far beyond the picture's corners are projected. Less can lose the edges of a distorted view."""
    rim_share: float = 0.06
    """The picture's rim, where a point is hard to judge. More moves points to views that are less steep."""
    rim_score: float = 0.5
    """What a view of a point on its rim is worth, with the same trade."""
    hidden_score: float = 0.01
    """What a view is worth in which the point seems hidden. It is above 0 since the lattice is coarse."""
    relief_ranges: float = 0.4
    """How high above a point something may hide it, in camera ranges. More takes coarser steps along the ray."""
    ray_steps: int = 8
    """More finds thinner things in the way, and takes longer."""
    min_facing: float = 0.2
    """A slope is taken to fill at least this much of what level seabed would. Less lets noise make large weights."""
    max_weight: float = 20.0
    """For a point that was drawn over the frames, on seabed that they hardly show. Less is steadier, and biased."""


@dataclass(frozen=True)
class AuditCampaignTuning:
    """How the transects of a campaign borrow from each other's answers."""

    own_figure_points: int = 100
    """With this many answers, a transect keeps its own figure. Fewer borrows less, and widens the intervals."""
    own_variance_points: int = 30
    """With this many at a site and date, they set half of their variance. Fewer follows them, and their noise, more."""
    min_visit_effect_pct: float = 12.0
    """The least size of the effect of a site on one date. Less narrows the intervals, and lets a murky dive mislead."""
    effect_scale_pct: float = 3.0
    """The median of the half-Cauchy prior on each effect's size. More lets sites and dates differ on less evidence."""
    common_effect_pct: float = 30.0
    """The size of the effect that all share, and the most for any other. It is large, so that it assumes nothing."""
    size_samples: int = 256
    """Sets of effect sizes that are tried, a power of two. More is steadier for many transects, and slower."""
    class_draws: int = 4000
    """Monte Carlo draws for each class. More steadies its limits, and takes longer."""


@dataclass(frozen=True)
class OrthoRasterTuning:
    """How the cells of the model's rasters get their distance along the transect."""

    locating_stride_cells: int = 8
    """Cells between those that are located exactly. More is faster, and blurs the borders between sections."""
    reach_ranges: float = 2.9
    """How far a path is extended past its ends, in camera ranges. Less cuts seabed off the ends of a belt.

    The model reaches less far than this from its camera, and sub-models laid side by side are twice as far apart.
    """


@dataclass(frozen=True)
class PatchTuning:
    """What counts as a patch."""

    min_cells: int = 25
    """The smallest patch in a metric model, whatever the user's minimum. Fewer counts small colonies, and specks."""
    min_relative_cells: int = 90
    """The smallest patch in a model without a scale, with the same trade."""
    max_hole_cells: int = 2500
    """A hole up to this is a shadow or an overhang, not the survey's edge. More marks fewer patches as cut."""
    outline_tolerance_m: float = 0.003
    """Of the Douglas-Peucker simplification in patches.geojson. More gives a smaller file, and rougher outlines."""


@dataclass(frozen=True)
class RugosityTuning:
    """The scale at which relief is measured."""

    grid_m: float = 0.01
    """Spacing of the heights. Finer takes in smaller relief, and more of the model's noise."""
    max_cell_m: float = 0.0125
    """A coarser model has no rugosity. More gives a figure for models that lack the relief that the grid measures."""
    min_quads: int = 100
    """Squares of the grid needed to fit a plane. Fewer gives more steps a rugosity, from less surface."""


@dataclass(frozen=True)
class LabelSuggestionTuning:
    """Which frames the user is advised to label."""

    max_frames: int = 3
    """More spreads labels more densely, for more of the user's time."""
    end_margin_views: float = 0.5
    """Each end counts as labelled this far beyond it. More moves the suggestions towards the ends."""
    min_gap_views: float = 0.4
    """No frame nearer than this to a label is suggested. Less suggests frames that show much the same seabed."""


@dataclass(frozen=True)
class FootageTuning:
    """When the footage earns a warning."""

    max_novelty: float = 0.25
    """Share of the seabed that may be unlike what the model knows. Less warns more often, also needlessly."""
    max_estimated_share: float = 0.1
    """Share of the frames, or of their weight, whose motion may be estimated. Less warns of shorter losses."""
    min_gap_s: float = 0.5
    """A longer wait for a frame is a gap. Less reports shorter losses, and also an uneven frame rate."""
    min_gap_frames: float = 4.0
    """A gap is also longer than this many usual frame intervals, with the same trade for slow footage."""
    max_missing_frames: int = 5
    """Frames that the header may promise in vain. Fewer notices a shorter loss, and also a header that is inexact."""
    max_missing_share: float = 0.05
    """The same as a share of the frames read. The larger of the two applies."""


@dataclass(frozen=True)
class EcologyTuning:
    """Every tuned value of the measuring stage."""

    headline: HeadlineTuning = HeadlineTuning()
    implied_doubt: ImpliedDoubtTuning = ImpliedDoubtTuning()
    steps: StepTuning = StepTuning()
    sampling_interval: SamplingIntervalTuning = SamplingIntervalTuning()
    audit: AuditTuning = AuditTuning()
    audit_ground: AuditGroundTuning = AuditGroundTuning()
    audit_campaign: AuditCampaignTuning = AuditCampaignTuning()
    rasters: OrthoRasterTuning = OrthoRasterTuning()
    patches: PatchTuning = PatchTuning()
    rugosity: RugosityTuning = RugosityTuning()
    label_suggestions: LabelSuggestionTuning = LabelSuggestionTuning()
    footage: FootageTuning = FootageTuning()


ECOLOGY = EcologyTuning()
