"""A video with the masks drawn on it."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from streamvos.core.errors import InputError
from streamvos.core.progress import Progress
from streamvos.core.threads import prefetch
from streamvos.core.types import Array
from streamvos.report.overlay import overlay
from streamvos.store.file_groups import single_file
from streamvos.store.input_files import reopen_source
from streamvos.store.reader import MaskStore
from streamvos.video.encoding import write_video
from streamvos.workflows.export.destination import exporting

_VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv")
_PHOTOS_PER_S = 5
_CAPTIONS_PER_HEIGHT = 24


def _with_caption(rgb: Array, text: str) -> Array:
    image = Image.fromarray(rgb)
    height_px = max(10, image.height // _CAPTIONS_PER_HEIGHT)
    corner = (height_px // 2,) * 2
    ImageDraw.Draw(image).text(corner, text, "white", font_size=height_px, stroke_width=2, stroke_fill="black")
    return np.array(image)


def export_overlay(store: MaskStore, out: Path, overwrite: bool, progress: Progress) -> Path:
    """Writes an H.264 video with the classes tinted and what is not seabed dimmed. Returns its path."""
    if out.suffix.lower() not in _VIDEO_SUFFIXES:
        raise InputError(f"{out}: is not a video's name. End it in {' or '.join(_VIDEO_SUFFIXES)}.")
    recording = reopen_source(store)
    times_s = store.series.time_s

    def timed_overlays() -> Iterator[tuple[float, Array]]:
        with closing(recording.frames()) as frames:
            for row, frame in enumerate(frames):
                time_s = row / _PHOTOS_PER_S if recording.photos else times_s[row] - times_s[0]
                drawn = overlay(frame.picture.rgb(recording.square_size), store.labels(frame.index))
                yield time_s, _with_caption(drawn, recording.photos[frame.index].name) if recording.photos else drawn
                progress("Drawing the overlay", row + 1, len(times_s))

    with (
        exporting(store, out.parent, single_file("overlay", out), overwrite) as staging,
        closing(prefetch(timed_overlays(), 4)) as overlays,
    ):
        frame_rate = recording.frame_rate or _PHOTOS_PER_S
        write_video(staging / out.name, overlays, recording.square_size, frame_rate, fast=True)
    return out
