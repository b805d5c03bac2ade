"""Small pictures from along the recording, so that the report never has to read the video again."""

from pathlib import Path

import numpy as np
from PIL import Image

from streamvos.core.atomic_files import atomic_write
from streamvos.core.images import size_within
from streamvos.core.types import Array
from streamvos.store.file_groups import DIGIT
from streamvos.video.frames import Frame

_PIXELS = 640 * 360
_MAX_THUMBNAILS = 300


def _path(folder: Path, frame: int) -> Path:
    return folder / f"frame-{frame:07d}.jpg"


class ThumbnailWriter:
    """Keeps them evenly spaced and few, without knowing the length: when there are too many, every other one goes."""

    def __init__(self, folder: Path, stride: int) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._kept = thumbnail_frames(folder)
        self._stride = max(stride, min(np.diff(self._kept).tolist(), default=0))

    def offer(self, frame: Frame) -> None:
        """Saves the frame if one is due."""
        if self._kept and frame.index < self._kept[-1] + self._stride:
            return
        rgb = frame.picture.rgb(size_within(frame.picture.size, _PIXELS))
        with atomic_write(_path(self._folder, frame.index)) as partial:
            Image.fromarray(rgb).save(partial, quality=80)
        self._kept.append(frame.index)
        if len(self._kept) > _MAX_THUMBNAILS:
            for index in self._kept[1::2]:
                _path(self._folder, index).unlink()
            self._kept = self._kept[::2]
            self._stride *= 2


def thumbnail_frames(folder: Path) -> list[int]:
    """Lists the frames that have a thumbnail, in order."""
    return sorted(int(path.stem.removeprefix("frame-")) for path in folder.glob(f"frame-{DIGIT * 7}.jpg"))


def read_thumbnail(folder: Path, frame: int) -> Array:
    """Reads a frame's thumbnail as uint8 RGB."""
    with Image.open(_path(folder, frame)) as image:
        return np.array(image)
