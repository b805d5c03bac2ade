"""Reassembles access units (frames) of H.264 and H.265 from RTP payloads, as in RFC 6184 and RFC 7798.

BlueOS gives both the same payload type, so a stream's codec is told from its parameter sets.
"""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass

from streamvos.config.tuning.video import VIDEO
from streamvos.live.packets import TIME_BASE_S, Codec, Packet
from streamvos.live.rtp import TIMESTAMP_BITS, OrderedPacket, wrapped_difference

_ANNEX_B_START_CODE = b"\0\0\0\1"
_FU_START_BIT = 0b1000_0000
_AGGREGATED_SIZE_BYTES = 2


@dataclass(frozen=True)
class _PayloadFormat:
    """Where a codec's NAL unit header has its type, and what the types mean."""

    codec: Codec
    header_bytes: int
    type_shift: int
    type_mask: int
    zero_bits: int
    """Those of the header's first byte that are clear in any stream of one layer."""
    aggregation: int
    fragmentation: int
    units: Container[int]
    slices: Container[int]
    keyframe_slices: Container[int]
    parameter_sets: tuple[int, ...]

    def type_of(self, unit: bytes | bytearray) -> int | None:
        """Reads the type of a NAL unit or a payload. None if it cannot be of this codec."""
        if len(unit) <= self.header_bytes or unit[0] & self.zero_bits:
            return None
        return (unit[0] >> self.type_shift) & self.type_mask

    def _split_aggregate(self, payload: bytes) -> Iterator[bytearray]:
        position = self.header_bytes
        while size := int.from_bytes(payload[position : position + _AGGREGATED_SIZE_BYTES]):
            position += _AGGREGATED_SIZE_BYTES
            yield bytearray(payload[position : position + size])
            position += size

    def _fragmented_header(self, payload: bytes) -> bytearray:
        """Restores a fragmented unit's header, which is the payload's with the type from the FU header after it."""
        header = bytearray(payload[: self.header_bytes])
        header[0] &= ~(self.type_mask << self.type_shift)
        header[0] |= (payload[self.header_bytes] & self.type_mask) << self.type_shift
        return header

    def nal_units(self, packets: Sequence[OrderedPacket]) -> list[tuple[int, bytearray]]:
        """Extracts the units with their types. One that lacks a fragment is kept up to there, for its first rows."""
        units: list[bytearray] = []
        in_fragments = False
        for packet in packets:
            payload = packet.rtp.payload
            payload_type = self.type_of(payload)
            in_fragments = in_fragments and payload_type == self.fragmentation and not packet.lost_before
            if payload_type == self.fragmentation:
                if payload[self.header_bytes] & _FU_START_BIT:
                    units.append(self._fragmented_header(payload))
                    in_fragments = True
                if in_fragments:
                    units[-1] += payload[self.header_bytes + 1 :]
            elif payload_type == self.aggregation:
                units.extend(self._split_aggregate(payload))
            else:
                units.append(bytearray(payload))
        typed = ((self.type_of(unit), unit) for unit in units)
        return [(unit_type, unit) for unit_type, unit in typed if unit_type is not None and unit_type in self.units]


_H264 = _PayloadFormat(
    Codec("h264"),
    header_bytes=1,
    type_shift=0,
    type_mask=0b1_1111,
    zero_bits=0b1000_0000,
    aggregation=24,  # STAP-A
    fragmentation=28,  # FU-A
    units=range(1, 24),
    slices=range(1, 6),
    keyframe_slices=(5,),  # IDR
    parameter_sets=(7, 8),  # SPS, PPS
)
_H265 = _PayloadFormat(
    Codec("hevc"),
    header_bytes=2,
    type_shift=1,
    type_mask=0b11_1111,
    zero_bits=0b1000_0001,
    aggregation=48,  # AP
    fragmentation=49,  # FU
    units=range(48),
    slices=range(32),
    keyframe_slices=range(16, 24),  # IRAP
    parameter_sets=(32, 33, 34),  # VPS, SPS, PPS
)


