"""The run, stage by stage: decode, propagate, store, reconstruct, measure, report.

Each stage imports its own heavy libraries, so that a command loads only those that it uses.
"""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from streamvos.config.intrinsics import check_intrinsics
from streamvos.config.run_options import RunOptions, with_camera
from streamvos.config.settings import with_config
from streamvos.core.digests import files_digest
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress, no_progress
from streamvos.pipeline.inputs import RunInputs, check_navigation
from streamvos.pipeline.navigation import navigation_of
from streamvos.pipeline.reconstruct import make_model
from streamvos.pipeline.segment import segment
from streamvos.store import results
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.source import reopen_source

PathArg = str | PathLike[str]
log = logging.getLogger("streamvos")


def _report(folder: ResultsFolder, store: MaskStore, progress: Progress) -> None:
    from streamvos.ecology.measurements import measure_survey
    from streamvos.report.tables import write_summary, write_tables
    from streamvos.report.transect_page import write_page

    progress("Writing the report", 0, None)
    figures = measure_survey(store, folder.model, folder.audit, lambda: navigation_of(store))
    folder.clear_derived()
    store.save_attributes()
    write_tables(folder.path, figures)
    write_page(folder.path, store, figures, folder.model, folder.thumbnails)
    write_summary(folder.path, figures)


def _earlier_run(job: RunInputs, folder: ResultsFolder, overwrite: bool) -> MaskStore | None:
    """The store of this same run, if it is to be kept. One that was cut short is, even with `overwrite`."""
    try:
        store = MaskStore.open(folder.store)
    except InputError:
        if folder.store.exists() and not overwrite:
            raise
        store = None
    if store is None or not store.attributes.inputs:
        folder.check_free(overwrite)
        return None
    changed = job.differences(store.attributes)
    if changed and not overwrite:
        raise InputError(
            f"{folder.path}: already holds results, and these have changed since: {', '.join(changed)}. "
            "Choose another --out, or pass --overwrite."
        )
    return None if changed or (overwrite and folder.summary.exists()) else store


def carry_out(
    job: RunInputs, folder: ResultsFolder, overwrite: bool, progress: Progress, live: Sequence[MaskStore] = ()
) -> results.Results:
    """Does the stages that the folder lacks. The caller holds its lock."""
    earlier = _earlier_run(job, folder, overwrite)
    if earlier is None or not earlier.attributes.complete:
        segment(job, folder, progress, resume=earlier is not None, live=live)
    else:
        log.info("%s has its masks already. Pass --overwrite to make them again.", folder.path)
    store = MaskStore.open(folder.store)
    if not job.options.no_3d and not (folder.model / "model.json").exists():
        make_model(folder, store, job.recording, job.settings.recon, progress, job.options.device)
    if not folder.summary.exists():
        _report(folder, store, progress)
    return results.open(folder.path)


def run(
    video: PathArg | Sequence[PathArg],
    mask: PathArg | None = None,
    out: PathArg | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> results.Results:
    """Turns one recording into a results folder. `options` are the fields of `streamvos.options.RunOptions`.

    Bad input raises InputError before anything is written. A run that was cut short goes on where it stopped. If no
    3D model can be made, the rest is still returned, and the summary's `no_model_reason` says why.
    """
    videos = [Path(video)] if isinstance(video, str | PathLike) else [Path(path) for path in video]
    job = RunInputs.prepare(videos, RunOptions.of(mask=mask, **options))
    source = job.recording.paths[0].absolute()
    folder = ResultsFolder(Path(out or f"{source.name if job.recording.photos else source.stem}.streamvos"))
    with folder.locked():
        return carry_out(job, folder, overwrite, progress)


@contextmanager
def _finished(path: PathArg) -> Iterator[tuple[ResultsFolder, MaskStore]]:
    folder = ResultsFolder(Path(path))
    MaskStore.open(folder.store).require_complete()
    with folder.locked():
        yield folder, MaskStore.open(folder.store)


def reconstruct(
    path: PathArg,
    config: PathArg | None = None,
    intrinsics: PathArg | None = None,
    device: str = "auto",
    progress: Progress = no_progress,
    **survey: Any,
) -> results.Results:
    """The 3D stage alone, then the report. Options that are not given keep the values that the folder has."""
    with _finished(path) as (folder, store):
        attributes, recording = store.attributes, reopen_source(store)
        settings = with_config(attributes.settings, Path(config) if config else None)
        recon = with_camera(settings, Path(intrinsics) if intrinsics else None).recon
        check_intrinsics(recon.intrinsics, recording.square_size)
        attributes.settings["recon"] = recon.model_dump(mode="json")
        attributes.survey = attributes.survey.updated(**survey)
        check_navigation(attributes.survey, recording)
        if attributes.inputs:
            attributes.inputs["navigation"] = files_digest(attributes.survey.nav)
        make_model(folder, store, recording, recon, progress, device)
        _report(folder, store, progress)
    return results.open(path)


def report(path: PathArg, progress: Progress = no_progress, **survey: Any) -> results.Results:
    """The tables, figures and report alone, from the stored masks and model."""
    with _finished(path) as (folder, store):
        store.attributes.survey = store.attributes.survey.updated(**survey)
        _report(folder, store, progress)
    return results.open(path)
