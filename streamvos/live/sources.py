"""Receives compressed frames from each kind of live source, for as long as the dive lasts."""

import itertools
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import av
from av.container import InputContainer

from streamvos.live.address import Address
from streamvos.live.demuxing import QUICK_START, demux
from streamvos.live.packets import Packet
from streamvos.live.ports import listen
from streamvos.live.udp_receiver import SourceEvents, UdpReceiver
from streamvos.video.decoding import open_video

_RETRY_S = 0.3
_OPEN_TIMEOUT_S = 8
_READ_TIMEOUT_S = 3
_MAX_REPLAY_JUMP_S = 60
_MAC_RATE_HZ = 30
"""Mac cameras refuse FFmpeg's default of 29.97."""


def receive_packets(address: Address, events: SourceEvents) -> Iterator[Packet]:
    """Returns the source's packets as they arrive. Only a file ever ends. A port that is taken is refused at once."""
    if address.kind == "udp":
        return UdpReceiver(listen(address.url), events).packets()
    if address.kind == "file":
        return _replay_file(Path(address.url))
    return _receive_reconnecting(address, events)


def _open_capture_device(address: Address) -> InputContainer:
    """Opens a camera, in a compressed format if it has one: uncompressed video fills a disk in an hour or two."""
    driver, _, device = address.url.partition(":")
    driver = driver.lower()
    options = {}
    if address.capture_size:
        options["video_size"] = "{}x{}".format(*address.capture_size)
    if address.capture_rate_hz or driver == "avfoundation":
        options["framerate"] = f"{address.capture_rate_hz or _MAC_RATE_HZ:g}"
    if driver == "v4l2":
        for codec in ("h264", "mjpeg"):
            with suppress(av.FFmpegError):
                return av.open(device, "r", driver, options=options | {"input_format": codec})
    return av.open(device, "r", driver, options=options)


def _connect(address: Address) -> InputContainer:
    if address.kind == "capture":
        return _open_capture_device(address)
    options = QUICK_START | {"rtsp_flags": "prefer_tcp", "allowed_media_types": "video"}
    return av.open(address.url, options=options, timeout=(_OPEN_TIMEOUT_S, _READ_TIMEOUT_S))


def _receive_reconnecting(address: Address, events: SourceEvents) -> Iterator[Packet]:
    """Yields the packets of a server or a capture device, and opens it again whenever it fails or ends."""
    remedy = " Check --capture-size and --capture-rate." if address.kind == "capture" else ""
    for connection in itertools.count():
        try:
            with _connect(address) as container:
                has_video = False
                for packet in demux(container, connection):
                    has_video = True
                    yield packet
                if not has_video:
                    events.report_problem(f"{address} gives no video that can be decoded. Set it to H.264 or H.265.")
        except av.ExitError:
            events.report_problem(f"{address} is silent.")
        except av.FFmpegError as error:
            events.report_problem(f"{address}: {error.strerror}.{remedy}")
        except ValueError:
            events.report_problem(f"{address}: cannot be opened on this system.")
        time.sleep(_RETRY_S)


def _replay_file(path: Path) -> Iterator[Packet]:
    """Yields a file's packets at the pace that they were filmed at."""
    origin_s = None  # when the file's clock read 0, by `time.perf_counter`
    container, _ = open_video(path)
    with container, suppress(av.FFmpegError):
        for packet in demux(container, connection=0):
            due_s = packet.pts_s if packet.dts_s is None else packet.dts_s
            if origin_s is None:
                origin_s = time.perf_counter() - due_s
            wait_s = origin_s + due_s - time.perf_counter()
            if abs(wait_s) > _MAX_REPLAY_JUMP_S:  # the file's clock has jumped
                origin_s -= wait_s
            else:
                time.sleep(max(0, wait_s))
            yield replace(packet, arrived_s=time.perf_counter())
