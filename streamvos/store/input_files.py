"""Records which video and logs a store was made from, and finds them again after they were moved or renamed."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

from streamvos.core.digests import files_digest
from streamvos.core.errors import InputError
from streamvos.core.paths import candidate_locations
from streamvos.store.reader import MaskStore
from streamvos.store.schema import Source, StoreAttributes
from streamvos.video.gopro_chapters import in_chapter_order
from streamvos.video.photos import list_images, upright_size
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")
_MAX_TRIES = 500


def _size_bytes(path: Path) -> int:
    files = list_images(path) if path.is_dir() else [path]
    return sum(file.stat().st_size for file in files)


def recording_digest(paths: Sequence[Path]) -> str:
    """Fingerprints a recording's video files, or the photos in its folder with their names."""
    photos = list_images(paths[0]) if paths[0].is_dir() else []
    names = [photo.stem for photo in photos]
    return files_digest(photos or paths, salt=str(names), sparse=bool(photos))


def describe_source(recording: Recording) -> Source:
    """Makes the record by which a store knows its recording."""
    return Source(
        paths=[path.absolute() for path in recording.paths],
        sizes_bytes=[_size_bytes(path) for path in recording.paths],
        frame_rate=recording.frame_rate,
        filmed=recording.filmed,
        frame_names=recording.frame_names,
        photo_files=[photo.name for photo in recording.photos],
        photo_sizes=[upright_size(photo) for photo in recording.photos],
        expected_frames=recording.expected_kept_frames,
        trim=recording.trim,
        one_clock=recording.one_clock,
    )


def _under_other_names(stored: Path, folder: Path) -> Iterator[Path]:
    """Yields what has the same suffix, in the folders where the file would be if it had only been renamed."""
    for parent in (*candidate_locations(stored.parent, folder), folder.absolute().parent):
        with suppress(OSError):
            yield from sorted(path for path in parent.iterdir() if path.suffix.lower() == stored.suffix.lower())


def _search(
    stored: Sequence[Path],
    folder: Path,
    fits: Callable[[int, Path], bool],
    digest_of: Callable[[Sequence[Path]], str],
    digest: str | None,
) -> list[Path] | None:
    """Finds files that each fit their index in `stored`, and together have the digest.

    Other names are tried only if there is a digest to tell by.
    """

    def candidates(index: int, renamed: bool) -> Iterator[Path]:
        others = _under_other_names(stored[index], folder) if renamed else ()
        for path in dict.fromkeys([*candidate_locations(stored[index], folder), *others]):
            with suppress(OSError):
                if fits(index, path):
                    yield path

    for renamed in (False, True) if digest else (False,):
        for paths in islice(product(*(candidates(index, renamed) for index in range(len(stored)))), _MAX_TRIES):
            with suppress(OSError):
                if digest is None or digest_of(paths) == digest:
                    return list(paths)
    return None


def _not_found(stored: Sequence[Path], folder: Path, remedy: str) -> InputError:
    for path in stored:
        if not candidate_locations(path, folder):
            return InputError(
                f"{path}: cannot be found, and these results need it. Put it beside {folder}, or {remedy}."
            )
    names = " or ".join(str(candidate_locations(path, folder)[0]) for path in stored)
    return InputError(f"{names}: has changed since these results were made. Restore it, or {remedy}.")


def find_videos(store: MaskStore) -> list[Path]:
    """Finds the recording's files, by their sizes and their digest."""
    source = store.attributes.source

    def has_size(index: int, path: Path) -> bool:
        return path.is_dir() == bool(source.frame_names) and _size_bytes(path) == source.sizes_bytes[index]

    found = _search(source.paths, store.path.parent, has_size, recording_digest, store.attributes.inputs.get("video"))
    if found is None:
        raise _not_found(source.paths, store.path.parent, "point to the original with --video")
    return found


def _in_own_place(stored: Path, store: MaskStore) -> Path | None:
    """Finds a log that lies as it did relative to the video, or else where it was."""
    places = [stored]
    with suppress(InputError, ValueError):  # no video, or on Windows another drive
        relative = os.path.relpath(stored, store.attributes.source.paths[0].parent)
        places.insert(0, Path(os.path.normpath(find_videos(store)[0].parent / relative)))
    return next((place for place in places if place.is_file()), None)


def _edited_logs(store: MaskStore) -> list[Path] | None:
    """Finds the logs by name alone, and so only in their own places: another dive's may well have the same name."""
    logs = store.attributes.survey.nav
    found = [place for stored in logs if (place := _in_own_place(stored, store))]
    if len(found) < len(logs):
        return None
    log.info("The navigation has changed since these results were made. Using %s.", ", ".join(map(str, found)))
    return found


def find_logs(store: MaskStore, allow_edited: bool = False) -> list[Path]:
    """Finds the navigation logs, by their digest. With `allow_edited`, changed ones in the same places do too."""
    logs = store.attributes.survey.nav
    digest = store.attributes.inputs.get("navigation")
    found = _search(logs, store.path.parent, lambda _, path: path.is_file(), files_digest, digest)
    if found is None and allow_edited:
        found = _edited_logs(store)
    if found is None:
        raise _not_found(logs, store.path.parent, "give the log with --nav to `streamvos reconstruct`")
    return found


def with_videos(attributes: StoreAttributes, videos: Sequence[Path]) -> StoreAttributes:
    """Points the attributes at these files, if they are the same recording."""
    paths = [path.absolute() for path in in_chapter_order(videos)]
    same_sizes = [_size_bytes(path) for path in paths] == attributes.source.sizes_bytes
    if not same_sizes or attributes.inputs.get("video") not in (None, recording_digest(paths)):
        names = ", ".join(path.name for path in attributes.source.paths)
        raise InputError(f"{videos[0]}: is not the video that these results were made from. That was {names}.")
    return attributes.with_source(paths=paths)


def reopen_source(store: MaskStore) -> Recording:
    """Opens the store's recording, with its trim and its frame numbers."""
    source = store.attributes.source
    recording = Recording(find_videos(store), source.trim, source.one_clock)
    recording.keep_frame_numbers(store.frames, store.series.time_s)
    return recording
