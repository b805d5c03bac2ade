"""Writes masks.zarr as a run goes, and opens it again."""

import dataclasses
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import cv2
import numpy as np
import zarr
from pydantic import ValidationError
from zarr.codecs import BloscCodec
from zarr.errors import BaseZarrError

from recon.pictures import Array, Size
from streamvos.classes import UNKNOWN
from streamvos.errors import InputError
from streamvos.segment.records import FrameMask
from streamvos.store.schema import FORMAT_VERSION, Attributes, Series

# A shard is buffered whole, since rewriting one for each frame costs ten times as much. Longer ones mean fewer files;
# shorter ones mean less memory, and less to redo after a crash.
_SHARD_FRAMES = 50
_SHARD_BYTES = 110_000_000
_SERIES_CHUNK_FRAMES = 8192


class MaskWriter:
    """Frames are appended in order. `frames_done` only ever counts frames that are wholly on disk."""

    def __init__(self, path: Path, size: Size, attributes: Attributes) -> None:
        self.attributes = attributes
        self._group = zarr.create_group(path, attributes=attributes.model_dump(mode="json"))
        width, height = size
        self._shard_frames = int(np.clip(_SHARD_BYTES // (width * height), 4, _SHARD_FRAMES))
        self._arrays = {
            name: self._group.create_array(
                name,
                shape=(0, height, width),
                dtype=dtype,
                chunks=(1, height, width),
                shards=(self._shard_frames, height, width),
                compressors=BloscCodec(cname="zstd", clevel=1, shuffle="bitshuffle"),
                fill_value=fill,
                dimension_names=("frame", "y", "x"),
                config={"write_empty_chunks": True},
            )
            for name, dtype, fill in (("masks", "uint8", UNKNOWN), ("seabed", "bool", False))
        }
        self._values = 1 + len(attributes.classes)
        series: list[tuple[str, str, float, dict[str, int]]] = [
            ("time_s", "float64", np.nan, {}),
            ("class_px", "int32", -1, {"mask_value": self._values}),
            ("seabed_px", "int32", -1, {}),
            ("motion", "float32", np.nan, {"component": 3}),
            ("confidence", "float32", np.nan, {}),
            ("novelty", "float32", np.nan, {}),
            ("keyframe", "bool", False, {}),
            ("labelled", "bool", False, {}),
        ]
        for name, dtype, fill_value, axes in series:
            self._arrays[name] = self._group.create_array(
                name,
                shape=(0, *axes.values()),
                dtype=dtype,
                chunks=(_SERIES_CHUNK_FRAMES, *axes.values()),
                fill_value=fill_value,
                dimension_names=("frame", *axes),
            )
        self._buffer: list[tuple[float, FrameMask]] = []
        self._worker = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None

    def append(self, time_s: float, frame: FrameMask) -> None:
        self._buffer.append((time_s, frame))
        if len(self._buffer) == self._shard_frames:
            self._flush()

    def _flush(self) -> None:
        if self._writing:
            self._writing.result()
        self._writing = self._worker.submit(self._write, self._buffer) if self._buffer else None
        self._buffer = []

    def _count(self, mask: Array) -> Array:
        if self._values == 2:
            return np.array([mask.size - (marked := np.count_nonzero(mask)), marked])
        bands = np.array_split(mask, 1 + mask.size // 2**23)  # calcHist counts in float32, exact up to 2**24
        return np.sum([cv2.calcHist([b], [0], None, [self._values], [0, self._values]).ravel() for b in bands], 0, int)

    def _write(self, batch: list[tuple[float, FrameMask]]) -> None:
        frames = [frame for _, frame in batch]
        columns: dict[str, list[Any]] = {
            "seabed": [frame.seabed for frame in frames],
            "time_s": [time_s for time_s, _ in batch],
            "class_px": [self._count(frame.mask) for frame in frames],
            "seabed_px": [np.count_nonzero(frame.seabed) for frame in frames],
            **{
                name: [getattr(frame, name) for frame in frames]
                for name in ("motion", "confidence", "novelty", "keyframe", "labelled")
            },
            "masks": [frame.mask for frame in frames],  # last, so that a written mask implies the rest
        }
        start, end = self.attributes.frames_done, self.attributes.frames_done + len(batch)
        for array in self._arrays.values():
            array.resize((end, *array.shape[1:]))
        for name, values in columns.items():
            self._arrays[name][start:end] = np.array(values, self._arrays[name].dtype)
        self.attributes.frames_done = end
        self._group.attrs["frames_done"] = end

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None) -> None:
        with self._worker:
            self._flush()
            self._flush()
        if kind is None:
            self.attributes.complete = True
        self._group.attrs.update(self.attributes.model_dump(mode="json"))


@dataclass(frozen=True)
class MaskStore:
    path: Path
    attributes: Attributes
    _group: zarr.Group

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            group = zarr.open_group(path, mode="r")
        except (FileNotFoundError, NotADirectoryError, BaseZarrError, ValueError) as error:
            raise InputError(f"{path.parent}: holds no results. Pass the folder that `streamvos run` wrote.") from error
        version = group.attrs.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"{path}: has format {version}, and this release reads {FORMAT_VERSION}. Upgrade streamvos."
            )
        try:
            return cls(path, Attributes.model_validate(dict(group.attrs)), group)
        except ValidationError as error:
            raise InputError(f"{path}: was not written by streamvos, or is damaged. Run the video again.") from error

    def save_attributes(self) -> None:
        zarr.open_group(self.path, mode="r+").attrs.update(self.attributes.model_dump(mode="json"))

    def require_complete(self) -> None:
        if not self.attributes.complete:
            raise InputError(
                f"{self.path.parent}: the run stopped after {self.attributes.frames_done} frames. "
                "Run it again with --overwrite."
            )

    def _array(self, name: str) -> zarr.Array[Any]:
        array = self._group[name]
        assert isinstance(array, zarr.Array)
        return array

    @cached_property
    def masks(self) -> zarr.Array[Any]:
        return self._array("masks")

    @cached_property
    def seabed(self) -> zarr.Array[Any]:
        return self._array("seabed")

    @property
    def size(self) -> Size:
        return self.masks.shape[2], self.masks.shape[1]

    def mask(self, frame: int) -> Array:
        return np.asarray(self.masks[frame])

    def labels(self, frame: int) -> Array:
        """The mask, with UNKNOWN on what is not seabed."""
        return np.where(np.asarray(self.seabed[frame]), self.mask(frame), np.uint8(UNKNOWN))

    @cached_property
    def series(self) -> Series:
        done = self.attributes.frames_done
        return Series(*(np.asarray(self._array(field.name)[:done]) for field in dataclasses.fields(Series)))
