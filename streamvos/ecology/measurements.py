"""Every figure of a survey, from its stored masks and its 3D model."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from recon.model_info import ModelInfo
from streamvos.ecology.audit_outcome import AuditOutcome, audit_outcome, with_sampling_error
from streamvos.ecology.cover import SurveyCover, TransectCover, measure_cover, per_frame_cover_pct
from streamvos.ecology.damage import (
    assess_damage,
    estimate_frames_lost,
    find_gaps_s,
    too_damaged,
    without_damaged_frames,
)
from streamvos.ecology.label_suggestions import frames_to_label
from streamvos.ecology.model_error import ModelError, assess_model_error
from streamvos.ecology.photo_survey import photo_sampling_interval, survey_layout
from streamvos.ecology.planar_area import CM2_PER_M2, ModelMeasures, measure_model
from streamvos.ecology.rounding import rounded, rounded_interval
from streamvos.ecology.sampling_interval import moved_interval, sampling_interval
from streamvos.ecology.steps import step_edges
from streamvos.ecology.summary import DamageSummary, Interval, Layout, ModelOrigin, StageTimings, Summary
from streamvos.ecology.tables import coverage_table, patch_table, transect_table, with_photo_names
from streamvos.ecology.warnings import (
    damage_warnings,
    mask_warnings,
    model_warnings,
    video_warnings,
    weight_warnings,
)
from streamvos.store.cover_interval import CoverEstimate, estimate_fields, seabed_weights
from streamvos.store.reader import MaskStore
from streamvos.trajectory.along_track import AlongTrack
from streamvos.trajectory.scale import NavigationLoader, SurveyScale, scale_survey


@dataclass(frozen=True)
class Measurements:
    """A survey's summary and tables, and what the report draws them from."""

    summary: Summary
    coverage: pd.DataFrame
    """A row for each frame."""
    transect: pd.DataFrame
    """A row for each step along `track`."""
    patches: pd.DataFrame | None
    """A row for each of the model's patches."""
    track: AlongTrack
    model: ModelMeasures | None


def measure_survey(
    store: MaskStore, model_folder: Path | None, audit_file: Path, load_navigation: NavigationLoader
) -> Measurements:
    """Scales a survey, measures its 3D model and its cover, allows for damage and any audit, and tabulates it all."""
    series = store.series
    classes = store.attributes.classes
    survey = store.attributes.survey
    info = ModelInfo.read(model_folder) if model_folder else None
    undamaged = without_damaged_frames(store.odometry, series)

    scale = scale_survey(store.odometry, series.time_s, survey, load_navigation, info)
    model = measure_model(model_folder, info, scale, classes, survey) if model_folder else None
    cover = measure_cover(
        series,
        classes,
        undamaged.frame_weights,
        scale.track,
        step_areas=model.step_areas if model else None,
        model_is_whole=model is not None and model.represents_survey,
    )
    layout = survey_layout(store, model)
    if layout == "photos":
        cover = replace(cover, basis="photo")
    damage = assess_damage(store, undamaged)
    error = assess_model_error(cover, series, store.attributes, undamaged.frame_weights, scale.track)
    quoted_cover = cover.withheld() if too_damaged(damage) else cover  # the tables keep what is undamaged
    quoted_error = error.withheld() if too_damaged(damage) else error
    audit = audit_outcome(store, audit_file, cover.basis, model_folder)
    suggested_frames = frames_to_label(undamaged, series.labelled)
    on_track = layout == "transect"
    coverage = with_photo_names(
        coverage_table(series, classes, scale.track, error.frame_limits_pct), store.attributes.source
    )
    steps = transect_table(cover.headline, scale.track, model, error.step_limits_pct)

    return Measurements(
        summary=_summarise(store, layout, scale, model, quoted_cover, quoted_error, damage, audit, suggested_frames),
        coverage=coverage if on_track else coverage.assign(distance_m=np.nan),
        transect=steps if on_track else steps[:0],
        patches=patch_table(model, classes) if model else None,
        track=scale.track,
        model=model,
    )


def _sampling_interval(cover: TransectCover, track: AlongTrack, store: MaskStore, layout: Layout) -> Interval | None:
    if layout == "views":
        return None
    if layout == "photos":
        weights = seabed_weights(store.series, store.odometry.frame_weights)
        return photo_sampling_interval(per_frame_cover_pct(store.series, cover.classes), weights)
    step_starts = step_edges(track)[:-1]
    return sampling_interval(cover.cover_pct, step_starts, cover.step_cover_pct, cover.step_seabed, track.view_length)


