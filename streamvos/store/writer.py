"""Writes masks.zarr as a run goes, and takes up one that was cut short."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any, Protocol, Self

import numpy as np
import zarr
from zarr.codecs import BloscCodec

from streamvos.core.atomic_files import atomic_write
from streamvos.core.classes import NOT_WRITTEN
from streamvos.core.images import label_histogram
from streamvos.core.types import Array, Size
from streamvos.store.file_groups import MASKS, STORE_ARRAYS
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.schema import StoreAttributes

# A shard is buffered whole, since rewriting one for each frame costs ten times as much. Longer ones mean fewer files;
# shorter ones mean less memory, and less to redo after a crash.
_MIN_SHARD_FRAMES, _MAX_SHARD_FRAMES = 4, 50
_SHARD_BYTES = 110_000_000
_SERIES_CHUNK_FRAMES = 8192
_SERIES: dict[str, tuple[str, float]] = {
    "frame": ("int64", -1),
    "time_s": ("float64", np.nan),
    "class_px": ("int32", -1),
    "seabed_px": ("int32", -1),
    "motion": ("float32", np.nan),
    "confidence": ("float32", np.nan),
    "novelty": ("float32", np.nan),
    "doubt": ("float32", np.nan),
    "keyframe": ("bool", False),
    "labelled": ("bool", False),
    "damaged": ("bool", False),
}
"""Each per-frame array's type and fill value."""
_SERIES_AXES = {"motion": {"component": 3}, "doubt": {"error": 2}}
"""The axes after the first, where they are the same in every store."""
_COPIED_SERIES = ("frame", "motion", "confidence", "novelty", "doubt", "keyframe", "labelled", "damaged")


class StorableMask(Protocol):
    """A frame's result. It also has an attribute for each of `_COPIED_SERIES`."""

    @property
    def frame(self) -> int:
        """Its number in the source."""

    @property
    def checkpoint(self) -> Any:
        """A dataclass of arrays and numbers from which a run can go on after this frame, or None."""

    def draw(self) -> tuple[Array, Array]:
        """Renders its class ids and its seabed at full size."""


@dataclass(frozen=True)
class TimedMask:
    """A frame's result, with its time in the recording."""

    time_s: float
    mask: StorableMask


def _create_series(group: zarr.Group, name: str, rows: int = 0, **axes: int) -> zarr.Array[Any]:
    dtype, fill_value = _SERIES[name]
    return group.create_array(
        name,
        shape=(rows, *axes.values()),
        dtype=dtype,
        chunks=(_SERIES_CHUNK_FRAMES, *axes.values()),
        fill_value=fill_value,
        dimension_names=("frame", *axes),
    )


