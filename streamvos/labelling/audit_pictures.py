"""The frames that an audit shows, decoded ahead of the person and kept on disk."""

import queue
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from streamvos.core.errors import EXPECTED_ERRORS
from streamvos.core.images import Picture, encode_jpeg, size_within
from streamvos.core.types import Array
from streamvos.video.recording import Recording

_MAX_PIXELS = 3840 * 2160
_QUALITY = 92
_FIRST_BATCH = 20
"""Frames are decoded in batches that double from this, since the first are needed soonest and one pass is cheapest."""

_Wanted = tuple[Recording, int]


def true_shape(recording: Recording, picture: Picture, max_pixels: int) -> Array:
    """Gives a picture's pixels in its true shape: a photo's own, or a video's with square pixels."""
    return picture.rgb(size_within(picture.size if recording.photos else recording.square_size, max_pixels))


class FramePictures:
    """A cache of frames as JPEG files, which a thread fills. The caller closes it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: dict[_Wanted, Path] = {}
        self._storing = threading.Lock()
        self._batches: queue.Queue[Sequence[_Wanted]] = queue.Queue()
        self._thread = threading.Thread(target=self._decode_batches, daemon=True)
        self._thread.start()

    def prefetch(self, wanted: Sequence[_Wanted]) -> None:
        """Has these frames decoded, roughly in this order."""
        start = 0
        while start < len(wanted) and not self._batches.is_shutdown:
            end = max(_FIRST_BATCH, 2 * start)
            self._batches.put(wanted[start:end])
            start = end

    def wait(self) -> None:
        """Waits until all that was asked for is decoded."""
        self._batches.join()

    def jpeg(self, recording: Recording, frame: int) -> bytes:
        """Gives a frame, decoding it now if the thread has not come to it."""
        if (recording, frame) not in self._paths:
            self._store(recording, frame, recording.picture(frame))
        return self._paths[recording, frame].read_bytes()

    def close(self) -> None:
        """Stops the thread."""
        self._batches.shutdown(immediate=True)
        self._thread.join()

    def _store(self, recording: Recording, frame: int, picture: Picture) -> None:
        jpeg = encode_jpeg(true_shape(recording, picture, _MAX_PIXELS), _QUALITY)
        with self._storing:
            if (recording, frame) not in self._paths:
                path = self._folder / f"{len(self._paths)}.jpg"
                path.write_bytes(jpeg)
                self._paths[recording, frame] = path

    def _decode_batches(self) -> None:
        try:
            while True:
                missing = [wanted for wanted in self._batches.get() if wanted not in self._paths]
                for recording in dict.fromkeys(recording for recording, _ in missing):
                    self._decode(recording, [frame for other, frame in missing if other is recording])
                self._batches.task_done()
        except queue.ShutDown:
            pass
        finally:
            self._batches.shutdown(immediate=True)  # so that a fault here leaves nobody waiting

    def _decode(self, recording: Recording, frames: Sequence[int]) -> None:
        with suppress(*EXPECTED_ERRORS):  # `jpeg` meets the same fault when it comes to that frame
            for frame in recording.frames_at(frames):
                if self._batches.is_shutdown:
                    raise queue.ShutDown
                self._store(recording, frame.index, frame.picture)
