"""Lists the transects of an expedition, from a manifest or from a folder of videos."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any, Self

from streamvos.core.errors import InputError
from streamvos.formats.tables import read_records
from streamvos.video.decoding import VIDEO_SUFFIXES, VideoHeader
from streamvos.video.gopro_chapters import chapters_left_out, group_chapters
from streamvos.video.photos import natural_sort_key

_SIDECAR_LOG_SUFFIXES = (".nav.csv", ".gpx", ".tlog")
_DATE_FOLDER = re.compile(r"(19|20)\d\d(-\d\d){0,2}")

# Columns go by their headings in lower case, without spaces or punctuation.
_COLUMN_SYNONYMS = {"lengthm": "length", "starts": "start", "ends": "end", "videos": "video", "navoffsets": "navoffset"}
_OPTION_OF_NUMBER_COLUMN = {
    "length": "length_m",
    "navoffset": "nav_offset_s",
    "altitude": "altitude_m",
    "start": "start",
    "end": "end",
}
_TEXT_COLUMNS = ("site", "transect", "video", "mask", "nav")
_YEAR_LAST_DATE = re.compile(r"(?P<first>\d{1,2})(?P<separator>[/.-])(?P<second>\d{1,2})\2(?P<year>\d{4}|\d\d)")
_PARTIAL_ISO_DATE = re.compile(r"\d{4}(-(0\d|1[012]))?")
_DECIMAL_COMMA = re.compile(r",(?!\d{3}$)")  # 1,250 could be either, so it is left to be refused

_WINDOWS_RESERVED_NAME = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)$", re.IGNORECASE)
_MAX_STEM_BYTES = 150


@dataclass(frozen=True)
class Transect:
    """One survey of one transect: its videos, in order, and the run options that are its own."""

    site: str
    name: str
    date: str
    """ISO 8601, as precise as it was given. Empty if unknown."""
    videos: Sequence[Path]
    options: dict[str, Any] = field(default_factory=dict)
    folder: str = ""
    """The name of its results folder, inside the batch's."""


def _safe_stem(transect: Transect) -> str:
    """Joins site, name and date into a file name. They come from users, so only what is safe everywhere is kept."""
    joined = "_".join(part for part in (transect.site, transect.name, transect.date) if part)
    safe = re.sub(r"[^\w.-]+", "_", joined).strip("._-")
    shortened = safe.encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    return shortened or "transect"


def _assign_folders(transects: Iterable[Transect]) -> list[Transect]:
    """Gives each transect a results folder whose name is unique, even where a file system ignores case."""
    taken: set[str] = set()
    assigned = []
    for transect in transects:
        stem = _safe_stem(transect)
        name = f"{stem}_" if _WINDOWS_RESERVED_NAME.match(stem) else stem
        number = 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem}-{number}"
        taken.add(name.casefold())
        assigned.append(replace(transect, folder=f"{name}.streamvos"))
    return assigned


def _find_videos(folder: Path, out: Path) -> list[Path]:
    """Searches a folder recursively, passing over hidden files, linked folders, results and `out`."""
    videos = []
    for path in folder.iterdir():
        if path.name.startswith(".") or path.resolve() == out.resolve():
            continue
        if path.is_dir():
            if not path.is_symlink() and not (path / "masks.zarr").exists():
                videos += _find_videos(path, out)
        elif path.suffix.lower() in VIDEO_SUFFIXES:
            videos.append(path)
    return videos


def _date_filmed(video: Path) -> str:
    """Reads the date from a video's header. Empty if there is none."""
    try:
        filmed = VideoHeader.read(video).filmed
    except InputError:  # it is reported when its turn comes
        return ""
    return filmed.date().isoformat() if filmed else ""


def _transect_in_folder(videos: Sequence[Path], root: Path) -> Transect:
    first = videos[0]
    subfolders = first.relative_to(root).parts[:-1]
    dates = [name for name in subfolders if _DATE_FOLDER.fullmatch(name)]
    site = "/".join(name for name in subfolders if name not in dates)
    survey_date = dates[-1] if dates else _date_filmed(first)
    sidecars = [first.with_name(first.stem + suffix) for suffix in _SIDECAR_LOG_SUFFIXES]
    logs = [path for path in sidecars if path.is_file()]
    return Transect(site, first.stem, survey_date, videos, {"nav": logs or None})


def from_folder(folder: Path, out: Path) -> list[Transect]:
    """Makes a transect of each video, or set of GoPro chapters, under a folder.

    Subfolders name the site, or the date. Logs and masks are those that lie beside a video under its name.
    """
    videos = sorted(_find_videos(folder, out), key=natural_sort_key)
    transects = [_transect_in_folder(chapters, folder) for chapters in group_chapters(videos)]
    if not transects:
        raise InputError(f"{folder}: holds no videos. Pass the folder that they are in, or a manifest.")
    return _assign_folders(transects)


