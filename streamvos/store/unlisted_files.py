"""Recognises the product's files in a folder that has no list of them.

Releases up to 0.2.0 kept none, and a copy can lose hidden files. A file counts only if it lies beside what marks the
command's output, has the right name, and starts as the product writes it.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from streamvos.store import file_groups
from streamvos.store.file_groups import FileGroup

_HEAD_BYTES = 4096
_SIGNATURES = {
    ".png": b"Matplotlib",
    ".svg": b"Matplotlib",
    "report.html": b"<title>Coral cover: ",
    "summary.json": b'"cover_basis"',
    "coverage.csv": b"frame,time_s,cover_pct,frame_cover_pct,",
    "transect.csv": b"start,end,unit,cover_pct",
    "patches.csv": b"patch,class,distance_",
    "patches.geojson": b'{"type": "FeatureCollection", "features": [',
    "points.csv": b"frames,points,mean_pct,sd_pct,",
    "transects.csv": b"site,transect,date,status,cover_pct,",
    "sites.csv": b"site,date,transects,cover_pct,sd_pct,",
    "changes.csv": b"site,from,to,method,transects_from,",
    "cover_long.csv": b"site,date,transect,class,cover_pct,",
    "photos.csv": b"site,date,transect,image,reading_pct,",
    "campaign.json": b'"has_own_end"',
}
_COMPANIONS = {"coverage.png": "coverage.csv", "points.png": "points.svg", "patches.geojson": "patches.csv"}
"""Anyone's plot or map starts as these do, so each counts only beside another of the product's files."""
_SVG_DATE = b"<dc:date>"
"""Matplotlib writes it unless told not to, as the product does."""
_DEMO_LOG = b"0.0000,0.7000,0.8000,9.1248"

_Recognised = Iterator[tuple[str, list[str]]]


def _starts_with(path: Path, signature: bytes) -> bool:
    """Near its start, that is."""
    with suppress(OSError), path.open("rb") as file:
        return signature in file.read(_HEAD_BYTES)
    return False


def _is_signed(path: Path) -> bool:
    if path.name in _COMPANIONS and not _is_signed(path.with_name(_COMPANIONS[path.name])):
        return False
    if path.suffix == ".svg" and _starts_with(path, _SVG_DATE):
        return False
    return _starts_with(path, _SIGNATURES.get(path.name) or _SIGNATURES[path.suffix])


def _signed(folder: Path, group: FileGroup) -> list[str]:
    return [name for name in group.existing(folder) if _is_signed(folder / name)]


def _model_files(folder: Path) -> list[str]:
    names: list[str] = []
    with suppress(OSError, ValueError, LookupError, TypeError):
        sub_models = len(json.loads((folder / "model" / "model.json").read_bytes())["segments"])
        sparse = ["sparse", *(f"sparse/{number}" for number in range(sub_models))]
        names += file_groups.MODEL_FILES
        names += [f"{subfolder}/{name}" for subfolder in sparse for name in file_groups.COLMAP_FILES]
    paths = [folder / "model" / name for name in names]
    if _starts_with(folder / "model" / "work" / "fingerprint.txt", b"ReconSettings("):
        paths += (folder / "model" / "work").rglob("*")
    return [path.relative_to(folder).as_posix() for path in paths if path.is_file()]


def _results(folder: Path) -> _Recognised:
    if _starts_with(folder / "masks.zarr" / "zarr.json", b'"streamvos_version"'):
        yield file_groups.MASKS.name, []
        yield file_groups.MODEL.name, _model_files(folder)
        for group in (file_groups.REPORT, file_groups.POINT_COUNTS):
            yield group.name, _signed(folder, group)
    if _starts_with(folder / "recording" / "dive.json", b'"nav_offset_s"'):
        yield file_groups.RECORDING.name, []
        yield file_groups.DIVE_MASKS.name, file_groups.DIVE_MASKS.existing(folder)


def _classified_photos(folder: Path) -> _Recognised:
    regions = folder / "regions.json"
    if _starts_with(regions, b"through streamvos") or _starts_with(regions, b'{"unfinished": true'):
        with suppress(ValueError, LookupError):
            images = json.loads(regions.read_bytes())["images"]
            group = file_groups.classified_photos(Path(image["file_name"]).stem for image in images)
            yield group.name, group.existing(folder)


def recognise_unlisted(folder: Path) -> _Recognised:
    """Yields each group that the folder holds, by name, with its files. Exports bear no mark, so they are not found."""
    yield from _results(folder)
    yield from _classified_photos(folder)
    if _starts_with(folder / "transects.csv", _SIGNATURES["transects.csv"]) or (folder / ".batch").exists():
        yield file_groups.BATCH.name, _signed(folder, file_groups.BATCH)
    if _starts_with(folder / "demo.nav.csv", _DEMO_LOG):
        yield file_groups.DEMO.name, file_groups.DEMO.existing(folder)
    for path in folder.glob("*.safetensors"):
        if _starts_with(path, b'"__metadata__":{"streamvos"'):
            yield file_groups.single_file("model", path).name, [path.name]
