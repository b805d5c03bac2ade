"""The recording on disk: packets as they came, in files that can be read however they were cut off."""

import os
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import av

from streamvos.config.tuning.video import VIDEO
from streamvos.core.atomic_files import write_text
from streamvos.live.packets import CLOCK_START_S, MPEG_TS_CODECS, TIME_BASE_S, Codec, Packet

_SYNC_INTERVAL_S = 0.5
_START_TIME_FILE = "started.txt"


def parts_in(folder: Path) -> list[Path]:
    """Lists the recording's files, in the order that they were written."""
    return sorted(folder.glob("part-[0-9][0-9][0-9][0-9].*"))


def started_at(folder: Path) -> datetime | None:
    """Reads when the recording's first frame arrived. None if none has."""
    path = folder / _START_TIME_FILE
    return datetime.fromisoformat(path.read_text().strip()) if path.exists() else None


def next_timestamp_s(folder: Path) -> float:
    """Returns the timestamp for a new recorder's first frame. After a restart, the dive's clock has run on."""
    now = datetime.now(UTC)
    started = started_at(folder)
    parts = parts_in(folder)
    if started is None or not parts:
        return CLOCK_START_S
    timestamp_s = max(0.0, CLOCK_START_S + (now - started).total_seconds())
    for path in parts:  # a power cut can set the computer's clock back
        with suppress(av.FFmpegError), av.open(str(path)) as container:
            end_s = ((container.start_time or 0) + (container.duration or 0)) / av.time_base
            timestamp_s = max(timestamp_s, end_s + VIDEO.dive_clock.resume_gap_s)
    return timestamp_s


class PartWriter:
    """Muxes packets into the recording's next file, without encoding them again.

    The file is MPEG-TS where that can hold the codec, and otherwise NUT. Neither has an index that a crash could lose.
    """

    def __init__(self, folder: Path, codec: Codec) -> None:
        self.codec = codec
        self._last_sync_s = 0.0
        folder.mkdir(parents=True, exist_ok=True)
        earlier_parts = parts_in(folder)
        if earlier_parts:
            number = int(earlier_parts[-1].stem[-4:]) + 1
        else:
            number = 1
            write_text(folder / _START_TIME_FILE, datetime.now(UTC).isoformat() + "\n", durable=True)
        options = {"flush_packets": "1"}
        if codec.name in MPEG_TS_CODECS:
            self.path = folder / f"part-{number:04d}.ts"
            options["mpegts_copyts"] = "1"
        else:
            self.path = folder / f"part-{number:04d}.nut"
        self._stack = ExitStack()
        self._file = self._stack.enter_context(self.path.open("xb"))  # claims the name, and is there to be synced
        self._container = self._stack.enter_context(av.open(str(self.path.resolve()), "w", container_options=options))
        self._stream = self._add_stream()

    def _add_stream(self) -> av.stream.Stream:
        width, height = self.codec.size
        settings: dict[str, Any] = {"width": width, "height": height, "time_base": TIME_BASE_S}
        if self.codec.name == "rawvideo":  # only an encoder can name the pixel format, though it is never used
            return self._container.add_stream("rawvideo", pix_fmt=self.codec.pixel_format, **settings)
        return self._container.add_mux_stream(self.codec.name, **settings)

    def write(self, packet: Packet) -> None:
        """Appends a packet, and syncs the file to disk if that is due."""
        av_packet = packet.to_av()
        av_packet.stream = self._stream
        self._container.mux(av_packet)
        if time.perf_counter() > self._last_sync_s + _SYNC_INTERVAL_S:
            os.fsync(self._file.fileno())
            self._last_sync_s = time.perf_counter()

    def close(self) -> None:
        """Syncs and closes the file, as far as the disk allows."""
        with suppress(OSError, av.FFmpegError), self._stack:
            os.fsync(self._file.fileno())