@dataclass(frozen=True)
class _DateParser:
    """Reads the dates of one column, in which 1/2/2024 may have its day or its month first."""

    may_be_day_first: bool
    may_be_month_first: bool

    @classmethod
    def for_column(cls, cells: Iterable[str]) -> Self:
        """Allows each order in which all of the column makes sense. Dates with dots never have the month first."""
        matches = [match for match in map(_YEAR_LAST_DATE.fullmatch, cells) if match]
        return cls(
            may_be_day_first=all(int(match["second"]) <= 12 for match in matches),
            may_be_month_first=all(int(match["first"]) <= 12 and match["separator"] != "." for match in matches),
        )

    def to_iso(self, cell: str) -> str:
        """Converts a cell to ISO 8601. Raises ValueError if it is no date, or could be either of two."""
        if not cell or _PARTIAL_ISO_DATE.fullmatch(cell):
            return cell
        if match := _YEAR_LAST_DATE.fullmatch(cell):
            return self._year_last_date(match).isoformat()
        without_time = re.split("[ T]", cell)[0]
        return date.fromisoformat(without_time.replace("/", "-")).isoformat()

    def _year_last_date(self, match: re.Match[str]) -> date:
        first, second, year = map(int, match.group("first", "second", "year"))
        if len(match["year"]) == 2:
            year += 2000
        readings = set()
        if self.may_be_day_first:
            readings.add(date(year, month=second, day=first))
        if self.may_be_month_first:
            readings.add(date(year, month=first, day=second))
        if len(readings) != 1:
            raise ValueError(f"{match[0]} has {len(readings)} readings")
        return readings.pop()


def _parse_dates(manifest: Path, cells: dict[int, str]) -> dict[int, str]:
    """Converts the date column to ISO 8601, by line number."""
    parser = _DateParser.for_column(cells.values())
    dates = {}
    for line, cell in cells.items():
        try:
            dates[line] = parser.to_iso(cell)
        except ValueError as error:
            raise InputError(
                f"{manifest}: line {line} has the date {cell!r}, which is unclear. Write it like 2024-08-15."
            ) from error
    return dates


def _parse_path(text: str, folder: Path) -> Path:
    """Reads a path that is relative to the manifest's folder, and may have been written on Windows."""
    return folder / text.replace("\\", "/")


def _parse_paths(cell: str, folder: Path) -> list[Path]:
    """Reads paths separated by semicolons or bars, unless the whole cell is one file's name."""
    names = [cell] if (folder / cell).exists() else re.split("[;|]", cell)
    return [_parse_path(name.strip(), folder) for name in names if name.strip()]


def _row_options(row: dict[str, str], folder: Path) -> dict[str, Any]:
    """Collects a row's run options. They are checked when its turn comes, so that one slip does not stop the rest."""
    options: dict[str, Any] = {}
    for column, option in _OPTION_OF_NUMBER_COLUMN.items():
        if row.get(column):
            options[option] = _DECIMAL_COMMA.sub(".", row[column])
    for column in ("mask", "ignore"):
        if row.get(column):
            options[column] = _parse_path(row[column], folder)
    options["mask_is"] = row.get("maskis", "").lower() or None
    options["nav"] = _parse_paths(row.get("nav", ""), folder) or None
    options["skip"] = re.findall(r"[^;|\s]+", row.get("skip", "")) or None
    return options


def _collapse_spaces(text: str) -> str:
    return " ".join(text.split())


def _transect_in_row(manifest: Path, line: int, row: dict[str, str], survey_date: str) -> Transect:
    if any("\N{REPLACEMENT CHARACTER}" in row.get(column, "") for column in _TEXT_COLUMNS):
        raise InputError(f"{manifest}: line {line} is not UTF-8 text. Save the file as CSV UTF-8.")
    videos = _parse_paths(row["video"], manifest.parent)
    if not videos:
        raise InputError(f"{manifest}: line {line} names no video. Add it, or remove the row.")
    if len(videos) == 1 and videos[0].is_file():
        videos += chapters_left_out(videos)
    site = _collapse_spaces(row.get("site", ""))
    name = _collapse_spaces(row.get("transect") or videos[0].stem)
    return Transect(site, name, survey_date, videos, _row_options(row, manifest.parent))


def from_manifest(path: Path) -> list[Transect]:
    """Makes a transect of each row of a CSV manifest."""
    records = read_records(path, {"video"})
    if not records:
        raise InputError(f"{path}: has no rows under a heading with a `video` column. Save it as UTF-8 CSV.")
    rows = {
        line: {_COLUMN_SYNONYMS.get(column, column): cell for column, cell in record.items()}
        for line, record in records.items()
    }
    dates = _parse_dates(path, {line: row.get("date", "") for line, row in rows.items()})
    transects = {}
    for line, row in rows.items():
        transect = _transect_in_row(path, line, row, dates[line])
        identity = (transect.site, transect.name, transect.date)
        if identity in transects:
            raise InputError(
                f"{path}: line {line} has the same site, transect and date as an earlier one. Tell them apart."
            )
        transects[identity] = transect
    return _assign_folders(transects.values())


def read_transects(source: Path, out: Path) -> list[Transect]:
    """Lists the transects of a manifest or a folder. `out` is the batch's own folder, which is not searched."""
    if not source.exists():
        raise InputError(f"{source}: there is no such folder or manifest. Check the path.")
    return from_folder(source.absolute(), out) if source.is_dir() else from_manifest(source.absolute())
