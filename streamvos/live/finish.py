"""Turns a dive's recording, and whatever masks were made while it was live, into an ordinary results folder."""

import logging
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from streamvos.config.run_options import RunOptions
from streamvos.core.atomic_files import atomic_write, remove
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress
from streamvos.formats.class_list import ClassList, write_class_list
from streamvos.formats.masks.mask_image import read_mask_image, write_mask
from streamvos.formats.masks.user_masks import UserMasks
from streamvos.formats.navigation.reader import read_log
from streamvos.live.dive_log import CORRECTIONS, TELEMETRY, DiveLog, correction_path
from streamvos.live.recording_parts import parts_in, started_at
from streamvos.pipeline import survey_run
from streamvos.pipeline.inputs import RunInputs
from streamvos.store.reader import MaskStore
from streamvos.store.results import Results
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.photos import list_images
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")


def _store(folder: ResultsFolder) -> MaskStore | None:
    return MaskStore.open(folder.store) if folder.store.exists() else None


def is_unfinished(folder: ResultsFolder) -> bool:
    store = _store(folder)
    return bool(parts_in(folder.recording)) and not (store and store.attributes.complete)


def readable_parts(folder: ResultsFolder) -> list[Path]:
    """A part that was cut off in its first frame holds nothing."""
    parts: list[Path] = []
    for path in parts_in(folder.recording):
        with suppress(InputError):
            parts += Recording([path]).paths
    return parts


def _live_stores(folder: ResultsFolder) -> list[Path]:
    return sorted(folder.recording.glob("masks-*.zarr"))


def set_live_masks_aside(folder: ResultsFolder) -> None:
    """The live store lacks the frames that were left for later, and holds the descent, so it is not the result."""
    if (store := _store(folder)) and not store.attributes.inputs:
        folder.store.rename(folder.recording / f"masks-{len(_live_stores(folder)) + 1:04d}.zarr")


def _with_masks(folder: ResultsFolder, recording: Recording, options: RunOptions) -> RunOptions:
    """Gathers the masks that were given and those drawn since in one folder, named by frame.

    So a single mask stays that of frame 0 whatever the pilot left out, and one for a frame that never came is no error.
    """
    given, drawn = UserMasks(options.mask, recording.size), folder.recording / CORRECTIONS
    listed, waiting = ClassList.beside(drawn), set(list_images(drawn) if drawn.exists() else ())
    if not given and not waiting:
        return options
    remove(target := folder.recording / "recording.masks")
    with atomic_write(target) as partial, closing(recording.frames()) as frames:
        partial.mkdir()
        if listed or given.named or len(given.classes) > 1:
            write_class_list(partial, listed.classes if listed else given.classes)
        last_given = max(given, default=0)
        for frame, time_s in ((each.index, each.time_s) for each in frames):
            if frame in given:
                write_mask(partial / f"{frame:05d}.png", given[frame])
            for path in waiting & {correction_path(folder, time_s + error_s) for error_s in (-0.001, 0, 0.001)}:
                write_mask(partial / f"{frame:05d}.png", read_mask_image(path).values)
                waiting.remove(path)
            if frame >= last_given and not waiting:
                break
    return options.model_copy(update={"mask": target.absolute() if any(target.iterdir()) else None})


def _with_navigation(folder: ResultsFolder, options: RunOptions) -> RunOptions:
    options = options.updated(video_start=options.video_start or started_at(folder.recording))
    if (path := folder.recording / TELEMETRY).exists():
        try:
            read_log(path)
            return options.updated(nav=[*options.nav, path])
        except InputError as error:
            log.warning("%s", error)
    return options


def finish_masks(folder: ResultsFolder, progress: Progress, **survey: Any) -> Results:
    """All but the 3D model. The caller holds the folder's lock."""
    dive, parts = DiveLog.read(folder), readable_parts(folder)
    if dive is None or not parts:
        raise InputError(f"{folder.path}: no video arrived, so there are no results. Check the sender and the address.")
    set_live_masks_aside(folder)
    options = _with_masks(folder, Recording(parts, one_clock=True), dive.trimmed(dive.options))
    options = _with_navigation(folder, options.updated(no_3d=True, **survey))
    job, live = RunInputs.prepare(parts, options, one_clock=True), [*map(MaskStore.open, _live_stores(folder))]
    results = survey_run.carry_out(job, folder, True, progress, live)
    for path in _live_stores(folder):
        remove(path)
    return results


def finish_dive(path: Path, progress: Progress, **survey: Any) -> None:
    """For a dive that was cut off before its results were made."""
    folder = ResultsFolder(path)
    if is_unfinished(folder):
        with folder.locked():
            finish_masks(folder, progress, **survey)
