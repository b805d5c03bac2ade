"""Lists the transects of a campaign from a CSV manifest."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from streamvos.core.errors import InputError, describe_invalid
from streamvos.formats.datasets.file_search import name_key
from streamvos.store.campaign_file import FieldNotes
from streamvos.store.dive_log import marked_transects
from streamvos.video.dive_parts import common_recording, dive_name
from streamvos.video.gopro_chapters import chapters_left_out, group_chapters
from streamvos.workflows.batch.manifest_columns import Row, read_rows
from streamvos.workflows.batch.transect import Transect

log = logging.getLogger("streamvos")
_OPTION_OF_NUMBER_COLUMN = {
    "length": "length_m",
    "nav_offset": "nav_offset_s",
    "altitude": "altitude_m",
    "start": "start",
    "end": "end",
}
_UNIT_OF_COLUMN = {
    **dict.fromkeys(("length", "altitude", "depth"), "m"),
    **dict.fromkeys(("start", "end", "nav_offset"), "s"),
    "quadrat_size": "m2",
}
_TRIM_OPTIONS = ("start", "end", "skip")
_DECIMAL_COMMA = re.compile(r",(?!\d{3}$)")  # 1,250 could be either, so it is left to be refused


def _parse_path(text: str, folder: Path) -> Path:
    """Reads a path that is relative to the manifest's folder, and may have been written on Windows."""
    return folder / text.strip('"').replace("\\", "/")


def _parse_paths(cell: str, folder: Path) -> list[Path]:
    """Reads paths separated by semicolons or bars, unless the whole cell is one file's name."""
    names = [cell] if (folder / cell).exists() else re.split("[;|]", cell)
    return [_parse_path(name.strip(), folder) for name in names if name.strip()]


def _number(row: Row, column: str) -> str | None:
    """Takes a number's text, with a decimal point and without the column's own unit."""
    return _DECIMAL_COMMA.sub(".", row[column].removesuffix(_UNIT_OF_COLUMN[column]).strip()) or None


def _row_options(row: Row, folder: Path) -> dict[str, Any]:
    """Collects a row's run options. They are checked when its turn comes, so that one slip does not stop the rest."""
    options: dict[str, Any] = {option: _number(row, column) for column, option in _OPTION_OF_NUMBER_COLUMN.items()}
    for column in ("mask", "points", "ignore"):
        options[column] = _parse_path(row[column], folder) if row[column] else None
    options |= {column: row[column] or None for column in ("nav_system", "video_start")}
    options["mask_is"] = row["mask_is"].lower() or None
    options["nav"] = _parse_paths(row["nav"], folder) or None
    options["skip"] = re.findall(r"[^;|\s]+", row["skip"]) or None
    return options


def _field_notes(row: Row, place: str) -> FieldNotes:
    """Reads what only exports use. A number that cannot be read is left out, since the run does not need it."""
    notes: dict[str, Any] = {"management": row["management"] or None, "observers": row["observers"] or None}
    for column, name in (("depth", "depth_m"), ("quadrat_size", "quadrat_m2")):
        try:
            notes = FieldNotes.model_validate(notes | {name: _number(row, column)}).model_dump()
        except ValidationError as error:
            log.warning("%s: %r is not read (%s).", place, row[column], describe_invalid(error))
    return FieldNotes.model_validate(notes)


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())


def _marked_in_dive(whole: Transect, recording: Path, row: Row, place: str) -> list[Transect]:
    """Takes the times of a row that gives none from the pilot's marks: of the one that it names, or else of each."""
    marks = marked_transects(recording)
    if not marks or row["start"] or row["end"]:
        return [whole]
    named = [mark for mark in marks if not row["transect"] or name_key(mark.name) == name_key(whole.name)]
    if not named:
        raise InputError(
            f"{place}: that dive has no transect {row['transect']!r}. "
            f"Name one of {', '.join(mark.name for mark in marks)}, or give a start and an end."
        )
    return [whole.during(mark, mark.name) for mark in named]


def _transects_in_row(row: Row, folder: Path, place: str) -> list[Transect]:
    videos = _parse_paths(row["video"] or row["photos"], folder)
    if not videos:
        raise InputError(f"{place}: names no video or photos. Add them, or remove the row.")
    recording = common_recording(videos)
    if recording:
        videos = [recording]
        default_name = dive_name(recording)
    else:
        default_name = videos[0].name if videos[0].is_dir() else videos[0].stem
    site = _collapse_spaces(row["site"])
    name = _collapse_spaces(row["transect"] or default_name)
    transect = Transect(site, name, row["date"], videos, _row_options(row, folder), notes=_field_notes(row, place))
    return _marked_in_dive(transect, recording, row, place) if recording else [transect]


def _joined_chapters(earlier: Transect, later: Transect) -> Transect | None:
    """Joins two rows of one transect, if they differ only in which chapters of one recording they name."""
    recordings = group_chapters([*earlier.videos, *later.videos])
    in_one_recording = len(recordings) == 1 and set(earlier.videos).isdisjoint(later.videos)
    repeats_options = all(value in (None, earlier.options[name]) for name, value in later.options.items())
    is_trimmed = any(earlier.options[name] for name in _TRIM_OPTIONS)
    return replace(earlier, videos=recordings[0]) if in_one_recording and repeats_options and not is_trimmed else None


def _with_whole_recordings(transects: list[Transect]) -> Iterator[Transect]:
    """Lets a lone GoPro chapter stand for its whole recording, unless another row names another chapter of it."""
    named = {video.resolve() for transect in transects for video in transect.videos}
    for transect in transects:
        others = chapters_left_out(transect.videos) if transect.videos[0].is_file() else []
        unnamed = [chapter for chapter in others if chapter.resolve() not in named]
        if len(transect.videos) == 1 and unnamed == others:
            yield replace(transect, videos=[*transect.videos, *others])
            continue
        if unnamed:
            log.warning("%s: is in no row, though other chapters of its recording are.", unnamed[0])
        yield transect


def transects_in_manifest(path: Path) -> list[Transect]:
    """Makes a transect of each row of a CSV manifest."""
    transects: dict[tuple[str, str, str], Transect] = {}
    for line, row in read_rows(path).items():
        place = f"{path}: line {line}"
        for transect in _transects_in_row(row, path.parent, place):
            identity = (name_key(transect.site), name_key(transect.name), transect.date)
            joined = _joined_chapters(transects[identity], transect) if identity in transects else transect
            if joined is None:
                raise InputError(f"{place} has the same site, transect and date as an earlier one. Tell them apart.")
            transects[identity] = joined
    return list(_with_whole_recordings(list(transects.values())))
