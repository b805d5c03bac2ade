"""Fingerprints of text and files. They do not change when files are moved, renamed or copied."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

_BLOCK_BYTES = 65536
_MAX_BLOCKS = 256
_SPARSE_BLOCKS = 4
_DIGITS = 20


def text_digest(text: str) -> str:
    """Computes a shortened SHA-256 of the text."""
    return hashlib.sha256(text.encode("utf-8", "surrogateescape")).hexdigest()[:_DIGITS]


def files_digest(paths: Iterable[Path], salt: str = "", sparse: bool = False) -> str:
    """Computes one shortened SHA-256 over the files' sizes and contents.

    A file over 16 MB is sampled in blocks from all along it, since reading hours of video takes minutes. `sparse` takes
    far fewer blocks. It is for thousands of photos, which any edit changes throughout.
    """
    digest = hashlib.sha256(text_digest(salt).encode())
    blocks = _SPARSE_BLOCKS if sparse else _MAX_BLOCKS
    for path in paths:
        size = path.stat().st_size
        digest.update(str(size).encode())
        stride = max(_BLOCK_BYTES, -(-size // blocks))
        with path.open("rb") as file:
            for start in range(0, size, stride):
                file.seek(start)
                digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()[:_DIGITS]


def sha256(path: Path) -> str:
    """Computes the file's full SHA-256, as model hubs and `sha256sum` show it."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
