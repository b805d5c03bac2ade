"""What a reader must know before quoting a survey's figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from recon.model_info import ModelInfo
from streamvos.core.classes import coral_ids
from streamvos.core.types import Array
from streamvos.store.schema import FrameSeries, StoreAttributes
from streamvos.trajectory.along_track import WHOLE
from streamvos.trajectory.camera_paths import measured_sub_models
from streamvos.trajectory.odometry import Odometry
from streamvos.trajectory.scale import SurveyScale

MAX_LEFT_OUT_PCT = 33
"""Of the seabed, for damage. With more, the transect has no cover."""
_UNFAMILIAR = 0.25
_GAP_S = 0.5


def _steps_s(series: FrameSeries) -> tuple[Array, float]:
    """From each frame to the next, NaN across what was left out on purpose; and the usual step."""
    steps = np.where(np.diff(series.frame) == 1, np.diff(series.time_s), np.nan)
    return steps, float(np.nanmedian(steps)) if np.isfinite(steps).any() else np.nan


def gaps_s(series: FrameSeries) -> list[list[float]]:
    """Where the video itself has no frames."""
    steps, usual = _steps_s(series)
    return [series.time_s[i : i + 2].round(3).tolist() for i in np.flatnonzero(steps > max(_GAP_S, 4 * usual))]


def frames_lost(attributes: StoreAttributes, series: FrameSeries) -> int:
    """An estimate, from the header and the timestamps. A variable frame rate is no loss."""
    missing = (attributes.source.expected_frames or 0) - len(series.frame)
    if not attributes.source.damaged_packets:
        return 0
    steps, usual = _steps_s(series)
    return max(missing, int(np.nansum((np.rint(steps / usual) - 1).clip(0))))


def footage_warnings(attributes: StoreAttributes, series: FrameSeries, way: Odometry) -> Iterator[str]:
    source, frames = attributes.source, len(series.time_s)
    if source.damaged_packets:
        lost = f", and about {count} frames are missing" if (count := frames_lost(attributes, series)) else ""
        yield f"The video is damaged: {source.damaged_packets} packets could not be read{lost}."
    elif (source.expected_frames or 0) - frames > max(5, 0.05 * frames) and not gaps_s(series):
        yield f"The video's header promises about {source.expected_frames} frames, and {frames} could be read."
    if gaps := gaps_s(series):
        lost_s = sum(end - start for start, end in gaps)
        yield f"The video has {len(gaps)} gap{'s' * (len(gaps) > 1)}, {lost_s:.1f} s in all, that nothing is known of."
    if not coral_ids(attributes.classes):
        yield "None of the classes counts as live coral, so only the classes have a cover."
    if not series.seabed_px.any():
        yield "No frame shows seabed that can be judged, so there is no cover figure."
        return
    if blank := int(np.count_nonzero(series.seabed_px == 0)):
        yield f"{blank} of {frames} frames show no seabed and are left out of the cover."
    novelty = np.average(series.novelty, weights=way.frame_weights * series.seabed_px)
    if novelty > _UNFAMILIAR:
        known = "the model's training frames" + (" or your masks" if series.labelled.any() else "")
        yield (
            f"About {novelty:.0%} of this seabed is unlike anything in {known}, so the masks may be poor there. "
            "Check the overlay, and label a few frames of it."
        )


def damage_warnings(damage: dict[str, Any] | None) -> Iterator[str]:
    if not damage:
        return
    seen = f"{damage['left_out_pct']:.0f}% of the seabed was seen only in damaged frames"
    if damage["left_out_pct"] <= MAX_LEFT_OUT_PCT:
        yield f"Damage leaves {damage['frames']} of the frames out of the cover. {seen}."
    elif (cover_pct := damage["cover_of_all_pct"]) is not None:
        yield (
            f"{seen}, so there is no cover figure. All the masks give {cover_pct:.0f}%, which can be ten points "
            "or more too low. Correct it with streamvos audit."
        )


def model_warnings(
    attributes: StoreAttributes, info: ModelInfo | None, share: float, scale: SurveyScale
) -> Iterator[str]:
    survey = attributes.survey
    if attributes.no_model_reason:
        yield f"There is no 3D model: {attributes.no_model_reason}."
    if survey.belt_width_m and not (info and info.scale_source and share >= WHOLE):
        yield "The belt width needs a whole 3D model in metres, so the headline cover is of all the seabed in view."
    if (
        survey.may_give_scale
        and not scale.source
        and (info or not scale.track.warnings)
        and not (info and info.warnings)
    ):
        yield "Nothing that was given yields a scale, so lengths are relative. Altitudes and lasers need the 3D model."
    if not info:
        return
    yield from info.warnings
    if len(info.segments) > 1:
        spans = ", ".join(f"{segment.frames[0]} to {segment.frames[-1]}" for segment in info.segments[:8])
        yield f"The 3D model is in {len(info.segments)} segments (frames {spans}{', ...' * (len(info.segments) > 8)})."
        if left_out := len(info.segments) - len(measured_sub_models(info)):
            yield f"{left_out} of them have no scale in common with the rest, so areas and patches leave them out."
    if share < WHOLE:
        yield f"The 3D model's figures are of {share:.0%} of the survey, so the headline cover is by travel."
