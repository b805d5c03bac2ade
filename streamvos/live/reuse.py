"""Masks that were made while the dive was live, found again by their time so that they need not be made twice."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from streamvos.core.classes import MaskClass
from streamvos.core.types import Array, Size
from streamvos.store.reader import MaskStore

# Where analysis kept up for fewer frames than this in a row, making them again costs less than a keyframe each side.
_MIN_RUN = 12


@dataclass(frozen=True)
class StoredMask:
    frame: int
    motion: Array
    confidence: float
    novelty: float
    keyframe: bool
    damaged: bool
    _store: MaskStore = field(repr=False)
    _row: int
    labelled: bool = False
    checkpoint: None = None

    def draw(self) -> tuple[Array, Array]:
        return np.asarray(self._store.masks[self._row]), np.asarray(self._store.seabed[self._row])


def _key(time_s: float) -> int:
    return round(time_s * 1000 + 0.137)  # frame times are often whole or half milliseconds, but never this


class EarlierMasks:
    def __init__(self, stores: Sequence[MaskStore], size: Size, classes: Sequence[MaskClass]) -> None:
        self._rows: dict[int, tuple[MaskStore, int]] = {}
        for store in (s for s in stores if s.size == size and s.attributes.classes == list(classes)):
            runs = np.cumsum(np.diff(store.frames, prepend=-2) != 1)
            for row in np.flatnonzero(np.bincount(runs)[runs] >= _MIN_RUN).tolist():
                self._rows[_key(store.series.time_s[row])] = store, row

    def find(self, frame: int, time_s: float, time_before_s: float | None) -> StoredMask | None:
        """A row holds the motion since the row before, so that must be the frame before too."""
        if not self._rows or (found := self._rows.get(_key(time_s))) is None:
            return None
        (store, row), series = found, found[0].series
        if time_before_s is not None and (row == 0 or _key(series.time_s[row - 1]) != _key(time_before_s)):
            return None
        columns = series.motion, series.confidence, series.novelty, series.keyframe, series.damaged
        motion, confidence, novelty, keyframe, damaged = (column[row] for column in columns)
        return StoredMask(frame, motion, confidence, novelty, keyframe, damaged, store, row)
