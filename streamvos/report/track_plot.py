"""Draws the logged track over the camera's path."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from streamvos.report.embedding import save_and_embed_svg
from streamvos.trajectory.along_track import AlongTrack
from streamvos.trajectory.logged_positions import PathAndFixes

_PATH_COLOUR = "#d9482b"
_FIX_COLOUR = "#23323d"
_MAX_POINTS = 1500


def track_plot(track: AlongTrack, path: Path) -> str | None:
    """Saves the plot at `path`, and returns it as a data URL. None if the survey has no logged positions."""
    if not track.logged or not track.logged.pieces:
        return None
    placed = any(section.located for section in track.sections)
    label = "The camera's path" if placed else "The camera's path, fitted as well as it can be. This fit is not used"
    return save_and_embed_svg(_draw(track.logged.pieces, label), path)


def _draw(pieces: list[PathAndFixes], path_label: str) -> Figure:
    """Draws both from above, and against time, which shows a clock offset."""
    figure = Figure((10, 3.8), layout="constrained")
    above, timeline = figure.subplots(1, 2)
    start_m = pieces[0].path_m[0]
    stride = 1 + sum(len(piece.time_s) for piece in pieces) // _MAX_POINTS
    for piece in pieces:
        time_s = piece.time_s[::stride]
        fixes_m = piece.fixes_m[::stride] - start_m
        path_m = piece.path_m[::stride] - start_m
        (path_line,) = above.plot(path_m.real, path_m.imag, color=_PATH_COLOUR, lw=1.6)
        (fix_dots,) = above.plot(fixes_m.real, fixes_m.imag, ".", color=_FIX_COLOUR, ms=3)
        timeline.plot(time_s, np.abs(path_m), color=_PATH_COLOUR, lw=1.6)
        timeline.plot(time_s, np.abs(fixes_m), ".", color=_FIX_COLOUR, ms=3)
    above.set_aspect("equal", adjustable="datalim")
    above.set(xlabel="East of the start (m)", ylabel="North of the start (m)")
    timeline.set(xlabel="Time in the video (s)", ylabel="Distance from the start (m)")
    for axes in (above, timeline):
        axes.spines[["top", "right"]].set_visible(False)
    labels = ["The logged track", path_label]
    figure.legend([fix_dots, path_line], labels, loc="outside upper left", ncols=2, frameon=False, fontsize=9)
    return figure
