"""Reads navigation files of any format."""

from pathlib import Path

from streamvos.config.survey import Survey
from streamvos.core.errors import InputError
from streamvos.core.limits import check_table_size
from streamvos.formats.navigation.csv_log import read_nav_csv
from streamvos.formats.navigation.gpx import read_gpx
from streamvos.formats.navigation.log import NavLog
from streamvos.formats.navigation.tlog import read_tlog


def read_log(
    path: Path, units: str | None = None, near_unix_s: float | None = None, system_id: int | None = None
) -> NavLog:
    """Reads one GPX track, telemetry log or table, by its suffix. The other arguments settle what it leaves open."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such navigation file. Check the path.")
    check_table_size(path, by_lines=False)
    match path.suffix.lower():
        case ".gpx":
            log = read_gpx(path)
        case ".tlog":
            log = read_tlog(path, system_id)
        case _:
            log = read_nav_csv(path, units, near_unix_s)
    if not log.quantities:
        cause = " ".join(log.notes) or "Check that the log has a fix."
        raise InputError(f"{path}: holds no timed positions, depths or altitudes that can be used. {cause}")
    return log


def read_logs(survey: Survey, video_start_unix_s: float | None) -> list[NavLog]:
    """Reads a survey's logs. One that leaves its day open is of the video's day, or else of another log's."""
    logs = [read_log(path, survey.nav_units, video_start_unix_s, survey.nav_system) for path in survey.nav]
    certain_starts_s = [log.first_s for log in logs if log.dated and not log.date_assumed]
    if video_start_unix_s is not None or not certain_starts_s:
        return logs
    return [read_log(log.path, survey.nav_units, certain_starts_s[0]) if log.date_assumed else log for log in logs]