def _create_store(path: Path, size: Size, attributes: StoreAttributes) -> None:
    group = zarr.create_group(path, attributes=attributes.model_dump(mode="json"))
    width, height = size
    shard_frames = int(np.clip(_SHARD_BYTES // (width * height), _MIN_SHARD_FRAMES, _MAX_SHARD_FRAMES))
    for name, dtype, fill_value in (("masks", "uint8", NOT_WRITTEN), ("seabed", "bool", False)):
        group.create_array(
            name,
            shape=(0, height, width),
            dtype=dtype,
            chunks=(1, height, width),
            shards=(shard_frames, height, width),
            compressors=BloscCodec(cname="zstd", clevel=1, shuffle="bitshuffle" if name == "masks" else "noshuffle"),
            fill_value=fill_value,
            dimension_names=("frame", "y", "x"),
        )
    axes = _SERIES_AXES | {"class_px": {"mask_value": 1 + len(attributes.classes)}}
    for name in _SERIES:
        _create_series(group, name, **axes.get(name, {}))


def stage_attributes(store: MaskStore, staging: ResultsFolder) -> None:
    """Writes the store's attributes for publishing, with any arrays that its upgrade to the current format added."""
    group = zarr.create_group(staging.store, attributes=store.attributes.model_dump(mode="json"))
    for name, values in store.implied_series.items():
        series = _create_series(group, name, len(values), **_SERIES_AXES.get(name, {}))
        series.with_config({"write_empty_chunks": True})[:] = values


def save_attributes(store: MaskStore) -> None:
    """Saves the store's attributes, and nothing else. The caller holds the folder's lock."""
    folder = ResultsFolder(store.path.parent)
    with folder.staging("store") as staging:
        stage_attributes(store, ResultsFolder(staging))
        folder.publish(staging, [], updating=[MASKS])


def read_checkpoint(folder: ResultsFolder) -> dict[str, Any] | None:
    """Reads the fields of the last checkpoint that was stored, if there is one."""
    if not folder.checkpoint.exists():
        return None
    with np.load(folder.checkpoint) as saved:
        return {name: array if array.ndim else array.item() for name, array in saved.items()}


class MaskWriter:
    """Appends frames in order, and writes them a shard at a time on a thread of its own.

    `frames_done` only ever counts frames that are wholly on disk. A clean exit marks a run's store as complete.
    """

    def __init__(self, folder: ResultsFolder, size: Size, attributes: StoreAttributes) -> None:
        """If the folder has a store, `attributes` are that store's, and frames follow on from its last."""
        self.attributes = attributes
        """The caller may replace them. The writing thread only ever gets a snapshot."""
        self._folder = folder
        if not folder.has_store:
            with folder.staging("store") as staging:
                _create_store(ResultsFolder(staging).store, size, attributes)
                folder.publish(staging, [MASKS])
        for name in MASKS.existing(folder.path):
            if name.endswith(".partial"):
                (folder.path / name).unlink()
        self._group = zarr.open_group(folder.store, mode="r+")
        self._arrays = {
            name: zarr.open_array(folder.store / name, mode="r+").with_config({"write_empty_chunks": True})
            for name in STORE_ARRAYS
        }
        self._shard_frames = (self._arrays["masks"].shards or [_MAX_SHARD_FRAMES])[0]
        self._rows = attributes.frames_done
        self._rows_on_disk = attributes.frames_done
        self._last_stored_frame = int(np.asarray(self._arrays["frame"][self._rows - 1])) if self._rows else -1
        self._buffer: list[TimedMask] = []
        self._worker = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def append(self, time_s: float, mask: StorableMask) -> None:
        """Adds a frame, unless it is stored already."""
        if mask.frame <= self._last_stored_frame:
            return
        self._buffer.append(TimedMask(time_s, mask))
        self._rows += 1
        if self._rows % self._shard_frames == 0:
            self._submit()

    def flush(self) -> None:
        """Waits until every frame so far is on disk."""
        self._submit()
        self._wait()

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _submit(self) -> None:
        self._wait()
        if self._buffer:
            batch, self._buffer = self._buffer, []
            self._writing = self._worker.submit(self._write, batch, self.attributes)

    def _write(self, batch: list[TimedMask], attributes: StoreAttributes) -> None:
        frames = [timed.mask for timed in batch]
        shape = (len(batch), *self._arrays["masks"].shape[1:])
        masks = np.empty(shape, np.uint8)
        seabed = np.empty(shape, bool)
        for row, frame in enumerate(frames):
            masks[row], seabed[row] = frame.draw()
        columns: dict[str, Any] = {
            "seabed": seabed,
            "time_s": [timed.time_s for timed in batch],
            "class_px": [label_histogram(mask, 1 + len(attributes.classes)) for mask in masks],
            "seabed_px": [np.count_nonzero(layer) for layer in seabed],
            **{name: [getattr(frame, name) for frame in frames] for name in _COPIED_SERIES},
            "masks": masks,  # last, so that a written mask implies the rest
        }
        start = self._rows_on_disk
        end = start + len(batch)
        for name in columns:
            self._arrays[name].resize((end, *self._arrays[name].shape[1:]))
        for name, values in columns.items():
            self._arrays[name][start:end] = np.asarray(values, self._arrays[name].dtype)
        self._rows_on_disk = end
        self._save(attributes)
        checkpoints = [frame.checkpoint for frame in frames if frame.checkpoint]
        if checkpoints:
            with atomic_write(self._folder.checkpoint) as partial:
                np.savez(partial, **vars(checkpoints[-1]))

    def _save(self, attributes: StoreAttributes) -> None:
        self._group.update_attributes(attributes.updated(frames_done=self._rows_on_disk).model_dump(mode="json"))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        with self._worker:
            self.flush()
        complete = kind is None and self.attributes.kind == "run"
        self._save(self.attributes.updated(complete=complete))
        if complete:
            self._folder.checkpoint.unlink(missing_ok=True)
