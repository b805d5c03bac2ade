"""Receives compressed frames from each kind of live source, for as long as the dive lasts."""

import errno
import ipaddress
import itertools
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import av
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer

from streamvos.config.tuning.video import VIDEO
from streamvos.core.errors import InputError
from streamvos.live.address import Address, host_and_port
from streamvos.live.packets import Codec, Packet
from streamvos.live.rtp import MP2T_PAYLOAD_TYPE, Depacketiser, RtpPacket
from streamvos.video.decoding import open_video

ReportProblem = Callable[[str], None]
MAX_DATAGRAM_BYTES = 65536
_RECEIVE_BUFFER_BYTES = 4_000_000
_SILENCE_S = 1.0
_RETRY_S = 0.3
_OPEN_TIMEOUT_S = 8
_READ_TIMEOUT_S = 3
_MAX_REPLAY_JUMP_S = 60
_MAX_UNUSABLE_DATAGRAMS = 20_000
_QUICK_START = {"analyzeduration": "200000", "fpsprobesize": "0"}
_TS_SYNC_BYTE = 0x47
_TS_PACKET_BYTES = 188
_IN_BAND_FILTERS = {"h264": "h264_mp4toannexb,dump_extra", "hevc": "hevc_mp4toannexb,dump_extra", "mpeg4": "dump_extra"}
"""MP4 and RTSP keep the parameter sets apart from the frames. The recording needs them in every keyframe."""


def receive_packets(address: Address, report_problem: ReportProblem) -> Iterator[Packet]:
    """Returns the source's packets as they arrive. Only a file ever ends. A port that is taken is refused at once."""
    if address.kind == "udp":
        return _receive_udp(listen(address.url), report_problem)
    if address.kind == "file":
        return _replay_file(Path(address.url))
    return _receive_reconnecting(address, report_problem)


def listen(url: str) -> socket.socket:
    """Binds a UDP port. It is never shared, so that we cannot take packets which another program is waiting for."""
    host, port = host_and_port(url)
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        with suppress(OSError):
            udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
        address = ipaddress.ip_address(socket.gethostbyname(host))
        try:
            udp.bind(("" if address.is_multicast else str(address), port))
        except OSError as error:
            if error.errno != errno.EADDRNOTAVAIL:  # the vehicle's address, or the tether's before it is plugged in
                raise
            udp.bind(("", port))
        if address.is_multicast:
            any_interface = bytes(4)
            udp.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, address.packed + any_interface)
    except OSError as error:
        udp.close()
        taken = "Another program has it, such as the piloting software. Send a second stream to another port."
        remedy = taken if error.errno == errno.EADDRINUSE else "Check the address."
        raise InputError(f"{url}: cannot listen there ({error.strerror}). {remedy}") from error
    return udp


def _with_parameter_sets(container: InputContainer, stream: av.VideoStream, codec: Codec) -> Iterator[av.Packet[Any]]:
    """Yields the stream's packets, filtered so that each keyframe holds its own parameter sets."""
    filters = "null" if container.format.name == "mpegts" else _IN_BAND_FILTERS.get(codec.name, "null")
    bitstream_filter = BitStreamFilterContext(filters, stream)
    for packet in container.demux(stream):
        if packet.size:
            yield from bitstream_filter.filter(packet)


def _demux(container: InputContainer, connection: int) -> Iterator[Packet]:
    """Yields the container's video packets. One with no timestamp follows one frame interval after the last."""
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
        return
    codec = Codec.of(stream)
    frame_interval_s = 1 / float(stream.guessed_rate or VIDEO.fallback_frame_rate_hz)
    time_base = stream.time_base or 1
    pts_s = 0.0
    untimed: list[Packet] = []
    for demuxed in _with_parameter_sets(container, stream, codec):
        timestamp = demuxed.dts if demuxed.pts is None else demuxed.pts
        pts_s = pts_s + frame_interval_s if timestamp is None else float(timestamp * time_base)
        dts_s = None if demuxed.dts is None else float(demuxed.dts * time_base)
        packet = Packet(codec, bytes(demuxed), pts_s, dts_s, demuxed.is_keyframe, time.perf_counter(), connection)
        if timestamp is None and pts_s == frame_interval_s:
            untimed.append(packet)  # RTSP's first frame has no time, and comes just before the second
            continue
        for first in untimed:
            yield replace(first, pts_s=(dts_s or pts_s) - frame_interval_s)
        untimed = []
        yield replace(packet, lost=1) if demuxed.is_corrupt else packet


def _mpeg_ts_payload(datagram: bytes) -> bytes:
    """Returns the MPEG-TS in a datagram, whether bare or inside RTP. Empty if it holds none."""
    if len(datagram) >= _TS_PACKET_BYTES and datagram[0] == _TS_SYNC_BYTE:
        return datagram
    rtp = RtpPacket.parse(datagram)
    return rtp.payload if rtp and rtp.payload_type == MP2T_PAYLOAD_TYPE else b""


