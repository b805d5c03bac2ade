"""Writes the figures and report.html, one file that opens offline."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from streamvos.core.atomic_files import write_text
from streamvos.core.classes import MaskClass, coral_ids, css_colour
from streamvos.ecology.measurements import Measurements
from streamvos.ecology.planar_area import ModelMeasures
from streamvos.report import plots
from streamvos.report.embedding import embed_jpeg, render, save_and_embed_svg, save_figure
from streamvos.report.example_frames import peaks_and_troughs
from streamvos.report.model_views import BACKDROP, Mosaic, PreviewCloud
from streamvos.report.overlay import overlay
from streamvos.report.photo_section import draw_photo_section
from streamvos.report.track_plot import track_plot
from streamvos.report.wording import audit_command, quotable_sentence
from streamvos.store.cover_interval import is_too_wide
from streamvos.store.reader import MaskStore
from streamvos.store.thumbnails import read_thumbnail, thumbnail_frames

_MAX_MOSAIC_ASPECT = 1.3
"""Height over width. A taller mosaic is laid on its side."""


@dataclass(frozen=True)
class _MosaicPictures:
    """The orthomosaic without and with its classes, as data URLs."""

    plain: str
    tinted: str
    north: str | None
    """Its direction on the page, if the model is georeferenced."""


@dataclass(frozen=True)
class _ModelSection:
    """What the page shows of the 3D model. The pictures are data URLs."""

    reef_still: str
    coral_still: str
    viewer_points: dict[str, Any]
    mosaic: _MosaicPictures
    patch_map: str
    size_frequency: str | None
    rugosity_curve: str | None


def _mosaic_pictures(mosaic: Mosaic, georeferenced: bool) -> _MosaicPictures:
    has_surface = mosaic.alpha > 0
    plain = np.where(has_surface[..., None], mosaic.rgb, np.array(BACKDROP, np.uint8))
    tinted = overlay(plain, np.where(has_surface, mosaic.class_ids, 0))
    north = "up"
    height, width = has_surface.shape
    if height > _MAX_MOSAIC_ASPECT * width:
        plain = np.rot90(plain, -1)
        tinted = np.rot90(tinted, -1)
        north = "to the right"
    return _MosaicPictures(embed_jpeg(plain), embed_jpeg(tinted), north if georeferenced else None)


def _draw_model(
    out: Path, model_folder: Path, figures: Measurements, model: ModelMeasures, classes: Sequence[MaskClass]
) -> _ModelSection:
    """Draws the model's pictures, and saves those that are plots in `out`."""
    cloud = PreviewCloud.read(model_folder, model.info, coral_ids(classes))
    mosaic = Mosaic.read(model_folder, model.info)
    size_frequency = None
    if figures.summary.patches:
        size_frequency = save_and_embed_svg(plots.size_frequency(model, classes), out / "sizes.svg")
    rugosity_curve = None
    if "rugosity" in figures.transect and figures.transect["rugosity"].notna().any():
        rugosity_curve = save_and_embed_svg(plots.rugosity_curve(figures), out / "rugosity.svg")
    orbit = model.info if figures.summary.layout == "views" else None
    return _ModelSection(
        reef_still=embed_jpeg(cloud.render_still(coral_only=False)),
        coral_still=embed_jpeg(cloud.render_still(coral_only=True)),
        viewer_points=cloud.for_viewer(),
        mosaic=_mosaic_pictures(mosaic, georeferenced=any(sub_model.located for sub_model in model.info.segments)),
        patch_map=save_and_embed_svg(plots.patch_map(mosaic, model.track, classes, orbit), out / "map.svg"),
        size_frequency=size_frequency,
        rugosity_curve=rugosity_curve,
    )


def _cover_section(out: Path, store: MaskStore, figures: Measurements, thumbnails: Path) -> dict[str, Any]:
    """Draws the cover along the transect or, where there is none, picture by picture."""
    if figures.summary.layout != "transect":
        return {"photos": draw_photo_section(out, store, figures, thumbnails)}
    rows_with_thumbnails = [store.row(frame) for frame in thumbnail_frames(thumbnails) if frame in store]
    examples = peaks_and_troughs(figures, rows_with_thumbnails)
    pictures = [overlay(read_thumbnail(thumbnails, example.frame), store.labels(example.frame)) for example in examples]
    curve = plots.cover_curve(figures, store.attributes.classes, examples)
    save_figure(curve, out / "coverage.png")
    return {
        "metric": figures.track.scale_source is not None,
        "curve": save_and_embed_svg(curve, out / "coverage.svg"),
        "examples": list(zip(examples, map(embed_jpeg, pictures), strict=True)),
    }


def write_transect_page(
    out: Path, store: MaskStore, figures: Measurements, model_folder: Path | None, thumbnails: Path, home: Path
) -> None:
    """Writes report.html, and each of its plots as a file of its own. `home` is where the user finds them."""
    classes = store.attributes.classes
    model = figures.model
    page = render(
        "report.html",
        summary=figures.summary,
        audit_command=audit_command(home.absolute(), figures.summary),
        sentence=quotable_sentence(figures.summary),
        is_too_wide=is_too_wide,
        attributes=store.attributes,
        size=store.size,
        colours=[css_colour(c.id) for c in classes],
        **_cover_section(out, store, figures, thumbnails),
        track_plot=track_plot(figures.track, out / "track.svg"),
        info=model.info if model else None,
        model=_draw_model(out, model_folder, figures, model, classes) if model and model_folder else None,
    )
    write_text(out / "report.html", page)
