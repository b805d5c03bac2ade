"""dive.json: what was asked for and what the pilot marked. With the recording, it is all that finishing needs."""

import logging
from itertools import pairwise
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from streamvos.config.run_options import RunOptions
from streamvos.core.json_records import read_record, write_record
from streamvos.core.paths import candidate_locations, with_forward_slashes
from streamvos.store.results_folder import ResultsFolder

log = logging.getLogger("streamvos")
_FILE = "dive.json"
TELEMETRY = "navigation.tlog"
CORRECTIONS = "corrections"
"""Masks that were drawn during the dive, named by their frame's time in milliseconds."""


def _relocate(stored: Path, folder: ResultsFolder) -> Path:
    found = next(iter(candidate_locations(stored, folder.path)), stored)
    if found != stored:
        log.info("Using %s, since %s has moved.", found, stored.name)
    return found


class DiveLog(BaseModel):
    """The options of a dive, and its marked transects."""

    format_version: Literal[1] = 1
    source: str
    options: RunOptions
    transects_s: list[tuple[float, float | None]] = []
    """Start and end on the recording's clock. The last may still be open."""

    @classmethod
    def read(cls, folder: ResultsFolder) -> Self | None:
        """Reads the folder's log, if it has one."""
        return read_record(cls, folder.recording / _FILE, "Use `streamvos run` on the recording's parts.")

    def write(self, folder: ResultsFolder) -> None:
        """Saves the log durably."""
        folder.recording.mkdir(exist_ok=True)
        write_record(self, folder.recording / _FILE)

    @property
    def in_transect(self) -> bool:
        """Whether a transect has been started and not ended."""
        return bool(self.transects_s) and self.transects_s[-1][1] is None

    def mark(self, starting: bool, time_s: float) -> None:
        """Starts or ends a transect. One of no length is dropped."""
        if starting and not self.in_transect:
            self.transects_s.append((time_s, None))
        elif self.in_transect and not starting:
            start_s, _ = self.transects_s.pop()
            if time_s > start_s:
                self.transects_s.append((start_s, time_s))

    def relocated_options(self, folder: ResultsFolder) -> RunOptions:
        """Gives the options with the paths that their files have now, in case the trip's folder has moved."""
        options = self.options
        files = {name: getattr(options, name) for name in ("mask", "ignore", "config", "intrinsics")}
        moved = {name: _relocate(path, folder) for name, path in files.items() if path}
        model = Path(with_forward_slashes(options.model))
        if len(model.parts) > 2 or model.is_absolute():  # a built-in name or a hub id has at most two parts
            moved["model"] = _relocate(model, folder)
        return options.updated(nav=[_relocate(path, folder) for path in options.nav], **moved)

    def trimmed(self, options: RunOptions) -> RunOptions:
        """Leaves out all but the marked transects, if there are any."""
        if not self.transects_s:
            return options
        stretches: list[tuple[float, float | None]] = [(0.0, 0.0), *self.transects_s]
        between = [(end, start) for (_, end), (start, _) in pairwise(stretches) if end is not None and end < start]
        ends = [end for end in (options.end, self.transects_s[-1][1]) if end]
        return options.updated(skip=[*options.skip, *between], end=min(ends, default=None))


def correction_path(folder: ResultsFolder, time_s: float) -> Path:
    """Gives the file of the mask that was drawn on the frame at this time."""
    return folder.recording / CORRECTIONS / f"{round(time_s * 1000):09d}.png"
