"""The process that receives and records. It shares no interpreter with the analysis, so nothing there holds it up."""

import os
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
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
from streamvos.live.datagrams import Datagram, DatagramWriter
from streamvos.live.packets import DiveClock, Packet
from streamvos.live.recording_parts import PartWriter, first_free_time_s
from streamvos.live.sources import receive_packets
from streamvos.live.udp_receiver import Dropped
from streamvos.video.dive_parts import CLOCK_START_S

_MAX_UNSENT_PACKETS = 400
_MAX_UNSENT_RAW_BYTES = 200_000_000
_MAX_UNWRITTEN_BYTES = 1_000_000_000
_DISK_RETRY_S = 2.0
_SLOW_DISK = "The disk cannot keep up with the video."


@dataclass(frozen=True)
class Record:
    """The parent's message that the folder is ready to be written to."""

    origin_s: float | None
    """When the dive's clock read 0, by `time.perf_counter`. None if it is to start with the first frame."""


class Command(Enum):
    """Any other message from the parent to the recorder."""

    ANALYSE = auto()
    """The analysis is ready for frames. A file is replayed only from then on, since a rehearsal can wait."""
    STOP = auto()


@dataclass(frozen=True)
class Status:
    """A message from the recorder about itself. After `refused` it ends."""

    kind: Literal["listening", "link", "disk", "refused", "ended"]
    problem: str = ""
    """What is wrong. For `disk`, empty once it no longer is."""


@dataclass(frozen=True)
class DroppedCount:
    """A message from the recorder about what arrived and is not in the recording."""

    kind: Dropped | Literal["frames_not_written"]
    count: int


@dataclass(frozen=True)
class ForwardedPacket:
    """A message from the recorder with a packet for the analysis."""

    packet: Packet
    dropped_before: int
    """Packets just before this one that are only in the recording, since the analysis was too far behind."""


