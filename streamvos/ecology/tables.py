"""The rows of coverage.csv, transect.csv and patches.csv."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from streamvos.core.classes import MaskClass
from streamvos.core.types import Array
from streamvos.ecology.cover import (
    TransectCover,
    class_columns,
    cover_pct,
    per_frame_cover_pct,
    percent,
    undamaged_seabed_px,
)
from streamvos.ecology.logged_columns import logged_columns
from streamvos.ecology.patches import patch_centroids
from streamvos.ecology.planar_area import ModelMeasures
from streamvos.ecology.steps import step_edges
from streamvos.formats.navigation.utm import to_degrees
from streamvos.store import cover_interval
from streamvos.store.schema import FrameSeries, Source
from streamvos.trajectory.along_track import AlongTrack


def _length_unit(track: AlongTrack) -> str:
    return "m" if track.scale_source else "relative"


def _position_columns(points: Array, distances: Array, track: AlongTrack) -> dict[str, Array]:
    """Gives x and y and, with a map projection, latitude and longitude, for points at distances along the track."""
    unit = _length_unit(track)
    columns = {f"x_{unit}": points[:, 0], f"y_{unit}": points[:, 1]}
    if not track.epsg:
        return columns
    degrees = to_degrees(points[:, :2] + track.origin, track.epsg)
    for section in track.sections:
        if not section.located:  # it was only laid beside the rest, so it is nowhere on the globe
            degrees[(distances >= section.start) & (distances <= section.start + section.route.length)] = np.nan
    longitude, latitude = degrees.T
    return columns | {"latitude": latitude, "longitude": longitude}


def limit_columns(limits_pct: Array) -> dict[str, Array]:
    """Names the columns of (..., 2) limits with model error."""
    return {"ci95_low_pct": limits_pct[..., 0], "ci95_high_pct": limits_pct[..., 1]}


def coverage_table(
    series: FrameSeries, classes: Sequence[MaskClass], track: AlongTrack, limits_pct: Array
) -> pd.DataFrame:
    """Tabulates a row for each frame. A damaged frame has no covers."""
    frame_px = series.class_px.sum(1)
    return pd.DataFrame(
        {
            "frame": series.frame,
            "time_s": series.time_s,
            "cover_pct": per_frame_cover_pct(series, classes),
            "frame_cover_pct": cover_pct(series.class_px, np.where(series.damaged, 0, frame_px), classes),
            "distance_m": track.distance if track.scale_source else np.nan,
            "seabed_pct": percent(series.seabed_px, frame_px),
            "confidence": series.confidence,
            **class_columns(series.class_px, undamaged_seabed_px(series), classes),
            **limit_columns(limits_pct),
        }
    )


def with_photo_names(coverage: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Adds each photo's name to the rows of a folder's coverage.csv."""
    return coverage.assign(image=photo_names(source, coverage["frame"])) if source.frame_names else coverage


def photo_names(source: Source, frames: Iterable[int]) -> list[str]:
    """Names these frames of a folder. Releases before format 3 kept the names without their suffixes."""
    names = source.photo_files or source.frame_names
    return [names[frame] for frame in frames]


def photo_readings(series: FrameSeries, classes: Sequence[MaskClass], names: Sequence[str]) -> pd.DataFrame:
    """Tabulates the model's reading of each photo, with its doubt."""
    reading_pct = per_frame_cover_pct(series, classes)
    fully_labelled = cover_interval.is_fully_labelled(series.labelled, series.doubt)
    return pd.DataFrame(
        {
            "image": names,
            "reading_pct": reading_pct,
            **limit_columns(cover_interval.limits_pct(reading_pct, series.doubt, fully_labelled)),
            "seabed_pct": percent(series.seabed_px, series.class_px.sum(1)),
            **class_columns(series.class_px, series.seabed_px, classes),
        }
    )


def transect_table(
    cover: TransectCover, track: AlongTrack, model: ModelMeasures | None, limits_pct: Array
) -> pd.DataFrame:
    """Tabulates a row for each step along the track, with area and rugosity if a metric model has the same steps."""
    edges = step_edges(track)
    midpoints = (edges[:-1] + edges[1:]) / 2
    columns = {"start": edges[:-1], "end": edges[1:], "unit": _length_unit(track), "cover_pct": cover.step_cover_pct}
    if track.sections:
        columns |= _position_columns(track.camera_positions(midpoints), midpoints, track)
    columns |= logged_columns(midpoints, track)
    if model and model.metric and model.track is track:
        columns |= {"area_m2": model.step_areas.sum(1), "rugosity": model.step_rugosity}
    columns |= class_columns(cover.step_amounts, cover.step_seabed, cover.classes)
    return pd.DataFrame(columns | limit_columns(limits_pct))


def patch_table(model: ModelMeasures, classes: Sequence[MaskClass]) -> pd.DataFrame:
    """Tabulates a row for each patch, in order along the transect."""
    patches = model.patches
    length_unit = _length_unit(model.track)
    area_unit = "m2" if model.metric else "relative"
    diameter_unit = "m" if model.metric else "relative"
    class_names = {c.id: c.name for c in classes}
    columns = {
        "patch": np.arange(1, len(patches) + 1),
        "class": [class_names[patch.class_id] for patch in patches],
        f"distance_{length_unit}": model.patch_distances,
        **_position_columns(patch_centroids(patches), model.patch_distances, model.track),
        f"area_{area_unit}": [patch.outline.area for patch in patches],
        f"diameter_{diameter_unit}": [patch.diameter for patch in patches],
        "cut_by_edge": [patch.cut_by_edge for patch in patches],
    }
    if any(c.bleached for c in classes):
        columns["bleached_pct"] = [100 * patch.bleached_share for patch in patches]
    return pd.DataFrame(columns)
