"""Files that appear complete or not at all."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PARTIAL_PREFIX = ".streamvos-partial-"
_MIN_FREE_BYTES = 1_000_000


def remove(path: Path) -> None:
    """Removes a file, or a folder with all that it holds. It is for the product's scratch space only."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def require_free_space(folder: Path) -> None:
    """Raises OSError on a full disk, where COLMAP, Open3D and GDAL can leave a short file and say nothing."""
    usage = shutil.disk_usage(folder)
    if usage.total and usage.free < _MIN_FREE_BYTES:  # some network drives report no size at all
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


@contextmanager
def atomic_write(path: Path, durable: bool = False) -> Iterator[Path]:
    """Gives a temporary path to write a file or folder at, and renames it to `path` on success.

    A `durable` file outlasts a power cut.
    """
    partial = path.with_name(_PARTIAL_PREFIX + path.name)
    remove(partial)
    try:
        try:
            yield partial
        finally:
            require_free_space(path.parent)
        if durable:
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        remove(partial)


def write_text(path: Path, text: str, durable: bool = False) -> None:
    """Writes UTF-8 text atomically."""
    with atomic_write(path, durable) as partial:
        partial.write_text(text, "utf-8", newline="")
