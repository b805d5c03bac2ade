"""GPX tracks."""

from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.formats.navigation.log import NavLog, unix_time


def read_gpx(path: Path) -> NavLog:
    import gpxpy
    from gpxpy.gpx import GPXException

    try:
        gpx = gpxpy.parse(path.read_text("utf-8-sig", "replace"))
    except GPXException as error:
        raise InputError(f"{path}: is not valid GPX ({error}). Export the track again.") from error
    points = [point for track in gpx.tracks for part in track.segments for point in part.points]
    timed = [(unix_time(point.time), complex(point.longitude, point.latitude)) for point in points if point.time]
    log = NavLog(path)
    log.add("degrees", [time_s for time_s, _ in timed], [place for _, place in timed])
    return log
