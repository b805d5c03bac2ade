"""summary.json: a survey's figures. Importing this loads no numerical library.

The fields stand in the file's order. What cannot be known is None. A field with a default is one that the files of
earlier releases lack.
"""

from typing import Literal

from pydantic import BaseModel, ConfigDict

from streamvos.config.mask_meaning import MaskMeaning
from streamvos.config.trim import Trim
from streamvos.core.navigation_record import NavigationRecord, ScaleCheck
from streamvos.store.provenance import CoverEvidence, Provenance

CoverBasis = Literal["area", "travel", "photo"]
"""What weights the seabed: its planar area in the 3D model, the new seabed that each frame brings, or each photo."""
Layout = Literal["transect", "photos", "views"]
"""How the pictures lie: along a track; apart, as replicates; or overlapping with no track, as in an orbit."""
Interval = tuple[float, float]
"""The lower and upper limit."""


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class AuditSummary(_Frozen):
    """The cover as corrected by a person's labels on random points."""

    points: int
    """Answers that the cover rests on. Those of the teaching round are not among them."""
    points_outside: int = 0
    """Those of them that have no weight: outside the belt, the 3D model or the counted part of the pictures."""
    cover_pct: float
    """The prediction-powered estimate, for the seabed that was filmed."""
    cover_basis: CoverBasis
    """That of the model's main reading, unless too few of the points lie on the measured area."""
    ci95_pct: Interval
    """The 95% interval of `cover_pct`, which is model error alone."""
    ci95_with_sampling_pct: Interval | None
    """That and the sampling interval together: for the reef that the transect samples."""
    class_pct: dict[str, float] = {}
    """Each class's corrected share of the seabed. Empty unless the answers name classes."""
    class_ci95_pct: dict[str, Interval] = {}
    """The 95% interval of each."""
    model_cover_pct: float
    """The masks' own cover on that basis, damaged frames included."""
    points_alone_cover_pct: float
    """The weighted point count, without the masks."""
    points_alone_ci95_pct: Interval
    """Jeffreys' 95% interval for that count."""
    confusion: dict[str, dict[str, int]]
    """Points by the model's answer, then by the person's. Empty if they taught the masks, and so stand alone."""


class DamageSummary(_Frozen):
    """What lost video data keeps out of the figures."""

    frames: int
    """Frames that are marked as damaged."""
    left_out_pct: float
    """The share of the travel that no undamaged frame stands for."""
    cover_of_all_pct: float | None
    """Cover by travel with the damaged frames too, which tends to be too low."""


class ModelOrigin(_Frozen):
    """Where the 3D model's x and y are zero."""

    x: float
    """Easting in metres, or 0 without a map projection."""
    y: float
    """Northing in metres, or 0 without a map projection."""
    epsg: int | None
    """The map projection's code, if the navigation has latitude and longitude."""


class StageTimings(_Frozen):
    """Seconds that each stage took. The first two are None if the run was resumed or live."""

    startup: float | None
    """Loading torch and the weights."""
    segment: float | None
    """From the first decoded frame to the last stored mask."""
    reconstruct: float | None
    """Making the 3D model."""


