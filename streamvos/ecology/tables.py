"""The rows of coverage.csv, transect.csv and patches.csv."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from streamvos.core.classes import MaskClass
from streamvos.core.types import Array
from streamvos.ecology.cover import class_columns, coral_amount, percent
from streamvos.ecology.planar_area import AreaMeasures
from streamvos.formats.navigation.reader import to_degrees
from streamvos.store.schema import FrameSeries
from streamvos.trajectory.along_track import AlongTrack

_MAX_STEPS = 2000


def coverage_table(series: FrameSeries, classes: Sequence[MaskClass], course: AlongTrack) -> pd.DataFrame:
    coral_px, all_px = coral_amount(series.class_px, classes), series.class_px.sum(1)
    judged_px = series.seabed_px * series.intact
    return pd.DataFrame(
        {
            "frame": series.frame,
            "time_s": series.time_s,
            "cover_pct": percent(coral_px, judged_px),
            "frame_cover_pct": percent(coral_px, all_px * ~series.damaged),
            "distance_m": course.distance if course.scale_source else np.nan,
            "seabed_pct": percent(series.seabed_px, all_px),
            "confidence": series.confidence,
            **class_columns(series.class_px, judged_px, classes),
        }
    )


def step_edges(course: AlongTrack) -> Array:
    """Round steps of about a quarter of a view, or less on a short transect. The last takes what is left."""
    wanted = max(min(course.view_length / 4, course.length / 15), course.length / _MAX_STEPS, 1e-3)
    steps = np.array([1, 2, 2.5, 5, 10]) * 10 ** np.floor(np.log10(wanted))
    step = steps[steps >= wanted][0]
    return np.append(np.arange(max(1, np.ceil(course.length / step - 0.25))) * step, course.length)


def _position_columns(places: Array, course: AlongTrack) -> dict[str, Array]:
    unit = "m" if course.scale_source else "relative"
    columns = {f"x_{unit}": places[:, 0], f"y_{unit}": places[:, 1]}
    if course.epsg:
        longitude, latitude = to_degrees(places[:, :2] + course.origin, course.epsg).T
        columns |= {"latitude": latitude, "longitude": longitude}
    return columns


def _on_located_legs(table: pd.DataFrame, distances: Array, course: AlongTrack) -> pd.DataFrame:
    """A segment that was only laid beside the rest has no place on the globe."""
    if course.epsg:
        for leg in (leg for leg in course.legs if not leg.located):
            table.loc[
                (distances >= leg.start) & (distances <= leg.start + leg.route.length), ["latitude", "longitude"]
            ] = np.nan
    return table


def transect_table(
    amounts: Array, edges: Array, classes: Sequence[MaskClass], course: AlongTrack, area: AreaMeasures | None
) -> pd.DataFrame:
    seabed, middles = amounts.sum(1), (edges[:-1] + edges[1:]) / 2
    columns = {
        "start": edges[:-1],
        "end": edges[1:],
        "unit": "m" if course.scale_source else "relative",
        "cover_pct": percent(coral_amount(amounts, classes), seabed),
    }
    if course.legs:
        places = np.zeros((len(middles), 3))
        for leg in course.legs:
            places[middles >= leg.start] = leg.route.at(middles[middles >= leg.start] - leg.start)
        columns |= _position_columns(places, course)
    if course.depth_m is not None and (known := np.isfinite(course.depth_m + course.distance)).any():
        order = np.argsort(course.distance[known])
        columns["depth_m"] = np.interp(middles, course.distance[known][order], course.depth_m[known][order])
    if area and course.scale_source:
        columns |= {"area_m2": area.areas.sum(1), "rugosity": area.step_rugosity}
    return _on_located_legs(pd.DataFrame(columns | class_columns(amounts, seabed, classes)), middles, course)


def patch_table(area: AreaMeasures, classes: Sequence[MaskClass], course: AlongTrack) -> pd.DataFrame:
    length, square = ("m", "m2") if course.scale_source else ("relative", "relative")
    centres = np.array([patch.outline.centroid.coords[0] for patch in area.patches]).reshape(-1, 2)
    names = {c.id: c.name for c in classes}
    columns = {
        "patch": np.arange(1, len(centres) + 1),
        "class": [names[patch.class_id] for patch in area.patches],
        f"distance_{length}": area.patch_distances,
        **_position_columns(centres, course),
        f"area_{square}": [patch.outline.area for patch in area.patches],
        f"diameter_{length}": [patch.diameter for patch in area.patches],
        "cut_by_edge": [patch.cut for patch in area.patches],
    }
    if any(c.bleached for c in classes):
        columns["bleached_pct"] = [100 * patch.bleached for patch in area.patches]
    return _on_located_legs(pd.DataFrame(columns), area.patch_distances, course)
