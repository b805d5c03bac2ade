"""The process that receives and records. It shares no interpreter with the analysis, so nothing there holds it up."""

import os
import queue
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal

import av

from streamvos.core.errors import InputError, describe_error
from streamvos.live.address import Address
from streamvos.live.packets import Packet, Timeline
from streamvos.live.recording_parts import PartWriter, next_timestamp_s
from streamvos.live.sources import packets_from
from streamvos.video.corruption import MAX_BEFORE_KEYFRAME

_MAX_UNSENT, _MAX_UNSENT_BYTES = 400, 200_000_000
_MAX_UNWRITTEN_BYTES = 1_000_000_000
_RETRY_S = 2.0


@dataclass(frozen=True)
class Note:
    """`disk` and `link` say what is wrong, or are empty once it no longer is."""

    kind: Literal["listening", "link", "disk", "refused", "ended"]
    text: str = ""


@dataclass(frozen=True)
class Forwarded:
    packet: Packet
    left_out: int
    """Packets just before this one that are only in the recording, since the analysis was too far behind."""


def _from_keyframes(packets: Iterator[Packet], folder: Path) -> Iterator[Packet]:
    """On the dive's clock. What a new sender sends before its first keyframe cannot be decoded."""
    timeline, waited = None, 0
    for packet in packets:
        new = timeline is None or timeline.breaks_at(packet)
        if new and not packet.keyframe and (waited := waited + 1) < MAX_BEFORE_KEYFRAME:
            continue
        timeline, waited = timeline or Timeline(next_timestamp_s(folder)), 0
        yield timeline.place(packet)


class _Recorder:
    def __init__(self, folder: Path, parent: Connection) -> None:
        self._folder, self._parent = folder, parent
        self._unwritten: queue.SimpleQueue[Packet | None] = queue.SimpleQueue()
        self._unsent: queue.SimpleQueue[Forwarded | Note] = queue.SimpleQueue()
        self._orders = {"record": threading.Event(), "analysing": threading.Event()}

    def _receive(self, address: Address) -> None:
        left_out = 0
        try:
            packets = packets_from(address, lambda text: self._unsent.put(Note("link", text)))
            self._unsent.put(Note("listening"))
            self._orders["analysing" if address.kind == "file" else "record"].wait()  # a rehearsal can wait
            for packet in _from_keyframes(packets, self._folder):
                if self._unwritten.qsize() * len(packet.data) < _MAX_UNWRITTEN_BYTES:
                    self._unwritten.put(packet)
                unsent = self._unsent.qsize()
                room = unsent < _MAX_UNSENT and (packet.keyframe or not left_out)
                if room and (packet.codec.name != "rawvideo" or unsent * len(packet.data) < _MAX_UNSENT_BYTES):
                    self._unsent.put(Forwarded(packet, left_out))
                    left_out = 0
                else:
                    left_out += 1
            self._unsent.put(Note("ended"))
        except (InputError, av.FFmpegError) as error:
            self._unsent.put(Note("refused", describe_error(error)))
        except BaseException:
            self._unwritten.put(None)  # the parent starts another recorder
            raise

    def _send(self) -> None:
        with suppress(OSError):
            while True:
                self._parent.send(self._unsent.get())

    def _obey(self) -> None:
        """The pipe also closes when the parent is killed."""
        with suppress(EOFError, OSError):
            while order := self._orders.get(self._parent.recv()):
                order.set()
        self._unwritten.put(None)

    def _write(self) -> None:
        part, failed_at = None, None
        while packet := self._unwritten.get():
            if failed_at and (packet.arrived < failed_at + _RETRY_S or not packet.keyframe):
                continue
            try:
                if part and part.codec != packet.codec:
                    part.close()
                    part = None
                part = part or PartWriter(self._folder, packet.codec)
                part.write(packet)
                if failed_at:
                    self._unsent.put(Note("disk"))
                failed_at = None
            except (OSError, av.FFmpegError, ValueError) as error:
                self._unsent.put(Note("disk", describe_error(error)))
                if part:
                    part.close()
                part, failed_at = None, packet.arrived
        if part:
            part.close()

    def run(self, address: Address) -> None:
        for work in (lambda: self._receive(address), self._send, self._obey):
            threading.Thread(target=work, daemon=True).start()
        self._write()


def record(address: Address, folder: Path, parent: Connection) -> None:
    # The terminal and a service manager signal every process of the group. The parent decides when this one ends.
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, signal.SIG_IGN)
    _Recorder(folder, parent).run(address)
    sys.stderr.flush()
    os._exit(0)  # the other threads may be blocked in FFmpeg
