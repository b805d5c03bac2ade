"""Brings navigation files onto the video's clock and into metres."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from streamvos.config.survey import Survey
from streamvos.config.tuning.formats import FORMATS
from streamvos.core.errors import InputError
from streamvos.core.limits import check_table_size
from streamvos.core.navigation import Navigation, TimeSeries
from streamvos.core.types import Array
from streamvos.formats.navigation.csv_log import read_nav_csv
from streamvos.formats.navigation.gpx import read_gpx
from streamvos.formats.navigation.log import NavLog, Quantity, unix_time
from streamvos.formats.navigation.mavlink import read_tlog
from streamvos.formats.navigation.utm import from_degrees, utm_epsg

_TUNING = FORMATS.navigation
_POSITIONS_BY_PREFERENCE = (Quantity.LON_LAT, Quantity.EAST_NORTH, Quantity.XY)
_MIN_UNIX_S = 1e8
"""In 1973. Smaller times are seconds on a log's own clock."""


def read_navigation(survey: Survey, filmed: datetime | None, duration_s: float) -> Navigation:
    """Merges the survey's logs, on the video's clock. `filmed` is the video's own record of its start, if any."""
    series = _read_on_video_clock(survey, filmed, duration_s)
    position_kind = next((kind for kind in _POSITIONS_BY_PREFERENCE if kind in series), Quantity.EAST_NORTH)
    nothing = TimeSeries(np.empty(0), np.empty(0))
    fixes = _drop_repeated_fixes(series.get(position_kind, nothing))
    positions_m = fixes.values
    epsg = None
    if position_kind is Quantity.LON_LAT and len(fixes.values):
        epsg = utm_epsg(fixes.values)
        positions_m = from_degrees(fixes.values, epsg)
    origin = _local_origin(positions_m)
    return Navigation(
        position_m=TimeSeries(fixes.time_s, positions_m - origin),
        depth_m=_positive_down(series.get(Quantity.DEPTH, nothing)),
        altitude_m=series.get(Quantity.ALTITUDE, nothing),
        origin=(origin.real, origin.imag),
        epsg=epsg,
        axes_ambiguous=position_kind is Quantity.XY,
    )


def read_log(path: Path, units: str | None = None, video_start_unix_s: float | None = None) -> NavLog:
    """Reads one GPX track, telemetry log or table, by its suffix. The other arguments help to interpret a table."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such navigation file. Check the path.")
    check_table_size(path, by_lines=False)
    match path.suffix.lower():
        case ".gpx":
            log = read_gpx(path)
        case ".tlog":
            log = read_tlog(path)
        case _:
            log = read_nav_csv(path, units, video_start_unix_s)
    if not log.quantities:
        raise InputError(f"{path}: holds no timed positions, depths or altitudes. Check that the log has a fix.")
    return log


def _read_on_video_clock(survey: Survey, filmed: datetime | None, duration_s: float) -> dict[Quantity, TimeSeries]:
    """Reads the logs, and merges each quantity from those in which it overlaps the video."""
    video_start = survey.video_start or filmed
    video_start_unix_s = unix_time(video_start) if video_start else None
    logs = [read_log(path, survey.nav_units, video_start_unix_s) for path in survey.nav]
    dated_logs = [log for log in logs if _is_dated(log)]
    if dated_logs and video_start_unix_s is None:
        video_start_unix_s = _assume_video_start(dated_logs, survey, duration_s)

    parts = defaultdict(list)
    for log in logs:
        start_s = survey.nav_offset_s or 0
        if video_start_unix_s is not None and _is_dated(log):
            start_s += video_start_unix_s
        for quantity, series in log.quantities.items():
            if series.time_s.max() > start_s and series.time_s.min() < start_s + duration_s:
                parts[quantity].append(TimeSeries(series.time_s - start_s, series.values))
    if not parts:
        raise InputError(
            f"{log.path}: runs from {_format_time(log.first_s)} to {_format_time(log.last_s)} and the video starts at "
            f"{_format_time(start_s)}, so they do not overlap. Pass --nav-offset with the seconds that the log's clock "
            "is ahead, or --video-start."
        )
    return {quantity: _merge(overlapping, duration_s) for quantity, overlapping in parts.items()}


def _is_dated(log: NavLog) -> bool:
    return log.first_s >= _MIN_UNIX_S


def _assume_video_start(dated_logs: Sequence[NavLog], survey: Survey, duration_s: float) -> float:
    """Starts an undated video with the logs, if the user gave an offset from there or they are as long as it is."""
    first_s = min(log.first_s for log in dated_logs)
    last_s = max(log.last_s for log in dated_logs)
    tolerance_s = max(_TUNING.duration_tolerance_s, _TUNING.duration_tolerance_share * duration_s)
    if survey.nav_offset_s is None and abs(last_s - first_s - duration_s) > tolerance_s:
        raise InputError(
            f"{dated_logs[0].path}: runs from {_format_time(first_s)} to {_format_time(last_s)}, but the video does "
            "not say when it was filmed. Pass --video-start, or --nav-offset with the seconds from the log's start to "
            "the video's."
        )
    return first_s


def _format_time(seconds: float) -> str:
    if seconds < _MIN_UNIX_S:
        return f"{seconds:.0f} s"
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"


def _merge(parts: Sequence[TimeSeries], duration_s: float) -> TimeSeries:
    """Sorts the samples by time, keeps the first at each time, and drops those far outside the video."""
    time_s, first_indices = np.unique(np.concatenate([part.time_s for part in parts]), return_index=True)
    values = np.concatenate([part.values for part in parts])[first_indices]
    near = (time_s > -_TUNING.margin_s) & (time_s < duration_s + _TUNING.margin_s)
    return TimeSeries(time_s[near], values[near])


def _drop_repeated_fixes(fixes: TimeSeries) -> TimeSeries:
    """Drops what a logger repeats until it has a new fix, which is no evidence of standing still."""
    keep = np.diff(fixes.values, prepend=np.nan) != 0
    if keep.sum() == 1:  # it never moved, and interpolation takes two samples
        keep[-1] = True
    return TimeSeries(fixes.time_s[keep], fixes.values[keep])


def _local_origin(positions_m: Array) -> complex:
    """Chooses a round origin near the track, where its coordinates are too large for the float32 of PLY and glTF."""
    if np.abs(positions_m).max(initial=0) > _TUNING.max_coordinate_m:
        return complex(np.round(np.median(positions_m.real) + 1j * np.median(positions_m.imag), -1))
    return 0j


def _positive_down(depth: TimeSeries) -> TimeSeries:
    """Flips the sign of a log that counts depth as height above the surface."""
    if len(depth.values) and np.median(depth.values) < 0:
        return TimeSeries(depth.time_s, -depth.values)
    return depth