class Summary(_Frozen):
    """Every figure of a survey that is not a table. Covers are live coral's share of the seabed.

    `cover_pct` and `cover_ci95_pct` are the result. Every `cover_by_` is the model's reading, which may be far off.
    """

    frames: int
    """Frames that have a mask."""
    duration_s: float | None
    """From the first of them to the last."""
    cover_pct: float | None
    """The headline: the audited cover, or else the model's reading. None if its interval is too wide, or is None."""
    cover_ci95_pct: Interval | None = None
    """With model error, for the seabed that was filmed. None without seabed or a coral class, or if too damaged."""
    cover_evidence: CoverEvidence | None = None
    """What those two rest on."""
    cover_basis: CoverBasis
    """Of those two: the audit's if there is one, and otherwise `reading_basis`."""
    reading_basis: CoverBasis | None = None
    """Of the model's main reading: by area if the 3D model holds nearly all of the survey."""
    cover_sampling_ci95_pct: Interval | None
    """The headline's 95% sampling interval, without model error. None if the survey is too small to tell."""
    cover_by_frame_pct: float | None
    """The plain mean over frames, in which a hover counts many times."""
    cover_by_travel_pct: float | None
    """With each frame weighted by the new seabed that it brings."""
    cover_by_area_pct: float | None
    """Of the planar area in the 3D model, each piece counted once."""
    cover_by_class_pct: dict[str, float | None]
    """Each class's share of the seabed, on `reading_basis`."""
    cover_by_travel_ci95_pct: Interval | None = None
    """The sampling interval by travel, whatever the headline's basis."""
    cover_by_travel_model_ci95_pct: Interval | None = None
    """The interval with model error by travel, without any audit, whatever the headline's basis."""
    cover_by_travel_class_pct: dict[str, float | None] = {}
    """Each class's share by travel, whatever the headline's basis."""
    bleached_share_pct: float | None = None
    """Bleached coral over all live coral, if a class is of bleached coral."""
    audit: AuditSummary | None = None
    """None until a person has labelled enough points."""
    coral_means: str
    """What counted as coral, in words."""
    labelled_frames: int
    """Frames for which the user gave a mask."""
    taught_points: int = 0
    """Labelled points that the masks have learned from."""
    mask_is: MaskMeaning | None = None
    """What the user said that those masks mean, if anything."""
    frames_to_label: list[int]
    """A few frames, spread evenly over the seabed that has no labels."""
    scale_source: str | None
    """What gave the metres: navigation, length, altitude or lasers, or several if segments differ. None if relative."""
    scale_uncertainty_pct: float | None
    """Of lengths, at 95%."""
    scale_checks: list[ScaleCheck] = []
    """What each source of scale gave."""
    navigation: NavigationRecord | None = None
    """What was read from the logs, and how they were put on the video's clock."""
    length_m: float | None
    """Of the camera's path, without sway and backing up."""
    belt_width_m: float | None
    """The strip that the 3D model's figures were limited to."""
    area_m2: float | None
    """The planar area measured in the 3D model."""
    patches: int | None
    """Connected areas of coral in the 3D model."""
    patches_per_m2: float | None
    """Their density, in which a patch cut by the survey's edge counts as half."""
    min_patch_cm2: float | None
    """The smallest area that counted as a patch."""
    rugosity: float | None
    """Surface area over its area on the best-fit plane, on a 1 cm grid."""
    segments: int | None
    """Sub-models of the 3D model."""
    model_share_pct: float | None
    """The share of the travel that the measured sub-models span, times the share of their seabed that has a surface."""
    model_unit: Literal["m", "relative"] | None
    """Of the 3D model's coordinates."""
    origin: ModelOrigin | None
    """Of the 3D model's coordinates."""
    no_model_reason: str | None
    """Why there is no 3D model, if one was wanted."""
    damaged_packets: int
    """Packets of the video that could not be read."""
    damage: DamageSummary | None = None
    """None if no frame of seabed is marked as damaged."""
    frames_lost: int | None = None
    """An estimate of the frames that the unreadable packets held."""
    gaps_s: list[Interval] = []
    """The start and end of each stretch for which the video has no frames."""
    trim: Trim | None = None
    """The stretches that the user chose. None for the whole recording."""
    live: dict[str, int | None] | None = None
    """How the analysis kept up, if this was a live dive."""
    layout: Layout = "transect"
    """Only a transect has a length and steps."""
    warnings: list[str]
    """What to know before quoting a figure."""
    timings_s: StageTimings
    """How long the stages took."""
    provenance: Provenance | None = None
    """What made each stage: the release, the weights, the settings and the tuned values."""

    @property
    def withheld(self) -> bool:
        """Tells whether the survey has only a range, too wide for a figure."""
        return self.cover_pct is None and self.cover_ci95_pct is not None
