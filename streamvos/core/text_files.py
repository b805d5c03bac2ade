"""Text files, in the encodings that Excel, Notepad and other Windows programs save them in."""

import json
from pathlib import Path
from typing import Any

from streamvos.core.limits import check_settings_size

_ENCODINGS_WITHOUT_MARK = ["utf-8", "windows-1252"]


def read_text(path: Path) -> str:
    """Reads UTF-8, Windows-1252, or whatever a byte-order mark names. Every line ends in a line feed."""
    from bs4 import UnicodeDammit  # the command line imports this module, and starts quickly without it

    text = UnicodeDammit(path.read_bytes(), user_encodings=_ENCODINGS_WITHOUT_MARK).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_settings_json(path: Path) -> Any:
    """Reads a small JSON file that people edit by hand. Raises ValueError if it is not JSON."""
    check_settings_size(path)
    try:
        return json.loads(read_text(path))
    except RecursionError as error:
        raise ValueError("it is nested too deeply") from error
