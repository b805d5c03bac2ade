"""A dive's folder: where each transect's results lie, whether the dive is finished, and making room for more."""

import itertools
import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from streamvos.core.atomic_files import remove
from streamvos.core.errors import InputError
from streamvos.live.memory import memory_folder
from streamvos.store.dive_log import DiveLog, marked_transects
from streamvos.store.file_groups import (
    BATCH,
    DIGIT,
    DIVE_MASKS,
    MASKS,
    MODEL,
    RECORDING,
    REPORT,
    RESULTS,
    FileGroup,
    store_patterns,
)
from streamvos.store.output_folder import STATE_FOLDER, remove_files
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.dive_parts import dive_name, parts_in, started_at
from streamvos.workflows.batch.transect import Transect, assign_folders

log = logging.getLogger("streamvos")


def _open_store(folder: ResultsFolder) -> MaskStore | None:
    return MaskStore.open(folder.store) if folder.has_store else None


def _has_own_masks(folder: ResultsFolder) -> bool:
    store = _open_store(folder)
    return bool(store and store.attributes.complete)


def separate_transects(folder: ResultsFolder) -> list[Transect]:
    """Lists the marked transects, if each has a results folder of its own inside the dive's.

    That takes two or more. Up to release 0.2.0, they made one result all the same.
    """
    if _has_own_masks(folder) or len(marks := marked_transects(folder.recording)) < 2:
        return []
    started = started_at(folder.recording)
    date = started.astimezone().date().isoformat() if started else ""
    site = dive_name(folder.recording.resolve())
    unnamed = Transect(site="", name="", date="", videos=[folder.recording])
    by_name_alone = assign_folders(unnamed.during(mark, mark.name) for mark in marks)  # the dive may be renamed
    return [replace(transect, site=site, date=date) for transect in by_name_alone]


def is_unfinished(folder: ResultsFolder) -> bool:
    """Says whether the folder has a recording whose results were never completed."""
    if _has_own_masks(folder) or not parts_in(folder.recording) or DiveLog.read(folder.recording) is None:
        return False
    return not folder.holds(BATCH)


def check_dive_folder(folder: ResultsFolder, wants_model: bool, overwrite: bool) -> None:
    """Refuses a folder in which the dive's results could not be written."""
    reports = [group for group in (BATCH, REPORT) if folder.holds(group)] or [BATCH, REPORT]
    folder.check(RECORDING, DIVE_MASKS, MASKS, *reports, *([MODEL] if wants_model else []))
    if overwrite or is_unfinished(folder):
        return
    if parts_in(folder.recording) and folder.holds(*RESULTS, BATCH):
        raise InputError(
            f"{folder.path}: holds a dive that has ended. Choose another --out for the next one, or pass --overwrite, "
            "which moves this one into a folder of its own."
        )
    folder.check_unused(*RESULTS, BATCH, overwrite=False)


def _set_aside_paths(folder: ResultsFolder) -> list[Path]:
    return sorted(folder.recording.glob(f"masks-{DIGIT * 4}.zarr"))


def live_stores(folder: ResultsFolder) -> list[MaskStore]:
    """Opens the masks that were made while the dive was live, one store for each time that it was started."""
    stores = []
    for path in _set_aside_paths(folder):
        with suppress(InputError):  # they only save time
            stores.append(MaskStore.open(path))
    return [store for store in stores if store.attributes.kind == "live"]


def set_live_masks_aside(folder: ResultsFolder) -> None:
    """Moves the live store out of the result's way: it lacks frames that were left for later, and holds the descent."""
    store = _open_store(folder)
    if store and store.attributes.kind == "live":
        last_number = max((int(path.stem[-4:]) for path in _set_aside_paths(folder)), default=0)
        folder.checkpoint.unlink(missing_ok=True)
        folder.store.rename(folder.recording / f"masks-{last_number + 1:04d}.zarr")


def remove_live_files(folder: ResultsFolder) -> None:
    """Removes what only an unfinished dive needs."""
    for store in live_stores(folder):
        files = FileGroup("live masks", store_patterns(store.path.name))
        remove_files(folder.recording, files.existing(folder.recording))
    remove(memory_folder(folder))


def _transect_folders(folder: ResultsFolder) -> list[Path]:
    return [path for transect in separate_transects(folder) if (path := folder.path / transect.folder).is_dir()]


def discard_attempt_to_finish(folder: ResultsFolder) -> None:
    """Removes the partial results of a dive that is carried on, which its new frames make stale."""
    set_live_masks_aside(folder)
    for path in _transect_folders(folder):
        ResultsFolder(path).discard(*RESULTS)
        if {entry.name for entry in path.iterdir()} <= {STATE_FOLDER}:
            remove(path)
    folder.discard(*RESULTS, DIVE_MASKS)


def move_earlier_dive_aside(folder: ResultsFolder) -> None:
    """Moves any earlier recording, with its results, into a numbered folder."""
    remove(memory_folder(folder))
    has_recording = bool(parts_in(folder.recording))
    if not has_recording and not folder.holds(*RESULTS, BATCH):
        return
    names = (folder.recording.with_name(f"recording-{number}") for number in itertools.count(1))
    kept = next(path for path in names if not path.exists())
    if has_recording:
        transect_folders = _transect_folders(folder)
        folder.recording.rename(kept)
        for path in transect_folders:
            path.rename(kept / path.name)
    folder.move_aside([*RESULTS, BATCH], kept)
    log.info("What was here before is kept in %s.", kept)
