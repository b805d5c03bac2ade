"""Gathers the tracks that a survey's logs offer for the vehicle. The logs are all on one clock."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from pyproj import Geod

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.navigation import NOT_LOGGED, TimeSeries
from streamvos.formats.navigation.log import NavLog, Quantity
from streamvos.formats.navigation.utm import from_degrees, in_own_zone, utm_epsg

_NAMES_BY_PREFERENCE = {
    Quantity.LON_LAT: "the latitude and longitude",
    Quantity.EAST_NORTH: "the local position",
    Quantity.XY: "the x and y",
}


@dataclass(frozen=True)
class LoggedTrack:
    """One series of positions that may be the vehicle's."""

    kind: Quantity
    name: str
    fixes: TimeSeries

    def in_metres(self) -> tuple[TimeSeries, int | None]:
        """Gives the fixes as east + i north, with their map projection if they are in degrees.

        What a logger repeats until it has a new fix is dropped, as it is no evidence of standing still.
        """
        new = np.diff(self.fixes.values, prepend=np.nan) != 0
        if new.sum() == 1:  # it never moved, and interpolation takes two samples
            new[-1] = True
        fixes = self.fixes.where(new)
        if self.kind is not Quantity.LON_LAT or not len(fixes.values):
            return fixes, None
        epsg = utm_epsg(fixes.values)
        return TimeSeries(fixes.time_s, from_degrees(fixes.values, epsg)), epsg


def consecutive_runs(logs: Sequence[NavLog], quantity: Quantity) -> Iterator[tuple[str, TimeSeries]]:
    """Joins a quantity over files that follow one another, and yields their names with it.

    Files that run at the same time are of different sensors or vehicles, so they are kept apart.
    """
    runs: list[list[NavLog]] = []
    for log in (log for log in logs if quantity in log.quantities):
        time_s = log.quantities[quantity].time_s
        span_s = (time_s[0], time_s[-1])
        free = (run for run in runs if not any(other.quantities[quantity].overlaps(span_s) for other in run))
        if run := next(free, None):
            run.append(log)
        else:
            runs.append([log])
    for run in runs:
        parts = [log.quantities[quantity] for log in run]
        time_s, first_indices = np.unique(np.concatenate([part.time_s for part in parts]), return_index=True)
        values = np.concatenate([part.values for part in parts])[first_indices]
        yield " and ".join(log.path.name for log in run), TimeSeries(time_s, values)


def first_run(logs: Sequence[NavLog], quantity: Quantity) -> tuple[str, TimeSeries]:
    """Gives the first of the `consecutive_runs`, or an empty series."""
    return next(consecutive_runs(logs, quantity), ("", NOT_LOGGED))


def gather_tracks(logs: Sequence[NavLog]) -> list[LoggedTrack]:
    """Lists the tracks in order of preference. Beside an acoustic position, a surface GPS is only the boat's."""
    acoustic_files, from_boat = first_run(logs, Quantity.FROM_BOAT)
    boats = [log for log in logs if acoustic_files and _is_boat(log, from_boat)]
    others = [log for log in logs if log not in boats]
    tracks = [
        LoggedTrack(kind, f"{name} of {files}", fixes)
        for kind, name in _NAMES_BY_PREFERENCE.items()
        for files, fixes in consecutive_runs(others, kind)
    ]
    boats = [log for log in boats if Quantity.HEADING in log.quantities]
    located = _locate_from_boat(from_boat, boats)
    if len(located.time_s) >= 2:
        name = f"that of {acoustic_files}, from the boat of {first_run(boats, Quantity.LON_LAT)[0]}"
        tracks.insert(0, LoggedTrack(Quantity.LON_LAT, name, located))
    return tracks


def _locate_from_boat(from_boat: TimeSeries, boats: Sequence[NavLog], sign: int = 1) -> TimeSeries:
    """Adds offsets to starboard and ahead to the boat's fixes, along its heading. A `sign` of -1 takes them off."""
    _, fixes = first_run(boats, Quantity.LON_LAT)
    _, heading_deg = first_run(boats, Quantity.HEADING)
    if not len(fixes.values):
        return NOT_LOGGED
    # Both angles wrap round, so they are unwrapped to be interpolated.
    unwrapped = np.unwrap(fixes.values.real, period=360) + 1j * fixes.values.imag
    boat = TimeSeries(fixes.time_s, unwrapped).at(from_boat.time_s)
    ahead_deg = TimeSeries(heading_deg.time_s, np.unwrap(heading_deg.values, period=360)).at(from_boat.time_s)
    offsets_m = sign * from_boat.values
    bearing_deg = ahead_deg + np.degrees(np.arctan2(offsets_m.real, offsets_m.imag))
    longitude, latitude, _ = Geod(ellps="WGS84").fwd(boat.real, boat.imag, bearing_deg, abs(offsets_m))
    located = TimeSeries(from_boat.time_s, longitude + 1j * latitude)
    return located.where(np.isfinite(located.values))


def _is_boat(log: NavLog, from_boat: TimeSeries) -> bool:
    """Tells whether a log is of a GPS at the surface, whose fixes do not already include the acoustic position."""
    if Quantity.LON_LAT not in log.quantities or Quantity.DEPTH in log.quantities:
        return False
    if Quantity.HEADING not in log.quantities:
        return True
    without = _locate_from_boat(from_boat, [log], sign=-1)
    if len(without.time_s) < 2:
        return True
    fixes = log.quantities[Quantity.LON_LAT]
    spread_m = np.nanstd(TimeSeries(fixes.time_s, in_own_zone(fixes.values)).at(without.time_s))
    return bool(np.std(in_own_zone(without.values)) >= TRAJECTORY.navigation_logs.max_boat_spread_share * spread_m)
