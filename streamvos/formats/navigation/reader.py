"""Brings navigation files onto the video's clock and into metres."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from pyproj import Transformer

from streamvos.config.survey import Survey
from streamvos.core.errors import InputError
from streamvos.core.limits import check_table_size
from streamvos.core.navigation import Navigation, TimeSeries
from streamvos.core.types import Array
from streamvos.formats.navigation.csv_log import read_nav_csv
from streamvos.formats.navigation.gpx import read_gpx
from streamvos.formats.navigation.log import NavLog, unix_time
from streamvos.formats.navigation.mavlink import read_tlog

_UNIX_TIMES_FROM = 1e8
_NOTHING = TimeSeries(np.empty(0), np.empty(0))
_MARGIN_S = 60


def read_log(path: Path, units: str | None = None, near_unix_s: float | None = None) -> NavLog:
    if not path.is_file():
        raise InputError(f"{path}: there is no such navigation file. Check the path.")
    reader = {".gpx": read_gpx, ".tlog": read_tlog}.get(path.suffix.lower())
    check_table_size(path, by_lines=False)
    log = reader(path) if reader else read_nav_csv(path, units, near_unix_s)
    if not log.quantities:
        raise InputError(f"{path}: holds no timed positions, depths or altitudes. Check that the log has a fix.")
    return log


def _span(log: NavLog) -> tuple[float, float]:
    times = np.concatenate([samples.time_s for samples in log.quantities.values()])
    return float(times.min()), float(times.max())


def _clock(seconds: float) -> str:
    if seconds < _UNIX_TIMES_FROM:
        return f"{seconds:.0f} s"
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}"


def _video_start(dated: Sequence[NavLog], survey: Survey, filmed: datetime | None, duration_s: float) -> float:
    if filmed:
        return unix_time(filmed)
    first, last = min(_span(log)[0] for log in dated), max(_span(log)[1] for log in dated)
    if survey.nav_offset_s is None and abs(last - first - duration_s) > max(2, 0.02 * duration_s):
        raise InputError(
            f"{dated[0].path}: runs from {_clock(first)} to {_clock(last)}, but the video does not say when it was "
            "filmed. Pass --video-start, or --nav-offset with the seconds from the log's start to the video's."
        )
    return first


def _merged(parts: Sequence[TimeSeries], duration_s: float) -> TimeSeries:
    if not parts:
        return _NOTHING
    time_s, first = np.unique(np.concatenate([part.time_s for part in parts]), return_index=True)
    values = np.concatenate([part.values for part in parts])[first]
    near = (time_s > -_MARGIN_S) & (time_s < duration_s + _MARGIN_S)
    return TimeSeries(time_s[near], values[near])


def _without_repeats(positions: TimeSeries) -> TimeSeries:
    """A logger repeats the last fix until there is a new one, which is no evidence of standing still."""
    changed = np.diff(positions.values, prepend=np.nan) != 0
    changed[-1:] |= changed.sum() < 2
    return TimeSeries(positions.time_s[changed], positions.values[changed])


def _to_utm(degrees: Array) -> tuple[Array, int]:
    longitude, latitude = np.median(degrees.real), np.median(degrees.imag)
    epsg = (32601 if latitude >= 0 else 32701) + int((longitude + 180) % 360 // 6)
    east, north = Transformer.from_crs(4326, epsg, always_xy=True).transform(degrees.real, degrees.imag)
    return east + 1j * north, epsg


def to_degrees(places: Array, epsg: int) -> Array:
    """From (n, 2) map coordinates to longitude and latitude."""
    return np.stack(Transformer.from_crs(epsg, 4326, always_xy=True).transform(places[:, 0], places[:, 1]), 1)


def read_navigation(survey: Survey, filmed: datetime | None, duration_s: float) -> Navigation:
    """`filmed` is the video's own record of when it starts, if it has one."""
    filmed = survey.video_start or filmed
    logs = [read_log(path, survey.nav_units, unix_time(filmed) if filmed else None) for path in survey.nav]
    dated = [log for log in logs if _span(log)[0] >= _UNIX_TIMES_FROM]
    dated_start = _video_start(dated, survey, filmed, duration_s) if dated else 0
    parts: dict[str, list[TimeSeries]] = {}
    for log in logs:
        first, last = _span(log)
        start = (dated_start if first >= _UNIX_TIMES_FROM else 0) + (survey.nav_offset_s or 0)
        for name, samples in log.quantities.items():
            if samples.time_s.max() > start and samples.time_s.min() < start + duration_s:
                parts.setdefault(name, []).append(TimeSeries(samples.time_s - start, samples.values))
    if not parts:
        raise InputError(
            f"{log.path}: runs from {_clock(first)} to {_clock(last)} and the video starts at {_clock(start)}, so they "
            "do not overlap. Pass --nav-offset with the seconds that the log's clock is ahead, or --video-start."
        )
    kind = next((name for name in ("degrees", "metres", "xy") if name in parts), "metres")
    positions, depth, altitude = (_merged(parts.get(name, []), duration_s) for name in (kind, "depth", "altitude"))
    positions = _without_repeats(positions)
    places, epsg = (
        _to_utm(positions.values) if kind == "degrees" and len(positions.values) else (positions.values, None)
    )
    # Map coordinates are too large for the float32 of PLY and glTF, so the model gets an origin nearby.
    origin = (
        np.round(np.median(places.real) + 1j * np.median(places.imag), -1)
        if np.abs(places).max(initial=0) > 2000
        else 0j
    )
    sign = -1 if len(depth.values) and np.median(depth.values) < 0 else 1
    return Navigation(
        position_m=TimeSeries(positions.time_s, places - origin),
        depth_m=TimeSeries(depth.time_s, sign * depth.values),
        altitude_m=altitude,
        origin=(float(origin.real), float(origin.imag)),
        epsg=epsg,
        axes_unsure=kind == "xy",
    )
