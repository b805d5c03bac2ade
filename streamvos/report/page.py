"""Writes the figures and report.html, one file that opens offline."""

import base64
import io
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import rc_context
from matplotlib.figure import Figure
from PIL import Image

from recon.info import ModelInfo
from recon.pictures import Array
from streamvos.measure.figures import Figures
from streamvos.report import plots
from streamvos.report.model_views import BACKDROP, Mosaic, Preview
from streamvos.report.overlay import overlay
from streamvos.store.folder import ResultsFolder
from streamvos.store.masks import MaskStore
from streamvos.store.thumbnails import read_thumbnail, thumbnail_frames


def _data_url(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _jpeg(rgb: Array) -> str:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=85)
    return _data_url("image/jpeg", buffer.getvalue())


def _svg(figure: Figure, folder: ResultsFolder, name: str) -> str:
    path = folder.path / f"{name}.svg"
    figure.savefig(path, dpi=150, metadata={"Date": None})
    return _data_url("image/svg+xml", path.read_bytes())


def _model_parts(folder: ResultsFolder, store: MaskStore, figures: Figures, info: ModelInfo) -> dict[str, Any]:
    classes = store.attributes.classes
    preview, mosaic = (
        Preview.read(folder.model, info, [c.id for c in classes if c.coral]),
        Mosaic.read(folder.model, info),
    )
    held = mosaic.rgba[..., 3:] > 0
    plain = np.where(held, mosaic.rgba[..., :3], np.array(BACKDROP, np.uint8))
    marked, upright = overlay(plain, mosaic.classes * held[..., 0]), len(plain) > 1.3 * plain.shape[1]
    has_rugosity = "rugosity" in figures.transect and figures.transect["rugosity"].notna().any()
    return {
        "reef": _jpeg(preview.still(coral_only=False)),
        "coral": _jpeg(preview.still(coral_only=True)),
        "points": preview.for_viewer(),
        "mosaic": _jpeg(np.rot90(plain, -upright)),
        "mosaic_overlay": _jpeg(np.rot90(marked, -upright)),
        "north": ("to the right" if upright else "up") if any(s.located for s in info.segments) else None,
        "map": _svg(plots.patch_map(figures, classes, mosaic.rgba, mosaic.classes, mosaic.extent), folder, "map"),
        "sizes": _svg(plots.size_frequency(figures), folder, "sizes") if figures.summary["patches"] else None,
        "rugosity": _svg(plots.rugosity_curve(figures), folder, "rugosity") if has_rugosity else None,
    }


def write_page(folder: ResultsFolder, store: MaskStore, figures: Figures) -> None:
    attributes, info = store.attributes, ModelInfo.read(folder.model)
    moments = plots.peaks_and_troughs(figures, thumbnail_frames(folder.thumbnails))
    with rc_context({"axes.formatter.min_exponent": 6, "svg.hashsalt": "streamvos"}):
        curve = plots.cover_curve(figures, attributes.classes, moments)
        curve.savefig(folder.path / "coverage.png", dpi=150)
        parts = {"curve": _svg(curve, folder, "coverage"), "model": info and _model_parts(folder, store, figures, info)}
    pictures = [_jpeg(overlay(read_thumbnail(folder.thumbnails, m.frame), store.labels(m.frame))) for m in moments]
    templates = Environment(loader=PackageLoader("streamvos.report", "."), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("report.html").render(
        **parts,
        summary=figures.summary,
        attributes=attributes,
        info=info,
        size=store.size,
        metric=figures.course.scale_source is not None,
        moments=list(zip(moments, pictures, strict=True)),
    )
    folder.report.write_text(page, "utf-8")
