"""dive.json: what was asked for and what the pilot marked. With the recording, it is all that finishing needs."""

import itertools
import logging
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, model_validator

from streamvos.config.run_options import RunOptions
from streamvos.config.tuning.video import VIDEO
from streamvos.core.errors import InputError
from streamvos.core.json_records import read_record, write_record
from streamvos.core.paths import candidate_locations, with_forward_slashes

log = logging.getLogger("streamvos")
_FILE = "dive.json"
TELEMETRY = "navigation.tlog"
CORRECTIONS = "corrections"
"""Masks that were drawn during the dive, named by their frame's time in milliseconds."""
GATHERED_MASKS = "recording.masks"
"""Those and the masks that were given, named by frame. Finishing a dive writes it."""


def _relocate(stored: Path, recording: Path) -> Path:
    found = next(iter(candidate_locations(stored, recording.parent)), stored)
    if found != stored:
        log.info("Using %s, since %s has moved.", found, stored.name)
    return found


def _default_name(number: int) -> str:
    return f"Transect {number}"


class MarkedTransect(BaseModel):
    """A stretch that the pilot marked, in seconds on the dive's clock."""

    model_config = ConfigDict(frozen=True)

    name: str
    start_s: float
    end_s: float | None = None
    """None while it is open. In a dive that was cut off, it then runs to the last frame."""

    @property
    def is_slip(self) -> bool:
        """Whether End followed Start too soon for either to be meant."""
        return self.end_s is not None and self.end_s - self.start_s < VIDEO.dive_clock.min_transect_s

    def trimmed(self, options: RunOptions) -> RunOptions:
        """Narrows the options to this transect."""
        end_s = min(filter(None, (options.end, self.end_s)), default=None)
        return options.updated(start=max(options.start or 0, self.start_s) or None, end=end_s)


class DiveLog(BaseModel):
    """The options of a dive, and its marked transects."""

    format_version: Literal[2] = 2
    source: str
    options: RunOptions
    transects: list[MarkedTransect] = []
    """In order. Only the last may be open."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        if not isinstance(stored, dict) or stored.get("format_version") != 1:
            return stored
        transects = [
            {"name": _default_name(number), "start_s": start_s, "end_s": end_s}
            for number, (start_s, end_s) in enumerate(stored.get("transects_s", ()), 1)
        ]
        return stored | {"format_version": 2, "transects": transects}

    @classmethod
    def read(cls, recording: Path) -> Self | None:
        """Reads the log in a recording's folder, if it has one."""
        return read_record(cls, recording / _FILE, "Upgrade streamvos, or use `streamvos run` on the recording.")

    def write(self, recording: Path) -> None:
        """Saves the log durably."""
        recording.mkdir(exist_ok=True)
        write_record(self, recording / _FILE)

    @property
    def in_transect(self) -> bool:
        """Whether a transect has been started and not ended."""
        return bool(self.transects) and self.transects[-1].end_s is None

    @property
    def counted(self) -> list[MarkedTransect]:
        """The transects that get results."""
        return [transect for transect in self.transects if not transect.is_slip]

    @property
    def marks_s(self) -> list[float]:
        """The time of each Start and End, in order."""
        times_s = (time_s for transect in self.transects for time_s in (transect.start_s, transect.end_s))
        return [time_s for time_s in times_s if time_s is not None]

    def start_transect(self, time_s: float) -> None:
        """Starts a transect, unless one is open."""
        if self.in_transect:
            return
        taken = {transect.name.casefold() for transect in self.transects}
        names = map(_default_name, itertools.count(len(self.transects) + 1))
        name = next(name for name in names if name.casefold() not in taken)
        self.transects.append(MarkedTransect(name=name, start_s=max([time_s, *self.marks_s])))

    def end_transect(self, time_s: float) -> None:
        """Ends the open transect, if there is one."""
        if self.in_transect:
            self._change(-1, end_s=max(time_s, self.transects[-1].start_s))

    def take_back(self, mark_s: float) -> None:
        """Undoes the last Start or End. Its time must be given, so that a second click or tab undoes no other."""
        if self.marks_s[-1:] != [mark_s]:
            raise InputError("That is no longer the last mark, so nothing was taken back.")
        if self.in_transect:
            self.transects.pop()
        else:
            self._change(-1, end_s=None)

    def rename(self, start_s: float, name: str) -> None:
        """Names the transect that starts at this time."""
        index = next((index for index, each in enumerate(self.transects) if each.start_s == start_s), None)
        if index is None:
            raise InputError("That transect has been taken back.")
        name = " ".join(name.split())
        others = {each.name.casefold() for each in self.transects if each is not self.transects[index]}
        if not name or name.casefold() in others:
            raise InputError("Each transect needs a name of its own.")
        self._change(index, name=name)

    def _change(self, index: int, **changes: Any) -> None:
        self.transects[index] = self.transects[index].model_copy(update=changes)

    def relocated_options(self, recording: Path) -> RunOptions:
        """Gives the options with the paths that their files have now, in case the trip's folder has moved."""
        options = self.options
        moved: dict[str, Any] = {}
        for name, value in options:
            if isinstance(value, Path):
                moved[name] = _relocate(value, recording)
            elif isinstance(value, tuple) and all(isinstance(each, Path) for each in value):
                moved[name] = [_relocate(path, recording) for path in value]
        model = Path(with_forward_slashes(options.model))
        if len(model.parts) > 2 or model.is_absolute():  # a built-in name or a hub id has at most two parts
            moved["model"] = _relocate(model, recording)
        return options.updated(**moved)


def marked_transects(recording: Path) -> list[MarkedTransect]:
    """Lists the transects that count in a dive's recording. Empty if the pilot marked none."""
    dive = DiveLog.read(recording)
    return dive.counted if dive else []


def correction_path(recording: Path, time_s: float) -> Path:
    """Gives the file of the mask that was drawn on the frame at this time."""
    return recording / CORRECTIONS / f"{round(time_s * 1000):09d}.png"


def list_corrections(recording: Path) -> list[Path]:
    """Lists the masks that were drawn during the dive, in order of time."""
    return sorted((recording / CORRECTIONS).glob("[0-9]*.png"))
