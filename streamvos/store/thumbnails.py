"""Small pictures from along the recording, so that the report never has to read the video again."""

from pathlib import Path

import numpy as np
from PIL import Image

from streamvos.core.atomic_files import atomic_write
from streamvos.core.images import size_within
from streamvos.core.types import Array
from streamvos.video.frames import Frame

_PIXELS = 640 * 360
_MOST = 300


def _path(folder: Path, frame: int) -> Path:
    return folder / f"frame-{frame:07d}.jpg"


class ThumbnailWriter:
    """Keeps them evenly spaced and few, without knowing the length: when there are too many, every other one goes."""

    def __init__(self, folder: Path, every: int) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self._kept = folder, thumbnail_frames(folder)
        self._every = max(every, min(np.diff(self._kept).tolist(), default=0))

    def offer(self, frame: Frame) -> None:
        if self._kept and frame.index < self._kept[-1] + self._every:
            return
        with atomic_write(_path(self._folder, frame.index)) as path:
            Image.fromarray(frame.picture.rgb(size_within(frame.picture.size, _PIXELS))).save(path, quality=80)
        self._kept.append(frame.index)
        if len(self._kept) > _MOST:
            for index in self._kept[1::2]:
                _path(self._folder, index).unlink()
            self._kept, self._every = self._kept[::2], 2 * self._every


def thumbnail_frames(folder: Path) -> list[int]:
    return sorted(int(path.stem.removeprefix("frame-")) for path in folder.glob("frame-[0-9]*.jpg"))


def read_thumbnail(folder: Path, frame: int) -> Array:
    with Image.open(_path(folder, frame)) as image:
        return np.array(image)
