"""The report of a batch."""

from pathlib import Path
from typing import Any

import pandas as pd

from streamvos.core.atomic_files import write_text
from streamvos.report.embedding import render, save_and_embed_svg
from streamvos.report.plots import site_covers


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Converts a table to a dict for each row, with None for what is missing."""
    return table.astype(object).where(table.notna(), None).to_dict("records")


def write_batch_page(
    out: Path,
    transects: pd.DataFrame,
    sites: pd.DataFrame,
    changes: pd.DataFrame,
    basis: str,
    warnings: list[str],
    audit_command: str,
) -> None:
    """Writes report.html, and sites.svg if any site has a cover."""
    figure_url = None
    if len(sites):
        figure_url = save_and_embed_svg(site_covers(transects[transects["counted"]], sites), out / "sites.svg")
    page = render(
        "batch.html",
        transects=_records(transects),
        sites=_records(sites),
        changes=_records(changes),
        figure=figure_url,
        basis=basis,
        warnings=warnings,
        audit_command=audit_command,
    )
    write_text(out / "report.html", page)
