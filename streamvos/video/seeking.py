"""Any frame of a recording by its number, without decoding all that comes before it each time."""

import threading
from contextlib import closing
from pathlib import Path

from recon.pictures import Picture
from streamvos.errors import InputError
from streamvos.video.files import decode, open_video
from streamvos.video.pictures import DecodedPicture, PhotoPicture
from streamvos.video.recording import Recording

# Some containers land after the time that is asked for, so the search starts ever earlier.
_LEADS_S = (0, 2, 12)


class Seeker:
    """One pass on a thread of its own notes each frame's timestamp, so the numbers are the same as a run's."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._places: list[tuple[Path, int | None]] = []
        self.times_s: list[float] = []
        self.finished = False
        self._grown = threading.Condition()
        threading.Thread(target=self._index, daemon=True).start()

    def _index(self) -> None:
        try:
            with closing(self._recording.timed_pictures()) as pictures:
                for path, time_s, picture in pictures:
                    with self._grown:
                        self._places.append((path, picture.frame.pts if isinstance(picture, DecodedPicture) else None))
                        self.times_s.append(time_s)
                        self._grown.notify_all()
        finally:
            with self._grown:
                self.finished = True
                self._grown.notify_all()

    @property
    def count(self) -> int:
        """An estimate, until the pass is finished."""
        return len(self._places) if self.finished else max(len(self._places), self._recording.expected_frames or 1)

    def _sought(self, path: Path, stamp: int) -> Picture | None:
        container, stream = open_video(path)
        with container:
            for lead_s in _LEADS_S:
                container.seek(stamp - int(lead_s / (stream.time_base or 1)), stream=stream)
                reached = (f for f in decode(container, stream) if f and f.pts is not None and f.pts >= stamp)
                if (frame := next(reached, None)) and frame.pts == stamp:
                    return DecodedPicture(frame)
        return None

    def picture(self, frame: int) -> Picture:
        with self._grown:
            self._grown.wait_for(lambda: self.finished or frame < len(self._places))
        if not 0 <= frame < len(self._places):
            raise InputError(f"There is no frame {frame}: the video has {len(self._places)}, counted from 0.")
        path, stamp = place = self._places[frame]
        if self._recording.photos:
            return PhotoPicture(path)
        # Where a clock restarts, a timestamp names two frames, and only counting tells them apart.
        found = self._sought(path, stamp) if stamp is not None and self._places.count(place) == 1 else None
        return found or next(self._recording.frames_at([frame])).picture
