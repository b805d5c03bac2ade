"""The recording on disk: packets as they came, in files that can be read however they were cut off."""

import os
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import av

from streamvos.core.atomic_files import write_text
from streamvos.live.packets import CLOCK_START_S, TICK_S, TRANSPORT_CODECS, Codec, Packet

_SYNC_S = 0.5
_CLOCK_FILE = "started.txt"


def parts_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("part-[0-9][0-9][0-9][0-9].*"))


def started_at(folder: Path) -> datetime | None:
    """When the recording's first frame arrived."""
    path = folder / _CLOCK_FILE
    return datetime.fromisoformat(path.read_text().strip()) if path.exists() else None


def next_timestamp_s(folder: Path) -> float:
    """For a frame that arrives now. After a restart, the dive's clock has run on."""
    now, started, end_s = datetime.now(UTC), started_at(folder), 0.0
    if started is None or not parts_in(folder):
        return CLOCK_START_S
    for path in parts_in(folder):  # a power cut can set the computer's clock back
        with suppress(av.FFmpegError), av.open(str(path)) as container:
            end_s = max(end_s, ((container.start_time or 0) + (container.duration or 0)) / av.time_base + 2)
    return max(CLOCK_START_S + (now - started).total_seconds(), end_s)


class PartWriter:
    """MPEG-TS where it can hold the codec, and otherwise NUT. Neither has an index that a crash could lose."""

    def __init__(self, folder: Path, codec: Codec) -> None:
        self.codec, self._synced, self._stack = codec, 0.0, ExitStack()
        folder.mkdir(parents=True, exist_ok=True)
        if not (earlier := parts_in(folder)):
            write_text(folder / _CLOCK_FILE, datetime.now(UTC).isoformat() + "\n", durable=True)
        transport = codec.name in TRANSPORT_CODECS
        number = int(earlier[-1].stem[-4:]) + 1 if earlier else 1
        self.path = folder / f"part-{number:04d}.{'ts' if transport else 'nut'}"
        options = {"flush_packets": "1"} | ({"mpegts_copyts": "1"} if transport else {})
        self._file = self._stack.enter_context(self.path.open("xb"))
        self._container = self._stack.enter_context(av.open(str(self.path.resolve()), "w", container_options=options))
        shape: dict[str, Any] = {"width": codec.size[0], "height": codec.size[1], "time_base": TICK_S}
        self._stream: av.stream.Stream
        if codec.name == "rawvideo":  # only an encoder can name the pixel format, though it is never used
            self._stream = self._container.add_stream("rawvideo", pix_fmt=codec.pixel_format, **shape)
        else:
            self._stream = self._container.add_mux_stream(codec.name, **shape)

    def write(self, packet: Packet) -> None:
        muxed = packet.for_av()
        muxed.stream = self._stream
        self._container.mux(muxed)
        if time.perf_counter() > self._synced + _SYNC_S:
            os.fsync(self._file.fileno())
            self._synced = time.perf_counter()

    def close(self) -> None:
        with suppress(OSError, av.FFmpegError), self._stack:
            os.fsync(self._file.fileno())
