"""Copies of the logs that a dive was given with --nav. Their loggers may write on, and results need logs that stay."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from streamvos.core.atomic_files import atomic_write, write_text
from streamvos.core.errors import InputError
from streamvos.core.limits import check_table_size
from streamvos.core.text_files import read_text

_NOT_IN_LINES = (".gpx", ".tlog")


def _copy_paths(recording: Path, logs: Sequence[Path]) -> dict[Path, Path]:
    """Gives each log's copy a folder of its own, since two logs may have one name."""
    return {log: recording.absolute() / "logs" / str(number) / log.name for number, log in enumerate(logs, 1)}


def _copy_log(log: Path, copy: Path) -> None:
    """Copies a log, but for a table's last line if that has no end yet: its numbers may be cut short."""
    check_table_size(log, by_lines=False)
    copy.parent.mkdir(parents=True, exist_ok=True)
    if log.suffix.lower() in _NOT_IN_LINES:
        with atomic_write(copy) as partial:
            shutil.copyfile(log, partial)
    else:
        text = read_text(log)
        write_text(copy, text[: text.rfind("\n") + 1])


def copy_logs(recording: Path, logs: Sequence[Path]) -> None:
    """Copies the logs into the recording's folder, as they are now."""
    for log, copy in _copy_paths(recording, logs).items():
        with suppress(InputError, OSError):  # reading the log itself then says what is wrong with it
            _copy_log(log, copy)


def copied_logs(recording: Path, logs: Sequence[Path]) -> list[Path]:
    """Lists each log's copy, or the log itself if it has none."""
    return [copy if copy.is_file() else log for log, copy in _copy_paths(recording, logs).items()]
