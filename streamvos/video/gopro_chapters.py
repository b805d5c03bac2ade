"""GoPro cameras split a recording into chapters, whose names sort by chapter before recording."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from streamvos.core.errors import InputError

_CHAPTER = re.compile(r"G(?:OPR|([XHP])(\d\d))(\d{4})", re.IGNORECASE)


def _place(path: Path) -> tuple[tuple[Path, str, str], int] | None:
    """The recording, and the chapter in it. Older cameras start with GOPRnnnn and go on with GPccnnnn."""
    match = _CHAPTER.fullmatch(path.stem)
    return match and ((path.parent, (match[1] or "P").upper(), match[3]), int(match[2] or 0))


def group_chapters(paths: Iterable[Path]) -> list[list[Path]]:
    """Each recording's files in order. A file that is no chapter is a recording by itself."""
    recordings: dict[object, list[tuple[int, Path]]] = {}
    for path in paths:
        recording, chapter = _place(path) or (path, 0)
        recordings.setdefault(recording, []).append((chapter, path))
    return [[path for _, path in sorted(chapters)] for chapters in recordings.values()]


def in_chapter_order(paths: Sequence[Path]) -> list[Path]:
    """A shell lists the chapters of several recordings interleaved, which no one means."""
    if not all(map(_place, paths)):
        return list(paths)
    recordings = group_chapters(paths)
    if len(recordings) > 1 and [path for parts in recordings for path in parts] != list(paths):
        raise InputError(
            f"{paths[0].parent}: these are the mixed chapters of {len(recordings)} GoPro recordings. "
            "Pass one recording's chapters, or use `streamvos batch` on the folder."
        )
    return [path for parts in recordings for path in parts]


def chapters_left_out(paths: Sequence[Path]) -> list[Path]:
    if not _place(paths[0]):
        return []
    beside = (path for path in paths[0].parent.iterdir() if path.suffix == paths[0].suffix)
    return [path for parts in group_chapters(beside) if paths[0] in parts for path in parts if path not in paths]
