"""Copies of files that the editor is about to replace or remove."""

import filecmp
import itertools
import shutil
from collections.abc import Iterable
from pathlib import Path

from streamvos.core.atomic_files import atomic_write

ORIGINALS = "originals"


def _names_for(file: Path) -> Iterable[str]:
    numbered = (f"{file.stem}-{number}{file.suffix}" for number in itertools.count(2))
    return itertools.chain([file.name], numbered)


def _is_copy(copy: Path, file: Path) -> bool:
    return copy.is_file() and filecmp.cmp(copy, file, shallow=False)


def has_copy(file: Path, folder: Path) -> bool:
    """Tells whether `keep_copies` has put this very file in the folder."""
    copies = itertools.takewhile(Path.exists, (folder / name for name in _names_for(file)))
    return any(_is_copy(copy, file) for copy in copies)


def keep_copies(files: Iterable[Path], folder: Path) -> None:
    """Copies files durably into a folder. One whose name is taken by other contents gets a number."""
    for file in files:
        if has_copy(file, folder):
            continue
        folder.mkdir(parents=True, exist_ok=True)
        copy = next(folder / name for name in _names_for(file) if not (folder / name).exists())
        with atomic_write(copy, durable=True) as partial:
            shutil.copyfile(file, partial)
