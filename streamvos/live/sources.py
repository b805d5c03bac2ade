"""Compressed frames from each kind of source, for as long as the dive lasts."""

import errno
import ipaddress
import itertools
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import av
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer

from streamvos.core.errors import InputError
from streamvos.live.address import Address, host_and_port
from streamvos.live.packets import Codec, Packet
from streamvos.live.rtp import MPEG_TS_PAYLOAD, Datagram, Depacketiser
from streamvos.video.decoding import open_video

Notify = Callable[[str], None]
MAX_DATAGRAM_BYTES = 65536
_SILENCE_S = 1.0
_RETRY_S = 0.3
_QUICK_START = {"analyzeduration": "200000", "fpsprobesize": "0"}
_TS_SYNC, _TS_BYTES = 0x47, 188


def listen(url: str) -> socket.socket:
    """The port is never shared, so packets that another program is waiting for cannot come to us instead."""
    host, port = host_and_port(url)
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        with suppress(OSError):
            udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_000_000)
        address = ipaddress.ip_address(socket.gethostbyname(host))
        try:
            udp.bind(("" if address.is_multicast else str(address), port))
        except OSError as error:
            if error.errno != errno.EADDRNOTAVAIL:  # the vehicle's address, or the tether's before it is plugged in
                raise
            udp.bind(("", port))
        if address.is_multicast:
            udp.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, address.packed + bytes(4))
    except OSError as error:
        udp.close()
        taken = "Another program has it, such as the piloting software. Send a second stream to another port."
        remedy = taken if error.errno == errno.EADDRINUSE else "Check the address."
        raise InputError(f"{url}: cannot listen there ({error.strerror}). {remedy}") from error
    return udp


def _demuxed(container: InputContainer, connection: int) -> Iterator[Packet]:
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
        return
    codec, step_s, pts_s = Codec.of(stream), 1 / float(stream.guessed_rate or 25), 0.0
    untimed: list[Packet] = []
    # MP4 and RTSP keep the decoder's settings apart from the frames. The recording needs them in every keyframe.
    filters = {"h264": "h264_mp4toannexb,dump_extra", "hevc": "hevc_mp4toannexb,dump_extra", "mpeg4": "dump_extra"}
    inline = BitStreamFilterContext(
        "null" if container.format.name == "mpegts" else filters.get(codec.name, "null"), stream
    )
    time_base = stream.time_base or 1
    for packet in (part for whole in container.demux(stream) if whole.size for part in inline.filter(whole)):
        stamp = packet.dts if packet.pts is None else packet.pts
        pts_s = pts_s + step_s if stamp is None else float(stamp * time_base)
        dts_s = None if packet.dts is None else float(packet.dts * time_base)
        found = Packet(codec, bytes(packet), pts_s, dts_s, packet.is_keyframe, time.perf_counter(), connection)
        if stamp is None and pts_s == step_s:  # RTSP's first frame has no time, and comes just before the second
            untimed.append(found)
            continue
        yield from (replace(first, pts_s=(dts_s or pts_s) - step_s) for first in untimed)
        untimed = []
        yield replace(found, lost=int(packet.is_corrupt))


def _transport_stream(data: bytes) -> bytes:
    """Empty unless the datagram is MPEG-TS, bare or inside RTP."""
    if len(data) >= _TS_BYTES and data[0] == _TS_SYNC:
        return data
    datagram = Datagram.parse(data)
    return datagram.payload if datagram and datagram.payload_type == MPEG_TS_PAYLOAD else b""


class _TransportReader:
    """Looks like a file to FFmpeg, which ends when the sender falls silent."""

    def __init__(self, udp: socket.socket, first: bytes) -> None:
        self._udp, self._pending, self._ended = udp, first, False
        self.heard = time.perf_counter()

    def read(self, size: int) -> bytes:
        if not self._pending and not self._ended:
            with suppress(TimeoutError):
                data = self._udp.recv(MAX_DATAGRAM_BYTES)
                self._pending = _transport_stream(data) or data  # some senders cut it at any byte
                self.heard = time.perf_counter()
            self._ended = not self._pending
        chunk, self._pending = self._pending[:size], self._pending[size:]
        return chunk


def _udp(udp: socket.socket, notify: Notify) -> Iterator[Packet]:
    udp.settimeout(_SILENCE_S)
    depacketiser, connections, strange = Depacketiser(), itertools.count(-1, -1), 0
    while True:
        try:
            data = udp.recv(MAX_DATAGRAM_BYTES)
        except TimeoutError:
            continue
        strange += 1
        if first := _transport_stream(data):
            reader = _TransportReader(udp, first)
            with suppress(av.FFmpegError), av.open(reader, "r", "mpegts", options=_QUICK_START) as container:
                for packet in _demuxed(container, next(connections)):
                    strange = 0
                    yield replace(packet, arrived=reader.heard)  # the last is only given up after the silence
        elif datagram := Datagram.parse(data):
            for packet in depacketiser.push(datagram, time.perf_counter()):
                strange *= not packet.keyframe
                yield packet
        if strange == 20_000:
            notify("Packets arrive, but hold no H.264 keyframe in RTP and no MPEG-TS. Check the stream's encoding.")


def _open_capture(url: str) -> InputContainer:
    """Uncompressed video fills a disk in an hour or two, so the device is asked for a compressed kind first."""
    driver, _, name = url.partition(":")
    for codec in ("h264", "mjpeg") if driver == "v4l2" else ():
        with suppress(av.FFmpegError):
            return av.open(name, "r", driver, options={"input_format": codec})
    return av.open(name, "r", driver)


def _reconnecting(address: Address, notify: Notify) -> Iterator[Packet]:
    options = _QUICK_START | {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}
    for connection in itertools.count():
        try:
            capture = address.kind == "capture"
            with (
                _open_capture(address.url)
                if capture
                else av.open(address.url, options=options, timeout=(8, 3)) as opened
            ):
                yield from _demuxed(opened, connection)
        except av.ExitError:
            notify(f"{address} is silent.")
        except (av.FFmpegError, ValueError) as error:
            notify(f"{address}: {getattr(error, 'strerror', None) or 'cannot be opened on this system'}.")
        time.sleep(_RETRY_S)


def _replayed(path: Path) -> Iterator[Packet]:
    start = None
    with open_video(path)[0] as container, suppress(av.FFmpegError):
        for packet in _demuxed(container, 0):
            due_s = packet.pts_s if packet.dts_s is None else packet.dts_s
            start = start or time.perf_counter() - due_s
            wait_s = start + due_s - time.perf_counter()
            if abs(wait_s) > 60:  # the file's clock has jumped
                start, wait_s = start - wait_s, 0
            time.sleep(max(0, wait_s))
            yield replace(packet, arrived=time.perf_counter())


def packets_from(address: Address, notify: Notify) -> Iterator[Packet]:
    """Only a file ever ends. A port that cannot be had is refused at once."""
    if address.kind == "udp":
        return _udp(listen(address.url), notify)
    return _replayed(Path(address.url)) if address.kind == "file" else _reconnecting(address, notify)
