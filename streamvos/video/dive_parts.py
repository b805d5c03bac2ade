"""The files of a live dive's recording, whose timestamps are all on the dive's clock."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

RECORDING_FOLDER = "recording"
START_TIME_FILE = "started.txt"
CLOCK_START_S = 10.0
"""The timestamp at which the dive's clock reads 0. Frames are decoded before they are shown, so it cannot be 0."""
_PART_PATTERN = "part-[0-9][0-9][0-9][0-9].*"


def parts_in(recording: Path) -> list[Path]:
    """Lists the recording's video files, in the order that they were written."""
    return sorted(path for path in recording.glob(_PART_PATTERN) if path.suffix in (".ts", ".nut"))


def started_at(recording: Path) -> datetime | None:
    """Reads when the recording's first frame arrived. None if none has."""
    path = recording / START_TIME_FILE
    return datetime.fromisoformat(path.read_text().strip()) if path.exists() else None


def find_recording(path: Path) -> Path | None:
    """Finds the folder of a dive's video, given the dive's folder, that folder itself or one of its parts."""
    candidates = [path.parent] if path.match(_PART_PATTERN) else [path, path / RECORDING_FOLDER]
    return next((folder for folder in candidates if (folder / START_TIME_FILE).is_file() and parts_in(folder)), None)


def common_recording(paths: Sequence[Path]) -> Path | None:
    """Finds the dive's recording that all of these paths belong to, if there is one."""
    recordings = {find_recording(path.absolute()) for path in paths}
    return recordings.pop() if len(recordings) == 1 else None


def dive_name(recording: Path) -> str:
    """Names a dive after its folder."""
    return recording.parent.name if recording.name == RECORDING_FOLDER else recording.name
