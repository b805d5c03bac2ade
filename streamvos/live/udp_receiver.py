"""Finds the video in what arrives on a UDP port, and hands over the datagrams in which there is none."""

import itertools
import select
import socket
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Literal, Protocol

import av

from streamvos.config.tuning.video import VIDEO
from streamvos.live.datagrams import Datagram
from streamvos.live.demuxing import QUICK_START, demux
from streamvos.live.depacketiser import Depacketiser
from streamvos.live.packets import Codec, Packet
from streamvos.live.ports import MAX_DATAGRAM_BYTES
from streamvos.live.rtp import MP2T_PAYLOAD_TYPE, OrderedPacket, ReorderBuffer, RtpPacket, is_rtcp

Dropped = Literal["frames_skipped", "packets_ignored"]
"""Frames before a stream's first keyframe; and packets that came twice, too late, from elsewhere, or are no video."""
_IDLE_POLL_S = 0.02
_SILENCE_S = 1.0
_UNDECODED_WAIT_S = 2.0
"""Datagrams that have given no frame for this long are kept, and the pilot is told."""
_UNDECODED_BATCH_S = 0.2
_TS_SYNC_BYTE = 0x47
_TS_PACKET_BYTES = 188
_UNDECODED = (
    "Packets arrive, but hold no video that can be decoded. They are kept as they came, in the recording's "
    "datagrams-*.pcap. Set the stream to H.264 or H.265, with a keyframe a second."
)


class SourceEvents(Protocol):
    """What a source tells the recorder besides its frames."""

    def report_problem(self, problem: str) -> None:
        """Says why no frames come. It holds until the next one does."""

    def count_dropped(self, kind: Dropped, count: int) -> None:
        """Counts what arrived and is not recorded."""

    def keep_datagrams(self, datagrams: Sequence[Datagram]) -> None:
        """Records datagrams that could not be decoded."""


def _mpeg_ts_payload(datagram: Datagram) -> bytes:
    """Returns the MPEG-TS in a datagram, whether bare or inside RTP. Empty if it holds none."""
    if len(datagram.data) >= _TS_PACKET_BYTES and datagram.data[0] == _TS_SYNC_BYTE:
        return datagram.data
    rtp = RtpPacket.parse(datagram.data, datagram.arrived_s)
    return rtp.payload if rtp and rtp.payload_type == MP2T_PAYLOAD_TYPE else b""


class _ChunkReader:
    """Presents chunks of bytes to FFmpeg as a file."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._unread = b""

    def read(self, size: int) -> bytes:
        """Returns up to `size` bytes, and waits for a chunk if there are none."""
        unread = self._unread or next(self._chunks, b"")
        self._unread = unread[size:]
        return unread[:size]


class UdpReceiver:
    """Receives H.264 or H.265 in RTP, or MPEG-TS. A stream is taken for video only once a frame of it has decoded."""

    def __init__(self, udp: socket.socket, events: SourceEvents) -> None:
        self._udp = udp
        self._address = udp.getsockname()
        self._events = events
        self._skip_frames: Callable[[int], None] = partial(events.count_dropped, "frames_skipped")
        self._reorder_buffer = ReorderBuffer(partial(events.count_dropped, "packets_ignored"))
        self._depacketiser = Depacketiser(self._skip_frames)
        self._mpeg_ts_connections = itertools.count(-1, -1)  # RTP streams are numbered upwards
        self._proven: tuple[int, Codec] | None = None
        """The connection and codec that are known to decode."""
        self._waited_frames = 0
        self._undecoded: list[Datagram] = []
        """Those since the last frame that are not kept yet."""
        self._is_keeping = False
        self._last_arrival_s = 0.0

    def packets(self) -> Iterator[Packet]:
        """Yields the frames as they arrive, for ever."""
        while True:
            datagram = self._receive(wait_s=0)
            if datagram is None:
                now_s = time.perf_counter()
                yield from self._reassemble(self._reorder_buffer.expire(now_s))
                yield from self._decodable(self._depacketiser.expire(now_s))
                datagram = self._receive(_IDLE_POLL_S)
            if datagram is not None:
                yield from self._handle(datagram)

    def _receive(self, wait_s: float) -> Datagram | None:
        """Waits for a datagram, and remembers it until a frame shows that the stream decodes."""
        self._keep_overdue()
        if not select.select([self._udp], [], [], wait_s)[0]:
            return None
        data, sender = self._udp.recvfrom(MAX_DATAGRAM_BYTES)
        datagram = Datagram(data, sender, self._address, time.perf_counter())
        self._last_arrival_s = datagram.arrived_s
        if not is_rtcp(data):
            self._undecoded.append(datagram)
        return datagram

    def _keep_overdue(self) -> None:
        wait_s = _UNDECODED_BATCH_S if self._is_keeping else _UNDECODED_WAIT_S
        if not self._undecoded or time.perf_counter() < self._undecoded[0].arrived_s + wait_s:
            return
        self._events.keep_datagrams(self._undecoded)
        self._undecoded = []
        if not self._is_keeping:
            self._events.report_problem(_UNDECODED)
        self._is_keeping = True

    def _handle(self, datagram: Datagram) -> Iterator[Packet]:
        if payload := _mpeg_ts_payload(datagram):
            yield from self._decodable(self._demux_mpeg_ts(payload))
        elif rtp := RtpPacket.parse(datagram.data, datagram.arrived_s):
            yield from self._reassemble(self._reorder_buffer.push(rtp))
        elif not is_rtcp(datagram.data):
            self._events.count_dropped("packets_ignored", 1)

    def _reassemble(self, packets: Iterable[OrderedPacket]) -> Iterator[Packet]:
        for packet in packets:
            yield from self._decodable(self._depacketiser.push(packet))

    def _mpeg_ts_chunks(self, first_payload: bytes) -> Iterator[bytes]:
        """Yields one MPEG-TS stream, until its sender falls silent or turns to something else."""
        yield first_payload
        while datagram := self._receive(_SILENCE_S):
            payload = _mpeg_ts_payload(datagram)
            if not payload and self._is_keeping:
                return
            if payload or not is_rtcp(datagram.data) or len(datagram.data) >= _TS_PACKET_BYTES:
                yield payload or datagram.data  # some senders cut the stream at any byte

    def _demux_mpeg_ts(self, first_payload: bytes) -> Iterator[Packet]:
        reader = _ChunkReader(self._mpeg_ts_chunks(first_payload))
        with suppress(av.FFmpegError), av.open(reader, "r", "mpegts", options=QUICK_START) as container:
            for packet in demux(container, next(self._mpeg_ts_connections)):
                yield replace(packet, arrived_s=self._last_arrival_s)  # FFmpeg gives up the last only after silence

    def _decodable(self, packets: Iterable[Packet]) -> Iterator[Packet]:
        """Passes on each stream's packets from the first that decodes."""
        for packet in packets:
            is_proven = self._proven == (packet.connection, packet.codec)
            may_start = packet.keyframe or self._waited_frames >= VIDEO.max_keyframe_wait_frames
            if not is_proven and not (may_start and packet.decodes_alone()):
                self._waited_frames += 1
                self._skip_frames(1)
                continue
            if self._is_keeping and self._undecoded:
                self._events.keep_datagrams(self._undecoded)
            self._proven = (packet.connection, packet.codec)
            self._waited_frames = 0
            self._undecoded = []
            self._is_keeping = False
            yield packet if is_proven else replace(packet, keyframe=True)
