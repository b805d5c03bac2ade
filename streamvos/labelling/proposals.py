"""The masks of frames that have no label: those propagated so far, with later corrections carried over them."""

import shutil
import tempfile
import threading
import weakref
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import numpy as np

from streamvos.config.run_options import RunOptions
from streamvos.core.classes import NOT_SEABED, UNLABELLED, MaskClass, coral_ids
from streamvos.core.images import label_histogram, resize_labels, size_of
from streamvos.core.types import Array
from streamvos.ecology.cover import cover_pct, per_frame_cover_pct
from streamvos.ecology.damage import without_damaged_frames
from streamvos.ecology.label_suggestions import frames_to_label
from streamvos.formats.class_list import write_class_list
from streamvos.formats.masks.mask_image import write_mask
from streamvos.labelling.background_propagation import BackgroundPropagation
from streamvos.labelling.class_edits import renumber
from streamvos.labelling.labels_folder import FolderContents, LabelsFolder
from streamvos.labelling.nearby import NearbyFrames
from streamvos.pipeline.inputs import RunInputs
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.recording import Recording

_CACHED_FRAMES = 2000
"""Of covers and small masks around corrections."""


@dataclass(frozen=True, eq=False)
class _Pass:
    """One propagation, and the labels that it started from."""

    propagation: BackgroundPropagation
    given: FolderContents

    @property
    def frames_stored(self) -> int:
        store = self.propagation.store()
        return len(store.frames) if store else 0

    def is_stale(self, now: FolderContents) -> bool:
        return self.given.stamps != now.stamps or coral_ids(self.given.classes) != coral_ids(now.classes)

    def labels(self, frame: int) -> Array:
        store = self.propagation.store()
        assert store
        return store.labels(frame)

    def renumbered(self, labels: Array, now: FolderContents) -> Array:
        return renumber(labels, now.record.removals[len(self.given.record.removals) :])

    def suggestions(self, labelled: Sequence[int]) -> list[int]:
        store = self.propagation.store()
        assert store
        return frames_to_label(without_damaged_frames(store.odometry, store.series), np.isin(store.frames, labelled))


_Stores = Sequence[tuple[_Pass, MaskStore]]
"""Newest first, each as far as it had come at one moment."""


def _pass_of(frame: int, stores: _Stores) -> _Pass | None:
    return next((each for each, store in stores if frame in store), None)


def _without_overtaken(ended: Sequence[_Pass]) -> list[_Pass]:
    """Leaves out each propagation that has come no further than a newer one."""
    kept: list[_Pass] = []
    for each in ended:
        if each.frames_stored > (kept[-1].frames_stored if kept else 0):
            kept.append(each)
    return kept


@dataclass
class CoverCurve:
    """Each frame's cover, as far as any propagation has come."""

    frames: Array = field(default_factory=lambda: np.zeros(0, int))
    covers_pct: Array = field(default_factory=lambda: np.zeros(0))
    """NaN where a frame is damaged or shows no seabed."""
    stale_from: int | None = None
    """The frame from which it rests on other labels than those saved now."""


def _nearest(frames: Sequence[int], frame: int) -> int | None:
    """Finds the nearest of some sorted frames."""
    row = bisect_left(frames, frame)
    return min(frames[max(0, row - 1) : row + 1], key=lambda other: abs(other - frame), default=None)


def _laid_over(carried: Array, labels: Array) -> Array:
    """Puts a user's labels over a model's. A user marks no water or fish, so what is not seabed shows through 0."""
    says_nothing = (carried == UNLABELLED) | ((carried == 0) & (labels == NOT_SEABED))
    return np.where(says_nothing, labels, carried)


