"""Listens to the vehicle's MAVLink, logs it for the results, and keeps a distance for the pilot. It never sends."""

import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from streamvos.formats.navigation.mavlink import (
    NAVIGATION_MESSAGES,
    GlobalPosition,
    LocalPosition,
    decode_message,
    tlog_entry,
)
from streamvos.live.sources import MAX_DATAGRAM_BYTES, listen
from streamvos.trajectory.live_distance import LiveDistance

_STOP_CHECK_S = 0.3


class Telemetry:
    """Receives MAVLink on a UDP port, on its own thread, and appends the navigation messages to a .tlog file."""

    def __init__(self, url: str, path: Path) -> None:
        self._socket = listen(url)
        self._tlog_path = path
        self._distance = LiveDistance()
        self._depth_m: float | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._receive, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Stops listening, and frees the port."""
        self._stopping.set()
        self._thread.join()
        self._socket.close()

    def reset(self) -> None:
        """Sets the pilot's distance back to zero."""
        self._distance.reset()

    def state(self) -> dict[str, float | None]:
        """Returns the distance and the depth for the pilot's page."""
        return {"distance_m": self._distance.distance_m(time.time()), "depth_m": self._depth_m}

    def _receive(self) -> None:
        from pymavlink.dialects.v20.ardupilotmega import MAVLink

        parser = MAVLink(None)
        parser.robust_parsing = True
        self._socket.settimeout(_STOP_CHECK_S)
        while not self._stopping.is_set():
            with suppress(OSError):  # a timeout, or a full disk, which is the recorder's to report
                for message in parser.parse_buffer(self._socket.recv(MAX_DATAGRAM_BYTES)) or ():
                    if message.get_type() in NAVIGATION_MESSAGES:
                        self._handle(message, time.time())

    def _handle(self, message: Any, now_s: float) -> None:
        reading = decode_message(message)
        if isinstance(reading, LocalPosition):
            self._distance.add_local(now_s, reading.position_m)
        elif isinstance(reading, GlobalPosition):
            self._depth_m = reading.depth_m
            self._distance.add_global(now_s, reading.degrees)
        with self._tlog_path.open("ab") as file:
            file.write(tlog_entry(message, now_s))
