"""Reassembles H.264 access units (frames) from RTP packets, as in RFC 3550 and RFC 6184.

FFmpeg can do this too, but it takes the next port as well, which may be the pilot's, holds each frame back until the
next begins, and must be told beforehand that a port carries RTP.
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from streamvos.config.tuning.video import VIDEO
from streamvos.live.packets import TIME_BASE_S, Codec, Packet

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
_TIMESTAMP_BITS = 32
_RTCP_PACKET_TYPES = range(192, 224)
"""RTCP may share the port, and is told apart by its second byte (RFC 5761, section 4)."""
MP2T_PAYLOAD_TYPE = 33
"""MPEG-TS inside RTP (RFC 3551)."""

# The H.264 payload (RFC 6184, section 5)
_MIN_PAYLOAD_BYTES = 2
_F_AND_NRI_MASK = 0b1110_0000
_NAL_TYPE_MASK = 0b0001_1111
_FU_START_BIT = 0b1000_0000
_STAP_SIZE_BYTES = 2
_IDR = 5
"""A slice of a keyframe. The NAL unit types below it are slices of other frames."""
_SPS = 7
_PPS = 8
_STAP_A = 24
_FU_A = 28
_PARAMETER_SETS = (_SPS, _PPS)
_SINGLE_NAL_UNIT_TYPES = range(1, _STAP_A)

_ANNEX_B_START_CODE = b"\0\0\0\1"
_H264 = Codec("h264")


def _wrapped_difference(later: int, earlier: int, bits: int) -> int:
    """Subtracts two values of a counter that wraps, by serial number arithmetic (RFC 1982)."""
    half = 2 ** (bits - 1)
    return (later - earlier + half) % 2**bits - half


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

    @classmethod
    def parse(cls, datagram: bytes) -> Self | None:
        """Parses a UDP datagram. None for what is not RTP, for RTCP, and for a payload too short to hold video."""
        if len(datagram) < _FIXED_HEADER.size + _MIN_PAYLOAD_BYTES:
            return None
        flags, marker_and_type, sequence_number, timestamp, ssrc = _FIXED_HEADER.unpack_from(datagram)
        if flags & _VERSION_MASK != _VERSION_2 or marker_and_type in _RTCP_PACKET_TYPES:
            return None
        start = _FIXED_HEADER.size + _WORD_BYTES * (flags & _CSRC_COUNT_MASK)
        if flags & _EXTENSION_BIT:  # one word, whose second half counts the words that follow
            extension_words = int.from_bytes(datagram[start + 2 : start + _WORD_BYTES])
            start += _WORD_BYTES * (1 + extension_words)
        padding_bytes = datagram[-1] if flags & _PADDING_BIT else 0
        payload = datagram[start : len(datagram) - padding_bytes]
        if len(payload) < _MIN_PAYLOAD_BYTES:
            return None
        marker = bool(marker_and_type & _MARKER_BIT)
        return cls(marker, marker_and_type & _PAYLOAD_TYPE_MASK, sequence_number, timestamp, ssrc, payload)

    def packets_after(self, other: RtpPacket) -> int:
        """Counts how far its sequence number is ahead of the other's. Negative if it is behind."""
        return _wrapped_difference(self.sequence_number, other.sequence_number, _SEQUENCE_BITS)


def _in_sequence(packets: Sequence[RtpPacket]) -> list[RtpPacket]:
    """Sorts packets by sequence number, and drops duplicates."""
    by_offset = {packet.packets_after(packets[0]): packet for packet in packets}
    return [by_offset[offset] for offset in sorted(by_offset)]


def _split_stap_a(payload: bytes) -> Iterator[bytearray]:
    """Yields the NAL units of an aggregation packet, where each follows its size."""
    position = 1
    while size := int.from_bytes(payload[position : position + _STAP_SIZE_BYTES]):
        position += _STAP_SIZE_BYTES
        yield bytearray(payload[position : position + size])
        position += size


