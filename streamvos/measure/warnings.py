"""What a reader must know before quoting a survey's figures."""

from collections.abc import Iterator

import numpy as np

from recon.info import ModelInfo
from streamvos.measure.course import WHOLE, Course, measured_segments
from streamvos.measure.travel import Travel
from streamvos.store.schema import Attributes, Series

_UNFAMILIAR = 0.25


def footage_warnings(attributes: Attributes, series: Series, way: Travel) -> Iterator[str]:
    source, frames = attributes.source, len(series.time_s)
    missing = (source.expected_frames or 0) - frames
    if source.damaged_packets:
        lost = f", and about {missing} frames are missing" if missing > 0 else ""
        yield f"The video is damaged: {source.damaged_packets} packets could not be read{lost}."
    elif missing > max(5, 0.05 * frames):
        yield f"The video's header promises about {source.expected_frames} frames, and {frames} could be read."
    if not series.seabed_px.any():
        yield "No frame shows seabed that can be judged, so there is no cover figure."
        return
    if blank := int(np.count_nonzero(series.seabed_px == 0)):
        yield f"{blank} of {frames} frames show no seabed and are left out of the cover."
    novelty = np.average(series.novelty, weights=way.new_views * series.seabed_px)
    if novelty > _UNFAMILIAR:
        known = "the model's training frames" + (" or your masks" if series.labelled.any() else "")
        yield (
            f"About {novelty:.0%} of this seabed is unlike anything in {known}, so the masks may be poor there. "
            "Check the overlay, and label a few frames of it."
        )


def model_warnings(attributes: Attributes, info: ModelInfo | None, share: float, scale: Course) -> Iterator[str]:
    survey = attributes.survey
    if attributes.no_model_reason:
        yield f"There is no 3D model: {attributes.no_model_reason}."
    if survey.belt_width_m and not (info and info.scale_source and share >= WHOLE):
        yield "The belt width needs a whole 3D model in metres, so the headline cover is of all the seabed in view."
    if survey.may_give_scale and not scale.scale_source and not scale.warnings and not (info and info.warnings):
        yield "Nothing that was given yields a scale, so lengths are relative. Altitudes and lasers need the 3D model."
    if not info:
        return
    yield from info.warnings
    if len(info.segments) > 1:
        spans = ", ".join(f"{segment.frames[0]} to {segment.frames[-1]}" for segment in info.segments[:8])
        yield f"The 3D model is in {len(info.segments)} segments (frames {spans}{', ...' * (len(info.segments) > 8)})."
        if left_out := len(info.segments) - len(measured_segments(info)):
            yield f"{left_out} of them have no scale in common with the rest, so areas and patches leave them out."
    if share < WHOLE:
        yield f"The 3D model's figures are of {share:.0%} of the survey, so the headline cover is by travel."
