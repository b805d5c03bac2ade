"""Masks that were made while the dive was live, found again by their time so that they need not be made twice."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from streamvos.core.types import Array
from streamvos.pipeline.mask_source import MaskSource, TimedPropagation
from streamvos.store.dive_log import list_corrections
from streamvos.store.reader import MaskStore
from streamvos.store.writer import TimedMask
from streamvos.video.frames import Frame

# Where analysis kept up for fewer frames than this in a row, making them again costs less than a keyframe each side.
_MIN_RUN_FRAMES = 12


@dataclass(frozen=True)
class _StoredMask:
    frame: int
    motion: Array
    confidence: float
    novelty: float
    doubt: Array
    keyframe: bool
    damaged: bool
    store: MaskStore = field(repr=False)
    row: int
    labelled: bool = False
    checkpoint: None = None

    def draw(self) -> tuple[Array, Array]:
        return np.asarray(self.store.masks[self.row]), np.asarray(self.store.seabed[self.row])


def _time_key(time_s: float) -> int:
    return round(time_s * 1000 + 0.137)  # frame times are often whole or half milliseconds, but never this


class _RowsByTime:
    def __init__(self, stores: Iterable[MaskStore]) -> None:
        self._rows: dict[int, tuple[MaskStore, int]] = {}
        for store in stores:
            run_ids = np.cumsum(np.diff(store.frames, prepend=-2) != 1)
            run_lengths = np.bincount(run_ids)[run_ids]
            for row in np.flatnonzero(run_lengths >= _MIN_RUN_FRAMES).tolist():
                self._rows[_time_key(store.series.time_s[row])] = store, row

    def find(self, frame: Frame, previous: Frame | None) -> _StoredMask | None:
        """A row holds the motion since the row before, so that must be the frame before too."""
        found = self._rows.get(_time_key(frame.time_s))
        if found is None or (previous is None and frame.index > 0):
            return None
        store, row = found
        series = store.series
        if previous and (row == 0 or _time_key(series.time_s[row - 1]) != _time_key(previous.time_s)):
            return None
        return _StoredMask(
            frame=frame.index,
            motion=series.motion[row],
            confidence=series.confidence[row],
            novelty=series.novelty[row],
            doubt=series.doubt[row],
            keyframe=series.keyframe[row],
            damaged=series.damaged[row],
            store=store,
            row=row,
        )


def _combined_statistics(stores: Sequence[MaskStore]) -> dict[str, int | None] | None:
    """Adds up the counts of each time that the dive was started. The delays are those of the last."""
    combined: dict[str, int | None] = {}
    for store in stores:
        for key, value in (store.attributes.live or {}).items():
            is_count = not key.startswith("delay")
            combined[key] = (combined.get(key) or 0) + (value or 0) if is_count else value
    return combined or None


class LiveMasks(MaskSource):
    """Keeps the masks that frames got during the dive, and propagates only the rest."""

    propagates_every_frame = False

    def __init__(self, stores: Sequence[MaskStore]) -> None:
        """There is a store for each time that the dive was started or carried on."""
        self._stores = stores
        self.live_statistics = _combined_statistics(stores)

    def _compatible_stores(self, propagation: TimedPropagation) -> list[MaskStore]:
        """Lists the stores whose masks were made as these results say that theirs are.

        A run learns from every labelled frame before its first mask, and the live view only as they come. So after a
        correction, or with a mask for any frame but the first, every mask is made again.
        """
        inputs = propagation.inputs
        if max(inputs.masks, default=0) > 0 or (inputs.recording.dive and list_corrections(inputs.recording.dive)):
            return []
        return [
            store
            for store in self._stores
            if store.size == inputs.recording.size
            and store.attributes.classes == list(propagation.propagator.classes)
            and store.attributes.provenance.masks == inputs.provenance
            and (store.attributes.model.user_masks is not None) == bool(inputs.masks)
        ]

    def masks(self, frames: Iterable[Frame], propagation: TimedPropagation) -> Iterator[TimedMask]:
        """Yields each frame's final mask, in order."""
        rows = _RowsByTime(self._compatible_stores(propagation))
        previous: Frame | None = None
        previous_was_reused = False
        for frame in frames:
            if previous and previous.index != frame.index - 1:
                previous = None
            stored = None if frame.index in propagation.inputs.masks else rows.find(frame, previous)
            if stored:
                yield from propagation.finish()
                yield TimedMask(frame.time_s, stored)
            else:
                if previous and previous_was_reused:
                    yield from propagation.prime(previous)
                yield from propagation.feed(frame)
            previous = frame
            previous_was_reused = stored is not None
        yield from propagation.finish()
