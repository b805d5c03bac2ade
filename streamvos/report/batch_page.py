"""The report of a batch."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from streamvos.core.atomic_files import write_text
from streamvos.report.embedding import render, svg_url
from streamvos.report.plots import INK, as_text, new_axes


def _sites_figure(transects: pd.DataFrame, sites: pd.DataFrame) -> Figure:
    """A row for each site and date, so that any number of them and any length of name fit."""
    figure, axes = new_axes(9, 1 + 0.32 * len(sites))
    shades = {site: colormaps["tab10"](index % 10) for index, site in enumerate(sites["site"].unique())}
    for place, row in enumerate(sites.itertuples()):
        covers = transects[(transects["site"] == row.site) & (transects["date"] == row.date)]["cover_pct"].dropna()
        axes.plot(covers, np.full(len(covers), place), "o", color=shades[row.site], alpha=0.55, clip_on=False)
        axes.hlines(place, row.ci95_low_pct, row.ci95_high_pct, color=INK, lw=1.3)
        axes.plot(row.cover_pct, place, "|", color=INK, ms=14, mew=2)
    names = [as_text(f"{row.site[:40]}  {row.date}".strip() or "All") for row in sites.itertuples()]
    axes.set_yticks(range(len(sites)), names)
    axes.set(
        xlabel="Coral cover (%): each transect, and their mean with its 95% interval", ylim=(len(sites) - 0.5, -0.5)
    )
    axes.set_xlim(left=0)
    return figure


def write_expedition_page(
    out: Path, transects: pd.DataFrame, sites: pd.DataFrame, changes: pd.DataFrame, basis: str, warnings: list[str]
) -> None:
    tables = {"transects": transects, "sites": sites, "changes": changes}
    page = render(
        "expedition.html",
        **{name: table.astype(object).where(table.notna(), None).to_dict("records") for name, table in tables.items()},
        figure=svg_url(_sites_figure(transects, sites), out / "sites.svg") if len(sites) else None,
        basis=basis,
        warnings=warnings,
    )
    write_text(out / "report.html", page)
