"""Finds files that a copy of masks.zarr lacks. zarr would read them as fill values, and say nothing."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import zarr

from streamvos.core.errors import InputError
from streamvos.store.file_groups import STORE_ARRAYS

if TYPE_CHECKING:
    from streamvos.store.reader import MaskStore


def _array_files(path: Path, rows: int) -> Iterator[Path]:
    """Yields the array's description, then the chunks of its first rows. Every release writes empty chunks too."""
    yield path / "zarr.json"
    array = zarr.open_array(path, mode="r")
    rows_per_file = (array.shards or array.chunks)[0]
    for index in range(math.ceil(rows / rows_per_file)):
        yield path / array.metadata.encode_chunk_key((index, *[0] * (array.ndim - 1)))


def require_all_chunks(store: MaskStore) -> None:
    """Refuses a store that lacks a file of the frames that it counts as done."""
    for name in STORE_ARRAYS:
        if not (store.path / name).exists() and name in store.implied_series:
            continue
        for path in _array_files(store.path / name, store.attributes.frames_done):
            if not path.is_file() or not path.stat().st_size:
                raise InputError(
                    f"{path}: is missing or empty. Copy the results again, or run the video with --overwrite."
                )
