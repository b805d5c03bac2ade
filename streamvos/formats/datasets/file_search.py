"""Finds a data set's files, and the photos that its label files refer to."""

from collections.abc import Sequence
from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.video.photos import IMAGE_SUFFIXES


def visible_files(root: Path) -> list[Path]:
    """Lists every file under `root`, but for hidden ones and the product's own results."""

    def is_visible(path: Path) -> bool:
        return not any(part.startswith(".") or part.endswith(".streamvos") for part in path.relative_to(root).parts)

    return sorted(path for path in root.rglob("*") if is_visible(path) and path.is_file())


def files_of_type(files: Sequence[Path], *suffixes: str) -> list[Path]:
    """Selects the files that have one of these lower-case suffixes, in any case."""
    return [path for path in files if path.suffix.lower() in suffixes]


class PhotoFinder:
    """Finds photos by name, since the paths inside label files point to someone else's drive."""

    def __init__(self, root: Path, files: Sequence[Path]) -> None:
        self._root = root
        self._by_name: dict[str, list[Path]] = {}
        for path in files_of_type(files, *IMAGE_SUFFIXES):
            for name in (path.name, path.stem):
                self._by_name.setdefault(name.casefold(), []).append(path)

    def find(self, names: Sequence[str], label_file: Path) -> Path:
        """Finds the photo with the first of `names` that any has. One beside the label file wins over namesakes."""
        keys = (key.casefold() for name in names for key in (name, Path(name).stem))
        namesakes = next((self._by_name[key] for key in keys if key in self._by_name), [])
        photos = [path for path in namesakes if path.parent == label_file.parent] or namesakes
        if not photos:
            raise InputError(f"{label_file}: labels {names[0]}, which is not under {self._root}. Put the photo there.")
        if len(photos) > 1:
            raise InputError(f"{label_file}: labels {names[0]}, which could be {photos[0]} or {photos[1]}. Rename one.")
        return photos[0]
