"""Parses RTP packets and puts them back in the order that they were sent in (RFC 3550).

FFmpeg can do this too, but it takes the next port as well, which may be the pilot's, holds each frame back until the
next begins, and must be told beforehand what a port carries.
"""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

from streamvos.config.tuning.video import VIDEO

_TUNING = VIDEO.rtp

# The RTP header (RFC 3550, section 5.1)
_FIXED_HEADER = struct.Struct("!BBHII")
_WORD_BYTES = 4
_VERSION_MASK = 0b1100_0000
_VERSION_2 = 0b1000_0000
_PADDING_BIT = 0b0010_0000
_EXTENSION_BIT = 0b0001_0000
_CSRC_COUNT_MASK = 0b0000_1111
_MARKER_BIT = 0b1000_0000
_PAYLOAD_TYPE_MASK = 0b0111_1111
_SEQUENCE_BITS = 16
TIMESTAMP_BITS = 32
_RTCP_PACKET_TYPES = range(192, 224)
MP2T_PAYLOAD_TYPE = 33
"""MPEG-TS inside RTP (RFC 3551)."""


def wrapped_difference(later: int, earlier: int, bits: int) -> int:
    """Subtracts two values of a counter that wraps, by serial number arithmetic (RFC 1982)."""
    half: int = 2 ** (bits - 1)
    return (later - earlier + half) % (2 * half) - half


def is_rtcp(datagram: bytes) -> bool:
    """Tells a control packet, which may share the port, by its second byte (RFC 5761, section 4)."""
    return len(datagram) > 1 and datagram[0] & _VERSION_MASK == _VERSION_2 and datagram[1] in _RTCP_PACKET_TYPES


@dataclass(frozen=True)
class RtpPacket:
    """The fields of an RTP packet that reassembly needs."""

    marker: bool
    """Set on the last packet of an access unit."""
    payload_type: int
    sequence_number: int
    timestamp: int
    ssrc: int
    payload: bytes
    arrived_s: float

    @classmethod
    def parse(cls, datagram: bytes, arrived_s: float) -> Self | None:
        """Parses a UDP datagram. None for what is not RTP."""
        if len(datagram) < _FIXED_HEADER.size or is_rtcp(datagram):
            return None
        flags, marker_and_type, sequence_number, timestamp, ssrc = _FIXED_HEADER.unpack_from(datagram)
        if flags & _VERSION_MASK != _VERSION_2:
            return None
        start = _FIXED_HEADER.size + _WORD_BYTES * (flags & _CSRC_COUNT_MASK)
        if flags & _EXTENSION_BIT:  # one word, whose second half counts the words that follow
            extension_words = int.from_bytes(datagram[start + 2 : start + _WORD_BYTES])
            start += _WORD_BYTES * (1 + extension_words)
        padding_bytes = datagram[-1] if flags & _PADDING_BIT else 0
        payload = datagram[start : len(datagram) - padding_bytes]
        marker = bool(marker_and_type & _MARKER_BIT)
        return cls(marker, marker_and_type & _PAYLOAD_TYPE_MASK, sequence_number, timestamp, ssrc, payload, arrived_s)


@dataclass(frozen=True)
class OrderedPacket:
    """An RTP packet in its turn."""

    rtp: RtpPacket
    stream: int
    """Counts up when the sender changes or restarts."""
    lost_before: int
    """Packets just before it that never came."""


class ReorderBuffer:
    """A jitter buffer that delays packets only while an earlier one is missing.

    Packets that do not fit the stream become a new one only once the stream has stopped. So neither a straggler nor a
    second sender on the same port interrupts it.
    """

    def __init__(self, on_ignored: Callable[[int], None]) -> None:
        """`on_ignored` is told the number of packets that came twice, too late or from another sender."""
        self._on_ignored = on_ignored
        self._stream = 0
        self._ssrc: int | None = None
        self._next_number = 0
        """The sequence number that is due, without wrapping."""
        self._last_arrival_s = 0.0
        self._held: dict[int, RtpPacket] = {}
        """By unwrapped sequence number, in order of arrival."""
        self._strangers: list[RtpPacket] = []

    def push(self, packet: RtpPacket) -> Iterator[OrderedPacket]:
        """Takes the next packet to arrive, and yields those whose turn has come."""
        if not self._fits_stream(packet):
            self._strangers.append(packet)
            if len(self._strangers) > _TUNING.max_held_packets:
                yield from self._start_new_stream()
            return
        self._ignore_strangers()
        self._hold(packet)
        yield from self._release(skip_gap=len(self._held) > _TUNING.max_held_packets)

    def expire(self, now_s: float) -> Iterator[OrderedPacket]:
        """Stops waiting for what is overdue. Call it only when the socket is empty, since that may be waiting there."""
        overdue_s = now_s - _TUNING.reorder_wait_s
        while self._held and next(iter(self._held.values())).arrived_s <= overdue_s:
            yield from self._release(skip_gap=True)
        if self._strangers and self._strangers[0].arrived_s <= overdue_s:
            yield from self._start_new_stream()

    def _ahead(self, packet: RtpPacket) -> int:
        return wrapped_difference(packet.sequence_number, self._next_number, _SEQUENCE_BITS)

    def _fits_stream(self, packet: RtpPacket) -> bool:
        is_flowing = packet.arrived_s < self._last_arrival_s + _TUNING.max_lateness_s
        max_behind = _TUNING.max_misorder_packets if is_flowing else 0
        return packet.ssrc == self._ssrc and -max_behind <= self._ahead(packet) < _TUNING.max_dropout_packets

    def _ignore_strangers(self) -> None:
        if self._strangers:
            self._on_ignored(len(self._strangers))
            self._strangers = []

    def _hold(self, packet: RtpPacket) -> None:
        self._last_arrival_s = packet.arrived_s
        number = self._next_number + self._ahead(packet)
        if number < self._next_number or number in self._held:
            self._on_ignored(1)
        else:
            self._held[number] = packet

    def _release(self, skip_gap: bool) -> Iterator[OrderedPacket]:
        """Yields the held packets up to the next gap."""
        lost = min(self._held) - self._next_number if skip_gap else 0
        self._next_number += lost
        while packet := self._held.pop(self._next_number, None):
            self._next_number += 1
            yield OrderedPacket(packet, self._stream, lost)
            lost = 0

    def _start_new_stream(self) -> Iterator[OrderedPacket]:
        while self._held:
            yield from self._release(skip_gap=True)
        newest = self._strangers[-1]
        self._stream += 1
        self._ssrc = newest.ssrc
        self._next_number = newest.sequence_number
        packets = [packet for packet in self._strangers if packet.ssrc == newest.ssrc]
        self._strangers = [packet for packet in self._strangers if packet.ssrc != newest.ssrc]
        self._ignore_strangers()
        self._next_number += min(map(self._ahead, packets))
        for packet in packets:
            self._hold(packet)
        yield from self._release(skip_gap=False)