def _rounded_class_pct(cover: TransectCover) -> dict[str, float | None]:
    return {name: rounded(share_pct) for name, share_pct in cover.class_pct.items()}


def _origin(info: ModelInfo) -> ModelOrigin:
    x, y = info.origin
    return ModelOrigin(x=x, y=y, epsg=info.epsg)


def _summarise(
    store: MaskStore,
    layout: Layout,
    scale: SurveyScale,
    model: ModelMeasures | None,
    cover: SurveyCover,
    error: ModelError,
    damage: DamageSummary | None,
    audit: AuditOutcome,
    suggested_frames: list[int],
) -> Summary:
    """Rounds the figures and gathers the warnings."""
    attributes = store.attributes
    series = store.series
    track = scale.track
    headline = cover.headline
    headline_interval = _sampling_interval(headline, track, store, layout)
    metric_model = model if model and model.metric else None
    audited = audit.summary
    if audited and headline_interval:
        headline_interval = moved_interval(headline_interval, headline.cover_pct, audited.cover_pct)
        audited = with_sampling_error(audited, headline_interval)
    estimate = CoverEstimate(audited.cover_pct, audited.ci95_pct, "audit") if audited else error.headline
    return Summary(
        frames=len(series.frame),
        duration_s=rounded(series.time_s[-1] - series.time_s[0], 3),
        **estimate_fields(estimate),
        cover_basis=audited.cover_basis if audited else cover.basis,
        reading_basis=cover.basis,
        cover_sampling_ci95_pct=rounded_interval(headline_interval),
        cover_by_frame_pct=rounded(cover.by_frame_pct),
        cover_by_travel_pct=rounded(cover.by_travel.cover_pct),
        cover_by_area_pct=rounded(cover.by_area.cover_pct) if cover.by_area else None,
        cover_by_class_pct=_rounded_class_pct(headline),
        cover_by_travel_ci95_pct=rounded_interval(_sampling_interval(cover.by_travel, track, store, layout)),
        cover_by_travel_model_ci95_pct=error.by_travel.ci95_pct if error.by_travel else None,
        cover_by_travel_class_pct=_rounded_class_pct(cover.by_travel),
        bleached_share_pct=rounded(headline.bleached_share_pct),
        audit=audited,
        coral_means=attributes.model.coral_means,
        labelled_frames=int(series.labelled.sum()),
        taught_points=len(attributes.taught_points),
        mask_is=attributes.model.mask_is,
        frames_to_label=suggested_frames,
        scale_source=scale.source,
        scale_uncertainty_pct=rounded(scale.uncertainty_pct),
        scale_checks=list(scale.checks),
        navigation=scale.navigation,
        length_m=rounded(track.length, 3) if track.scale_source and layout == "transect" else None,
        belt_width_m=attributes.survey.belt_width_m if metric_model else None,
        area_m2=rounded(metric_model.step_areas.sum(), 3) if metric_model else None,
        patches=len(model.foreground_patches(attributes.classes)) if model else None,
        patches_per_m2=rounded(metric_model.patch_density(attributes.classes)) if metric_model else None,
        min_patch_cm2=rounded(metric_model.min_patch_area * CM2_PER_M2, 1) if metric_model else None,
        rugosity=rounded(model.rugosity, 3) if model else None,
        segments=len(model.info.segments) if model else None,
        model_share_pct=rounded(100 * model.survey_share, 1) if model else None,
        model_unit=("m" if model.metric else "relative") if model else None,
        origin=_origin(model.info) if model else None,
        no_model_reason=attributes.no_model_reason,
        damaged_packets=attributes.source.damaged_packets,
        damage=damage,
        frames_lost=estimate_frames_lost(attributes, series),
        gaps_s=find_gaps_s(attributes.source, series),
        trim=attributes.source.trim if attributes.source.trim.cuts else None,
        live=attributes.live,
        layout=layout,
        warnings=[
            *video_warnings(attributes, series),
            *mask_warnings(attributes, series, store.odometry),
            *weight_warnings(series, store.odometry),
            *damage_warnings(damage),
            *model_warnings(attributes, model),
            *track.warnings,
            *audit.warnings,
        ],
        timings_s=StageTimings(
            **{stage: rounded(attributes.timings_s.get(stage), 3) for stage in StageTimings.model_fields}
        ),
        provenance=attributes.provenance if model else attributes.with_provenance(model=None).provenance,
    )
