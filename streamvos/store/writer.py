"""Writes masks.zarr as a run goes, and takes up one that was cut short."""

from concurrent.futures import Future, ThreadPoolExecutor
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
from streamvos.segmentation.frame_mask import Checkpoint
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.schema import StoreAttributes

# A shard is buffered whole, since rewriting one for each frame costs ten times as much. Longer ones mean fewer files;
# shorter ones mean less memory, and less to redo after a crash.
_SHARD_FRAMES = 50
_SHARD_BYTES = 110_000_000
_SERIES_CHUNK_FRAMES = 8192
_COPIED = ("frame", "motion", "confidence", "novelty", "keyframe", "labelled", "damaged")


class Masked(Protocol):
    """A frame's result. It also has an attribute for each of `_COPIED`."""

    @property
    def frame(self) -> int: ...

    @property
    def checkpoint(self) -> Checkpoint | None: ...

    def draw(self) -> tuple[Array, Array]:
        """Its mask and its seabed."""
        ...


def _create(path: Path, size: Size, attributes: StoreAttributes) -> None:
    group, (width, height) = zarr.create_group(path, attributes=attributes.model_dump(mode="json")), size
    for name, dtype, fill in (("masks", "uint8", NOT_WRITTEN), ("seabed", "bool", False)):
        group.create_array(
            name,
            shape=(0, height, width),
            dtype=dtype,
            chunks=(1, height, width),
            shards=(int(np.clip(_SHARD_BYTES // (width * height), 4, _SHARD_FRAMES)), height, width),
            compressors=BloscCodec(cname="zstd", clevel=1, shuffle="bitshuffle" if name == "masks" else "noshuffle"),
            fill_value=fill,
            dimension_names=("frame", "y", "x"),
        )
    series: list[tuple[str, str, float, dict[str, int]]] = [
        ("frame", "int64", -1, {}),
        ("time_s", "float64", np.nan, {}),
        ("class_px", "int32", -1, {"mask_value": 1 + len(attributes.classes)}),
        ("seabed_px", "int32", -1, {}),
        ("motion", "float32", np.nan, {"component": 3}),
        ("confidence", "float32", np.nan, {}),
        ("novelty", "float32", np.nan, {}),
        ("keyframe", "bool", False, {}),
        ("labelled", "bool", False, {}),
        ("damaged", "bool", False, {}),
    ]
    for name, dtype, fill_value, axes in series:
        group.create_array(
            name,
            shape=(0, *axes.values()),
            dtype=dtype,
            chunks=(_SERIES_CHUNK_FRAMES, *axes.values()),
            fill_value=fill_value,
            dimension_names=("frame", *axes),
        )


def read_checkpoint(folder: ResultsFolder) -> Checkpoint | None:
    if not folder.checkpoint.exists():
        return None
    with np.load(folder.checkpoint) as saved:
        return Checkpoint(**{name: array if array.ndim else array.item() for name, array in saved.items()})


class MaskWriter:
    """Frames are appended in order. `frames_done` only ever counts frames that are wholly on disk."""

    def __init__(self, folder: ResultsFolder, size: Size, attributes: StoreAttributes) -> None:
        """If the folder has a store, `attributes` are that store's, and frames follow on from its last."""
        self.attributes, self._folder = attributes, folder
        if not folder.store.exists():
            with atomic_write(folder.store) as partial:
                _create(partial, size, attributes)
        for leftover in list(folder.store.rglob("*.partial")):
            leftover.unlink()
        self._group = zarr.open_group(folder.store, mode="r+")
        self._arrays = {name: a.with_config({"write_empty_chunks": True}) for name, a in self._group.arrays()}
        self._shard_frames = (self._arrays["masks"].shards or [_SHARD_FRAMES])[0]
        self._count = done = attributes.frames_done
        self.last_frame = int(np.asarray(self._arrays["frame"][done - 1])) if done else -1
        self._buffer: list[tuple[float, Masked]] = []
        self._worker = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self.completes = True
        """Whether a clean exit marks the store as whole."""

    def append(self, time_s: float, frame: Masked) -> None:
        """Frames that are stored already are passed over."""
        if frame.frame <= self.last_frame:
            return
        self._buffer.append((time_s, frame))
        self._count += 1
        if self._count % self._shard_frames == 0:
            self._flush()

    def _save_attributes(self) -> None:
        self._group.update_attributes(self.attributes.model_dump(mode="json"))

    def _flush(self) -> None:
        if self._writing:
            self._writing.result()
        self._writing = self._worker.submit(self._write, self._buffer) if self._buffer else None
        self._buffer = []

    def _write(self, batch: list[tuple[float, Masked]]) -> None:
        frames, shape = [frame for _, frame in batch], (len(batch), *self._arrays["masks"].shape[1:])
        masks, seabed = np.empty(shape, np.uint8), np.empty(shape, bool)
        for row, frame in enumerate(frames):
            masks[row], seabed[row] = frame.draw()
        columns: dict[str, Any] = {
            "seabed": seabed,
            "time_s": [time_s for time_s, _ in batch],
            "class_px": [label_histogram(mask, 1 + len(self.attributes.classes)) for mask in masks],
            "seabed_px": [np.count_nonzero(layer) for layer in seabed],
            **{name: [getattr(frame, name) for frame in frames] for name in _COPIED},
            "masks": masks,  # last, so that a written mask implies the rest
        }
        start, end = self.attributes.frames_done, self.attributes.frames_done + len(batch)
        for array in self._arrays.values():
            array.resize((end, *array.shape[1:]))
        for name in filter(self._arrays.__contains__, columns):
            self._arrays[name][start:end] = np.asarray(columns[name], self._arrays[name].dtype)
        self.attributes.frames_done = end
        self._save_attributes()
        if checkpoints := [frame.checkpoint for frame in frames if frame.checkpoint]:
            with atomic_write(self._folder.checkpoint) as partial:
                np.savez(partial, **vars(checkpoints[-1]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        with self._worker:
            self._flush()
            self._flush()
        self.attributes.complete = kind is None and self.completes
        self._save_attributes()
        if self.attributes.complete:
            self._folder.checkpoint.unlink(missing_ok=True)
