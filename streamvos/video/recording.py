"""One recording, in one or more video files or as a folder of pictures, read as a stream of frames."""

import math
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from recon.pictures import Picture
from recon.threads import read_ahead
from streamvos.errors import InputError
from streamvos.video.chapters import in_chapter_order
from streamvos.video.files import Header, decode, open_video
from streamvos.video.pictures import DecodedPicture, Frame, PhotoPicture, pictures_in
from streamvos.video.trim import Trim

_QUEUE_FRAMES = 8
_SMALLEST_SIDE_PX = 32
_WHOLE = Trim()


class Recording:
    """Opening one checks every part, so that a bad path fails before any work is done."""

    def __init__(self, paths: Sequence[Path], trim: Trim = _WHOLE, one_clock: bool = False) -> None:
        """With `one_clock`, the parts' timestamps are on one timeline, and the gaps between parts are real."""
        if not paths:
            raise InputError("No video was given. Pass a video file or a folder of frames.")
        self.paths, self.trim, self.one_clock = tuple(in_chapter_order(paths)), trim, one_clock
        self.photos = pictures_in(paths[0]) if len(paths) == 1 and paths[0].is_dir() else []
        if paths[0].is_dir() and not self.photos:
            raise InputError(f"{paths[0]}: is a folder with no pictures in it. For videos, use `streamvos batch`.")
        if self.photos and trim.cuts:
            raise InputError(f"{paths[0]}: a folder of pictures has no times to trim by. Move the others out of it.")
        self.hardware: str | None = None
        """The decoder to use, where it is not the CPU."""
        self.damaged_packets = 0
        """In the last pass over the frames."""
        headers = [Header(None, len(self.photos), 1.0, None)] if self.photos else [*map(Header.read, self.paths)]
        self.frame_rate, self.filmed = headers[0].frame_rate, headers[0].filmed
        counts = [header.frames for header in headers]
        self.expected_frames = sum(counts) if all(counts) and not one_clock else None
        """Of the whole recording, from the headers, which can be missing or wrong."""
        first = next(self.frames_at([0]), None)
        if first is None:
            raise InputError(f"{paths[0]}: no frame can be decoded. Check that it plays, or copy it again.")
        self.size = first.picture.size
        turned = isinstance(first.picture, DecodedPicture) and first.picture.frame.width != self.size[0]
        self.square_size = (round(self.size[0] * headers[0].pixel_aspect ** (-1 if turned else 1)), self.size[1])
        """The frames' true shape, where an old recorder's pixels are not square."""
        if min(self.size) < _SMALLEST_SIDE_PX:
            raise InputError(f"{paths[0]}: frames of {self.size[0]}x{self.size[1]} are too small. Pass the original.")

    @property
    def frame_names(self) -> list[str]:
        return [photo.stem for photo in self.photos]

    @property
    def expected_kept(self) -> int | None:
        if self.trim.cuts and self.expected_frames and self.frame_rate:
            return round(self.trim.kept_s(self.expected_frames / self.frame_rate) * self.frame_rate)
        return self.expected_frames

    def timed_pictures(self) -> Generator[tuple[Path, float, Picture], None, None]:
        """Every frame's file, time and picture."""
        if self.photos:
            yield from ((path, math.nan, PhotoPicture(path)) for path in self.photos)
            return
        self.damaged_packets = 0
        nominal_step_s = 1 / (self.frame_rate or 25)
        time_s, offset_s = -nominal_step_s, None
        for path in self.paths:
            offset_s = offset_s if self.one_clock else None
            container, stream = open_video(path, self.hardware)
            with container:
                for frame in decode(container, stream):
                    if frame is None:
                        self.damaged_packets += self.trim.keeps(max(time_s, 0))
                        continue
                    if frame.time is None:
                        time_s += nominal_step_s
                    else:
                        # Each part, and each restart of the clock within one, carries on where the last frame ended.
                        if offset_s is None or (frame.time + offset_s <= time_s and not self.one_clock):
                            offset_s = time_s + nominal_step_s - frame.time
                        time_s = frame.time + offset_s
                    yield path, time_s, DecodedPicture(frame)

    def _decode(self) -> Generator[Frame, None, None]:
        with closing(self.timed_pictures()) as pictures:
            yield from (Frame(index, time_s, picture) for index, (_, time_s, picture) in enumerate(pictures))

    def _kept(self, after: int) -> Generator[Frame, None, None]:
        with closing(self._decode()) as frames:
            for frame in frames:
                if self.trim.is_over(frame.time_s):
                    return
                if frame.index > after and self.trim.keeps(frame.time_s):
                    yield frame

    def duration_s(self) -> float:
        """From the headers if they tell, and otherwise by decoding."""
        if self.expected_frames and self.frame_rate:
            return self.expected_frames / self.frame_rate
        return max(frame.time_s for frame in self._decode())

    def first_kept(self) -> int:
        with closing(self._kept(-1)) as frames:
            first = next(frames, None)
        if first is None:
            raise InputError(f"{self.paths[0]}: no frame is left after --start, --end and --skip. Check the times.")
        return first.index

    def frames(self, after: int = -1) -> Generator[Frame, None, None]:
        """Those that the trim keeps."""
        return read_ahead(self._kept(after), _QUEUE_FRAMES)

    def frames_at(self, indices: Collection[int]) -> Iterator[Frame]:
        """Counts from the start, since only that gives the same numbers as `frames` in a damaged file."""
        wanted = set(indices)
        if self.photos:
            yield from (
                Frame(i, math.nan, PhotoPicture(self.photos[i])) for i in sorted(wanted) if i < len(self.photos)
            )
            return
        with closing(self._decode()) as frames:
            while wanted and (frame := next(frames, None)):
                if frame.index in wanted:
                    wanted.remove(frame.index)
                    yield frame
