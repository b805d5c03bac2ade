"""Turns a dive's recording, and whatever masks were made while it was live, into an ordinary results folder."""

import logging
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from streamvos.config.run_options import RunOptions
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress
from streamvos.formats.class_list import ClassList, write_class_list
from streamvos.formats.masks.mask_image import read_mask_image, write_mask
from streamvos.formats.masks.user_masks import UserMasks
from streamvos.formats.navigation.reader import read_log
from streamvos.live.dive_log import CORRECTIONS, TELEMETRY, DiveLog, correction_path
from streamvos.live.mask_reuse import LiveMasks
from streamvos.live.recording_parts import parts_in, started_at
from streamvos.pipeline.contradicted_masks import ContradictedMaskError, Disagreement, show_disagreement
from streamvos.pipeline.inputs import RunInputs
from streamvos.pipeline.mask_source import PROPAGATE_ALL
from streamvos.pipeline.stages import run_stages
from streamvos.store.file_groups import DIGIT, DIVE_MASKS, FileGroup, store_patterns
from streamvos.store.output_folder import remove_files
from streamvos.store.reader import MaskStore
from streamvos.store.results import Results
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.photos import list_images
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")
_GATHERED_MASKS = Path("recording", "recording.masks")
_TIME_ERRORS_S = (-0.001, 0, 0.001)
"""A frame's time in the recording can round to another millisecond than its time in the live view."""


def _open_store(folder: ResultsFolder) -> MaskStore | None:
    return MaskStore.open(folder.store) if folder.has_store else None


def is_unfinished(folder: ResultsFolder) -> bool:
    """Says whether the folder has a recording that has no complete masks yet."""
    if not parts_in(folder.recording) or DiveLog.read(folder) is None:
        return False
    store = _open_store(folder)
    return not (store and store.attributes.complete)


def readable_parts(folder: ResultsFolder) -> list[Path]:
    """Lists the recording's parts, but for any that was cut off in its first frame."""
    parts: list[Path] = []
    for path in parts_in(folder.recording):
        with suppress(InputError):
            parts += Recording([path]).paths
    return parts


def _set_aside_paths(folder: ResultsFolder) -> list[Path]:
    return sorted(folder.recording.glob(f"masks-{DIGIT * 4}.zarr"))


def _live_stores(folder: ResultsFolder) -> list[MaskStore]:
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
        folder.store.rename(folder.recording / f"masks-{last_number + 1:04d}.zarr")


def _gather_masks(folder: ResultsFolder, recording: Recording, options: RunOptions) -> tuple[RunOptions, set[int]]:
    """Writes the masks that were given and those drawn since into one folder, named by frame.

    So a single mask stays that of frame 0 whatever the pilot left out, and one for a frame that never came is no error.
    Gives the options with that folder, and the frames that were drawn.
    """
    given = UserMasks(options.mask, recording.size)
    corrections = folder.recording / CORRECTIONS
    unmatched = set(list_images(corrections) if corrections.exists() else ())
    corrected_frames: set[int] = set()
    if not given and not unmatched:
        return options, corrected_frames
    class_list = ClassList.find_in(corrections)
    last_given = max(given, default=0)
    with folder.replacing(DIVE_MASKS, overwrite=True) as staging, closing(recording.frames()) as frames:
        gathered = staging / _GATHERED_MASKS
        gathered.mkdir(parents=True)
        if class_list or given.has_class_names or len(given.classes) > 1:
            write_class_list(gathered, class_list.classes if class_list else given.classes)
        for frame in frames:
            path = gathered / f"{frame.index:05d}.png"
            if frame.index in given:
                write_mask(path, given[frame.index])
            for drawn in unmatched & {correction_path(folder, frame.time_s + error_s) for error_s in _TIME_ERRORS_S}:
                write_mask(path, read_mask_image(drawn).values)
                unmatched.remove(drawn)
                corrected_frames.add(frame.index)
            if frame.index >= last_given and not unmatched:
                break
    mask = (folder.path / _GATHERED_MASKS).absolute() if folder.holds(DIVE_MASKS) else None
    return options.model_copy(update={"mask": mask}), corrected_frames


def _with_telemetry(folder: ResultsFolder, options: RunOptions) -> RunOptions:
    options = options.updated(video_start=options.video_start or started_at(folder.recording))
    path = folder.recording / TELEMETRY
    if path.exists():
        try:
            read_log(path)
            return options.updated(nav=[*options.nav, path])
        except InputError as error:
            log.warning("%s", error)
    return options


def _prepare_inputs(folder: ResultsFolder, parts: list[Path], options: RunOptions) -> RunInputs:
    options, corrected_frames = _gather_masks(folder, Recording(parts, one_clock=True), options)
    inputs = RunInputs.prepare(parts, _with_telemetry(folder, options), one_clock=True)
    return replace(inputs, corrected_frames=frozenset(corrected_frames))


def _finish_without_given_masks(
    folder: ResultsFolder, parts: list[Path], options: RunOptions, disagreement: Disagreement, progress: Progress
) -> Results:
    """Makes every mask anew, since the live ones learned from a mask that contradicts the model.

    A dive must end in results, so that mask is neither asked about nor guessed at.
    """
    inputs = _prepare_inputs(folder, parts, options.model_copy(update={"mask": None}))
    results = run_stages(inputs, folder, overwrite=True, progress=progress)
    log.warning(
        "%s was left out of the results, since the mask of frame %d contradicts the model. %s. %s To use it, give it "
        "to `streamvos run` on the parts in %s, with `--mask-is complete` or `--mask-is partial`.",
        options.mask,
        disagreement.frame,
        disagreement.cause,
        show_disagreement(disagreement, inputs, folder),
        folder.recording,
    )
    return results


def finish_masks(folder: ResultsFolder, progress: Progress, **survey: Any) -> Results:
    """Makes all of a dive's results but the 3D model. The caller holds the folder's lock."""
    dive = DiveLog.read(folder)
    parts = readable_parts(folder)
    if dive is None or not parts:
        raise InputError(f"{folder.path}: no video arrived, so there are no results. Check the sender and the address.")
    set_live_masks_aside(folder)
    options = dive.trimmed(dive.relocated_options(folder)).updated(no_3d=True, **survey)
    inputs = _prepare_inputs(folder, parts, options)
    live_stores = _live_stores(folder)
    source = LiveMasks(live_stores) if live_stores else PROPAGATE_ALL
    try:
        results = run_stages(inputs, folder, overwrite=True, progress=progress, source=source)
    except ContradictedMaskError as error:
        results = _finish_without_given_masks(folder, parts, options, error.disagreements[0], progress)
    for store in live_stores:
        files = FileGroup("live masks", store_patterns(store.path.name))
        remove_files(folder.recording, files.existing(folder.recording))
    return results


def finish_dive(path: Path, progress: Progress, **survey: Any) -> None:
    """Finishes the masks of a dive that was cut off before its results were made. Any other folder is left alone."""
    folder = ResultsFolder(path)
    if is_unfinished(folder):
        with folder.locked():
            finish_masks(folder, progress, **survey)
