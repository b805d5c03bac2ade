"""Undo and redo for one frame's label. The steps are kept on disk, so they outlast the command."""

import gzip
import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field

from streamvos.core.atomic_files import atomic_write
from streamvos.core.json_records import read_record, write_record
from streamvos.core.types import Array
from streamvos.labelling.class_edits import ClassRemoval, renumber

_MAX_STEPS = 200
_SUFFIX = ".npy.gz"


def labels_digest(labels: Array) -> str:
    """Fingerprints labels by their pixels."""
    return hashlib.sha256(np.ascontiguousarray(labels)).hexdigest()[:20]


class _Step(BaseModel):
    digest: str | None = Field(pattern="^[0-9a-f]+$")
    """Names the file of its labels. None if the frame had no label."""
    removals: int
    """How many classes had been removed by then."""


class _Steps(BaseModel):
    format_version: Literal[1] = 1
    steps: list[_Step] = []
    """Oldest first."""
    position: int = -1


@dataclass(frozen=True)
class LabelFile:
    """Where a frame's label and its history are kept."""

    read: Callable[[], Array | None]
    write: Callable[[Array | None], None]
    """None removes the label."""
    history_folder: Path
    removals: Callable[[], Sequence[ClassRemoval]] = tuple
    """Gives the classes that have been removed so far, in order."""


class History:
    """A frame's label as it is on disk now, with the steps before and after it. Make a new one after each change.

    The label's own file has the last word. If it is not as the history left it, because another program changed it or a
    kill came between the two writes, it counts as the newest step.
    """

    def __init__(self, file: LabelFile) -> None:
        self._file = file
        self._record_path = file.history_folder / "steps.json"
        self._removals = file.removals()
        self.labels = file.read()
        """None if the frame has no label."""
        record = (
            read_record(_Steps, self._record_path, "Upgrade streamvos or, if it is damaged, delete it.") or _Steps()
        )
        self._steps = record.steps
        self._position = record.position
        self._is_recorded = bool(self._steps) and self._is_current(self._steps[self._position])
        if not self._is_recorded:
            self._steps = [*self._steps[: self._position + 1], self._current_step]
            self._position += 1

    @property
    def version(self) -> str:
        """Changes with the label, and with each undo and redo."""
        return f"{self._current_step.digest}-{self._position}-{len(self._steps)}"

    @property
    def can_undo(self) -> bool:
        """Whether there is an earlier step."""
        return self._position > 0

    @property
    def can_redo(self) -> bool:
        """Whether there is a later step."""
        return self._position < len(self._steps) - 1

    def commit(self, labels: Array | None) -> None:
        """Saves new labels, or removes the label. What could have been redone is lost."""
        step = self._step_of(labels)
        if step == self._current_step:
            return
        steps = [*self._steps[: self._position + 1], step][-_MAX_STEPS:]
        self._change(labels, steps, len(steps) - 1)

    def undo(self) -> None:
        """Goes back one step, if there is one."""
        if self.can_undo:
            self._change(self._read(self._steps[self._position - 1]), self._steps, self._position - 1)

    def redo(self) -> None:
        """Goes forward one step, if there is one."""
        if self.can_redo:
            self._change(self._read(self._steps[self._position + 1]), self._steps, self._position + 1)

    @cached_property
    def _current_step(self) -> _Step:
        return self._step_of(self.labels)

    def _step_of(self, labels: Array | None) -> _Step:
        return _Step(digest=None if labels is None else labels_digest(labels), removals=len(self._removals))

    def _is_current(self, step: _Step) -> bool:
        if step.removals != len(self._removals):
            step = self._step_of(self._read(step))
        return step == self._current_step

    def _path(self, step: _Step) -> Path:
        return self._file.history_folder / f"{step.digest}{_SUFFIX}"

    def _read(self, step: _Step) -> Array | None:
        if step.digest is None:
            return None
        with gzip.open(self._path(step)) as file:
            return renumber(np.load(file), self._removals[step.removals :])

    def _keep(self, labels: Array | None, step: _Step) -> None:
        if labels is None or self._path(step).exists():
            return
        with atomic_write(self._path(step), durable=True) as partial, gzip.open(partial, "wb", compresslevel=1) as file:
            np.save(file, labels)

    def _record(self, labels: Array | None, steps: list[_Step], position: int) -> None:
        """Writes the history, in which `labels` are the step at `position`."""
        self._file.history_folder.mkdir(parents=True, exist_ok=True)
        self._keep(labels, steps[position])
        write_record(_Steps(steps=steps, position=position), self._record_path)
        for unused in set(self._file.history_folder.glob(f"*{_SUFFIX}")) - set(map(self._path, steps)):
            unused.unlink()

    def _change(self, labels: Array | None, steps: list[_Step], position: int) -> None:
        """Replaces the label only once it is in the history, so that a kill at any point loses no step."""
        if not self._is_recorded:
            self._record(self.labels, self._steps, self._position)
        self._file.write(labels)
        self._record(labels, steps, position)
