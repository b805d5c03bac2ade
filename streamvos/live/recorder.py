"""The process that receives and records. It shares no interpreter with the analysis, so nothing there holds it up."""

import os
import queue
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal

import av

from streamvos.config.tuning.video import VIDEO
from streamvos.core.errors import InputError, describe_error
from streamvos.live.address import Address
from streamvos.live.packets import DiveClock, Packet
from streamvos.live.recording_parts import PartWriter, next_timestamp_s
from streamvos.live.sources import receive_packets

_MAX_UNSENT_PACKETS = 400
_MAX_UNSENT_RAW_BYTES = 200_000_000
_MAX_UNWRITTEN_BYTES = 1_000_000_000
_DISK_RETRY_S = 2.0


class Command(Enum):
    """A message from the parent to the recorder."""

    RECORD = auto()
    """The folder is ready to be written to."""
    ANALYSE = auto()
    """The analysis is ready for frames. A file is replayed only from then on, since a rehearsal can wait."""
    STOP = auto()


@dataclass(frozen=True)
class Status:
    """A message from the recorder about itself."""

    kind: Literal["listening", "link", "disk", "refused", "ended"]
    problem: str = ""
    """What is wrong. For `disk`, empty once it no longer is."""


@dataclass(frozen=True)
class ForwardedPacket:
    """A message from the recorder with a packet for the analysis."""

    packet: Packet
    dropped_before: int
    """Packets just before this one that are only in the recording, since the analysis was too far behind."""


def _on_dive_clock(packets: Iterator[Packet], folder: Path) -> Iterator[Packet]:
    """Restamps the packets, and drops those that a new sender sends before its first keyframe: they cannot decode."""
    clock = None
    waited_frames = 0
    for packet in packets:
        is_new_stream = clock is None or clock.is_discontinuity(packet)
        if is_new_stream and not packet.keyframe:
            waited_frames += 1
            if waited_frames < VIDEO.max_keyframe_wait_frames:
                continue
        waited_frames = 0
        if clock is None:
            clock = DiveClock(next_timestamp_s(folder))
        yield clock.restamp(packet)


class _Recorder:
    """Receives, writes, sends and takes commands on four threads, so that none of them waits for another."""

    def __init__(self, address: Address, folder: Path, parent: Connection) -> None:
        self._address = address
        self._folder = folder
        self._parent = parent
        self._unwritten: queue.SimpleQueue[Packet | None] = queue.SimpleQueue()
        """None ends the process."""
        self._unsent: queue.SimpleQueue[ForwardedPacket | Status] = queue.SimpleQueue()
        self._dropped = 0
        """Packets since the last one that was forwarded."""
        self._started = threading.Event()
        self._part: PartWriter | None = None

    def run(self) -> None:
        """Records until told to stop, and returns once all that was received is written."""
        for task in (self._receive, self._send, self._take_commands):
            threading.Thread(target=task, daemon=True).start()
        self._write()

    def _take_commands(self) -> None:
        start_command = Command.ANALYSE if self._address.kind == "file" else Command.RECORD
        with suppress(EOFError, OSError):  # the pipe also closes when the parent is killed
            for command in iter(self._parent.recv, Command.STOP):
                if command is start_command:
                    self._started.set()
        self._unwritten.put(None)

    def _receive(self) -> None:
        try:
            packets = receive_packets(self._address, lambda problem: self._unsent.put(Status("link", problem)))
            self._unsent.put(Status("listening"))
            self._started.wait()
            for packet in _on_dive_clock(packets, self._folder):
                if self._unwritten.qsize() * len(packet.data) < _MAX_UNWRITTEN_BYTES:
                    self._unwritten.put(packet)
                self._forward(packet)
            self._unsent.put(Status("ended"))
        except (InputError, av.FFmpegError) as error:
            self._unsent.put(Status("refused", describe_error(error)))
        except BaseException:
            self._unwritten.put(None)  # the parent starts another recorder
            raise

    def _forward(self, packet: Packet) -> None:
        """Queues a packet for the analysis. If that is too far behind, drops all up to a keyframe that has room."""
        backlog = self._unsent.qsize()
        too_many = backlog >= _MAX_UNSENT_PACKETS
        too_large = packet.codec.name == "rawvideo" and backlog * len(packet.data) >= _MAX_UNSENT_RAW_BYTES
        awaits_keyframe = self._dropped > 0 and not packet.keyframe
        if too_many or too_large or awaits_keyframe:
            self._dropped += 1
        else:
            self._unsent.put(ForwardedPacket(packet, self._dropped))
            self._dropped = 0

    def _send(self) -> None:
        with suppress(OSError):
            while True:
                self._parent.send(self._unsent.get())

    def _write(self) -> None:
        """Writes the queued packets. After a failure, tries a new part at a keyframe a little later."""
        retry_at_s = None
        while packet := self._unwritten.get():
            if retry_at_s is not None and (packet.arrived_s < retry_at_s or not packet.keyframe):
                continue
            try:
                self._part_for(packet).write(packet)
            except (OSError, av.FFmpegError, ValueError) as error:
                self._unsent.put(Status("disk", describe_error(error)))
                self._close_part()
                retry_at_s = packet.arrived_s + _DISK_RETRY_S
            else:
                if retry_at_s is not None:
                    self._unsent.put(Status("disk"))
                retry_at_s = None
        self._close_part()

    def _part_for(self, packet: Packet) -> PartWriter:
        """Returns the open part, or starts one if there is none or the codec has changed."""
        if self._part is None or self._part.codec != packet.codec:
            self._close_part()
            self._part = PartWriter(self._folder, packet.codec)
        return self._part

    def _close_part(self) -> None:
        if self._part is not None:
            self._part.close()
            self._part = None


def run_recorder(address: Address, folder: Path, parent: Connection) -> None:
    """Runs the recorder, as a process's entry point, and ends the process."""
    # The terminal and a service manager signal every process of the group. The parent decides when this one ends.
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, signal.SIG_IGN)
    _Recorder(address, folder, parent).run()
    sys.stderr.flush()
    os._exit(0)  # the other threads may be blocked in FFmpeg
