"""Writes the tables, the outlines and the summary."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry import mapping

from streamvos.core.atomic_files import write_text
from streamvos.ecology.measurements import Measurements
from streamvos.formats.navigation.reader import to_degrees
from streamvos.formats.tables import write_table


def _known(row: dict[str, Any]) -> dict[str, Any]:
    return {name: None if value != value else value for name, value in row.items()}


def _write_outlines(figures: Measurements, path: Path) -> None:
    area, course, table = figures.area, figures.model_course, figures.patches
    if not (area and course and (epsg := course.epsg)) or table is None:
        return
    features = []
    for patch, row in zip(area.patches, table.to_dict("records"), strict=True):
        if np.isfinite(row["latitude"]):
            outline = shapely.orient_polygons(patch.outline.simplify(0.003))
            outline = shapely.transform(outline, lambda xy: to_degrees(xy + course.origin, epsg).round(9))
            features.append({"type": "Feature", "geometry": mapping(outline), "properties": _known(row)})
    write_text(path, json.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False))


def write_tables(out: Path, figures: Measurements) -> None:
    for name, table in {"coverage": figures.coverage, "transect": figures.transect, "patches": figures.patches}.items():
        if table is not None:
            write_table(table, out / f"{name}.csv")
    _write_outlines(figures, out / "patches.geojson")


def write_summary(out: Path, figures: Measurements) -> None:
    write_text(out / "summary.json", json.dumps(figures.summary, indent=2, allow_nan=False) + "\n")
