"""Every figure of a survey, from its stored masks and its model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from recon.model_info import ModelInfo
from streamvos.core.classes import MaskClass, foreground_ids
from streamvos.core.types import Array
from streamvos.ecology import tables
from streamvos.ecology.audit import audit_of
from streamvos.ecology.cover import bleached_pct, coral_amount, percent, travel_amounts
from streamvos.ecology.label_suggestions import frames_to_label
from streamvos.ecology.planar_area import AreaMeasures, measure_area
from streamvos.ecology.sampling_interval import sampling_interval
from streamvos.ecology.warnings import (
    MAX_LEFT_OUT_PCT,
    damage_warnings,
    footage_warnings,
    frames_lost,
    gaps_s,
    model_warnings,
)
from streamvos.store.reader import MaskStore
from streamvos.store.schema import FrameSeries
from streamvos.trajectory.along_track import (
    WHOLE,
    AlongTrack,
)
from streamvos.trajectory.odometry import Odometry
from streamvos.trajectory.scale import NavigationLoader, scale_survey


@dataclass(frozen=True)
class Measurements:
    summary: dict[str, Any]
    coverage: pd.DataFrame
    transect: pd.DataFrame
    course: AlongTrack
    """The one that `transect` runs along."""
    patches: pd.DataFrame | None
    area: AreaMeasures | None
    model_course: AlongTrack | None


def _number(value: float | Array | None, digits: int = 2) -> float | None:
    return round(float(value), digits) if value is not None and np.isfinite(value) else None


def _by_class(amounts: Array, classes: Sequence[MaskClass]) -> dict[str, float | None]:
    return {c.name: _number(percent(amounts[:, c.id].sum(), amounts.sum())) for c in classes}


def _cover_pct(amounts: Array, classes: Sequence[MaskClass]) -> float:
    return float(percent(coral_amount(amounts, classes).sum(), amounts.sum()))


def _travel_cover_pct(series: FrameSeries, views: Array, classes: Sequence[MaskClass]) -> float:
    return _cover_pct(travel_amounts(series, views, np.zeros(len(views)), np.array([0, 1])), classes)


def _damage(
    series: FrameSeries, way: Odometry, sound_views: Array, classes: Sequence[MaskClass]
) -> dict[str, Any] | None:
    if not (series.damaged & (series.seabed_px > 0)).any():
        return None
    return {
        "frames": int(series.damaged.sum()),
        "left_out_pct": _number(100 * abs(1 - sound_views.sum() / way.frame_weights.sum()), 1),
        "cover_of_all_pct": _number(_travel_cover_pct(series, way.frame_weights, classes)),
    }


def _model_summary(
    info: ModelInfo | None, area: AreaMeasures | None, share: float, classes: Sequence[MaskClass]
) -> dict[str, Any]:
    patches = [patch for patch in area.patches if patch.class_id in foreground_ids(classes)] if area else []
    metric = bool(info and info.scale_source)
    total = area.areas.sum() if area else np.nan
    # A patch on the edge is shared with the seabed outside, so it counts as half.
    counted = sum(0.5 if patch.cut else 1 for patch in patches) if area else np.nan
    return {
        "area_m2": _number(total, 3) if metric else None,
        "patches": len(patches) if area else None,
        "patches_per_m2": _number(counted / total) if metric and total else None,
        "min_patch_cm2": _number(area.least_patch_area * 1e4, 1) if area and metric else None,
        "rugosity": _number(area.rugosity, 3) if area else None,
        "segments": len(info.segments) if info else None,
        "model_share_pct": _number(100 * share, 1) if info else None,
        "model_unit": ("m" if metric else "relative") if info else None,
        "origin": {"x": info.origin[0], "y": info.origin[1], "epsg": info.epsg} if info else None,
    }


def measure_survey(
    store: MaskStore, model_folder: Path, audit_file: Path, load_navigation: NavigationLoader
) -> Measurements:
    """The navigation is read only if no model says where the frames are."""
    attributes, series, way = store.attributes, store.series, store.odometry
    classes, survey, info = attributes.classes, attributes.survey, ModelInfo.read(model_folder)
    scale = scale_survey(way, series.time_s, survey, load_navigation, info)
    course, model_course = scale.track, scale.model_track
    area, share = None, 0.0
    if info and model_course:
        share = scale.model_span * info.seabed_held
        area = measure_area(model_folder, info, model_course, tables.step_edges(model_course), classes, survey)
    edges = tables.step_edges(course)
    views = way.weights_for(series.intact)
    damage = _damage(series, way, views, classes)
    covers = {
        "travel": _travel_cover_pct(series, views, classes),
        "area": _cover_pct(area.areas, classes) if area else np.nan,
    }
    basis = "area" if share >= WHOLE and np.isfinite(covers["area"]) else "travel"
    along = travel_amounts(series, views, course.distance, edges)
    amounts = area.areas if area and basis == "area" else along
    coverage = tables.coverage_table(series, classes, course)
    transect = tables.transect_table(amounts, edges, classes, course, area if course is model_course else None)
    covers["frame"] = coverage["cover_pct"].mean()
    if damage and damage["left_out_pct"] > MAX_LEFT_OUT_PCT:  # what is left does not stand for the transect
        covers, amounts, along = dict.fromkeys(covers, np.nan), 0 * amounts, 0 * along
    cover_pct = covers[basis]
    interval, travel_interval = (
        sampling_interval(
            cover,
            edges[:-1],
            percent(coral_amount(a, classes), a.sum(1)),
            a.sum(1),
            course.view_length,
        )
        for cover, a in ((cover_pct, amounts), (covers["travel"], along))
    )
    audit, audit_warnings = audit_of(store, way, audit_file)
    summary = {
        "frames": len(coverage),
        "duration_s": _number(series.time_s[-1] - series.time_s[0], 3),
        "cover_pct": _number(cover_pct),
        "cover_basis": basis,
        "cover_sampling_ci95_pct": interval and [_number(limit) for limit in interval],
        "cover_by_frame_pct": _number(covers["frame"]),
        "cover_by_travel_pct": _number(covers["travel"]),
        "cover_by_area_pct": _number(covers["area"]),
        "cover_by_class_pct": _by_class(amounts, classes),
        "cover_by_travel_ci95_pct": travel_interval and [_number(limit) for limit in travel_interval],
        "cover_by_travel_class_pct": _by_class(along, classes),
        "bleached_share_pct": _number(bleached_pct(amounts.sum(0), classes)),
        "audit": audit and audit.summary(interval, cover_pct),
        "coral_means": attributes.model.coral_means,
        "labelled_frames": int(series.labelled.sum()),
        "frames_to_label": frames_to_label(replace(way, frame_weights=views), series.labelled),
        "scale_source": scale.source,
        "scale_uncertainty_pct": _number(scale.uncertainty_pct),
        "length_m": _number(course.length, 3) if course.scale_source else None,
        "belt_width_m": survey.belt_width_m if info and info.scale_source else None,
        **_model_summary(info, area, share, classes),
        "no_model_reason": attributes.no_model_reason,
        "damaged_packets": attributes.source.damaged_packets,
        "damage": damage,
        "frames_lost": frames_lost(attributes, series),
        "gaps_s": gaps_s(series),
        "trim": attributes.source.trim.model_dump(mode="json") if attributes.source.trim.cuts else None,
        "live": attributes.live,
        "warnings": [
            *footage_warnings(attributes, series, way),
            *damage_warnings(damage),
            *model_warnings(attributes, info, share, scale),
            *course.warnings,
            *audit_warnings,
        ],
        "timings_s": {
            name: _number(attributes.timings_s.get(name), 3) for name in ("startup", "segment", "reconstruct")
        },
    }
    patches = tables.patch_table(area, classes, model_course) if area and model_course else None
    return Measurements(summary, coverage, transect, course, patches, area, model_course)
