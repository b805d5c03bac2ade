"""Writes the tables, the patches' outlines and the summary."""

import json
from pathlib import Path

import pandas as pd
import shapely
from shapely.geometry import mapping

from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.atomic_files import write_text
from streamvos.core.types import Array
from streamvos.ecology.measurements import Measurements
from streamvos.ecology.planar_area import ModelMeasures
from streamvos.formats.navigation.utm import to_degrees
from streamvos.formats.tables import write_table


def _write_geojson(model: ModelMeasures, patch_table: pd.DataFrame, epsg: int, path: Path) -> None:
    """Writes the outline in WGS84 of each patch that is georeferenced, with its row as the properties."""

    def to_wgs84(points: Array) -> Array:
        return to_degrees(points + model.track.origin, epsg).round(9)

    features = []
    for patch, row in zip(model.patches, patch_table.to_dict("records"), strict=True):
        properties = {name: None if pd.isna(value) else value for name, value in row.items()}
        if properties["latitude"] is None:
            continue
        outline = shapely.orient_polygons(patch.outline.simplify(ECOLOGY.patches.outline_tolerance_m))
        geometry = mapping(shapely.transform(outline, to_wgs84))
        features.append({"type": "Feature", "geometry": geometry, "properties": properties})
    write_text(path, json.dumps({"type": "FeatureCollection", "features": features}, allow_nan=False))


def write_tables(out: Path, figures: Measurements) -> None:
    """Writes coverage.csv and transect.csv; with a 3D model, patches.csv; and with a map projection, its GeoJSON."""
    write_table(figures.coverage, out / "coverage.csv")
    write_table(figures.transect, out / "transect.csv")
    if figures.model is None or figures.patches is None:
        return
    write_table(figures.patches, out / "patches.csv")
    if figures.model.track.epsg:
        _write_geojson(figures.model, figures.patches, figures.model.track.epsg, out / "patches.geojson")


def write_summary(out: Path, figures: Measurements) -> None:
    """Writes summary.json."""
    text = json.dumps(figures.summary.model_dump(mode="json"), indent=2, allow_nan=False)
    write_text(out / "summary.json", text + "\n")
