"""What users call: a whole run, or its later stages again on stored masks."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from streamvos.config.intrinsics import check_intrinsics
from streamvos.config.run_options import RunOptions
from streamvos.config.settings import with_config, with_intrinsics
from streamvos.core.digests import files_digest
from streamvos.core.progress import Progress, no_progress
from streamvos.pipeline.inputs import RunInputs
from streamvos.pipeline.navigation import check_navigation, check_new_scale
from streamvos.pipeline.stages import ModelRequest, finish_results, run_stages
from streamvos.store.input_files import find_logs, reopen_source, with_videos
from streamvos.store.reader import MaskStore
from streamvos.store.results import Results
from streamvos.store.results import open as open_results
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.writer import save_attributes

PathArg = str | PathLike[str]
_READ_ONLY = (errno.EROFS, errno.EACCES, errno.EPERM)


def run(
    video: PathArg | Sequence[PathArg],
    mask: PathArg | None = None,
    out: PathArg | None = None,
    *,
    overwrite: bool = False,
    progress: Progress = no_progress,
    **options: Any,
) -> Results:
    """Turns one recording into a results folder. `options` are the fields of `RunOptions`.

    Bad input raises InputError before anything is written. A run that was cut short goes on where it stopped. If no
    3D model can be made, the rest is still returned, and the summary's `no_model_reason` says why.
    """
    videos = [Path(video)] if isinstance(video, str | PathLike) else [Path(path) for path in video]
    inputs = RunInputs.prepare(videos, RunOptions.of(mask=mask, **options))
    folder = ResultsFolder(Path(out or f"{inputs.recording.name}.streamvos"))
    with folder.locked():
        return run_stages(inputs, folder, overwrite, progress)


def _open_complete(folder: ResultsFolder) -> MaskStore:
    store = MaskStore.open(folder.store)
    store.require_complete()
    return store


@contextmanager
def locked_store(folder: ResultsFolder) -> Iterator[MaskStore]:
    """Opens a complete store, and keeps other runs out of its folder meanwhile."""
    _open_complete(folder)
    with folder.locked():
        yield MaskStore.open(folder.store)


def _with_survey(store: MaskStore, **changes: Any) -> MaskStore:
    survey = store.attributes.survey.updated(**changes)
    digests = store.attributes.inputs
    if changes.get("nav") is not None or not survey.nav:
        digests = digests | {"navigation": files_digest(survey.nav)}
    return store.with_attributes(store.attributes.updated(survey=survey, inputs=digests))


def reconstruct(
    path: PathArg,
    config: PathArg | None = None,
    intrinsics: PathArg | None = None,
    device: str = "auto",
    progress: Progress = no_progress,
    **survey: Any,
) -> Results:
    """Makes the 3D model again, then the report. Options that are not given keep the values that the folder has."""
    folder = ResultsFolder(Path(path))
    with locked_store(folder) as store:
        recording = reopen_source(store)
        settings = with_config(store.attributes.settings, Path(config) if config else None)
        recon = with_intrinsics(settings, Path(intrinsics) if intrinsics else None).recon
        check_intrinsics(recon.intrinsics, recording.square_size)
        if survey.get("nav") is None and store.attributes.survey.updated(**survey).nav:
            survey["nav"] = find_logs(store, allow_edited=True)
        check_navigation(store.attributes.survey.updated(**survey), recording)
        store = _with_survey(store, **survey)
        attributes = store.attributes.updated(
            settings=store.attributes.settings | {"recon": recon.model_dump(mode="json")}
        )
        finish_results(store.with_attributes(attributes), folder, ModelRequest(recording, device), progress)
    return open_results(path)


def report(path: PathArg, progress: Progress = no_progress, **survey: Any) -> Results:
    """Writes the tables, figures and report again, from the stored masks and model."""
    folder = ResultsFolder(Path(path))
    with locked_store(folder) as store:
        changed = _with_survey(store, **survey)
        check_new_scale(store, changed)
        finish_results(changed, folder, None, progress)
    return open_results(path)


def point_to_video(path: PathArg, videos: Sequence[Path] | None) -> MaskStore:
    """Opens a complete store with its recording where it is now, if that is given. A writable folder remembers it."""
    folder = ResultsFolder(Path(path))
    store = _open_complete(folder)
    if not videos:
        return store
    try:
        with locked_store(folder) as store:
            save_attributes(store.with_attributes(with_videos(store.attributes, videos)))
    except OSError as error:
        if error.errno not in _READ_ONLY:
            raise
    return store.with_attributes(with_videos(store.attributes, videos))
