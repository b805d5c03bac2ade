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
from streamvos.live.packets import CLOCK_START_S, TICK_S, Codec, Packet
from streamvos.live.recorder import Forwarded, Note, record
from streamvos.video.corruption import CorruptionTracker
from streamvos.video.frames import DecodedPicture, Frame

log = logging.getLogger("streamvos")
_LOST_AFTER_S = 1.0
_RATE_PACKETS = 50
_HOPELESS_S = 2.0


@dataclass(frozen=True)
class LiveFrame(Frame):
    arrived: float
    """When the packet that completed it did, by `time.perf_counter`."""


class LiveFeed:
    def __init__(self, address: Address, folder: Path) -> None:
        """Returns once the recorder is listening. It writes nothing until `record`."""
        self.address, self._folder, self._number = address, folder, 0
        self.frames: queue.Queue[LiveFrame | None] = queue.Queue(16)
        """None comes last."""
        self.problems = {"link": "", "disk": ""}
        self.packets = self.lost_packets = 0
        self.time_s = 0.0
        """Of the newest frame."""
        self._recent: deque[tuple[float, int, float]] = deque(maxlen=_RATE_PACKETS)
        """Of each packet: when it arrived, its bytes, and how old it was when its turn came."""
        self._stopping, self._wanted = threading.Event(), True
        self._decoder: tuple[Codec, av.VideoCodecContext] | None = None
        self._awaits_keyframe, self._damage = False, CorruptionTracker()
        self._start_recorder()
        if (note := self._pipe.recv()).kind == "refused":
            self.stop()
            raise InputError(note.text)
        self._thread = threading.Thread(target=self._run, daemon=True)

    def _start_recorder(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=record, args=(self.address, self._folder, theirs))
        self._process.start()
        theirs.close()

    def record(self) -> None:
        self._pipe.send("record")

    def start(self) -> None:
        self._pipe.send("analysing")
        self._thread.start()

    def stop(self) -> None:
        """Returns once all that was received is on disk."""
        self._stopping.set()
        with suppress(OSError):
            self._pipe.send("stop")
        self._process.join()

    def discard_frames(self) -> None:
        """Until the feed ends."""
        self._wanted = False
        while self._thread.is_alive():
            with suppress(queue.Empty):
                self.frames.get(timeout=0.2)

    def _losing_ground(self) -> bool:
        ages = [age for _, _, age in self._recent]
        return len(ages) == _RATE_PACKETS and ages[-1] > max(ages[0], _HOPELESS_S)

    def _decode(self, packet: Packet | None) -> None:
        if packet and (self._decoder is None or self._decoder[0] != packet.codec):
            self._decoder = packet.codec, packet.codec.decoder()
        if packet and packet.lost:
            self._damage.start()
        if (coded := packet.for_av() if packet else None) is not None:
            self._damage.watch(coded)
        try:
            frames = self._decoder[1].decode(coded) if self._decoder else []
        except av.FFmpegError:
            self._damage.start()
            return
        for frame in frames:
            time_s, damaged = float((frame.pts or 0) * TICK_S) - CLOCK_START_S, self._damage.reaches(frame)
            self.frames.put(
                LiveFrame(self._number, time_s, DecodedPicture(frame), self._recent[-1][0], damaged=damaged)
            )
            self._number += 1

    def _take(self, forwarded: Forwarded) -> None:
        packet = forwarded.packet
        self._recent.append((packet.arrived, len(packet.data), time.perf_counter() - packet.arrived))
        self.packets, self.lost_packets = self.packets + 1 + forwarded.left_out, self.lost_packets + packet.lost
        self.problems["link"], self.time_s = "", max(self.time_s, packet.pts_s - CLOCK_START_S)
        # Frames build on each other, so a decoder that cannot keep up can only rejoin at a keyframe.
        self._awaits_keyframe = self._losing_ground() or (self._awaits_keyframe and not packet.keyframe)
        skipped = self._awaits_keyframe or not self._wanted
        self._number += forwarded.left_out + skipped
        if not skipped:
            self._decode(packet)

    def _run(self) -> None:
        while True:
            try:
                message = self._pipe.recv()
            except (EOFError, OSError):
                if self._stopping.wait(0.5) or self.address.kind == "file":
                    break
                log.warning("The recorder stopped, and is being started again.")
                self._start_recorder()
                self.record()
                continue
            if isinstance(message, Forwarded):
                self._take(message)
            elif message.kind == "ended" or (message.kind == "refused" and self.address.kind == "file"):
                break
            elif message.kind != "listening":
                self._note(message)
        self._decode(None)
        self.frames.put(None)

    def _note(self, note: Note) -> None:
        kind = "disk" if note.kind == "disk" else "link"
        if note.text and note.text != self.problems[kind]:
            log.warning("NOT RECORDING. %s" if kind == "disk" else "%s Trying again.", note.text)
        self.problems[kind] = note.text

    def state(self) -> dict[str, Any]:
        recent, now = list(self._recent), time.perf_counter()
        link = "waiting" if not recent else "lost" if now - recent[-1][0] > _LOST_AFTER_S else "receiving"
        span_s = recent[-1][0] - recent[0][0] if link == "receiving" else 0
        return {
            "source": str(self.address),
            "link": link,
            "link_problem": self.problems["link"],
            "disk_problem": self.problems["disk"],
            "frames_received": self.packets,
            "lost_packets": self.lost_packets,
            "frames_per_s": span_s and (len(recent) - 1) / span_s,
            "megabits_per_s": span_s and sum(size for _, size, _ in recent[1:]) * 8e-6 / span_s,
        }
