"""Writes the tables, the outlines and the summary."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from shapely.geometry import mapping

from recon.files import write_text
from streamvos.formats.navigation import to_degrees
from streamvos.formats.table import write_table
from streamvos.measure.figures import Figures
from streamvos.store.folder import ResultsFolder


def _known(row: dict[str, Any]) -> dict[str, Any]:
    return {name: None if value != value else value for name, value in row.items()}


def _write_outlines(figures: Figures, path: Path) -> None:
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


def write_tables(folder: ResultsFolder, figures: Figures) -> None:
    for name, table in {"coverage": figures.coverage, "transect": figures.transect, "patches": figures.patches}.items():
        if table is not None:
            write_table(table, folder.path / f"{name}.csv")
    _write_outlines(figures, folder.path / "patches.geojson")


def write_summary(folder: ResultsFolder, figures: Figures) -> None:
    write_text(folder.summary, json.dumps(figures.summary, indent=2, allow_nan=False) + "\n")
