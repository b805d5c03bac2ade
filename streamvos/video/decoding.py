"""One video file: opening it, what its header says, and its frames in spite of damage."""

import itertools
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import av
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.container import InputContainer

from streamvos.core.errors import InputError
from streamvos.core.limits import MAX_FRAME_PIXELS, check_pixel_count
from streamvos.video.corruption import CONCEALMENT

VIDEO_SUFFIXES = frozenset(
    f".{suffix}" for suffix in ("mp4", "m4v", "mov", "mkv", "webm", "avi", "ts", "mts", "m2ts", "mpg", "mpeg", "wmv")
)
_TRIAL_FRAMES = 60
# Cameras write tags that are not UTF-8. PyAV 18, the last for Python 3.11, must be told to put up with them.
_ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}


def open_video(path: Path, hardware: str | None = None) -> tuple[InputContainer, av.VideoStream]:
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    decoder = HWAccel(hardware, allow_software_fallback=False) if hardware else None
    try:
        container = av.open(str(path.resolve()), hwaccel=decoder, **_ANY_METADATA)
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: cannot be read as a video ({error.strerror}). Check that it plays, or copy it again."
        ) from error
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None or container.format.name == "tty":
        container.close()
        raise InputError(f"{path}: holds no video that can be decoded. Pass the camera's video file.")
    stream.thread_type, stream.codec_context.options = "AUTO", dict(CONCEALMENT)
    return container, stream


@dataclass(frozen=True)
class VideoHeader:
    """Any of it can be missing or wrong."""

    frame_rate: float | None
    frames: int
    pixel_aspect: float
    filmed: datetime | None

    @classmethod
    def read(cls, path: Path) -> Self:
        container, stream = open_video(path)
        with container:
            check_pixel_count(path, (stream.width, stream.height), MAX_FRAME_PIXELS)
            rate, filmed = float(stream.guessed_rate) if stream.guessed_rate else None, None
            with suppress(ValueError):
                filmed = datetime.fromisoformat(container.metadata.get("creation_time", ""))
            frames = stream.frames or round((container.duration or 0) / av.time_base * (rate or 0))
            aspect = float(stream.sample_aspect_ratio or 1)
            return cls(rate, frames, aspect, filmed if filmed and filmed.year > 1980 else None)


def decode(stream: av.VideoStream, packets: "Iterable[av.Packet[Any]]") -> Iterator[av.VideoFrame | None]:
    """None stands for a damaged packet."""
    try:
        for packet in packets:
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                yield None
                continue
            if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
                yield None
            yield from frames
    except av.FFmpegError:  # the file breaks off
        yield None
        yield from stream.decode(None)


def _decode_seconds(path: Path, hardware: str | None) -> float:
    container, stream = open_video(path, hardware)
    with container:
        frames = container.decode(stream)
        next(frames)  # starting a hardware decoder is slow, and happens once
        start = time.perf_counter()
        for _ in itertools.islice(frames, _TRIAL_FRAMES):
            pass
        return time.perf_counter() - start


def faster_decoder(path: Path, hardware: str) -> str | None:
    """`hardware` if it decodes this file, and faster than the CPU does."""
    if hardware in hwdevices_available():
        with suppress(InputError, av.FFmpegError, RuntimeError, StopIteration):
            return hardware if _decode_seconds(path, hardware) < _decode_seconds(path, None) else None
    return None
