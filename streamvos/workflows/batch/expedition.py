"""`streamvos batch`: every transect's own results, then the tables and the report over all of them."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from streamvos.config.run_options import RunOptions
from streamvos.core.errors import InputError, NotReplacedError
from streamvos.core.progress import Progress, no_progress
from streamvos.models.weight_files import locate_model
from streamvos.store.campaign_file import CampaignEntry
from streamvos.store.file_groups import BATCH
from streamvos.store.output_folder import OutputFolder
from streamvos.workflows.batch.campaign import Campaign, Expedition
from streamvos.workflows.batch.folder_search import transects_in_folder
from streamvos.workflows.batch.manifest import transects_in_manifest
from streamvos.workflows.batch.transect import Transect, assign_folders, with_one_spelling
from streamvos.workflows.batch.workers import Outcome, Task, run_here, run_on_ray

log = logging.getLogger("streamvos")


def read_transects(source: Path, out: Path) -> list[Transect]:
    """Lists the transects of a manifest or a folder. `out` is the batch's own folder, which is not searched."""
    if not source.exists():
        raise InputError(f"{source}: there is no such folder or manifest. Check the path.")
    source = source.absolute()
    found = transects_in_folder(source, out) if source.is_dir() else transects_in_manifest(source)
    return with_one_spelling(assign_folders(found))  # in this order, so that no row's folder depends on another row


def _task(transect: Transect, shared: RunOptions, out: Path, overwrite: bool) -> Task:
    own_options = {name: value for name, value in transect.options.items() if value}
    return Task(transect.videos, out.absolute() / transect.folder, shared.model_dump(), own_options, overwrite)


def _entry(transect: Transect, outcome: Outcome) -> CampaignEntry:
    return CampaignEntry(
        site=transect.site,
        transect=transect.name,
        date=transect.date,
        video="; ".join(video.name for video in transect.videos),
        results=transect.folder,
        error=outcome.error,
        has_own_end=bool(transect.options.get("end")),
        notes=transect.notes,
    )


def _write_comparison(
    transects: Sequence[Transect], outcomes: Mapping[int, Outcome], out: Path, staging: Path
) -> Expedition:
    if all(outcome.error for outcome in outcomes.values()) and (out / "report.html").exists():
        raise NotReplacedError(f"{out}: every transect failed, so the earlier report and tables are kept.")
    campaign = Campaign.of(out, [_entry(transect, outcomes[index]) for index, transect in enumerate(transects)])
    for row in campaign.rows:
        if row.figures and not row.counted:
            log.warning("%s: LEFT OUT. %s", row.measured.entry.results, row.measured.problem or row.not_comparable)
    return campaign.with_audit().write(staging)


def compare(transects: Sequence[Transect], outcomes: Mapping[int, Outcome], out: Path) -> Expedition:
    """Writes the tables and the report over transects that have been run, each in its folder under `out`."""
    with OutputFolder(out).replacing(BATCH, overwrite=True) as staging:
        return _write_comparison(transects, outcomes, out, staging)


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
            log.info("%s: %s", transects[index].folder, outcome.describe())
            for warning in outcome.warnings:
                log.warning("%s: %s", transects[index].folder, warning)
            if outcome.traceback:
                log.error("%s", outcome.traceback)
        return _write_comparison(transects, outcomes, out, staging)