class Depacketiser:
    """Turns RTP packets, in order, into Annex B access units."""

    def __init__(self, on_skipped: Callable[[int], None]) -> None:
        """`on_skipped` is told the number of frames that came before the stream's codec was known."""
        self._on_skipped = on_skipped
        self._pending: list[OrderedPacket] = []
        """The packets of the access unit that is arriving."""
        self._stream = 0
        self._timestamp = 0
        """Of the last access unit, without wrapping."""
        self._lost_packets = 0
        """Since the last access unit that was given out."""
        self._format: _PayloadFormat | None = None
        self._parameter_sets: dict[_PayloadFormat, dict[int, bytearray]] = {}
        """The latest of each type, as each format would read the stream."""
        self._has_new_parameter_sets = False

    def push(self, packet: OrderedPacket) -> Iterator[Packet]:
        """Takes the next packet, and yields the access units that it completes."""
        if self._pending:
            first = self._pending[0]
            is_same_frame = (packet.stream, packet.rtp.timestamp) == (first.stream, first.rtp.timestamp)
            if not is_same_frame or len(self._pending) > VIDEO.rtp.max_packets_per_frame:
                yield from self._flush(cut_short=packet.stream != first.stream or packet.lost_before > 0)
        if packet.stream != self._stream:
            self._stream = packet.stream
            self._format = None
            self._parameter_sets = {}
        self._pending.append(packet)
        if packet.rtp.marker:
            yield from self._flush(cut_short=False)

    def expire(self, now_s: float) -> Iterator[Packet]:
        """Yields what there is of the last access unit, once its sender has fallen silent."""
        if self._pending and now_s > self._pending[-1].rtp.arrived_s + VIDEO.rtp.max_lateness_s:
            yield from self._flush(cut_short=True)

    def _read_units(self, packets: Sequence[OrderedPacket]) -> list[tuple[int, bytearray]]:
        """Extracts the NAL units in the stream's format, which is the last to have brought all its parameter sets."""
        units = {payload_format: payload_format.nal_units(packets) for payload_format in (_H264, _H265)}
        for payload_format, typed_units in units.items():
            new = {unit_type: unit for unit_type, unit in typed_units if unit_type in payload_format.parameter_sets}
            known = self._parameter_sets.setdefault(payload_format, {})
            known |= new
            if new and len(known) == len(payload_format.parameter_sets):
                if payload_format is not self._format:
                    self._parameter_sets = {payload_format: known}
                self._format = payload_format
                self._has_new_parameter_sets |= payload_format.parameter_sets[0] in new
        return units[self._format] if self._format else []

    def _flush(self, cut_short: bool) -> Iterator[Packet]:
        """Yields the pending access unit, if it holds any of a picture."""
        packets = self._pending
        self._pending = []
        self._timestamp += wrapped_difference(packets[0].rtp.timestamp, self._timestamp, TIMESTAMP_BITS)
        self._lost_packets += sum(packet.lost_before for packet in packets)
        typed_units = self._read_units(packets)
        payload_format = self._format
        if payload_format is None:
            self._on_skipped(1)
            return
        types = [unit_type for unit_type, _ in typed_units]
        if not any(unit_type in payload_format.slices for unit_type in types):
            return

        # Intra refresh sends no more IDRs, only parameter sets.
        is_keyframe = self._has_new_parameter_sets or any(each in payload_format.keyframe_slices for each in types)
        units = [unit for _, unit in typed_units]
        if is_keyframe and not set(payload_format.parameter_sets) <= set(types):
            known = self._parameter_sets[payload_format]
            units = [*(known[unit_type] for unit_type in payload_format.parameter_sets), *units]
        lacks_own_packets = cut_short or any(packet.lost_before for packet in packets[1:])
        starts_afresh = is_keyframe and types[0] not in payload_format.slices
        yield Packet(
            codec=payload_format.codec,
            data=_ANNEX_B_START_CODE + _ANNEX_B_START_CODE.join(units),
            pts_s=float(self._timestamp * TIME_BASE_S),
            dts_s=None,
            keyframe=is_keyframe,
            arrived_s=max(packet.rtp.arrived_s for packet in packets),
            connection=self._stream,
            lost=self._lost_packets,
            damaged=lacks_own_packets or (self._lost_packets > 0 and not starts_afresh),
        )
        self._lost_packets = 0
        self._has_new_parameter_sets = False
