"""The analysis's end of the recorder: decoded frames, the dive's clock, and the state of the link."""

import logging
import multiprocessing
import queue
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av

from streamvos.core.errors import InputError, describe_error
from streamvos.live.address import Address
from streamvos.live.packets import TIME_BASE_S, Codec, Packet
from streamvos.live.recorder import Command, DroppedCount, ForwardedPacket, Record, Status, run_recorder
from streamvos.video.corruption import DamageTracker, DecoderOutput
from streamvos.video.dive_parts import CLOCK_START_S
from streamvos.video.frames import DecodedPicture, Frame

log = logging.getLogger("streamvos")
_QUEUE_FRAMES = 16
_LINK_LOST_AFTER_S = 1.0
_RECENT_PACKETS = 50
_MAX_GROWING_DELAY_S = 2.0
_MAX_UNDECODED_PACKETS = 100
_RESTART_WAIT_S = 0.5
_DISCARD_POLL_S = 0.2
_MEGABITS_PER_BYTE = 8e-6
_LOSSES = ("lost_packets", "packets_ignored", "frames_skipped", "frames_not_written")
_UNDECODED = "Frames arrive and are recorded, but cannot be decoded."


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
        self.losses = Counter(dict.fromkeys(_LOSSES, 0))
        """Packets that never arrived, and what arrived but is not in the recording."""
        self._folder = folder
        self._origin_s: float | None = None
        """When the dive's clock read 0, by `time.perf_counter`."""
        self._newest_time_s = 0.0
        self._problems = {"link": "", "disk": "", "decoder": ""}
        self._recent: deque[_Arrival] = deque(maxlen=_RECENT_PACKETS)
        self._next_index = 0
        self._codec: Codec | None = None
        self._decoder: av.VideoCodecContext | None = None
        self._damage = DamageTracker(flag_whole_output=False)
        self._undecoded_packets = 0
        self._awaits_keyframe = False
        self._discarding = False
        self._stopping = threading.Event()
        self._restarting = threading.Lock()
        self._thread = threading.Thread(target=self._receive, daemon=True)
        self._start_recorder()
        try:
            status = self._pipe.recv()
        except EOFError, OSError:
            status = Status("refused", f"{address}: the recorder stopped as it started.")
        if status.kind == "refused":
            self.stop()
            raise InputError(status.problem)

    @property
    def now_s(self) -> float:
        """The time on the dive's clock, which starts with the first frame and runs on through an outage."""
        return 0.0 if self._origin_s is None else time.perf_counter() - self._origin_s

    def start_recording(self, now_s: float | None = None) -> None:
        """Lets the recorder start writing to the folder. `now_s` sets the clock of a dive that is carried on."""
        if now_s is not None:
            self._origin_s = time.perf_counter() - now_s
        self._tell(Record(self._origin_s))

    def start_decoding(self) -> None:
        """Starts decoding into `frames`."""
        self._tell(Command.ANALYSE)
        self._thread.start()

    def stop(self) -> None:
        """Stops the recorder, and returns once all that was received is on disk."""
        with self._restarting:
            self._stopping.set()
        self._tell(Command.STOP)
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
        elif time.perf_counter() - recent[-1].time_s - recent[-1].delay_s > _LINK_LOST_AFTER_S and self.frames.empty():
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
            "link_problem": self._problems["link"],
            "disk_problem": self._problems["disk"],
            "decoder_problem": self._problems["decoder"] if link == "receiving" else "",
            "frames_received": self.frames_received,
            **self.losses,
            "frames_per_s": frames_per_s,
            "megabits_per_s": megabits_per_s,
        }

    def _tell(self, message: Record | Command) -> None:
        with suppress(OSError):  # the recorder has died, which the receiving thread finds out
            self._pipe.send(message)

    def _start_recorder(self) -> None:
        context = multiprocessing.get_context("spawn")
        pipe, recorder_end = context.Pipe()
        process = context.Process(target=run_recorder, args=(self.address, self._folder, recorder_end))
        process.start()
        recorder_end.close()
        self._pipe = pipe
        self._process = process

    def _restart_recorder(self) -> bool:
        """Replaces a recorder that has ended, unless the dive has. Says whether it goes on."""
        if self.address.kind == "file" or self._stopping.wait(_RESTART_WAIT_S):
            return False
        self._set_problem("link", self._problems["link"] or "The recorder stopped, and is being started again.")
        self._set_problem("disk", "")  # the next recorder knows nothing of it, so would never clear it
        with self._restarting:
            if self._stopping.is_set():
                return False
            with suppress(OSError):  # out of memory, which may pass
                self._start_recorder()
                self.start_recording()
        return True

    def _receive(self) -> None:
        """Handles the recorder's messages until it is stopped or a file ends."""
        try:
            while True:
                try:
                    message = self._pipe.recv()
                except EOFError, OSError:
                    if self._restart_recorder():
                        continue
                    break
                if isinstance(message, ForwardedPacket):
                    self._handle_packet(message)
                elif isinstance(message, DroppedCount):
                    self.losses[message.kind] += message.count
                elif message.kind == "ended":
                    break
                else:
                    self._set_problem("disk" if message.kind == "disk" else "link", message.problem)
            self._flush_decoder()
        finally:
            self.frames.put(None)

    def _set_problem(self, part: str, problem: str) -> None:
        """Keeps a problem for `state`, and logs it if it is new. An empty one clears it."""
        if problem and problem != self._problems[part]:
            log.warning("%s%s", "NOT RECORDING. " if part == "disk" else "", problem)
        self._problems[part] = problem

    def _handle_packet(self, forwarded: ForwardedPacket) -> None:
        packet = forwarded.packet
        delay_s = time.perf_counter() - packet.arrived_s
        self._recent.append(_Arrival(packet.arrived_s, len(packet.data), delay_s))
        self._newest_time_s = max(self._newest_time_s, packet.pts_s - CLOCK_START_S)
        self._origin_s = packet.arrived_s - self._newest_time_s
        self.frames_received += 1 + forwarded.dropped_before
        self.losses["lost_packets"] += packet.lost
        self._set_problem("link", "")
        # Frames are predicted from each other, so a decoder that cannot keep up can only rejoin at a keyframe.
        self._awaits_keyframe = self._is_falling_behind() or (self._awaits_keyframe and not packet.keyframe)
        self._next_index += forwarded.dropped_before
        if self._awaits_keyframe or self._discarding:
            self._next_index += 1
            return
        try:
            self._decode(packet)
        except Exception as error:  # whatever it is, the recorder must still be watched
            self._set_problem("decoder", f"{_UNDECODED} {describe_error(error)}")

    def _is_falling_behind(self) -> bool:
        """Tells whether packets wait long for the decoder, and longer than they did."""
        if len(self._recent) < _RECENT_PACKETS:
            return False
        return self._recent[-1].delay_s > max(self._recent[0].delay_s, _MAX_GROWING_DELAY_S)

    def _decode(self, packet: Packet) -> None:
        if self._decoder is None or packet.codec != self._codec:
            self._flush_decoder()
            self._decoder = packet.codec.create_decoder()
            self._codec = packet.codec
        av_packet = packet.to_av()
        if packet.damaged:
            self._damage.note_loss()
            av_packet.is_corrupt = packet.keyframe  # or it would pass for the end of the damage
        self._undecoded_packets += 1
        self._queue_frames(self._damage.decode(self._decoder, av_packet))
        self._set_problem("decoder", _UNDECODED if self._undecoded_packets > _MAX_UNDECODED_PACKETS else "")

    def _flush_decoder(self) -> None:
        decoder = self._decoder
        self._decoder = None
        if decoder is not None:
            self._queue_frames(self._damage.decode(decoder, None))

    def _queue_frames(self, output: DecoderOutput) -> None:
        for flagged in output.frames:
            self._undecoded_packets = 0
            time_s = float((flagged.frame.pts or 0) * TIME_BASE_S) - CLOCK_START_S
            picture = DecodedPicture(flagged.frame)
            arrived_s = self._recent[-1].time_s
            self.frames.put(LiveFrame(self._next_index, time_s, picture, arrived_s, damaged=flagged.damaged))
            self._next_index += 1
