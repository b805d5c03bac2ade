"""Records which video a store was made from, and finds it again."""

import os
from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.store.reader import MaskStore
from streamvos.store.schema import Source
from streamvos.video.photos import list_images
from streamvos.video.recording import Recording


def _size_bytes(path: Path) -> int:
    return sum(part.stat().st_size for part in (list_images(path) if path.is_dir() else [path]))


def describe_source(recording: Recording, folder: Path) -> Source:
    paths, folder = [path.absolute() for path in recording.paths], folder.resolve()
    return Source(
        paths=paths,
        relative_paths=[
            Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path for path in paths
        ],
        sizes_bytes=[_size_bytes(path) for path in paths],
        frame_rate=recording.frame_rate,
        filmed=recording.filmed,
        frame_names=recording.frame_names,
        expected_frames=recording.expected_kept,
        trim=recording.trim,
        one_clock=recording.one_clock,
    )


def reopen_source(store: MaskStore) -> Recording:
    source, folder, found = store.attributes.source, store.path.parent, []
    for path, relative, size in zip(source.paths, source.relative_paths, source.sizes_bytes, strict=True):
        present = [place for place in (folder / relative, path, folder.parent / path.name) if place.exists()]
        if not present:
            raise InputError(f"{path}: the video of these results is gone. Put it back, or beside the results folder.")
        if not (same := [place for place in present if _size_bytes(place) == size]):
            raise InputError(f"{present[0]}: has changed since its masks were made. Restore it, or run it again.")
        found.append(same[0])
    recording = Recording(found, source.trim, source.one_clock)
    recording.number_as(store.frames, store.series.time_s)
    return recording
