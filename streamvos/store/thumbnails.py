"""Small pictures from along the recording, so that the report never has to read the video again."""

from pathlib import Path

import numpy as np
from PIL import Image

from recon.pictures import Array, size_within
from streamvos.video.frames import Frame

_PIXELS = 640 * 360
_MOST = 300


def _path(folder: Path, frame: int) -> Path:
    return folder / f"frame-{frame:07d}.jpg"


class ThumbnailWriter:
    """Keeps them evenly spaced and few, without knowing the length: when there are too many, every other one goes."""

    def __init__(self, folder: Path, every: int) -> None:
        folder.mkdir(exist_ok=True)
        self._folder, self._every = folder, every

    def offer(self, frame: Frame) -> None:
        if frame.index % self._every:
            return
        rgb = frame.picture.rgb(size_within(frame.picture.size, _PIXELS))
        Image.fromarray(rgb).save(_path(self._folder, frame.index), quality=80)
        if frame.index >= _MOST * self._every:
            for index in range(self._every, frame.index, 2 * self._every):
                _path(self._folder, index).unlink(missing_ok=True)
            self._every *= 2


def thumbnail_frames(folder: Path) -> list[int]:
    return sorted(int(path.stem.removeprefix("frame-")) for path in folder.glob("frame-[0-9]*.jpg"))


def read_thumbnail(folder: Path, frame: int) -> Array:
    with Image.open(_path(folder, frame)) as image:
        return np.array(image)
