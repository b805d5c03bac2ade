"""Binds UDP ports without ever taking packets that another program is waiting for."""

import errno
import ipaddress
import socket
from contextlib import suppress

from streamvos.core.errors import InputError
from streamvos.live.address import host_and_port

MAX_DATAGRAM_BYTES = 65536
_RECEIVE_BUFFER_BYTES = 4_000_000
_ANY_ADDRESS = ""


def _exclusive_option() -> int | None:
    """Returns the socket option that only Windows has, and needs."""
    return getattr(socket, "SO_EXCLUSIVEADDRUSE", None)


def _bind(udp: socket.socket, address: ipaddress.IPv4Address, port: int) -> None:
    exclusive = _exclusive_option()
    if exclusive is not None:
        # Windows would let us bind one address over another program's bind of all, and give us its packets.
        udp.setsockopt(socket.SOL_SOCKET, exclusive, 1)
    try:
        udp.bind((_ANY_ADDRESS if address.is_multicast or exclusive is not None else str(address), port))
    except OSError as error:
        if error.errno != errno.EADDRNOTAVAIL:  # the vehicle's address, or the tether's before it is plugged in
            raise
        udp.bind((_ANY_ADDRESS, port))
    if address.is_multicast:
        any_interface = bytes(4)
        udp.setsockopt(socket.IPPROTO_IP, socket.IP_ADD_MEMBERSHIP, address.packed + any_interface)


def _is_taken(error: OSError) -> bool:
    """Windows denies access to a port that another program holds exclusively."""
    return error.errno == errno.EADDRINUSE or (isinstance(error, PermissionError) and _exclusive_option() is not None)


def listen(url: str) -> socket.socket:
    """Binds a UDP port, and refuses one that another program has."""
    host, port = host_and_port(url)
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        with suppress(OSError):
            udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _RECEIVE_BUFFER_BYTES)
        _bind(udp, ipaddress.IPv4Address(socket.gethostbyname(host)), port)
    except OSError as error:
        udp.close()
        taken = "Another program has it, such as the piloting software. Send a second stream to another port."
        remedy = taken if _is_taken(error) else "Check the address."
        raise InputError(f"{url}: cannot listen there ({error.strerror}). {remedy}") from error
    return udp
