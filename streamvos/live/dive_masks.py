"""Gathers the masks that were given for a dive and those drawn during it, as a folder that any run can read."""

import logging
import shutil
from contextlib import closing
from pathlib import Path

from streamvos.formats.class_list import ClassList, write_class_list
from streamvos.formats.masks.mask_image import write_mask
from streamvos.formats.masks.user_masks import UserMasks
from streamvos.store.dive_log import CORRECTIONS, GATHERED_MASKS, correction_path, list_corrections
from streamvos.store.file_groups import DIVE_MASKS
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")
_TIME_ERRORS_S = (-0.001, 0, 0.001)
"""A frame's time in the recording can round to another millisecond than its time in the live view."""


def _write_by_frame(folder: ResultsFolder, recording: Recording, given: UserMasks, gathered: Path) -> None:
    unmatched = set(list_corrections(folder.recording))
    class_list = ClassList.find_in(folder.recording / CORRECTIONS)
    gathered.mkdir(parents=True)
    if class_list or given.has_class_names or len(given.classes) > 1:
        write_class_list(gathered, class_list.classes if class_list else given.classes)
    last_given = max(given, default=0)
    with closing(recording.frames()) as frames:
        for frame in frames:
            path = gathered / f"{frame.index:05d}.png"
            if frame.index in given:
                write_mask(path, given[frame.index])
            near = {correction_path(folder.recording, frame.time_s + error_s) for error_s in _TIME_ERRORS_S}
            for drawn in unmatched & near:
                shutil.copyfile(drawn, path)  # byte for byte, which is how a run knows that it was drawn
                unmatched.remove(drawn)
            if frame.index >= last_given and not unmatched:
                break
    for drawn in sorted(unmatched):
        log.warning("%s is left out, since the frame that it was drawn on is not in the recording.", drawn)


def gather_masks(folder: ResultsFolder, recording: Recording, given_path: Path | None) -> None:
    """Writes the masks into the recording's folder, named by frame, in place of any gathered before.

    So a single mask stays that of frame 0 whatever the pilot left out, and one for a frame that never came is no error.
    """
    given = UserMasks(given_path, recording.size)
    with folder.replacing(DIVE_MASKS, overwrite=True) as staging:
        if given or list_corrections(folder.recording):
            _write_by_frame(folder, recording, given, ResultsFolder(staging).recording / GATHERED_MASKS)
