"""UDP datagrams as they arrived, and the pcap files that keep those which could not be decoded."""

import os
import socket
import struct
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_PATTERN = "datagrams-[0-9][0-9][0-9][0-9].pcap"
_LINKTYPE_RAW = 101
_PCAP_HEADER = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, _LINKTYPE_RAW)
_RECORD_HEADER = struct.Struct("<IIII")
_IP_HEADER = struct.Struct("!BxH4xBB2x4s4s")
_UDP_HEADER = struct.Struct("!HHH2x")
_IP_VERSION_AND_LENGTH = 0x45
_TIME_TO_LIVE = 64


@dataclass(frozen=True)
class Datagram:
    """One UDP datagram."""

    data: bytes
    sender: tuple[str, int]
    receiver: tuple[str, int]
    arrived_s: float
    """By `time.perf_counter`."""

    def to_pcap(self) -> bytes:
        """Encodes it as a pcap record, with the IP and UDP headers that the system took off."""
        sender_host, sender_port = self.sender
        receiver_host, receiver_port = self.receiver
        udp = _UDP_HEADER.pack(sender_port, receiver_port, _UDP_HEADER.size + len(self.data)) + self.data
        size = _IP_HEADER.size + len(udp)
        hosts = socket.inet_aton(sender_host), socket.inet_aton(receiver_host)
        ip = _IP_HEADER.pack(_IP_VERSION_AND_LENGTH, size, _TIME_TO_LIVE, socket.IPPROTO_UDP, *hosts)
        unix_time_us = round(1e6 * (time.time() - time.perf_counter() + self.arrived_s))
        return _RECORD_HEADER.pack(*divmod(unix_time_us, 10**6), size, size) + ip + udp


def datagram_files(recording: Path) -> list[Path]:
    """Lists the recording's pcap files, in the order that they were written."""
    return sorted(recording.glob(_PATTERN))


class DatagramWriter:
    """Appends datagrams to a new pcap file, which Wireshark and GStreamer read. It is made when the first come."""

    def __init__(self, recording: Path) -> None:
        self._recording = recording
        self._path: Path | None = None

    def write(self, datagrams: Sequence[Datagram]) -> None:
        """Appends and syncs. After a failure, which may leave half a record, the next go to another file."""
        path = self._path or self._next_path()
        header = b"" if self._path else _PCAP_HEADER
        self._path = None
        with path.open("ab") as file:
            file.write(header + b"".join(datagram.to_pcap() for datagram in datagrams))
            file.flush()
            os.fsync(file.fileno())
        self._path = path

    def _next_path(self) -> Path:
        self._recording.mkdir(parents=True, exist_ok=True)
        last_number = max((int(path.stem[-4:]) for path in datagram_files(self._recording)), default=0)
        return self._recording / f"datagrams-{last_number + 1:04d}.pcap"
