"""`streamvos batch`: every transect's own results, then one table and one report over all of them."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from streamvos.config.run_options import RunOptions
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress, no_progress
from streamvos.ecology.site_change import change_table, site_table
from streamvos.formats.tables import write_table
from streamvos.models.weight_files import locate_model
from streamvos.report.batch_page import write_expedition_page
from streamvos.store.results_folder import ResultsFolder
from streamvos.workflows.batch.manifest import Transect, read_transects
from streamvos.workflows.batch.workers import Outcome, Task, run_here, run_on_ray

log = logging.getLogger("streamvos")
_TABLES = ("transects.csv", "sites.csv", "changes.csv")
_MARK = ".batch"
_FIGURES = ("length_m", "area_m2", "rugosity", "patches_per_m2", "bleached_share_pct", "frames", "coral_means")


@dataclass(frozen=True)
class Expedition:
    transects: pd.DataFrame
    basis: str
    warnings: list[str]
    report: Path

    @property
    def all_done(self) -> bool:
        return bool((self.transects["status"] == "done").all())


def _row(transect: Transect, outcome: Outcome, basis: str, wanted_model: bool) -> dict[str, Any]:
    summary = outcome.summary or {}
    cover, own_basis = summary.get(f"cover_by_{basis}_pct"), summary.get("cover_basis") == basis
    low, high = (summary.get("cover_sampling_ci95_pct") if own_basis else summary.get("cover_by_travel_ci95_pct")) or (
        None,
        None,
    )
    by_class = summary.get("cover_by_class_pct" if own_basis else "cover_by_travel_class_pct", {})
    error = outcome.error or ("No frame shows seabed with a class of coral." if cover is None else "")
    status = "failed" if error else "no 3D model" if wanted_model and summary["no_model_reason"] else "done"
    return {
        "site": transect.site,
        "transect": transect.name,
        "date": transect.date,
        "status": status,
        "cover_pct": cover,
        "cover_basis": None if cover is None else basis,
        "ci95_low_pct": low,
        "ci95_high_pct": high,
        **{name: summary.get(name) for name in _FIGURES},
        "video": "; ".join(video.name for video in transect.videos),
        "results": transect.folder if summary else None,
        "error": error,
        "warnings": " ".join(summary.get("warnings", ())),
        **({f"{name}_cover_pct": value for name, value in by_class.items()} if len(by_class) > 1 else {}),
    }


def _compare(transects: Sequence[Transect], outcomes: Sequence[Outcome], wanted_model: bool, out: Path) -> Expedition:
    """Cover by area and by travel are measured differently, which must not pass for a difference between reefs."""
    summaries = [o.summary for o in outcomes if o.summary and o.summary["cover_pct"] is not None]
    bases, warnings = {summary["cover_basis"] for summary in summaries}, []
    basis = "area" if bases == {"area"} else "travel"
    if len(bases) > 1:
        warnings.append("Some transects have no whole 3D model, so all are compared by travel, not by area.")
    if len({summary["coral_means"] for summary in summaries}) > 1:
        warnings.append(
            "Transects differ in what counted as coral (see coral_means), which can pass for a difference in cover."
        )
    table = pd.DataFrame([_row(t, o, basis, wanted_model) for t, o in zip(transects, outcomes, strict=True)])
    table = table.astype(dict.fromkeys(("cover_pct", "ci95_low_pct", "ci95_high_pct", *_FIGURES[:-1]), float))
    tables = table, site_table(table).assign(cover_basis=basis), change_table(table).assign(cover_basis=basis)
    for name, each in zip(_TABLES, tables, strict=True):
        write_table(each, out / name)
    write_expedition_page(out, *tables, basis, warnings)
    return Expedition(table, basis, warnings, out / "report.html")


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
    """`options` are those of `run`, for every transect. A manifest's cells take their place."""
    transects, shared = read_transects(source, out), RunOptions.of(**options)
    shared.settings()
    locate_model(shared.model)
    own_files = [out / name for name in (*_TABLES, "report.html")]
    if not (out / _MARK).exists() and any(path.exists() for path in own_files):
        raise InputError(f"{out}: holds files of the same names that `batch` did not write. Choose another --out.")
    tasks = [
        Task(
            t.videos,
            out.absolute() / t.folder,
            shared.model_dump() | {k: v for k, v in t.options.items() if v},
            overwrite,
        )
        for t in transects
    ]
    with ResultsFolder(out).locked():
        (out / _MARK).touch()
        for path in own_files:
            path.unlink(missing_ok=True)
        outcomes: dict[int, Outcome] = {}
        for index, outcome in run_on_ray(tasks, ray, gpu_share, progress) if ray else run_here(tasks, progress):
            outcomes[index] = outcome
            log.info("%s: %s", transects[index].folder, f"FAILED. {outcome.error}" if outcome.error else "done")
        return _compare(transects, [outcomes[index] for index in range(len(tasks))], not shared.no_3d, out)
