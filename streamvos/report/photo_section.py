"""The part of the report that shows each picture of a survey that is no transect."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from streamvos.core.images import resize, size_of, size_within
from streamvos.core.sequences import evenly_spaced
from streamvos.ecology.measurements import Measurements
from streamvos.report import plots
from streamvos.report.embedding import embed_jpeg, save_and_embed_svg, save_figure
from streamvos.report.overlay import overlay
from streamvos.store.reader import MaskStore
from streamvos.store.thumbnails import read_thumbnail, thumbnail_frames

_MAX_PHOTOS = 24
_MAX_VIEWS = 6
_PICTURE_PIXELS = 480 * 360


@dataclass(frozen=True)
class PhotoSection:
    """What photo_section.html shows. The pictures are data URLs."""

    plot: str
    gallery: list[dict[str, Any]]
    """Rows of coverage.csv from the lowest cover to the highest, each with a `name` and a `picture`."""
    to_label: list[str]
    """The names of the frames that are best labelled next."""


def _names(coverage: pd.DataFrame) -> pd.Series:
    return coverage["image"] if "image" in coverage else "Frame " + coverage["frame"].astype(str)


def _picture(store: MaskStore, thumbnails: Path, frame: int) -> str:
    rgb = read_thumbnail(thumbnails, frame)
    return embed_jpeg(overlay(resize(rgb, size_within(size_of(rgb), _PICTURE_PIXELS)), store.labels(frame)))


def draw_photo_section(out: Path, store: MaskStore, figures: Measurements, thumbnails: Path) -> PhotoSection:
    """Plots each picture's cover into `out`, and draws masks on some from across the range of covers."""
    coverage = figures.coverage.assign(name=_names(figures.coverage))
    plot = plots.picture_covers(coverage, figures.summary)
    save_figure(plot, out / "coverage.png")
    by_cover = coverage[coverage["frame"].isin(thumbnail_frames(thumbnails))].sort_values("cover_pct", kind="stable")
    most = _MAX_PHOTOS if figures.summary.layout == "photos" else _MAX_VIEWS
    rows = evenly_spaced(by_cover.astype(object).where(by_cover.notna(), None).to_dict("records"), most)
    return PhotoSection(
        plot=save_and_embed_svg(plot, out / "coverage.svg"),
        gallery=[row | {"picture": _picture(store, thumbnails, row["frame"])} for row in rows],
        to_label=coverage["name"][coverage["frame"].isin(figures.summary.frames_to_label)].tolist(),
    )