def _nal_units(packets: Sequence[RtpPacket]) -> list[bytearray]:
    """Extracts the NAL units. One that lacks a fragment is kept up to there, since a decoder can use its first rows."""
    units: list[bytearray] = []
    last_fragment: RtpPacket | None = None
    for packet in packets:
        payload = packet.payload
        nal_type = payload[0] & _NAL_TYPE_MASK
        if nal_type == _FU_A:
            fu_indicator, fu_header = payload[:2]
            if fu_header & _FU_START_BIT:
                nal_header = (fu_indicator & _F_AND_NRI_MASK) | (fu_header & _NAL_TYPE_MASK)
                units.append(bytearray([nal_header]))
            elif last_fragment is None or packet.packets_after(last_fragment) != 1:
                continue
            units[-1] += payload[2:]
            last_fragment = packet
        elif nal_type == _STAP_A:
            units.extend(_split_stap_a(payload))
        elif nal_type in _SINGLE_NAL_UNIT_TYPES:
            units.append(bytearray(payload))
    return [unit for unit in units if unit]


class Depacketiser:
    """Turns RTP packets into Annex B access units. Within one access unit, they may come in any order, or twice."""

    def __init__(self) -> None:
        self._pending: list[RtpPacket] = []
        """The packets of the access unit that is arriving."""
        self._last_flushed: RtpPacket | None = None
        """The last packet of the access unit before it."""
        self._unwrapped_timestamp = 0
        self._connection = 0
        self._lost_packets = 0
        self._parameter_sets: dict[int, bytearray] = {}
        """The latest SPS and PPS, by NAL unit type."""

    def push(self, packet: RtpPacket, arrived_s: float) -> Iterator[Packet]:
        """Takes the next packet to arrive, and yields the access units that it completes."""
        previous = self._pending[-1] if self._pending else self._last_flushed
        if previous is not None:
            in_range = -_TUNING.max_misorder_packets < packet.packets_after(previous) < _TUNING.max_dropout_packets
            if packet.ssrc != previous.ssrc or not in_range:
                yield from self._flush(arrived_s)
                self._start_new_stream()
            elif self._last_flushed and packet.packets_after(self._last_flushed) <= 0:
                return  # too late: its access unit has gone
            elif packet.timestamp != previous.timestamp or len(self._pending) > _TUNING.max_packets_per_frame:
                yield from self._flush(arrived_s)
        self._pending.append(packet)
        if packet.marker:
            yield from self._flush(arrived_s)

    def _start_new_stream(self) -> None:
        self._last_flushed = None
        self._parameter_sets = {}
        self._connection += 1

    def _take_pending(self) -> list[RtpPacket]:
        """Removes the pending packets and returns them in sequence. Advances the clock, and counts those missing."""
        timestamp = self._pending[0].timestamp
        packets = _in_sequence(self._pending)
        if self._last_flushed is None:
            first_expected = packets[0].sequence_number
        else:
            first_expected = self._last_flushed.sequence_number + 1
            self._unwrapped_timestamp += _wrapped_difference(timestamp, self._last_flushed.timestamp, _TIMESTAMP_BITS)
        expected_count = _wrapped_difference(packets[-1].sequence_number + 1, first_expected, _SEQUENCE_BITS)
        self._lost_packets += max(0, expected_count - len(packets))
        self._pending = []
        self._last_flushed = packets[-1]
        return packets

    def _flush(self, arrived_s: float) -> Iterator[Packet]:
        """Yields the pending access unit, if it holds any of a picture."""
        if not self._pending:
            return
        units = _nal_units(self._take_pending())
        by_type = {unit[0] & _NAL_TYPE_MASK: unit for unit in units}
        self._parameter_sets |= {nal_type: by_type[nal_type] for nal_type in _PARAMETER_SETS if nal_type in by_type}
        if not any(nal_type <= _IDR for nal_type in by_type):
            return
        if _IDR in by_type and any(nal_type not in by_type for nal_type in self._parameter_sets):
            units = [*self._parameter_sets.values(), *units]  # so that decoding can start at any keyframe
        has_parameter_sets = len(self._parameter_sets) == len(_PARAMETER_SETS)
        yield Packet(
            codec=_H264,
            data=_ANNEX_B_START_CODE + _ANNEX_B_START_CODE.join(units),
            pts_s=float(self._unwrapped_timestamp * TIME_BASE_S),
            dts_s=None,
            keyframe=has_parameter_sets and (_IDR in by_type or _SPS in by_type),  # intra refresh sends no more IDRs
            arrived_s=arrived_s,
            connection=self._connection,
            lost=self._lost_packets,
        )
        self._lost_packets = 0
