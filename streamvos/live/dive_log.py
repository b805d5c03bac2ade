"""dive.json: what was asked for and what the pilot marked. With the recording, it is all that finishing needs."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from streamvos.config.run_options import RunOptions
from streamvos.core.json_records import read_record, write_record
from streamvos.store.results_folder import ResultsFolder

_FILE = "dive.json"
TELEMETRY = "navigation.tlog"
CORRECTIONS = "corrections"
"""Masks that were drawn during the dive, named by their frame's time in milliseconds."""


class DiveLog(BaseModel):
    format_version: Literal[1] = 1
    source: str
    options: RunOptions
    transects_s: list[tuple[float, float | None]] = []
    """Start and end on the recording's clock. The last may still be open."""

    @classmethod
    def read(cls, folder: ResultsFolder) -> Self | None:
        return read_record(cls, folder.recording / _FILE, "Use `streamvos run` on the recording's parts.")

    def write(self, folder: ResultsFolder) -> None:
        folder.recording.mkdir(exist_ok=True)
        write_record(self, folder.recording / _FILE)

    @property
    def in_transect(self) -> bool:
        return bool(self.transects_s) and self.transects_s[-1][1] is None

    def mark(self, starting: bool, time_s: float) -> None:
        if starting and not self.in_transect:
            self.transects_s.append((time_s, None))
        elif self.in_transect and not starting:
            start_s, _ = self.transects_s.pop()
            self.transects_s += [(start_s, time_s)] if time_s > start_s else []

    def trimmed(self, options: RunOptions) -> RunOptions:
        """Once the pilot has marked any transect, all else is left out."""
        if not self.transects_s:
            return options
        ends = [0.0, *(end for _, end in self.transects_s)]
        between = [
            (end, start)
            for end, (start, _) in zip(ends, self.transects_s, strict=False)
            if end is not None and end < start
        ]
        return options.updated(
            skip=[*options.skip, *between], end=min(filter(None, (options.end, ends[-1])), default=None)
        )


def correction_path(folder: ResultsFolder, time_s: float) -> Path:
    return folder.recording / CORRECTIONS / f"{round(time_s * 1000):09d}.png"