class _MpegTsReader:
    """Presents a socket's MPEG-TS to FFmpeg as a file, which ends when the sender falls silent."""

    def __init__(self, udp: socket.socket, first_payload: bytes) -> None:
        self._udp = udp
        self._unread = first_payload
        self._ended = False
        self.last_arrival_s = time.perf_counter()

    def read(self, size: int) -> bytes:
        """Returns up to `size` bytes, and waits for a datagram if there are none."""
        if not self._unread and not self._ended:
            with suppress(TimeoutError):
                datagram = self._udp.recv(MAX_DATAGRAM_BYTES)
                self._unread = _mpeg_ts_payload(datagram) or datagram  # some senders cut the stream at any byte
                self.last_arrival_s = time.perf_counter()
            self._ended = not self._unread
        chunk = self._unread[:size]
        self._unread = self._unread[size:]
        return chunk


def _receive_mpeg_ts(udp: socket.socket, first_payload: bytes, connection: int) -> Iterator[Packet]:
    """Yields the packets of one MPEG-TS stream, until its sender falls silent."""
    reader = _MpegTsReader(udp, first_payload)
    with suppress(av.FFmpegError), av.open(reader, "r", "mpegts", options=_QUICK_START) as container:
        for packet in _demux(container, connection):
            yield replace(packet, arrived_s=reader.last_arrival_s)  # FFmpeg gives up the last only after the silence


def _receive_udp(udp: socket.socket, report_problem: ReportProblem) -> Iterator[Packet]:
    """Yields the packets that arrive on a port, as H.264 in RTP or as MPEG-TS."""
    udp.settimeout(_SILENCE_S)
    depacketiser = Depacketiser()
    mpeg_ts_connections = itertools.count(-1, -1)  # the depacketiser numbers its own upwards from 0
    unusable_datagrams = 0
    while True:
        try:
            datagram = udp.recv(MAX_DATAGRAM_BYTES)
        except TimeoutError:
            continue
        unusable_datagrams += 1
        if payload := _mpeg_ts_payload(datagram):
            for packet in _receive_mpeg_ts(udp, payload, next(mpeg_ts_connections)):
                unusable_datagrams = 0
                yield packet
        elif rtp := RtpPacket.parse(datagram):
            for packet in depacketiser.push(rtp, time.perf_counter()):
                if packet.keyframe:
                    unusable_datagrams = 0
                yield packet
        if unusable_datagrams == _MAX_UNUSABLE_DATAGRAMS:
            report_problem(
                "Packets arrive, but hold no H.264 keyframe in RTP and no MPEG-TS. Check the stream's encoding."
            )


def _open_capture_device(url: str) -> InputContainer:
    """Opens a camera, in a compressed format if it has one: uncompressed video fills a disk in an hour or two."""
    driver, _, device = url.partition(":")
    if driver == "v4l2":
        for codec in ("h264", "mjpeg"):
            with suppress(av.FFmpegError):
                return av.open(device, "r", driver, options={"input_format": codec})
    return av.open(device, "r", driver)


def _connect(address: Address) -> InputContainer:
    if address.kind == "capture":
        return _open_capture_device(address.url)
    options = _QUICK_START | {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}
    return av.open(address.url, options=options, timeout=(_OPEN_TIMEOUT_S, _READ_TIMEOUT_S))


def _receive_reconnecting(address: Address, report_problem: ReportProblem) -> Iterator[Packet]:
    """Yields the packets of a server or a capture device, and opens it again whenever it fails or ends."""
    for connection in itertools.count():
        try:
            with _connect(address) as container:
                yield from _demux(container, connection)
        except av.ExitError:
            report_problem(f"{address} is silent.")
        except (av.FFmpegError, ValueError) as error:
            report_problem(f"{address}: {getattr(error, 'strerror', None) or 'cannot be opened on this system'}.")
        time.sleep(_RETRY_S)


def _replay_file(path: Path) -> Iterator[Packet]:
    """Yields a file's packets at the pace that they were filmed at."""
    origin_s = None  # when the file's clock read 0, by `time.perf_counter`
    container, _ = open_video(path)
    with container, suppress(av.FFmpegError):
        for packet in _demux(container, connection=0):
            due_s = packet.pts_s if packet.dts_s is None else packet.dts_s
            if origin_s is None:
                origin_s = time.perf_counter() - due_s
            wait_s = origin_s + due_s - time.perf_counter()
            if abs(wait_s) > _MAX_REPLAY_JUMP_S:  # the file's clock has jumped
                origin_s -= wait_s
            else:
                time.sleep(max(0, wait_s))
            yield replace(packet, arrived_s=time.perf_counter())
