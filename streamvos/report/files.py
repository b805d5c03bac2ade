"""Writes the tables, the outlines and the summary."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import shapely
from shapely.geometry import mapping

from streamvos.formats.navigation import to_degrees
from streamvos.measure.figures import Figures
from streamvos.store.folder import ResultsFolder

_DIGITS = {"latitude": 8, "longitude": 8, "time_s": 6, "area_m2": 6, "area_relative": 6}


def _write_table(table: pd.DataFrame, path: Path) -> None:
    table.round({name: _DIGITS.get(name, 4) for name in table}).to_csv(path, index=False, float_format="%.12g")


def _write_outlines(figures: Figures, path: Path) -> None:
    area, course, table = figures.area, figures.model_course, figures.patches
    if not (area and course and (epsg := course.epsg)) or table is None:
        return
    features = []
    for patch, row in zip(area.patches, table.to_dict("records"), strict=True):
        if np.isfinite(row["latitude"]):
            outline = shapely.orient_polygons(patch.outline.simplify(0.003))
            outline = shapely.transform(outline, lambda xy: to_degrees(xy + course.origin, epsg).round(9))
            features.append({"type": "Feature", "geometry": mapping(outline), "properties": row})
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}), "utf-8")


def write_files(folder: ResultsFolder, figures: Figures) -> None:
    for name, table in {"coverage": figures.coverage, "transect": figures.transect, "patches": figures.patches}.items():
        if table is not None:
            _write_table(table, folder.path / f"{name}.csv")
    _write_outlines(figures, folder.path / "patches.geojson")
    folder.summary.write_text(json.dumps(figures.summary, indent=2, allow_nan=False) + "\n", "utf-8")
