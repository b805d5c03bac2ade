"""Lists the transects of a campaign from a folder of videos, dives or photos."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streamvos.core.errors import InputError
from streamvos.formats.masks.user_masks import MASK_FILE_SUFFIX, MASK_FOLDER_SUFFIX
from streamvos.formats.points.exported import FRAMES_TABLE
from streamvos.store.dive_log import marked_transects
from streamvos.video.decoding import VIDEO_SUFFIXES, VideoHeader
from streamvos.video.dive_parts import dive_name, find_recording, started_at
from streamvos.video.gopro_chapters import group_chapters
from streamvos.video.photos import list_images, natural_sort_key, time_taken
from streamvos.workflows.batch.transect import Transect

log = logging.getLogger("streamvos")
_SIDECAR_LOG_SUFFIXES = (".nav.csv", ".gpx", ".tlog")
_DATE_FOLDER = re.compile(r"(19|20)\d\d(-\d\d){0,2}")
_NOT_PHOTOS = ("masks", "labels", "annotations", "overlays")
_RESULTS_FILES = ("masks.zarr", "regions.json", FRAMES_TABLE)
_UNNAMED_PHOTOS = "photos"


@dataclass
class _Found:
    videos: list[Path] = field(default_factory=list)
    dives: list[Path] = field(default_factory=list)
    photo_folders: list[Path] = field(default_factory=list)


def _holds_photos(folder: Path) -> bool:
    """Tells whether a folder has pictures that are neither masks nor written by streamvos, as far as names say."""
    names = (folder.name.lower(), folder.parent.name.lower())
    if any(name in _NOT_PHOTOS or name.endswith(MASK_FOLDER_SUFFIX) for name in names):
        return False
    if any((folder / name).exists() for name in _RESULTS_FILES):
        return False
    return any(not path.name.endswith(MASK_FILE_SUFFIX) for path in list_images(folder))


def _search(folder: Path, out: Path, found: _Found) -> None:
    """Searches a folder recursively, passing over hidden files, linked folders, results and `out`."""
    if find_recording(folder):
        found.dives.append(folder)
        return
    if _holds_photos(folder):
        found.photo_folders.append(folder)
    for path in sorted(folder.iterdir(), key=natural_sort_key):
        if path.name.startswith(".") or path.resolve() == out.resolve():
            continue
        if not path.is_dir():
            if path.suffix.lower() in VIDEO_SUFFIXES:
                found.videos.append(path)
        elif not path.is_symlink() and (find_recording(path) or not (path / "masks.zarr").exists()):
            _search(path, out, found)


def _date_filmed(path: Path) -> str:
    """Reads the date from a video's header, or from a folder's first photo. Empty if there is none."""
    try:
        filmed = time_taken(list_images(path)[0]) if path.is_dir() else VideoHeader.read(path).filmed
    except InputError:  # it is reported when its turn comes
        return ""
    return filmed.date().isoformat() if filmed else ""


def _site_and_date(subfolders: Sequence[str]) -> tuple[str, str]:
    dates = [name for name in subfolders if _DATE_FOLDER.fullmatch(name)]
    site = "/".join(name for name in subfolders if name not in dates)
    return site, dates[-1] if dates else ""


def _sidecar_points(folder: Path, name: str) -> dict[str, Any]:
    candidates = (folder / f"{name}.points.csv", folder / f"{name}.points")
    return {"points": next((path for path in candidates if path.exists()), None)}


def _video_transect(videos: Sequence[Path], root: Path) -> Transect:
    first = videos[0]
    site, survey_date = _site_and_date(first.relative_to(root).parts[:-1])
    sidecars = [first.with_name(first.stem + suffix) for suffix in _SIDECAR_LOG_SUFFIXES]
    logs = [path for path in sidecars if path.is_file()]
    options = {"nav": logs or None} | _sidecar_points(first.parent, first.stem)
    return Transect(site, first.stem, survey_date or _date_filmed(first), videos, options)


def _photo_transect(folder: Path, root: Path) -> Transect:
    """Takes a folder of photos as a video of its name would be taken, unless that name is a date."""
    subfolders = folder.relative_to(root).parts
    is_dated = bool(_DATE_FOLDER.fullmatch(folder.name))
    site, survey_date = _site_and_date(subfolders if is_dated else subfolders[:-1])
    name = _UNNAMED_PHOTOS if is_dated else folder.name
    return Transect(
        site, name, survey_date or _date_filmed(folder), [folder], _sidecar_points(folder.parent, folder.name)
    )


def _dive_transects(dive: Path, root: Path) -> Iterator[Transect]:
    """Yields each transect that the pilot marked, or else the whole dive."""
    recording = find_recording(dive)
    assert recording
    site, survey_date = _site_and_date(dive.relative_to(root).parts[:-1])
    if not survey_date and (started := started_at(recording)):
        survey_date = started.astimezone().date().isoformat()
    name = dive_name(recording)
    whole = Transect(site or name, name, survey_date, [recording])
    marks = marked_transects(recording)
    if not marks:
        yield whole
    for mark in marks:
        yield whole.during(mark, f"{name} {mark.name}" if site else mark.name)


def transects_in_folder(folder: Path, out: Path) -> list[Transect]:
    """Makes a transect of each video, set of GoPro chapters or marked stretch of a dive under a folder.

    Where there are none, each folder of photos is one. Subfolders name the site, or the date. Logs, points and masks
    are those that lie beside a video under its name.
    """
    found = _Found()
    _search(folder, out, found)
    videos = sorted(found.videos, key=natural_sort_key)
    transects = [_video_transect(chapters, folder) for chapters in group_chapters(videos)]
    transects += [transect for dive in found.dives for transect in _dive_transects(dive, folder)]
    if not transects:
        transects = [_photo_transect(photos, folder) for photos in sorted(found.photo_folders, key=natural_sort_key)]
    elif found.photo_folders:
        log.info("The pictures in %s are passed over. To take photos beside videos, list them in a manifest.", folder)
    if not transects:
        raise InputError(f"{folder}: holds no videos or photos. Pass the folder that they are in, or a manifest.")
    return transects
