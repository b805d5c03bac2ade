"""Carries a correction to the frames around it by optical flow alone, which takes seconds and no model."""

import logging
import threading
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

import cv2
import numpy as np

from streamvos.config.tuning.labelling import NEARBY
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import size_of, to_grey
from streamvos.core.optical_flow import (
    DenseFlow,
    compose_maps,
    identity_map,
    in_bounds,
    local_ncc,
    normalise_local_contrast,
    remap,
)
from streamvos.core.types import Array
from streamvos.segmentation.flow_frame import motion_grid
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")
_CORRECTIONS_KEPT = 16
"""Each takes up to 25 MB."""


def _shows_same_seabed(grey: Array, source: Array, to_source: Array) -> bool:
    overlap = in_bounds(to_source, size_of(source))
    if overlap.mean() < NEARBY.min_overlap:
        return False
    return bool(local_ncc(grey, remap(source, to_source), NEARBY.window_px)[overlap].mean() >= NEARBY.min_ncc)


def _maps_to(source: Array, others: Iterable[tuple[int, Array]]) -> Iterator[tuple[int, Array]]:
    """Chains flow from frames that lead away from the source back to it, for as long as they show its seabed."""
    flow = DenseFlow()
    previous = source
    to_source = identity_map(size_of(source))
    for frame, grey in others:
        guesses = (compose_maps(step, to_source) for step in flow.candidates(grey, previous))
        refined = (flow.refine(grey, source, guess) for guess in guesses)
        found = next((candidate for candidate in refined if _shows_same_seabed(grey, source, candidate)), None)
        if found is None:
            return
        previous = grey
        to_source = found
        yield frame, to_source


class NearbyFrames:
    """Finds, on a thread, how the frames around each corrected one map onto it. Its label can then change freely."""

    def __init__(self, recording: Recording) -> None:
        self.grid = motion_grid(recording.size, NEARBY.pixels)
        self._recording = recording
        self._shifts: dict[int, dict[int, Array]] = {}
        """By corrected frame, oldest first, and by frame: float16 displacements on the grid."""
        self._worker = ThreadPoolExecutor(1)
        self._closed = threading.Event()

    def follow(self, source: int) -> Future[None] | None:
        """Starts to follow the seabed of a corrected frame. None if that has been done."""
        if source in self._shifts:
            return None
        shifts = {source: np.zeros((*self.grid[::-1], 2), np.float16)}
        self._shifts = dict([*self._shifts.items(), (source, shifts)][-_CORRECTIONS_KEPT:])
        return self._worker.submit(self._follow, source, shifts)

    def reach(self) -> dict[int, list[int]]:
        """Lists the frames that each corrected one can be carried to so far, itself among them."""
        return {source: list(shifts) for source, shifts in self._shifts.items()}

    def carry(self, labels: Array, source: int, frame: int) -> Array:
        """Warps a corrected frame's labels, of any size, onto another. What it does not show is UNLABELLED."""
        shifts = self._shifts.get(source, {}).get(frame)
        if shifts is None:
            return np.full_like(labels, UNLABELLED)
        width, height = size_of(labels)
        positions = cv2.resize(shifts * np.divide((width, height), self.grid, dtype=np.float32), (width, height))
        positions[..., 0] += np.arange(width, dtype=np.float32)
        positions[..., 1] += np.arange(height, dtype=np.float32)[:, None]
        return cv2.remap(labels, positions, None, cv2.INTER_NEAREST, borderValue=(UNLABELLED,))

    def close(self) -> None:
        """Ends the thread."""
        self._closed.set()
        self._worker.shutdown(cancel_futures=True)

    def _greys(self, frames: range) -> Generator[tuple[int, Array]]:
        for frame in self._recording.frames_at(frames):
            if self._closed.is_set():
                return
            yield frame.index, normalise_local_contrast(to_grey(frame.picture.rgb(self.grid)))

    def _follow(self, source: int, shifts: dict[int, Array]) -> None:
        def keep(source_grey: Array, others: Iterable[tuple[int, Array]]) -> None:
            for frame, to_source in _maps_to(source_grey, others):
                shifts[frame] = (to_source - identity_map(self.grid)).astype(np.float16)

        reach = NEARBY.reach_photos if self._recording.photos else NEARBY.reach_frames
        try:
            with closing(self._greys(range(max(0, source - reach), source + reach + 1))) as greys:
                earlier: list[tuple[int, Array]] = []
                for frame, grey in greys:
                    if frame == source:
                        keep(grey, reversed(earlier))
                        keep(grey, greys)
                        break
                    earlier.append((frame, grey))
        except Exception:
            log.exception("The correction of frame %d could not be carried to the frames around it.", source)
