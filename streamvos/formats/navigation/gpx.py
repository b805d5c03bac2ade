"""GPX tracks."""

from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.core.text_files import read_text
from streamvos.formats.navigation.log import NavLog, Quantity, unix_time


def read_gpx(path: Path) -> NavLog:
    """Reads the timed points of every track, but for one that runs at the same time as an earlier one."""
    import gpxpy
    from gpxpy.gpx import GPXException

    try:
        gpx = gpxpy.parse(read_text(path))
    except GPXException as error:
        raise InputError(f"{path}: is not valid GPX ({error}). Export the track again.") from error
    log = NavLog(path)
    fixes: dict[float, complex] = {}
    spans_s: list[tuple[float, float]] = []
    for number, track in enumerate(gpx.tracks, 1):
        points = (point for segment in track.segments for point in segment.points)
        timed = {unix_time(point.time): complex(point.longitude, point.latitude) for point in points if point.time}
        if not timed:
            continue
        first_s, last_s = min(timed), max(timed)
        if any(first_s < end_s and start_s < last_s for start_s, end_s in spans_s):
            log.notes.append(f"Track {track.name or number} is left out, as it runs at the same time as another.")
        else:
            spans_s.append((first_s, last_s))
            fixes |= timed
    log.add(Quantity.LON_LAT, "its track points, in degrees", list(fixes), list(fixes.values()))
    return log
