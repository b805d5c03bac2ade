"""The analysis's end of the recorder: decoded frames, and the state of the link."""

import logging
import multiprocessing
import queue
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av

from streamvos.core.errors import InputError
from streamvos.live.address import Address
from streamvos.live.packets import CLOCK_START_S, TIME_BASE_S, Codec, Packet
from streamvos.live.recorder import Command, ForwardedPacket, Status, run_recorder
from streamvos.video.corruption import DamageTracker, DecoderOutput
from streamvos.video.frames import DecodedPicture, Frame

log = logging.getLogger("streamvos")
_QUEUE_FRAMES = 16
_LINK_LOST_AFTER_S = 1.0
_RECENT_PACKETS = 50
_MAX_GROWING_DELAY_S = 2.0
_RESTART_WAIT_S = 0.5
_DISCARD_POLL_S = 0.2
_MEGABITS_PER_BYTE = 8e-6


@dataclass(frozen=True)
class LiveFrame(Frame):
    """A frame of a live stream."""

    arrived_s: float
    """When the packet that completed it arrived, in seconds by `time.perf_counter`."""


@dataclass(frozen=True)
class _Arrival:
    """One packet, for the link's statistics."""

    time_s: float
    """By `time.perf_counter`."""
    size_bytes: int
    delay_s: float
    """How long it waited for its turn to be decoded."""


class LiveFeed:
    """Runs the recorder's process, starts it again if it dies, and decodes what it forwards into `frames`."""

    def __init__(self, address: Address, folder: Path) -> None:
        """Returns once the recorder is listening. It writes nothing until `start_recording`."""
        self.address = address
        self.frames: queue.Queue[LiveFrame | None] = queue.Queue(_QUEUE_FRAMES)
        """None comes last."""
        self.frames_received = 0
        """Compressed frames that the recorder has received, whether or not they were decoded."""
        self.lost_packets = 0
        """Network packets that never arrived."""
        self.time_s = 0.0
        """Of the newest frame."""
        self._folder = folder
        self._link_problem = ""
        self._disk_problem = ""
        self._recent: deque[_Arrival] = deque(maxlen=_RECENT_PACKETS)
        self._next_index = 0
        self._codec: Codec | None = None
        self._decoder: av.VideoCodecContext | None = None
        self._damage = DamageTracker(flag_whole_output=False)
        self._awaits_keyframe = False
        self._discarding = False
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._receive, daemon=True)
        self._start_recorder()
        status = self._pipe.recv()
        if status.kind == "refused":
            self.stop()
            raise InputError(status.problem)

    def start_recording(self) -> None:
        """Lets the recorder start writing to the folder."""
        self._pipe.send(Command.RECORD)

    def start_decoding(self) -> None:
        """Starts decoding into `frames`."""
        self._pipe.send(Command.ANALYSE)
        self._thread.start()

    def stop(self) -> None:
        """Stops the recorder, and returns once all that was received is on disk."""
        self._stopping.set()
        with suppress(OSError):
            self._pipe.send(Command.STOP)
        self._process.join()

    def discard_frames(self) -> None:
        """Stops decoding, and keeps `frames` empty until the feed ends. Recording goes on."""
        self._discarding = True
        while self._thread.is_alive():
            with suppress(queue.Empty):
                self.frames.get(timeout=_DISCARD_POLL_S)

    def state(self) -> dict[str, Any]:
        """Returns the state of the link and the disk for the pilot's page."""
        recent = list(self._recent)
        frames_per_s = 0.0
        megabits_per_s = 0.0
        if not recent:
            link = "waiting"
        elif time.perf_counter() - recent[-1].time_s > _LINK_LOST_AFTER_S:
            link = "lost"
        else:
            link = "receiving"
            span_s = recent[-1].time_s - recent[0].time_s
            if span_s:
                frames_per_s = (len(recent) - 1) / span_s
                megabits_per_s = sum(arrival.size_bytes for arrival in recent[1:]) * _MEGABITS_PER_BYTE / span_s
        return {
            "source": str(self.address),
            "link": link,
            "link_problem": self._link_problem,
            "disk_problem": self._disk_problem,
            "frames_received": self.frames_received,
            "lost_packets": self.lost_packets,
            "frames_per_s": frames_per_s,
            "megabits_per_s": megabits_per_s,
        }

    def _start_recorder(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, recorder_end = context.Pipe()
        self._process = context.Process(target=run_recorder, args=(self.address, self._folder, recorder_end))
        self._process.start()
        recorder_end.close()

    def _receive(self) -> None:
        """Handles the recorder's messages until it is stopped or a file ends."""
        is_file = self.address.kind == "file"
        while True:
            try:
                message = self._pipe.recv()
            except EOFError, OSError:
                if self._stopping.wait(_RESTART_WAIT_S) or is_file:
                    break
                log.warning("The recorder stopped, and is being started again.")
                self._start_recorder()
                self.start_recording()
                continue
            if isinstance(message, ForwardedPacket):
                self._handle_packet(message)
            elif message.kind == "ended" or (message.kind == "refused" and is_file):
                break
            elif message.kind != "listening":
                self._handle_problem(message)
        if self._decoder is not None:
            self._queue_frames(self._damage.decode(self._decoder, None))
        self.frames.put(None)

    def _handle_problem(self, status: Status) -> None:
        """Keeps a problem for `state`, and logs it if it is new."""
        if status.kind == "disk":
            if status.problem and status.problem != self._disk_problem:
                log.warning("NOT RECORDING. %s", status.problem)
            self._disk_problem = status.problem
        else:
            if status.problem and status.problem != self._link_problem:
                log.warning("%s Trying again.", status.problem)
            self._link_problem = status.problem

    def _handle_packet(self, forwarded: ForwardedPacket) -> None:
        packet = forwarded.packet
        delay_s = time.perf_counter() - packet.arrived_s
        self._recent.append(_Arrival(packet.arrived_s, len(packet.data), delay_s))
        self.frames_received += 1 + forwarded.dropped_before
        self.lost_packets += packet.lost
        self._link_problem = ""
        self.time_s = max(self.time_s, packet.pts_s - CLOCK_START_S)
        # Frames are predicted from each other, so a decoder that cannot keep up can only rejoin at a keyframe.
        self._awaits_keyframe = self._is_falling_behind() or (self._awaits_keyframe and not packet.keyframe)
        self._next_index += forwarded.dropped_before
        if self._awaits_keyframe or self._discarding:
            self._next_index += 1
        else:
            self._decode(packet)

    def _is_falling_behind(self) -> bool:
        """Tells whether packets wait long for the decoder, and longer than they did."""
        if len(self._recent) < _RECENT_PACKETS:
            return False
        return self._recent[-1].delay_s > max(self._recent[0].delay_s, _MAX_GROWING_DELAY_S)

    def _decode(self, packet: Packet) -> None:
        if self._decoder is None or packet.codec != self._codec:
            self._decoder = packet.codec.create_decoder()
            self._codec = packet.codec
        if packet.lost:
            self._damage.note_loss()
        self._queue_frames(self._damage.decode(self._decoder, packet.to_av()))

    def _queue_frames(self, output: DecoderOutput) -> None:
        for flagged in output.frames:
            time_s = float((flagged.frame.pts or 0) * TIME_BASE_S) - CLOCK_START_S
            picture = DecodedPicture(flagged.frame)
            arrived_s = self._recent[-1].time_s
            self.frames.put(LiveFrame(self._next_index, time_s, picture, arrived_s, damaged=flagged.damaged))
            self._next_index += 1