class Proposals:
    """Propagates the labels on request. A frame has the masks of the latest propagation that has reached it."""

    def __init__(self, recording: Recording, options: RunOptions, folder: LabelsFolder) -> None:
        self.nearby = NearbyFrames(recording)
        self._recording = recording
        self._options = options
        self._folder = folder
        self._scratch = Path(tempfile.mkdtemp(prefix="streamvos-"))
        self._passes: list[_Pass] = []
        """Newest first."""
        self._start_lock = threading.Lock()
        self._small_labels = lru_cache(_CACHED_FRAMES)(self._read_small_labels)
        self._small_correction = lru_cache(_CACHED_FRAMES // 10)(self._read_small_correction)
        self._corrected_cover_pct = lru_cache(_CACHED_FRAMES)(self._measure_corrected_cover_pct)
        self._suggestions = lru_cache(1)(_Pass.suggestions)

    @property
    def latest(self) -> BackgroundPropagation | None:
        """The propagation that was started last."""
        return self._passes[0].propagation if self._passes else None

    def _copy_labels(self, destination: Path) -> FolderContents:
        destination.mkdir()
        contents = self._folder.contents()
        write_class_list(destination, contents.classes)
        for frame in contents.stamps:
            labels = self._folder.labels(frame)
            if labels is not None:
                write_mask(destination / self._folder.name_of(frame), labels)
        return contents

    def start(self) -> None:
        """Starts to propagate the labels through the video, from a copy of them, since editing goes on meanwhile."""
        with self._start_lock:
            self.stop()
            results = ResultsFolder(Path(tempfile.mkdtemp(dir=self._scratch)))
            given = self._copy_labels(results.path / "given")
            options = self._options.updated(mask=results.path / "given", mask_is="complete")
            propagation = BackgroundPropagation(RunInputs.prepare(self._recording.paths, options), results)
            propagation.start()
            started = _Pass(propagation, given)
            weakref.finalize(started, shutil.rmtree, results.path, ignore_errors=True)  # once nothing reads it
            self._passes = [started, *_without_overtaken(self._passes)]
            for cached in (self._small_labels, self._corrected_cover_pct, self._suggestions):
                cached.cache_clear()

    def stop(self) -> None:
        """Stops any propagation, and waits for it."""
        if self.latest:
            self.latest.stop()

    def close(self) -> None:
        """Ends the threads and removes the scratch folder."""
        try:
            self.stop()
            self.nearby.close()
        finally:
            shutil.rmtree(self._scratch, ignore_errors=True)

    def _stores(self) -> _Stores:
        stores = ((each, each.propagation.store()) for each in self._passes)
        return [(each, store) for each, store in stores if store and len(store.frames)]

    def _corrections(self, stores: _Stores, now: FolderContents) -> dict[int, int]:
        """Maps frames to the label that corrects them: their nearest, if their masks were made without it."""
        labelled = list(now.stamps)
        sources = {}
        for source, frames in self.nearby.reach().items():
            for frame in frames:
                if _nearest(labelled, frame) != source:
                    continue
                made_by = _pass_of(frame, stores)
                if made_by is None or made_by.given.stamps.get(source) != now.stamps[source]:
                    sources[frame] = source
        return sources

    def version(self, frame: int) -> str:
        """Changes whenever a frame's proposal does, as long as the labels stay the same."""
        stores = self._stores()
        made_by = _pass_of(frame, stores)
        source = self._corrections(stores, self._folder.contents()).get(frame)
        return f"{made_by and made_by.propagation.folder.path.name}-{source}"

    def propagated(self, frame: int) -> Array | None:
        """Reads a frame's propagated labels, NOT_SEABED among them. None if they are only a label that is now gone."""
        now = self._folder.contents()
        made_by = _pass_of(frame, self._stores())
        if made_by is None or (frame in made_by.given.stamps and frame not in now.stamps):
            return None
        return made_by.renumbered(made_by.labels(frame), now)

    def corrected(self, frame: int, labels: Array) -> Array:
        """Lays any correction from nearby over a frame's labels, at their size."""
        source = self._corrections(self._stores(), self._folder.contents()).get(frame)
        correction = None if source is None else self._folder.labels(source)
        if source is None or correction is None:
            return labels
        return _laid_over(self.nearby.carry(resize_labels(correction, size_of(labels)), source, frame), labels)

    def _read_small_labels(self, made_by: _Pass, frame: int) -> Array:
        return resize_labels(made_by.labels(frame), self.nearby.grid)

    def _read_small_correction(self, source: int, _stamp: str) -> Array:
        labels = self._folder.labels(source)
        if labels is None:
            return np.full(self.nearby.grid[::-1], UNLABELLED, np.uint8)
        return resize_labels(labels, self.nearby.grid)

    def _measure_corrected_cover_pct(
        self, made_by: _Pass, frame: int, source: int, stamp: str, classes: tuple[MaskClass, ...]
    ) -> float:
        carried = self.nearby.carry(self._small_correction(source, stamp), source, frame)
        labels = _laid_over(carried, made_by.renumbered(self._small_labels(made_by, frame), self._folder.contents()))
        class_px = label_histogram(labels, NOT_SEABED)
        return float(cover_pct(class_px, class_px.sum(), classes))

    def curve(self) -> CoverCurve:
        """Joins the propagations' covers, and measures them anew around the corrections."""
        now = self._folder.contents()
        stores = self._stores()
        curve = CoverCurve()
        for each, store in stores:
            beyond = slice(len(curve.frames), None)
            if curve.stale_from is None and each.is_stale(now) and len(store.frames[beyond]):
                curve.stale_from = int(store.frames[beyond][0])
            covers_pct = per_frame_cover_pct(store.series, store.attributes.classes)
            curve.frames = np.r_[curve.frames, store.frames[beyond]]
            curve.covers_pct = np.r_[curve.covers_pct, covers_pct[beyond]]
        for frame, source in self._corrections(stores, now).items():
            made_by = _pass_of(frame, stores)
            row = np.searchsorted(curve.frames, frame)
            if made_by and not np.isnan(curve.covers_pct[row]):
                stamp = now.stamps[source]
                curve.covers_pct[row] = self._corrected_cover_pct(made_by, frame, source, stamp, now.classes)
        return curve

    def suggestions(self) -> list[int]:
        """Picks the frames most worth labelling next, by the camera's path in the longest ended propagation."""
        ended = [each for each in self._passes if not each.propagation.running and each.frames_stored]
        longest = max(ended, key=lambda each: each.frames_stored, default=None)
        return self._suggestions(longest, tuple(self._folder.contents().stamps)) if longest else []
