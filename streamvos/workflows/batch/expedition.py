"""`streamvos batch`: every transect's own results, then one table and one report over all of them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from streamvos.config.run_options import RunOptions
from streamvos.core.errors import NotReplacedError
from streamvos.core.progress import Progress, no_progress
from streamvos.ecology.site_change import change_table, site_table
from streamvos.ecology.summary import CoverBasis, Summary
from streamvos.formats.tables import write_table
from streamvos.models.weight_files import locate_model
from streamvos.report.batch_page import NOT_COMPARABLE, write_batch_page
from streamvos.report.wording import audit_command
from streamvos.store.cover_interval import CoverEstimate
from streamvos.store.file_groups import BATCH
from streamvos.store.output_folder import OutputFolder
from streamvos.workflows.batch.comparability import Comparison, plan_comparison
from streamvos.workflows.batch.manifest import Transect, read_transects
from streamvos.workflows.batch.workers import Outcome, Task, run_here, run_on_ray

log = logging.getLogger("streamvos")
_FIGURES = ("length_m", "area_m2", "rugosity", "patches_per_m2", "bleached_share_pct", "frames")
_LIMITS = ("ci95_low_pct", "ci95_high_pct")
_READING = ("reading_pct", "sampling_ci95_low_pct", "sampling_ci95_high_pct")
_NUMERIC_COLUMNS = ("cover_pct", "best_pct", *_LIMITS, *_READING, *_FIGURES)
_COLUMNS = (
    *("site", "transect", "date", "status", "cover_pct", "cover_basis", *_LIMITS, "cover_evidence", *_READING),
    *(*_FIGURES, "coral_means", "video", "results", "error", "warnings"),
)
_WORKING_COLUMNS = ("best_pct", "audit_command")
"""For the site means and the page. They are not in transects.csv."""


@dataclass(frozen=True)
class Expedition:
    """What a batch found."""

    transects: pd.DataFrame
    basis: CoverBasis
    warnings: list[str]
    report: Path

    @property
    def all_done(self) -> bool:
        """Whether every transect has all its results, and was compared."""
        return bool((self.transects["status"] == "done").all())


def _figures(summary: Summary, basis: CoverBasis) -> dict[str, Any]:
    """Picks a transect's figures on the batch's basis, or by travel if it has no cover by area to stand behind."""
    figures = summary.model_dump(include={*_FIGURES, "coral_means"}) | {"warnings": " ".join(summary.warnings)}
    if basis == summary.cover_basis == "area":
        reading_pct = summary.cover_by_area_pct
        sampling_pct = summary.cover_sampling_ci95_pct
        by_class = summary.cover_by_class_pct
    else:
        basis = "travel"
        reading_pct = summary.cover_by_travel_pct
        sampling_pct = summary.cover_by_travel_ci95_pct
        by_class = summary.cover_by_travel_class_pct
    best_pct = summary.audit.cover_pct if summary.audit else reading_pct
    limits_pct = summary.cover_ci95_pct if basis == summary.cover_basis else summary.cover_by_travel_model_ci95_pct
    if best_pct is None or limits_pct is None or summary.cover_evidence is None:
        return figures
    cover_pct = CoverEstimate(best_pct, limits_pct, summary.cover_evidence).cover_pct
    figures |= {
        "cover_pct": cover_pct,
        "best_pct": best_pct,
        "cover_basis": basis,
        "cover_evidence": summary.cover_evidence,
        **dict(zip(_LIMITS, limits_pct, strict=True)),
        **dict(zip(_READING, (reading_pct, *(sampling_pct or (None, None))), strict=True)),
    }
    if len(by_class) > 1:
        figures |= {f"{name}_cover_pct": None if cover_pct is None else share for name, share in by_class.items()}
    return figures


def _row(
    transect: Transect, outcome: Outcome, basis: CoverBasis, left_out: str, wanted_model: bool, out: Path
) -> dict[str, Any]:
    row: dict[str, Any] = dict.fromkeys(_COLUMNS + _WORKING_COLUMNS) | {
        "site": transect.site,
        "transect": transect.name,
        "date": transect.date,
        "video": "; ".join(video.name for video in transect.videos),
        "error": "",
        "warnings": "",
    }
    if outcome.summary is None:
        return row | {"status": "failed", "error": outcome.error}
    row |= _figures(outcome.summary, basis) | {"results": transect.folder}
    if row["best_pct"] is None:
        return row | {"status": "failed", "error": "Too few intact frames show seabed with a class of coral."}
    if row["cover_pct"] is None:
        row["audit_command"] = audit_command(out.absolute() / transect.folder, outcome.summary)
    if left_out:
        return row | {"status": NOT_COMPARABLE, "error": left_out}
    return row | {"status": "no 3D model" if wanted_model and outcome.summary.no_model_reason else "done"}


def _transect_table(
    transects: Sequence[Transect], outcomes: dict[int, Outcome], comparison: Comparison, wanted_model: bool, out: Path
) -> pd.DataFrame:
    rows = [
        _row(transect, outcomes[index], comparison.basis, comparison.left_out.get(index, ""), wanted_model, out)
        for index, transect in enumerate(transects)
    ]
    return pd.DataFrame(rows).astype(dict.fromkeys(_NUMERIC_COLUMNS, float))


def _write_comparison(out: Path, transects: pd.DataFrame, comparison: Comparison) -> None:
    compared = transects[transects["status"] != NOT_COMPARABLE]
    sites = site_table(compared).assign(cover_basis=comparison.basis)
    changes = change_table(compared).assign(cover_basis=comparison.basis)
    stored = transects.drop(columns=list(_WORKING_COLUMNS))
    for name, table in {"transects.csv": stored, "sites.csv": sites, "changes.csv": changes}.items():
        write_table(table, out / name)
    write_batch_page(out, transects, sites, changes, comparison.basis, comparison.warnings)


def _task(transect: Transect, shared: RunOptions, out: Path, overwrite: bool) -> Task:
    own_options = {name: value for name, value in transect.options.items() if value}
    return Task(transect.videos, out.absolute() / transect.folder, shared.model_dump() | own_options, overwrite)


def batch(
    source: Path,
    out: Path,
    *,
    ray: str | None = None,
    gpu_share: float | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Expedition:
    """Runs every transect of a folder or a manifest, and compares them.

    `options` are those of `run`, for every transect. A manifest's cells take their place.
    """
    transects = read_transects(source, out)
    shared = RunOptions.of(**options)
    shared.settings()
    locate_model(shared.model)
    tasks = [_task(transect, shared, out, overwrite) for transect in transects]
    with OutputFolder(out).replacing(BATCH, overwrite=True, inputs=[source]) as staging:
        outcomes: dict[int, Outcome] = {}
        for index, outcome in run_on_ray(tasks, ray, gpu_share, progress) if ray else run_here(tasks, progress):
            outcomes[index] = outcome
            log.info("%s: %s", transects[index].folder, f"FAILED. {outcome.error}" if outcome.error else "done")
            if outcome.traceback:
                log.error("%s", outcome.traceback)
        summaries = {index: outcome.summary for index, outcome in sorted(outcomes.items()) if outcome.summary}
        if not summaries and (out / "report.html").exists():
            raise NotReplacedError(f"{out}: every transect failed, so the earlier report and tables are kept.")
        comparison = plan_comparison(summaries)
        for index, reason in comparison.left_out.items():
            log.warning("%s: NOT COMPARED. %s", transects[index].folder, reason)
        table = _transect_table(transects, outcomes, comparison, wanted_model=not shared.no_3d, out=out)
        _write_comparison(staging, table, comparison)
    return Expedition(table, comparison.basis, comparison.warnings, out / "report.html")
