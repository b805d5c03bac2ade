"""Reads a folder of photos as the frames of a recording."""

import math
from collections.abc import Generator
from pathlib import Path

from streamvos.video.decoding import VideoHeader
from streamvos.video.frames import Frame
from streamvos.video.photos import PhotoPicture, time_taken
from streamvos.video.trimming import FrameSelector


class PhotoReader:
    """Gives each photo as a frame with no time. A photo is loaded only when its pixels are asked for."""

    def __init__(self, photos: list[Path]) -> None:
        self._photos = photos
        self.headers = [VideoHeader(frame_count=len(photos), filmed=time_taken(photos[0]))]

    def read(self, select: FrameSelector) -> Generator[Frame]:
        """Yields the selected frames, in order."""
        for index, path in enumerate(self._photos):
            target = select(index, 0.0)
            if target is None:
                return
            if target.index <= index:
                yield Frame(index, math.nan, PhotoPicture(path))
