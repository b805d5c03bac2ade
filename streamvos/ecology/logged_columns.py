"""The columns of transect.csv that come straight from the navigation, and so need no scale."""

import numpy as np

from streamvos.core.types import Array
from streamvos.formats.navigation.utm import to_degrees
from streamvos.trajectory.along_track import AlongTrack


def logged_columns(distances: Array, track: AlongTrack) -> dict[str, Array]:
    """Gives the camera's depth at distances along the track, and its logged position unless the track has its own."""
    columns = {}
    if track.logged and not any(section.located for section in track.sections):
        fixes_m = _along(distances, track, track.logged.fixes_m)
        columns = {"logged_east_m": fixes_m.real, "logged_north_m": fixes_m.imag}
        if track.logged.epsg:
            longitude, latitude = to_degrees(np.c_[fixes_m.real, fixes_m.imag], track.logged.epsg).T
            columns = {"latitude": latitude, "longitude": longitude}
    if track.depth_m is not None:
        columns["depth_m"] = _along(distances, track, track.depth_m)
    return {name: values for name, values in columns.items() if np.isfinite(values).any()}


def _along(distances: Array, track: AlongTrack, values: Array) -> Array:
    """Interpolates a value of each frame. NaN next to frames that have none."""
    located = np.flatnonzero(np.isfinite(track.distance))
    order = located[np.argsort(track.distance[located], kind="stable")]
    interpolated = np.interp(distances, track.distance[order], values[order])
    missing = complex(np.nan, np.nan) if np.iscomplexobj(values) else np.nan
    return np.where(np.isfinite(interpolated), interpolated, missing)
