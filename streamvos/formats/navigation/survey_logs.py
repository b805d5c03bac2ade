"""Brings a survey's navigation logs onto the video's clock and into metres, and says what was read."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, Self

import numpy as np

from streamvos.config.survey import Survey
from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.navigation import Navigation, Span, StatedClock, TimeSeries
from streamvos.core.navigation_record import LogRecord
from streamvos.core.types import Array
from streamvos.formats.navigation.log import NavLog, Quantity, format_time, unix_time
from streamvos.formats.navigation.reader import read_logs
from streamvos.formats.navigation.tracks import LoggedTrack, first_run, gather_tracks

_TUNING = TRAJECTORY.navigation_logs
_QUANTITY_NAMES = {
    Quantity.LON_LAT: "position",
    Quantity.EAST_NORTH: "local position",
    Quantity.XY: "x and y",
    Quantity.FROM_BOAT: "position from the boat",
    Quantity.HEADING: "heading",
    Quantity.DEPTH: "depth",
    Quantity.ALTITUDE: "height above the seabed",
}


@dataclass(frozen=True)
class SurveyLogs:
    """A survey's logs, and what the user and the files state about their clock.

    An offset is how far that clock is ahead of the video's, beyond what is stated.
    """

    logs: list[NavLog]
    leading: list[NavLog]
    """The logs that an offset moves: all if the user gave it, or else those on the same clock as the positions."""
    video_start_unix_s: float
    """If nothing says when that was, the dated logs' own start."""
    clock_source: Literal["user", "camera", "none"]
    zone_known: bool

    @classmethod
    def read(cls, survey: Survey, filmed: datetime | None, duration_s: float) -> Self:
        """Reads the logs. `filmed` is the video's own record of its start, if any, and `duration_s` is untrimmed."""
        video_start = survey.video_start or filmed
        start_s = unix_time(video_start) if video_start else None
        logs = read_logs(survey, start_s)
        dated = [log for log in logs if log.dated]
        lead = next((log for log in logs if set(log.quantities) - {Quantity.DEPTH, Quantity.ALTITUDE}), logs[0])
        leading = [log for log in logs if log.dated == lead.dated or survey.nav_offset_s is not None]
        source: Literal["user", "camera", "none"] = "user" if survey.video_start or not lead.dated else "camera"
        if start_s is None:
            start_s = min((log.first_s for log in dated), default=0)
            logged_s = max((log.last_s for log in dated), default=0) - start_s
            tolerance_s = max(_TUNING.duration_tolerance_s, _TUNING.duration_tolerance_share * duration_s)
            if dated and abs(logged_s - duration_s) > tolerance_s and survey.nav_offset_s is None:
                return cls(logs, dated, start_s, "none", zone_known=False)
            source = "user"
        return cls(logs, leading, start_s, source, zone_known=bool(survey.video_start and survey.video_start.tzinfo))

    def stated_clock(self) -> StatedClock:
        """Describes how the logs lie against the video with no offset."""
        moved = (self._on_video_clock(log, 0) for log in self.leading)
        time_s = np.unique(np.concatenate([series.time_s for log in moved for series in log.quantities.values()]))
        first = min(self.leading, key=lambda log: log.first_s)
        runs = f"runs from {format_time(first.first_s)} to {format_time(first.last_s)}"
        video = f"the video starts at {format_time(self._zero_s(first, 0))}"
        if self.clock_source == "none":
            video = "the video does not say when it was filmed"
        description = f"{first.path.name} {runs}, and {video}"
        return StatedClock(self.clock_source, TimeSeries(time_s, time_s), first.dated, self.zone_known, description)

    def whole_tracks_m(self) -> list[TimeSeries]:
        """Gives each track that an offset moves, from end to end, in metres on the video's clock with no offset."""
        return [track.in_metres()[0] for track in gather_tracks([self._on_video_clock(log, 0) for log in self.leading])]

    def navigations(self, offset_s: float, span_s: Span) -> list[Navigation]:
        """Gives the navigation during a span of the video, once with each track. Those that move come first."""
        logs = [_during(self._on_video_clock(log, offset_s), span_s) for log in self.logs]
        tracks = gather_tracks(logs)
        without_track = Navigation(
            depth_m=_positive_down(first_run(logs, Quantity.DEPTH)[1]),
            altitude_m=first_run(logs, Quantity.ALTITUDE)[1],
            warnings=tuple(_unused_log_warnings(logs, has_track=bool(tracks))),
        )
        navigations = [_with_track(without_track, track) for track in tracks]
        return sorted(navigations, key=lambda navigation: _is_frozen(navigation.position_m, span_s)) or [without_track]

    def describe(self, offset_s: float | None, span_s: Span) -> list[LogRecord]:
        """Says what was read from each log, and which of its times a span of the video has, if the offset is known."""
        records = []
        for log in self.logs:
            matched = None
            if offset_s is not None:
                start_s, end_s = np.add(span_s, self._zero_s(log, offset_s))
                if log.first_s < end_s and log.last_s > start_s:
                    matched = format_time(max(start_s, log.first_s)), format_time(min(end_s, log.last_s))
            read = {_QUANTITY_NAMES[quantity]: origin for quantity, origin in log.origins.items()}
            record = LogRecord(
                file=log.path.name,
                read={"time": log.time_origin} | read,
                not_read=log.not_read,
                vehicle=log.vehicle,
                runs=(format_time(log.first_s), format_time(log.last_s)),
                matched=matched,
                notes=log.notes,
            )
            records.append(record)
        return records

    def _zero_s(self, log: NavLog, offset_s: float) -> float:
        """Returns the time on a log's clock of the video's first frame."""
        return (self.video_start_unix_s if log.dated else 0) + (offset_s if log in self.leading else 0)

    def _on_video_clock(self, log: NavLog, offset_s: float) -> NavLog:
        zero_s = self._zero_s(log, offset_s)
        moved = {name: TimeSeries(series.time_s - zero_s, series.values) for name, series in log.quantities.items()}
        return replace(log, quantities=moved)


