"""Stored paths, which must still lead to their files on another computer or after a move."""

import os
import re
from pathlib import Path, PurePath, PureWindowsPath
from typing import Annotated, Any

from pydantic import BeforeValidator, PlainSerializer

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:\\|\\\\")


def with_forward_slashes(path: Any) -> Any:
    """Rewrites the text of an absolute Windows path so that any system can split it into its parts."""
    if isinstance(path, str) and _WINDOWS_ROOT.match(path):
        return PureWindowsPath(path).as_posix()
    return path


PortablePath = Annotated[
    Path, BeforeValidator(with_forward_slashes), PlainSerializer(PurePath.as_posix, str, when_used="json")
]


def candidate_locations(stored: Path, folder: Path) -> list[Path]:
    """Lists the existing paths that `stored` may have become, the likeliest first.

    `folder` is where the record of it lies now. If both moved together, the end of the stored path still starts at one
    of the folder's parents, so each of its suffixes is tried under each of them.
    """
    parts = stored.relative_to(stored.anchor).parts
    roots = [root for start in (folder.absolute(), folder.resolve()) for root in (start, *start.parents)]
    moved = [root.joinpath(*parts[skipped:]) for skipped in range(len(parts)) for root in roots]
    return [path for path in dict.fromkeys([stored, *moved]) if os.path.exists(path)]  # noqa: PTH110 (never raises)
