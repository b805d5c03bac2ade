"""Groups and orders the chapters that GoPro cameras split a recording into. Their names sort by chapter first."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.video.decoding import VideoHeader

# Older cameras start with GOPRnnnn and go on with GPccnnnn. Newer ones write GHccnnnn or GXccnnnn.
_CHAPTER_NAME = re.compile(r"G(?:OPR|(?P<encoding>[XHP])(?P<chapter>\d\d))(?P<recording>\d{4})", re.IGNORECASE)


@dataclass(frozen=True)
class _Chapter:
    recording: tuple[Path, str]
    """The folder, and the part of the name that all the chapters of one recording share."""
    number: int
    """From 0."""


def _parse_chapter(path: Path) -> _Chapter | None:
    match = _CHAPTER_NAME.fullmatch(path.stem)
    if match is None:
        return None
    encoding = (match["encoding"] or "P").upper()
    number = int(match["chapter"] or 0)
    first_number = 0 if encoding == "P" else 1
    return _Chapter((path.parent, encoding + match["recording"]), number - first_number)


def group_chapters(paths: Iterable[Path]) -> list[list[Path]]:
    """Groups files by recording, each in order of its chapters. A file that is no chapter is a recording by itself."""
    recordings: dict[object, list[tuple[int, Path]]] = {}
    for path in paths:
        chapter = _parse_chapter(path)
        if chapter is None:
            recordings.setdefault(path, []).append((0, path))
        else:
            recordings.setdefault(chapter.recording, []).append((chapter.number, path))
    return [[path for _, path in sorted(chapters)] for chapters in recordings.values()]


def in_chapter_order(paths: Sequence[Path]) -> list[Path]:
    """Sorts one recording's chapters, and leaves other files in the order given.

    A shell lists the chapters of several recordings interleaved, which no one means, so that is refused.
    """
    if not all(_parse_chapter(path) for path in paths):
        return list(paths)
    recordings = group_chapters(paths)
    ordered = [path for chapters in recordings for path in chapters]
    if len(recordings) > 1 and ordered != list(paths):
        raise InputError(
            f"{paths[0].parent}: these are the mixed chapters of {len(recordings)} GoPro recordings. "
            "Pass one recording's chapters, or use `streamvos batch` on the folder."
        )
    return ordered


def chapters_left_out(paths: Sequence[Path]) -> list[Path]:
    """Lists the chapters of the first file's recording that lie beside it, but are not among `paths`."""
    first = paths[0]
    if _parse_chapter(first) is None:
        return []
    siblings = (path for path in first.parent.iterdir() if path.suffix == first.suffix)
    for chapters in group_chapters(siblings):
        if first in chapters:
            return [path for path in chapters if path not in paths]
    return []


def true_start(path: Path, filmed: datetime | None) -> datetime | None:
    """Corrects a file's own time, `filmed`, since recent GoPros give every chapter the first one's.

    None if the earlier chapters are not beside it, as its time may then be either.
    """
    chapter = _parse_chapter(path)
    if chapter is None or chapter.number <= 0 or filmed is None:
        return filmed
    earlier = chapters_left_out([path])[: chapter.number]
    if [other.number for other in map(_parse_chapter, earlier) if other] != list(range(chapter.number)):
        return None
    try:
        headers = [VideoHeader.read(other) for other in earlier]
    except InputError:
        return None
    if headers[0].filmed != filmed:
        return filmed
    return filmed + timedelta(seconds=sum(header.frame_count / (header.frame_rate or 1) for header in headers))
