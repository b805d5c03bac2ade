"""The recording on disk: packets as they came, in files that can be read however they were cut off."""

import os
import struct
import time
from contextlib import ExitStack, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import av

from streamvos.config.tuning.video import VIDEO
from streamvos.core.atomic_files import write_text
from streamvos.live.packets import MPEG_TS_CODECS, TIME_BASE_S, Codec, Packet
from streamvos.video.dive_parts import CLOCK_START_S, START_TIME_FILE, parts_in
from streamvos.video.recording import recorded_until_s

_SYNC_INTERVAL_S = 0.5
_VIDEO_PID = 0x100
_TRANSPORT_ERROR_INDICATOR = 0x8000
_LOSS_MARK = struct.pack("!BHBBB", 0x47, _TRANSPORT_ERROR_INDICATOR | _VIDEO_PID, 0x20, 183, 0) + b"\xff" * 182
"""An MPEG-TS packet with no payload, which says that the frame before it lost data. H.265 decoders do not notice."""


def first_free_time_s(recording: Path) -> float:
    """Returns the earliest time on the dive's clock that a new part may start at."""
    end_s = recorded_until_s(parts_in(recording))
    return 0.0 if end_s is None else end_s + VIDEO.dive_clock.resume_gap_s


def _write_start_time(recording: Path, packet: Packet) -> None:
    since_start_s = time.perf_counter() - packet.arrived_s + packet.pts_s - CLOCK_START_S
    started = datetime.now(UTC) - timedelta(seconds=since_start_s)
    write_text(recording / START_TIME_FILE, started.isoformat() + "\n", durable=True)


class PartWriter:
    """Muxes packets into the recording's next file, without encoding them again.

    The file is MPEG-TS where that can hold the codec, and otherwise NUT. Neither has an index that a crash could lose.
    """

    def __init__(self, recording: Path, first: Packet) -> None:
        """Opens a file for the codec of the packet, which is yet to be written."""
        self.codec: Codec = first.codec
        self._last_sync_s = 0.0
        recording.mkdir(parents=True, exist_ok=True)
        earlier_parts = parts_in(recording)
        if earlier_parts:
            number = int(earlier_parts[-1].stem[-4:]) + 1
        else:
            number = 1
            _write_start_time(recording, first)
        options = {"flush_packets": "1"}
        self._is_mpeg_ts = self.codec.name in MPEG_TS_CODECS
        if self._is_mpeg_ts:
            options |= {"mpegts_copyts": "1", "mpegts_start_pid": str(_VIDEO_PID)}
        suffix, muxer = ("ts", "mpegts") if self._is_mpeg_ts else ("nut", "nut")
        with ExitStack() as stack:
            self._file = stack.enter_context((recording / f"part-{number:04d}.{suffix}").open("xb"))
            self._container = stack.enter_context(av.open(self._file, "w", muxer, container_options=options))
            self._stream = self._add_stream()
            self._stack = stack.pop_all()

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
        if packet.damaged and self._is_mpeg_ts:
            self._file.write(_LOSS_MARK)
        self._file.flush()
        if time.perf_counter() > self._last_sync_s + _SYNC_INTERVAL_S:
            os.fsync(self._file.fileno())
            self._last_sync_s = time.perf_counter()

    def close(self) -> None:
        """Syncs and closes the file, as far as the disk allows."""
        with suppress(OSError, av.FFmpegError), self._stack:
            os.fsync(self._file.fileno())
