"""What a dive's recording brings to a run besides its video: the pilot's corrections and the vehicle's navigation."""

import filecmp
import logging
from pathlib import Path

from streamvos.config.run_options import RunOptions
from streamvos.core.errors import InputError
from streamvos.formats.masks.mask_set import MaskSource
from streamvos.formats.masks.user_masks import find_sidecar_masks
from streamvos.pipeline.navigation import check_navigation
from streamvos.store.dive_log import GATHERED_MASKS, TELEMETRY, DiveLog, list_corrections
from streamvos.store.file_groups import DRAWN_LABELS
from streamvos.store.output_folder import OutputFolder
from streamvos.video.recording import Recording, readable_parts

log = logging.getLogger("streamvos")


def is_drawn_in_editor(mask: MaskSource) -> bool:
    """Says whether a mask was saved in the editor, by `label` or during a dive, and not changed since."""
    if not isinstance(mask, Path):
        return False
    if mask.parent.name != GATHERED_MASKS:
        return OutputFolder(mask.parent).owns(DRAWN_LABELS, mask.name)
    corrections = list_corrections(mask.parent.parent)
    is_correction = any(filecmp.cmp(mask, correction, shallow=False) for correction in corrections)
    return is_correction or OutputFolder(mask.parent).owns(DRAWN_LABELS, mask.name)


def _with_dive_masks(options: RunOptions, recording: Recording, dive: Path) -> RunOptions:
    """Adds the masks that the dive's own results learned from. It never leaves a correction out unasked."""
    gathered = dive / GATHERED_MASKS
    if not gathered.is_dir():
        if list_corrections(dive):
            raise InputError(
                f"{dive}: the pilot's corrections are matched to their frames when the dive is finished. "
                f"Run `streamvos reconstruct` on {dive.parent} first, or choose other masks with --mask."
            )
        return options
    if list(recording.paths) != readable_parts(dive):
        raise InputError(
            f"{recording.paths[0]}: is only part of a dive whose masks are numbered by the whole. "
            f"Pass {dive} with --start and --end, or choose other masks with --mask."
        )
    if labels := find_sidecar_masks(recording.paths[0]):
        raise InputError(f"{dive}: holds both {labels.name} and {GATHERED_MASKS}. Choose one with --mask.")
    dive_log = DiveLog.read(dive)
    return options.updated(mask=gathered, mask_is=options.mask_is or (dive_log and dive_log.options.mask_is))


def with_telemetry(options: RunOptions, recording: Recording) -> RunOptions:
    """Adds the MAVLink that was logged during a dive, if it can be used. It is on the same clock as the video."""
    if recording.dive is None or not (path := recording.dive / TELEMETRY).exists():
        return options
    if options.nav and (options.nav_offset_s or options.video_start):
        log.info("%s is left out, since the other logs are on another clock.", path)
        return options
    logged = options.updated(
        nav=[*options.nav, path],
        nav_offset_s=None if options.nav else options.nav_offset_s or 0,
        video_start=options.video_start or recording.filmed,
    )
    try:
        check_navigation(logged.survey, recording)
    except InputError as error:
        log.warning("The vehicle's navigation is left out. %s", error)
        return options
    return logged


def with_dive_files(options: RunOptions, recording: Recording) -> RunOptions:
    """Gives a dive's recording its own masks, navigation and `--ignore`, unless others were given."""
    if recording.dive is None:
        return options
    if options.ignore is None and (dive_log := DiveLog.read(recording.dive)):
        options = options.updated(ignore=dive_log.relocated_options(recording.dive).ignore)
    if options.mask is None:
        options = _with_dive_masks(options, recording, recording.dive)
    if not options.nav:
        options = with_telemetry(options, recording)
    return options.updated(video_start=options.video_start or recording.filmed)
