"""What the pilot's view must get back after a crash: its curve, and the frames that it has learned from.

The results need neither, so a disk that fails here stops nothing.
"""

import json
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from streamvos.core.atomic_files import atomic_write
from streamvos.core.classes import MaskClass
from streamvos.core.images import ArrayPicture, Picture
from streamvos.core.types import Array
from streamvos.store.cover_interval import CoverEstimate
from streamvos.store.results_folder import ResultsFolder

CurvePoint = list[float | None]
"""The time, the cover if it has a figure, and its limits if it has any."""
_CURVE_STEP_S = 0.4
_CURVE_POINTS = 750


def memory_folder(folder: ResultsFolder) -> Path:
    """Gives the hidden folder that holds all this until the dive is finished."""
    return folder.scratch("live")


class CoverCurve:
    """The cover over the last minutes, with a line of JSON on disk for each point."""

    def __init__(self, folder: ResultsFolder) -> None:
        self._path = memory_folder(folder) / "curve.jsonl"
        self._points: deque[CurvePoint] = deque(maxlen=_CURVE_POINTS)
        self._next_time_s = -np.inf
        self._lock = threading.Lock()
        with suppress(OSError):
            for line in self._path.read_bytes().splitlines()[-_CURVE_POINTS:]:
                with suppress(ValueError):  # a crash cut it off
                    self._points.append(json.loads(line))

    def add(self, time_s: float, cover: CoverEstimate | None) -> None:
        """Adds a point, unless the last is too recent."""
        if time_s < self._next_time_s:
            return
        self._next_time_s = time_s + _CURVE_STEP_S
        point: CurvePoint = [time_s, cover.cover_pct, *cover.ci95_pct] if cover else [time_s, None]
        with self._lock:
            self._points.append(point)
        with suppress(OSError):
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("a") as file:
                file.write(f"\n{json.dumps(point)}")

    def points(self) -> list[CurvePoint]:
        """Lists the points in order of time. It may be called from any thread."""
        with self._lock:
            return list(self._points)


class SupportFrames:
    """The labelled frames that the view has learned from, with their pictures, which are slow to find again."""

    def __init__(self, folder: ResultsFolder, classes: Sequence[MaskClass]) -> None:
        self._folder = memory_folder(folder)
        self._class_names = [mask_class.name for mask_class in classes]

    def save(self, time_s: float, picture: Picture, labels: Array) -> None:
        """Keeps a frame, in place of any earlier labels of it."""
        with suppress(OSError):
            self._folder.mkdir(exist_ok=True)
            with atomic_write(self._folder / f"support-{round(time_s * 1000):09d}.npz") as partial:
                np.savez(partial, rgb=picture.rgb(), labels=labels, classes=self._class_names)

    def load(self) -> Iterator[tuple[Picture, Array]]:
        """Yields those that were labelled with the same classes, in order of time."""
        for path in sorted(self._folder.glob("support-*.npz")):
            with suppress(OSError, ValueError, EOFError, BadZipFile), np.load(path) as saved:
                if saved["classes"].tolist() == self._class_names:
                    yield ArrayPicture(saved["rgb"]), saved["labels"]
