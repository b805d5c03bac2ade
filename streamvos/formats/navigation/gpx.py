"""GPX tracks."""

from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.formats.navigation.log import NavLog, Quantity, unix_time


def read_gpx(path: Path) -> NavLog:
    """Reads the timed points of every track."""
    import gpxpy
    from gpxpy.gpx import GPXException

    try:
        gpx = gpxpy.parse(path.read_text("utf-8-sig", "replace"))
    except GPXException as error:
        raise InputError(f"{path}: is not valid GPX ({error}). Export the track again.") from error
    points = [point for track in gpx.tracks for segment in track.segments for point in segment.points]
    time_s = [unix_time(point.time) for point in points if point.time]
    positions = [complex(point.longitude, point.latitude) for point in points if point.time]
    log = NavLog(path)
    log.add(Quantity.LON_LAT, time_s, positions)
    return log