class _Recorder:
    """Receives, writes, sends and takes commands on four threads, so that none of them waits for another.

    An error in any of them ends the process, once what was received is written, and the parent starts another.
    """

    def __init__(self, address: Address, folder: Path, parent: Connection) -> None:
        self._address = address
        self._folder = folder
        self._parent = parent
        self._unwritten: queue.SimpleQueue[Packet | Sequence[Datagram] | None] = queue.SimpleQueue()
        """None ends the process."""
        self._unsent: queue.SimpleQueue[ForwardedPacket | Status | DroppedCount] = queue.SimpleQueue()
        self._unforwarded = 0
        """Packets since the last one that was forwarded."""
        self._awaits_disk = False
        self._origin_s: float | None = None
        self._started = threading.Event()
        self._part: PartWriter | None = None
        self._datagram_writer = DatagramWriter(folder)
        self._retry_at_s: float | None = None
        """After a failure to write, by `time.perf_counter`."""

    def run(self) -> None:
        """Records until told to stop, and returns once all that was received is written."""
        for task in (self._receive, self._send, self._take_commands):
            threading.Thread(target=self._end_on_error, args=(task,), daemon=True).start()
        try:
            while (item := self._unwritten.get()) is not None:
                self._write(item)
        finally:
            self._close_part()

    def report_problem(self, problem: str) -> None:
        """Says why no frames come."""
        self._unsent.put(Status("link", problem))

    def count_dropped(self, kind: Dropped, count: int) -> None:
        """Counts what arrived and is not recorded."""
        self._unsent.put(DroppedCount(kind, count))

    def keep_datagrams(self, datagrams: Sequence[Datagram]) -> None:
        """Records datagrams that could not be decoded."""
        if self._has_room(sum(len(datagram.data) for datagram in datagrams)):
            self._unwritten.put(datagrams)
        else:
            self._unsent.put(DroppedCount("packets_ignored", len(datagrams)))

    def _end_on_error(self, task: Callable[[], None]) -> None:
        try:
            task()
        except BaseException:
            traceback.print_exc()
            self._unwritten.put(None)

    def _take_commands(self) -> None:
        with suppress(EOFError, OSError):  # the pipe also closes when the parent is killed
            for command in iter(self._parent.recv, Command.STOP):
                if isinstance(command, Record):
                    self._origin_s = command.origin_s
                if command is Command.ANALYSE or self._address.kind != "file":
                    self._started.set()
        self._unwritten.put(None)

    def _receive(self) -> None:
        try:
            packets = receive_packets(self._address, self)
            self._unsent.put(Status("listening"))
            self._started.wait()
            for packet in self._on_dive_clock(packets):
                self._record(packet)
                self._forward(packet)
            self._unsent.put(Status("ended"))
        except (InputError, av.FFmpegError) as error:
            self._unsent.put(Status("refused", describe_error(error)))

    def _on_dive_clock(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        """Restamps the packets, and skips those that a new sender sends before its first keyframe."""
        free_s = first_free_time_s(self._folder)
        clock = None
        waited_frames = 0
        for packet in packets:
            is_new_stream = clock is None or clock.is_discontinuity(packet)
            if is_new_stream and not packet.keyframe:
                waited_frames += 1
                if waited_frames < VIDEO.max_keyframe_wait_frames:
                    self.count_dropped("frames_skipped", 1)
                    continue
            waited_frames = 0
            if clock is None:
                elapsed_s = 0.0 if self._origin_s is None else packet.arrived_s - self._origin_s
                clock = DiveClock(CLOCK_START_S + max(elapsed_s, free_s))
            yield clock.restamp(packet)

    def _has_room(self, size_bytes: int) -> bool:
        return self._unwritten.qsize() * size_bytes < _MAX_UNWRITTEN_BYTES

    def _record(self, packet: Packet) -> None:
        """Queues a packet to be written. If the disk is too far behind, drops all up to a keyframe that has room."""
        must_drop = not self._has_room(len(packet.data)) or (self._awaits_disk and not packet.keyframe)
        if must_drop != self._awaits_disk:
            self._unsent.put(Status("disk", _SLOW_DISK if must_drop else ""))
        self._awaits_disk = must_drop
        if must_drop:
            self._unsent.put(DroppedCount("frames_not_written", 1))
        else:
            self._unwritten.put(packet)

    def _forward(self, packet: Packet) -> None:
        """Queues a packet for the analysis. If that is too far behind, drops all up to a keyframe that has room."""
        backlog = self._unsent.qsize()
        too_many = backlog >= _MAX_UNSENT_PACKETS
        too_large = packet.codec.name == "rawvideo" and backlog * len(packet.data) >= _MAX_UNSENT_RAW_BYTES
        awaits_keyframe = self._unforwarded > 0 and not packet.keyframe
        if too_many or too_large or awaits_keyframe:
            self._unforwarded += 1
        else:
            self._unsent.put(ForwardedPacket(packet, self._unforwarded))
            self._unforwarded = 0

    def _send(self) -> None:
        with suppress(OSError):
            while True:
                message = self._unsent.get()
                self._parent.send(message)
                if isinstance(message, Status) and message.kind == "refused":
                    break
        self._unwritten.put(None)

    def _write(self, item: Packet | Sequence[Datagram]) -> None:
        """Writes a frame or some datagrams. After a failure, tries a new file a little later, at a keyframe."""
        if isinstance(item, Packet):
            arrived_s = item.arrived_s
            can_start = item.keyframe
            unwritten = DroppedCount("frames_not_written", 1)
        else:
            arrived_s = item[-1].arrived_s
            can_start = True
            unwritten = DroppedCount("packets_ignored", len(item))
        if self._retry_at_s is not None and (arrived_s < self._retry_at_s or not can_start):
            self._unsent.put(unwritten)
            return
        try:
            if isinstance(item, Packet):
                self._part_for(item).write(item)
            else:
                self._datagram_writer.write(item)
        except (OSError, av.FFmpegError, ValueError) as error:
            self._unsent.put(Status("disk", describe_error(error)))
            self._unsent.put(unwritten)
            self._close_part()
            self._retry_at_s = arrived_s + _DISK_RETRY_S
        else:
            if self._retry_at_s is not None:
                self._unsent.put(Status("disk"))
            self._retry_at_s = None

    def _part_for(self, packet: Packet) -> PartWriter:
        """Returns the open part, or starts one if there is none or the codec has changed."""
        if self._part is None or self._part.codec != packet.codec:
            self._close_part()
            self._part = PartWriter(self._folder, packet)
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
    try:
        _Recorder(address, folder, parent).run()
    except BaseException:
        traceback.print_exc()
    sys.stderr.flush()
    os._exit(0)  # the other threads may be blocked in FFmpeg
