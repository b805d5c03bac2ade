"""H.264 frames from RTP datagrams (RFC 3550 and 6184).

FFmpeg can do this too, but it takes the next port as well, which may be the pilot's, holds each frame back until the
next begins, and must be told beforehand that a port carries RTP.
"""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from streamvos.live.packets import TICK_S, Codec, Packet

MPEG_TS_PAYLOAD = 33
_START = b"\0\0\0\1"
_KEYFRAME, _SEQUENCE_SETTINGS, _PICTURE_SETTINGS, _BUNDLE, _FRAGMENT = 5, 7, 8, 24, 28
_H264 = Codec("h264")
_MAX_LATE = 100
_MAX_A_FRAME = 8000


def _signed(difference: int, bits: int) -> int:
    return (difference + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


@dataclass(frozen=True)
class Datagram:
    ends_frame: bool
    payload_type: int
    number: int
    timestamp: int
    sender: int
    payload: bytes

    @classmethod
    def parse(cls, data: bytes) -> Self | None:
        """None for what is not RTP, and for RTP's control packets."""
        if len(data) < 14 or data[0] >> 6 != 2 or 192 <= data[1] <= 223:
            return None
        flags, kind, number, timestamp, sender = struct.unpack_from("!BBHII", data)
        start = 12 + 4 * (flags & 15)
        if flags & 16:
            start += 4 + 4 * int.from_bytes(data[start + 2 : start + 4])
        payload = data[start : len(data) - data[-1] * bool(flags & 32)]
        return cls(kind > 127, kind & 127, number, timestamp, sender, payload) if len(payload) > 1 else None


def _units(datagrams: Sequence[Datagram]) -> list[bytearray]:
    """A unit that lacks a fragment is kept up to there, since the decoder can use its first rows."""
    units: list[bytearray] = []
    awaited = None
    for datagram in datagrams:
        payload, kind = datagram.payload, datagram.payload[0] & 31
        if kind == _FRAGMENT:
            if payload[1] & 128:
                units.append(bytearray([payload[0] & 224 | payload[1] & 31]))
            elif datagram.number != awaited:
                continue
            units[-1] += payload[2:]
            awaited = (datagram.number + 1) % 65536
        elif kind == _BUNDLE:
            at = 1
            while size := int.from_bytes(payload[at : at + 2]):
                units.append(bytearray(payload[at + 2 : at + 2 + size]))
                at += 2 + size
        elif 0 < kind < _BUNDLE:
            units.append(bytearray(payload))
    return [unit for unit in units if unit]


class Depacketiser:
    def __init__(self) -> None:
        self._frame: list[Datagram] = []
        self._last: Datagram | None = None
        """Of the last whole frame."""
        self._ticks = self._connection = self._lost = 0
        self._settings: dict[int, bytearray] = {}

    def _whole_frame(self, arrived: float) -> Iterator[Packet]:
        if not self._frame:
            return
        first, last = self._frame[0], self._last
        by_place = {_signed(d.number - first.number, 16): d for d in self._frame}
        datagrams, self._frame = [by_place[place] for place in sorted(by_place)], []
        self._last = datagrams[-1]
        self._ticks += _signed(first.timestamp - (last or first).timestamp, 32)
        expected = self._last.number - (last.number if last else datagrams[0].number - 1)
        self._lost += max(0, _signed(expected, 16) - len(datagrams))
        units = _units(datagrams)
        kinds = {unit[0] & 31: unit for unit in units}
        self._settings |= {kind: kinds[kind] for kind in (_SEQUENCE_SETTINGS, _PICTURE_SETTINGS) if kind in kinds}
        if any(kind <= _KEYFRAME for kind in kinds):
            if _KEYFRAME in kinds and len(self._settings.keys() - kinds):
                units = [*self._settings.values(), *units]
            opens = len(self._settings) == 2 and (_KEYFRAME in kinds or _SEQUENCE_SETTINGS in kinds)
            data = _START + _START.join(units)
            yield Packet(_H264, data, float(self._ticks * TICK_S), None, opens, arrived, self._connection, self._lost)
            self._lost = 0

    def push(self, datagram: Datagram, arrived: float) -> Iterator[Packet]:
        if before := (self._frame[-1] if self._frame else self._last):
            step = _signed(datagram.number - before.number, 16)
            if datagram.sender != before.sender or not -_MAX_LATE < step < 30 * _MAX_LATE:
                yield from self._whole_frame(arrived)
                self._last, self._settings, self._connection = None, {}, self._connection + 1
            elif self._last and _signed(datagram.number - self._last.number, 16) <= 0:
                return  # its frame has gone
            elif datagram.timestamp != before.timestamp or len(self._frame) > _MAX_A_FRAME:
                yield from self._whole_frame(arrived)
        self._frame.append(datagram)
        if datagram.ends_frame:
            yield from self._whole_frame(arrived)
