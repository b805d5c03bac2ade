"""Writes the figures and report.html, one file that opens offline."""

from pathlib import Path
from typing import Any

import numpy as np

from recon.model_info import ModelInfo
from streamvos.core.atomic_files import write_text
from streamvos.core.classes import coral_ids, css_colour
from streamvos.ecology.measurements import Measurements
from streamvos.report import plots
from streamvos.report.embedding import jpeg_url, render, save_figure, svg_url
from streamvos.report.model_views import BACKDROP, Mosaic, Preview
from streamvos.report.overlay import overlay
from streamvos.store.reader import MaskStore
from streamvos.store.thumbnails import read_thumbnail, thumbnail_frames


def _model_parts(
    out: Path, model_folder: Path, store: MaskStore, figures: Measurements, info: ModelInfo
) -> dict[str, Any]:
    classes = store.attributes.classes
    preview, mosaic = (
        Preview.read(model_folder, info, coral_ids(classes)),
        Mosaic.read(model_folder, info),
    )
    held = mosaic.rgba[..., 3:] > 0
    plain = np.where(held, mosaic.rgba[..., :3], np.array(BACKDROP, np.uint8))
    marked, upright = overlay(plain, mosaic.classes * held[..., 0]), len(plain) > 1.3 * plain.shape[1]
    has_rugosity = "rugosity" in figures.transect and figures.transect["rugosity"].notna().any()
    return {
        "reef": jpeg_url(preview.still(coral_only=False)),
        "coral": jpeg_url(preview.still(coral_only=True)),
        "points": preview.for_viewer(),
        "mosaic": jpeg_url(np.rot90(plain, -upright)),
        "mosaic_overlay": jpeg_url(np.rot90(marked, -upright)),
        "north": ("to the right" if upright else "up") if any(s.located for s in info.segments) else None,
        "map": svg_url(plots.patch_map(figures, classes, mosaic.rgba, mosaic.classes, mosaic.extent), out / "map.svg"),
        "sizes": svg_url(plots.size_frequency(figures, classes), out / "sizes.svg")
        if figures.summary["patches"]
        else None,
        "rugosity": svg_url(plots.rugosity_curve(figures), out / "rugosity.svg") if has_rugosity else None,
    }


def write_page(out: Path, store: MaskStore, figures: Measurements, model_folder: Path, thumbnails: Path) -> None:
    attributes, info = store.attributes, ModelInfo.read(model_folder)
    rows = [store.row(frame) for frame in thumbnail_frames(thumbnails) if frame in store]
    moments = plots.peaks_and_troughs(figures, rows)
    curve = plots.cover_curve(figures, attributes.classes, moments)
    save_figure(curve, out / "coverage.png")
    pictures = [jpeg_url(overlay(read_thumbnail(thumbnails, m.frame), store.labels(m.frame))) for m in moments]
    page = render(
        "report.html",
        curve=svg_url(curve, out / "coverage.svg"),
        model=info and _model_parts(out, model_folder, store, figures, info),
        summary=figures.summary,
        attributes=attributes,
        colours=[css_colour(c.id) for c in attributes.classes],
        info=info,
        size=store.size,
        metric=figures.course.scale_source is not None,
        moments=list(zip(moments, pictures, strict=True)),
    )
    write_text(out / "report.html", page)
