"""Short fingerprints of a run's inputs. They do not change when files are moved or copied."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

_BLOCK_BYTES, _MAX_BLOCKS = 65536, 256


def text_digest(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogateescape")).hexdigest()[:20]


def files_digest(paths: Iterable[Path], note: str = "", sparsely: bool = False) -> str:
    """A file over 16 MB is known by its size and by blocks from all along it: reading hours of video takes minutes.

    `sparsely` is for thousands of photos, which any edit changes throughout.
    """
    paths, digest = list(paths), hashlib.sha256(text_digest(note).encode())
    blocks = 4 if sparsely else _MAX_BLOCKS
    for path in paths:
        size = path.stat().st_size
        digest.update(str(size).encode())
        with path.open("rb") as file:
            for start in range(0, size, max(_BLOCK_BYTES, -(-size // blocks))):
                file.seek(start)
                digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()[:20]
