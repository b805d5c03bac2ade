"""Opens one video file for decoding, reads its header, and chooses its decoder."""

import itertools
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

import av
from av.codec.hwaccel import HWAccel, hwdevices_available
from av.container import InputContainer

from streamvos.core.errors import InputError
from streamvos.core.limits import MAX_FRAME_PIXELS, check_pixel_count
from streamvos.video.corruption import ERROR_CONCEALMENT

VIDEO_SUFFIXES = frozenset(
    f".{suffix}" for suffix in ("mp4", "m4v", "mov", "mkv", "webm", "avi", "ts", "mts", "m2ts", "mpg", "mpeg", "wmv")
)
_TRIAL_FRAMES = 60
_UNSET_CLOCK_YEAR = 1980
"""A camera whose clock was never set writes this year or an earlier one."""


def open_video(path: Path, hardware: str | None = None) -> tuple[InputContainer, av.VideoStream]:
    """Opens a file and its main video stream. `hardware` is an FFmpeg device type, such as "cuda"."""
    if not path.is_file():
        raise InputError(f"{path}: there is no such file. Check the path.")
    acceleration = HWAccel(hardware, allow_software_fallback=False) if hardware else None
    try:
        container = av.open(str(path.resolve()), hwaccel=acceleration)
    except av.FFmpegError as error:
        raise InputError(
            f"{path}: cannot be read as a video ({error.strerror}). Check that it plays, or copy it again."
        ) from error
    stream = container.streams.best("video")
    is_text = container.format.name == "tty"  # FFmpeg renders a text file as video
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None or is_text:
        container.close()
        raise InputError(f"{path}: holds no video that can be decoded. Pass the camera's video file.")
    stream.cctx.thread_type = "AUTO"
    stream.codec_context.options = dict(ERROR_CONCEALMENT)
    return container, stream


def _creation_time(container: InputContainer) -> datetime | None:
    try:
        created = datetime.fromisoformat(container.metadata.get("creation_time", ""))
    except ValueError:
        return None
    return created if created.year > _UNSET_CLOCK_YEAR else None


@dataclass(frozen=True)
class VideoHeader:
    """What a file says of itself. Any of it can be missing or wrong."""

    frame_count: int
    """0 if unknown."""
    frame_rate: float | None = None
    pixel_aspect: float = 1.0
    """A stored pixel's width over its height."""
    filmed: datetime | None = None

    @classmethod
    def read(cls, path: Path) -> Self:
        """Reads a file's header, and refuses frames over the size limit."""
        container, stream = open_video(path)
        with container:
            check_pixel_count(path, (stream.cctx.width, stream.cctx.height), MAX_FRAME_PIXELS)
            frame_rate = float(stream.guessed_rate) if stream.guessed_rate else None
            duration_s = (container.duration or 0) / av.time_base
            return cls(
                frame_count=stream.frames or round(duration_s * (frame_rate or 0)),
                frame_rate=frame_rate,
                pixel_aspect=float(stream.sample_aspect_ratio or 1),
                filmed=_creation_time(container),
            )


def _time_decoding_s(path: Path, hardware: str | None) -> float:
    container, stream = open_video(path, hardware)
    with container:
        frames = container.decode(stream)
        next(frames)  # starting a hardware decoder is slow, and happens once
        start = time.perf_counter()
        for _ in itertools.islice(frames, _TRIAL_FRAMES):
            pass
        return time.perf_counter() - start


def faster_decoder(path: Path, hardware: str) -> str | None:
    """Times both decoders on the file's first frames. Returns `hardware` if it works and beats the CPU, else None."""
    if hardware in hwdevices_available():
        with suppress(InputError, av.FFmpegError, RuntimeError, StopIteration):
            if _time_decoding_s(path, hardware) < _time_decoding_s(path, None):
                return hardware
    return None
