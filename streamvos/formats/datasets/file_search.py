"""Finds a data set's files, and the photos that its label files refer to."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.video.photos import IMAGE_SUFFIXES

_RAW_SUFFIXES = (".heic", ".dng", ".cr2", ".nef", ".arw", ".gpr")
"""A label file may name the original of a photo that was converted since."""


def visible_files(root: Path) -> list[Path]:
    """Lists every file under `root`, but for hidden ones and the product's own results."""

    def is_visible(path: Path) -> bool:
        return not any(part.startswith(".") or part.endswith(".streamvos") for part in path.relative_to(root).parts)

    return sorted(path for path in root.rglob("*") if is_visible(path) and path.is_file())


def files_of_type(files: Sequence[Path], *suffixes: str) -> list[Path]:
    """Selects the files that have one of these lower-case suffixes, in any case."""
    return [path for path in files if path.suffix.lower() in suffixes]


def name_key(name: str) -> str:
    """Normalises a file's name, so that neither its case nor macOS's way of storing accents makes a difference."""
    return unicodedata.normalize("NFC", name).casefold()


def photo_keys(names: Sequence[str]) -> list[str]:
    """Lists the `name_key`s under which a photo with one of these names may be found, the likeliest first."""
    return [name_key(key) for name in names for key in (name, without_suffix(name))]


def without_suffix(name: str) -> str:
    """Removes only a known suffix, since ImageCLEF's names have none and may hold dots."""
    return Path(name).stem if Path(name).suffix.lower() in (".json", ".cpc", *IMAGE_SUFFIXES, *_RAW_SUFFIXES) else name


class PhotoFinder:
    """Finds photos by name, since the paths inside label files point to someone else's drive."""

    def __init__(self, root: Path, files: Sequence[Path]) -> None:
        self._root = root
        self._by_name: dict[str, list[Path]] = {}
        for path in files_of_type(files, *IMAGE_SUFFIXES):
            for name in (path.name, path.stem):
                self._by_name.setdefault(name_key(name), []).append(path)

    def find(self, names: Sequence[str], label_file: Path) -> Path:
        """Finds the photo with the first of `names` that any has. One beside the label file wins over namesakes."""
        namesakes = next((self._by_name[key] for key in photo_keys(names) if key in self._by_name), [])
        photos = [path for path in namesakes if path.parent == label_file.parent] or namesakes
        if not photos:
            raise InputError(f"{label_file}: labels {names[0]}, which is not under {self._root}. Put the photo there.")
        if len(photos) > 1:
            raise InputError(f"{label_file}: labels {names[0]}, which could be {photos[0]} or {photos[1]}. Rename one.")
        return photos[0]
