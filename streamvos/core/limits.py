"""The largest inputs that are accepted. Each is checked before the input is loaded."""

from pathlib import Path
from typing import TYPE_CHECKING

from streamvos.core.errors import InputError

if TYPE_CHECKING:  # the command line reads these limits, and starts without numpy
    from streamvos.core.types import Size

MAX_FRAME_PIXELS = 8192 * 4320
MAX_PICTURE_PIXELS = 80_000_000
"""Of a photo or a mask."""
MAX_CLASSES = 64
MAX_AUDIT_POINTS = 5000
MAX_TABLE_ROWS = 2_000_000
MAX_TABLE_BYTES = 1_000_000_000
MAX_SETTINGS_BYTES = 1_000_000
"""Of a config file, a class list or a camera's calibration."""


def check_pixel_count(name: Path | str, size: Size, max_pixels: int) -> None:
    """Refuses a picture of more than `max_pixels`."""
    width, height = size
    if width * height > max_pixels:
        raise InputError(
            f"{name}: is {width}x{height}, and the limit is {max_pixels / 1e6:.0f} megapixels. Scale it down."
        )


def check_class_count(name: Path | str, count: int) -> None:
    """Refuses more than MAX_CLASSES classes."""
    if count > MAX_CLASSES:
        raise InputError(f"{name}: has {count} classes, and the limit is {MAX_CLASSES}. Group them in a class list.")


def check_settings_size(path: Path) -> None:
    """Refuses a file of more than MAX_SETTINGS_BYTES."""
    size_bytes = path.stat().st_size
    if size_bytes > MAX_SETTINGS_BYTES:
        raise InputError(
            f"{path}: is {size_bytes / 1e6:.1f} MB, and the limit for settings is {MAX_SETTINGS_BYTES / 1e6:.0f} MB. "
            "Check that it is the right file."
        )


def check_table_size(path: Path, by_lines: bool = True) -> None:
    """Refuses a file of more than MAX_TABLE_BYTES and, if `by_lines`, one of more than MAX_TABLE_ROWS lines."""
    size_bytes = path.stat().st_size
    if size_bytes > MAX_TABLE_BYTES:
        raise InputError(
            f"{path}: is {size_bytes / 1e9:.1f} GB, and the limit is {MAX_TABLE_BYTES / 1e9:.0f} GB. Split it."
        )
    if not by_lines:
        return
    rows = path.read_bytes().count(b"\n")
    if rows > MAX_TABLE_ROWS:
        raise InputError(f"{path}: has {rows:,} rows, and the limit is {MAX_TABLE_ROWS:,}. Split it.")
