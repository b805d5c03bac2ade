"""What a reader must know before quoting a survey's figures."""

from collections.abc import Iterator

import numpy as np

from recon.model_info import ModelInfo
from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.classes import coral_ids
from streamvos.ecology.damage import estimate_frames_lost, find_gaps_s, frames_short_of_header, too_damaged
from streamvos.ecology.planar_area import ModelMeasures
from streamvos.ecology.summary import DamageSummary
from streamvos.store.cover_interval import reading_evidence
from streamvos.store.schema import FrameSeries, StoreAttributes
from streamvos.trajectory.camera_paths import measured_sub_models, view_depression_deg
from streamvos.trajectory.model_shape import is_stretched
from streamvos.trajectory.odometry import Odometry

_TUNING = ECOLOGY.footage
_MAX_LISTED_SUB_MODELS = 8


def video_warnings(attributes: StoreAttributes, series: FrameSeries) -> Iterator[str]:
    """Warns of packets that could not be read, frames that are missing, and gaps."""
    source = attributes.source
    frames = len(series.frame)
    gaps_s = find_gaps_s(attributes.source, series)
    tolerated_frames = max(_TUNING.max_missing_frames, _TUNING.max_missing_share * frames)
    if source.damaged_packets:
        lost = estimate_frames_lost(attributes, series)
        missing = f", and about {lost} frames are missing" if lost else ""
        yield f"The video is damaged: {source.damaged_packets} packets could not be read{missing}."
    elif frames_short_of_header(attributes, series) > tolerated_frames and not gaps_s:
        yield f"The video's header promises about {source.expected_frames} frames, and {frames} could be read."
    if gaps_s:
        total_s = sum(end - start for start, end in gaps_s)
        noun = "gaps" if len(gaps_s) > 1 else "gap"
        yield f"The video has {len(gaps_s)} {noun}, {total_s:.1f} s in all, that nothing is known of."


def mask_warnings(attributes: StoreAttributes, series: FrameSeries, odometry: Odometry) -> Iterator[str]:
    """Warns of overruled masks, a missing coral class, frames without seabed, and seabed that is new to the model."""
    yield from attributes.model.overruled_masks
    if not coral_ids(attributes.classes):
        yield "None of the classes counts as live coral, so only the classes have a cover."
    if not series.seabed_px.any():
        yield "No frame shows seabed that can be judged, so there is no cover figure."
        return
    without_seabed = np.count_nonzero(series.seabed_px == 0)
    if without_seabed:
        yield f"{without_seabed} of {len(series.frame)} frames show no seabed and are left out of the cover."
    novelty = np.average(series.novelty, weights=odometry.frame_weights * series.seabed_px)
    yield from novelty_warnings(float(novelty), has_masks=reading_evidence(attributes, series) == "masks")


def novelty_warnings(novelty: float, has_masks: bool) -> Iterator[str]:
    """Warns if much of the seabed is out of the model's distribution."""
    if novelty > _TUNING.max_novelty:
        known = "the model's training frames" + (" or your masks" if has_masks else "")
        yield (
            f"About {novelty:.0%} of this seabed is unlike anything in {known}, so the masks may be poor there. "
            "Check the overlay, and label a few frames of it."
        )


def weight_warnings(series: FrameSeries, odometry: Odometry) -> Iterator[str]:
    """Warns if the motion was lost in many frames, even if they got little weight: that may be the error."""
    if not odometry.estimated.any():
        return
    frame_share = odometry.estimated.sum() / np.count_nonzero(series.seabed_px)
    weight_share = np.average(odometry.estimated, weights=odometry.frame_weights)
    if max(frame_share, weight_share) > _TUNING.max_estimated_share:
        yield (
            f"The camera's motion was lost in {frame_share:.0%} of the frames, so their weight in the cover by travel "
            f"({weight_share:.0%}) is an estimate. If the camera stopped or sped up there, leave them out with --skip."
        )


def damage_warnings(damage: DamageSummary | None) -> Iterator[str]:
    """Warns of the seabed that damaged frames keep out of the cover."""
    if not damage:
        return
    left_out = f"{damage.left_out_pct:.0f}% of the seabed was seen only in damaged frames"
    if not too_damaged(damage):
        yield f"Damage leaves {damage.frames} of the frames out of the cover. {left_out}."
    elif damage.cover_of_all_pct is not None:
        yield (
            f"{left_out}, so there is no cover figure. All the masks give {damage.cover_of_all_pct:.0f}%, which can be "
            "ten points or more too low. Correct it with streamvos audit."
        )


def _sub_model_warnings(info: ModelInfo) -> Iterator[str]:
    sub_models = info.segments
    if len(sub_models) <= 1:
        return
    spans = [f"{sub_model.frames[0]} to {sub_model.frames[-1]}" for sub_model in sub_models]
    if len(spans) > _MAX_LISTED_SUB_MODELS:
        spans = [*spans[:_MAX_LISTED_SUB_MODELS], "..."]
    yield f"The 3D model is in {len(sub_models)} segments (frames {', '.join(spans)})."
    unmeasured = len(sub_models) - len(measured_sub_models(info))
    if unmeasured:
        yield f"{unmeasured} of them have no scale in common with the rest, so areas and patches leave them out."


def slant_warnings(info: ModelInfo) -> Iterator[str]:
    """Warns if the 3D model shows that the camera looked ahead rather than down."""
    depression_deg = view_depression_deg(info)
    if depression_deg < TRAJECTORY.scale.min_depression_deg:
        yield (
            f"The camera sees the seabed at a slant of {depression_deg:.0f} degrees. By frame and by travel, near and "
            "upright things then count for more than their area, so only the cover by area is a planar cover."
        )


def model_warnings(attributes: StoreAttributes, model: ModelMeasures | None) -> Iterator[str]:
    """Warns of a 3D model that is missing, partial or in pieces, and of a belt that could not be used."""
    survey = attributes.survey
    if attributes.no_model_reason:
        yield f"There is no 3D model: {attributes.no_model_reason}."
    if survey.belt_width_m and not (model and model.metric and model.represents_survey):
        yield "The belt width needs a whole 3D model in metres, so the headline cover is of all the seabed in view."
    if not model:
        return
    yield from model.info.warnings
    yield from _sub_model_warnings(model.info)
    yield from slant_warnings(model.info)
    if not model.represents_survey and not is_stretched(model.info):  # a stretched one has its own warning
        yield (
            f"The 3D model's figures are of {model.survey_share:.0%} of the survey, so the headline cover is by travel."
        )
