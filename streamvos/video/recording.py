"""One recording, in one or more video files or as a folder of pictures, read as a stream of frames."""

import math
import re
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import av
from av.container import InputContainer

from recon.pictures import Picture
from streamvos.errors import InputError
from streamvos.threads import read_ahead
from streamvos.video.frames import DecodedPicture, Frame, PhotoPicture

PICTURE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp", ".gif"})
_QUEUE_FRAMES = 8
_SMALLEST_SIDE_PX = 32


def pictures_in(folder: Path) -> list[Path]:
    """In natural order: 2 before 10."""
    paths = (p for p in folder.iterdir() if p.suffix.lower() in PICTURE_SUFFIXES and not p.name.startswith("."))
    return sorted(paths, key=lambda p: [int(s) if s.isdecimal() else s for s in re.split(r"(\d+)", p.name.lower())])


def _open(path: Path) -> InputContainer:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    try:
        container = av.open(str(path.resolve()), metadata_errors="replace")
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: cannot be read as a video ({error.strerror}). Check that it plays, or copy it again."
        ) from error
    stream = container.streams.best("video")
    if stream is None or stream.codec_context is None or container.format.name == "tty":
        container.close()
        raise InputError(f"{path}: holds no video that can be decoded. Pass the camera's video file.")
    return container


def _main_stream(container: InputContainer) -> av.VideoStream:
    stream = container.streams.best("video")
    assert isinstance(stream, av.VideoStream)
    return stream


def _creation_time(container: InputContainer) -> datetime | None:
    with suppress(ValueError):
        filmed = datetime.fromisoformat(container.metadata.get("creation_time", ""))
        return filmed if filmed.year > 1980 else None
    return None


class Recording:
    """Opening one checks every part, so that a bad path fails before any work is done."""

    def __init__(self, paths: Sequence[Path]) -> None:
        if not paths:
            raise InputError("No video was given. Pass a video file or a folder of frames.")
        self.paths = tuple(paths)
        self.photos = pictures_in(paths[0]) if len(paths) == 1 and paths[0].is_dir() else []
        if paths[0].is_dir() and not self.photos:
            raise InputError(f"{paths[0]}: is a folder with no pictures in it. Pass a video or one folder of frames.")
        self.damaged_packets = 0
        """In the last pass over the frames."""
        self.frame_rate: float | None = None
        self.pixel_aspect = 1.0
        self.filmed: datetime | None = None
        self.expected_frames = len(self.photos) or self._probe()
        """From the headers, which can be missing or wrong."""
        with closing(self._decode()) as frames:
            first = next(frames, None)
        if first is None:
            raise InputError(f"{paths[0]}: no frame can be decoded. Check that it plays, or copy it again.")
        self.size = first.picture.size
        turned = isinstance(first.picture, DecodedPicture) and first.picture.frame.width != self.size[0]
        aspect = 1 / self.pixel_aspect if turned else self.pixel_aspect
        self.square_size = (round(self.size[0] * aspect), self.size[1])
        """The frames' true shape, where an old recorder's pixels are not square."""
        if min(self.size) < _SMALLEST_SIDE_PX:
            raise InputError(f"{paths[0]}: frames of {self.size[0]}x{self.size[1]} are too small. Pass the original.")

    def _probe(self) -> int | None:
        counts = []
        for path in reversed(self.paths):
            with _open(path) as container:
                stream = _main_stream(container)
                self.frame_rate = float(stream.guessed_rate) if stream.guessed_rate else None
                self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
                self.filmed = _creation_time(container)
                counts.append(stream.frames or round((container.duration or 0) / av.time_base * (self.frame_rate or 0)))
        return sum(counts) if all(counts) else None

    def _decode_part(self, path: Path) -> Iterator[av.VideoFrame]:
        with _open(path) as container:
            stream = _main_stream(container)
            stream.thread_type = "AUTO"
            try:
                for packet in container.demux(stream):
                    try:
                        self.damaged_packets += packet.is_corrupt
                        yield from stream.decode(packet)
                    except av.FFmpegError:
                        self.damaged_packets += not packet.is_corrupt
            except av.FFmpegError:  # the file breaks off
                self.damaged_packets += 1
                yield from stream.decode(None)

    def _timed_pictures(self) -> Iterator[tuple[float, Picture]]:
        if self.photos:
            yield from ((math.nan, PhotoPicture(path)) for path in self.photos)
            return
        nominal_step_s = 1 / (self.frame_rate or 25)
        time_s = -nominal_step_s
        for path in self.paths:
            offset_s = None
            for frame in self._decode_part(path):
                stamp_s = frame.time
                if stamp_s is None:
                    time_s += nominal_step_s
                else:
                    # Each part, and each restart of the clock within one, carries on where the last frame ended.
                    if offset_s is None or stamp_s + offset_s <= time_s:
                        offset_s = time_s + nominal_step_s - stamp_s
                    time_s = stamp_s + offset_s
                yield time_s, DecodedPicture(frame)

    def _decode(self) -> Generator[Frame, None, None]:
        self.damaged_packets = 0
        for index, (time_s, picture) in enumerate(self._timed_pictures()):
            yield Frame(index, time_s, picture)

    def duration_s(self) -> float:
        """From the headers if they tell, and otherwise by decoding."""
        if self.expected_frames and self.frame_rate:
            return self.expected_frames / self.frame_rate
        return max(frame.time_s for frame in self._decode())

    def frames(self) -> Generator[Frame, None, None]:
        return read_ahead(self._decode(), _QUEUE_FRAMES)

    def frames_at(self, indices: Collection[int]) -> Iterator[Frame]:
        """Counts from the start, since only that gives the same numbers as `frames` in a damaged file."""
        wanted = set(indices)
        with closing(self._decode()) as frames:
            while wanted and (frame := next(frames, None)):
                if frame.index in wanted:
                    wanted.remove(frame.index)
                    yield frame
