"""The transects of an expedition, from a manifest or from a folder of videos."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path
from typing import Any

from streamvos.core.errors import InputError
from streamvos.formats.tables import read_records
from streamvos.video.decoding import VIDEO_SUFFIXES, VideoHeader
from streamvos.video.gopro_chapters import chapters_left_out, group_chapters
from streamvos.video.photos import natural_sort_key

_SIDE_LOGS = (".nav.csv", ".gpx", ".tlog")
_SYNONYMS = {"lengthm": "length", "starts": "start", "ends": "end", "videos": "video", "navoffsets": "navoffset"}
_DAY_FIRST_OR_NOT = re.compile(r"(\d{1,2})([/.-])(\d{1,2})\2(\d{4}|\d\d)")
_DECIMAL_COMMA = re.compile(r",(?!\d{3}$)")  # 1,250 could be either, so it is left to be refused
_WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)$", re.IGNORECASE)


@dataclass(frozen=True)
class Transect:
    site: str
    name: str
    date: str
    """ISO 8601, as precise as it was given. Empty if unknown."""
    videos: Sequence[Path]
    options: dict[str, Any] = field(default_factory=dict)
    folder: str = ""
    """Of its results, inside the batch's."""


def _with_folders(transects: Iterable[Transect]) -> list[Transect]:
    """Names come from users, so only what is safe on every file system goes into a path."""
    taken: set[str] = set()
    placed = []
    for transect in transects:
        parts = filter(None, (transect.site, transect.name, transect.date))
        stem = (
            re.sub(r"[^\w.-]+", "_", "_".join(parts)).strip("._-").encode()[:150].decode(errors="ignore") or "transect"
        )
        name, count = stem + "_" * bool(_WINDOWS_DEVICES.match(stem)), 1
        while name.casefold() in taken:
            name = f"{stem}-{(count := count + 1)}"
        taken.add(name.casefold())
        placed.append(replace(transect, folder=f"{name}.streamvos"))
    return placed


def _videos_under(folder: Path, out: Path) -> list[Path]:
    found = []
    for path in folder.iterdir():
        if path.name[0] == "." or path.resolve() == out.resolve():
            continue
        if path.is_dir() and not path.is_symlink() and not (path / "masks.zarr").exists():
            found += _videos_under(path, out)
        elif path.suffix.lower() in VIDEO_SUFFIXES and not path.is_dir():
            found.append(path)
    return found


def _filmed(video: Path) -> str:
    with suppress(InputError):  # it is reported when its turn comes
        return filmed.date().isoformat() if (filmed := VideoHeader.read(video).filmed) else ""
    return ""


def from_folder(folder: Path, out: Path) -> list[Transect]:
    """Each subfolder is a site. Logs and masks are those that lie beside a video under its name."""
    transects = []
    for videos in group_chapters(sorted(_videos_under(folder, out), key=natural_sort_key)):
        first, places = videos[0], videos[0].relative_to(folder).parts[:-1]
        dates = [place for place in places if re.fullmatch(r"(19|20)\d\d(-\d\d){0,2}", place)]
        logs = [path for suffix in _SIDE_LOGS if (path := first.with_name(first.stem + suffix)).is_file()]
        site = "/".join(place for place in places if place not in dates)
        transects.append(
            Transect(site, first.stem, dates[-1] if dates else _filmed(first), videos, {"nav": logs or None})
        )
    if not transects:
        raise InputError(f"{folder}: holds no videos. Pass the folder that they are in, or a manifest.")
    return _with_folders(transects)


def _dates(path: Path, cells: dict[int, str]) -> dict[int, str]:
    """1/2/2024 is read the one way in which all of the column makes sense."""
    spelled = {line: match for line, cell in cells.items() if (match := _DAY_FIRST_OR_NOT.fullmatch(cell))}
    orders = [
        day for day in (1, 3) if all(int(m[4 - day]) <= 12 and (day == 1 or m[2] != ".") for m in spelled.values())
    ]
    dates = {}
    for line, cell in cells.items():
        try:
            if match := spelled.get(line):
                ((day, month),) = {(int(match[day]), int(match[4 - day])) for day in orders}
                dates[line] = date(int(match[4]) + 2000 * (len(match[4]) == 2), month, day).isoformat()
            elif re.fullmatch(r"(\d{4}(-(0\d|1[012]))?)?", cell):
                dates[line] = cell
            else:
                dates[line] = date.fromisoformat(re.split("[ T]", cell)[0].replace("/", "-")).isoformat()
        except ValueError as error:
            raise InputError(
                f"{path}: line {line} has the date {cell!r}, which is unclear. Write it like 2024-08-15."
            ) from error
    return dates


def _paths(cell: str, folder: Path) -> list[Path]:
    """Relative to the manifest. Several are separated by semicolons or bars."""
    names = [cell] if (folder / cell).exists() else re.split("[;|]", cell)
    return [folder / name.strip().replace("\\", "/") for name in names if name.strip()]


def _row_options(row: dict[str, str], folder: Path) -> dict[str, Any]:
    """They are checked when the row's turn comes, so that one slip does not stop the rest."""
    numbers = {
        "length": "length_m",
        "navoffset": "nav_offset_s",
        "altitude": "altitude_m",
        "start": "start",
        "end": "end",
    }
    options: dict[str, Any] = {name: _DECIMAL_COMMA.sub(".", row[key]) for key, name in numbers.items() if row.get(key)}
    options |= {key: folder / row[key].replace("\\", "/") for key in ("mask", "ignore") if row.get(key)}
    return options | {
        "nav": _paths(row.get("nav", ""), folder) or None,
        "skip": re.findall(r"[^;|\s]+", row.get("skip", "")) or None,
    }


def from_manifest(path: Path) -> list[Transect]:
    records = read_records(path, {"video"})
    if not records:
        raise InputError(f"{path}: has no rows under a heading with a `video` column. Save it as UTF-8 CSV.")
    rows = {line: {_SYNONYMS.get(key, key): cell for key, cell in row.items()} for line, row in records.items()}
    dates, transects = _dates(path, {line: row.get("date", "") for line, row in rows.items()}), {}
    for line, row in rows.items():
        if "\N{REPLACEMENT CHARACTER}" in "".join(
            row.get(key, "") for key in ("site", "transect", "video", "mask", "nav")
        ):
            raise InputError(f"{path}: line {line} is not UTF-8 text. Save the file as CSV UTF-8.")
        if not (videos := _paths(row["video"], path.parent)):
            raise InputError(f"{path}: line {line} names no video. Add it, or remove the row.")
        if len(videos) == 1 and videos[0].is_file():
            videos += chapters_left_out(videos)
        site, name = (" ".join(text.split()) for text in (row.get("site", ""), row.get("transect") or videos[0].stem))
        key = site, name, dates[line]
        if key in transects:
            raise InputError(
                f"{path}: line {line} has the same site, transect and date as an earlier one. Tell them apart."
            )
        transects[key] = Transect(*key, videos, _row_options(row, path.parent))
    return _with_folders(transects.values())


def read_transects(source: Path, out: Path) -> list[Transect]:
    if not source.exists():
        raise InputError(f"{source}: there is no such folder or manifest. Check the path.")
    return from_folder(source.absolute(), out) if source.is_dir() else from_manifest(source.absolute())