def _during(log: NavLog, span_s: Span) -> NavLog:
    """Keeps the quantities that overlap the span, without their samples far outside it."""
    start_s, end_s = span_s[0] - _TUNING.margin_s, span_s[1] + _TUNING.margin_s
    near = {
        name: series.where((series.time_s > start_s) & (series.time_s < end_s))
        for name, series in log.quantities.items()
    }
    return replace(log, quantities={name: series for name, series in near.items() if series.overlaps(span_s)})


def _unused_log_warnings(logs: Sequence[NavLog], has_track: bool) -> Iterator[str]:
    for log in logs:
        if not log.quantities:
            yield f"{log.path.name} has nothing at the video's times, so it is not used. Check its clock and time zone."
        elif Quantity.FROM_BOAT in log.quantities and not has_track:
            yield (
                f"{log.path.name} has positions relative to the boat, so they are not used without the boat's "
                "latitude, longitude and heading. Add that log with another --nav. If the receivers were fixed, "
                "rename x and y to north and east."
            )


def _with_track(navigation: Navigation, track: LoggedTrack) -> Navigation:
    fixes_m, epsg = track.in_metres()
    origin = _local_origin(fixes_m.values)
    return replace(
        navigation,
        position_m=TimeSeries(fixes_m.time_s, fixes_m.values - origin),
        origin=(origin.real, origin.imag),
        epsg=epsg,
        axes_ambiguous=track.kind is Quantity.XY,
        track_name=track.name,
    )


def _is_frozen(positions_m: TimeSeries, span_s: Span) -> bool:
    during = positions_m.values[(positions_m.time_s >= span_s[0]) & (positions_m.time_s <= span_s[1])]
    return len(during) < 2 or bool(np.std(during) < _TUNING.max_frozen_spread_m)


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
