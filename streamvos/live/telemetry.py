"""Listens to the vehicle's MAVLink, logs it for the results, and keeps a distance for the pilot. It never sends."""

import logging
import math
import threading
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.errors import describe_error
from streamvos.formats.navigation.mavlink import (
    NAVIGATION_MESSAGES,
    GlobalPosition,
    LocalPosition,
    decode_message,
    timed_messages,
    tlog_entry,
)
from streamvos.formats.navigation.vehicles import choose_vehicle, is_vehicle_heartbeat
from streamvos.live.ports import MAX_DATAGRAM_BYTES, listen
from streamvos.trajectory.live_distance import STALE_AFTER_S, LiveDistance

log = logging.getLogger("streamvos")
_STOP_CHECK_S = 0.3


@dataclass
class _Vehicle:
    distance: LiveDistance = field(default_factory=LiveDistance)
    depth_m: float = math.nan
    depth_time_s: float = -math.inf
    has_dived: bool = False


class _Vehicles:
    """What each system on the link has said of its position. A boat may share it with the ROV."""

    def __init__(self) -> None:
        self._by_system: defaultdict[int, _Vehicle] = defaultdict(_Vehicle)
        self._heartbeat_types: dict[int, int] = {}

    def add(self, time_s: float, message: Any) -> None:
        system = message.get_srcSystem()
        if message.get_type() == "HEARTBEAT" and is_vehicle_heartbeat(message.type):
            self._heartbeat_types[system] = message.type
        reading = decode_message(message)
        if not isinstance(reading, LocalPosition | GlobalPosition):
            return
        vehicle = self._by_system[system]
        vehicle.depth_m = reading.depth_m
        vehicle.depth_time_s = time_s
        vehicle.has_dived |= reading.depth_m > TRAJECTORY.navigation_logs.min_submerged_depth_m
        if isinstance(reading, LocalPosition):
            vehicle.distance.add_local(time_s, reading.position_m, message.time_boot_ms / 1e3)
        else:
            vehicle.distance.add_global(time_s, reading.degrees)

    def chosen(self, system: int | None) -> _Vehicle:
        """Gives that system, or else the one that the results would take. It is blank while that is in doubt."""
        vehicles = dict(self._by_system)
        if system is None:
            submerged = [number for number, vehicle in vehicles.items() if vehicle.has_dived]
            system = choose_vehicle(vehicles, dict(self._heartbeat_types), submerged)
        return vehicles[system] if system in vehicles else _Vehicle()


class Telemetry:
    """Receives MAVLink on a UDP port, on its own thread, and appends the navigation messages to a .tlog file."""

    def __init__(self, url: str, path: Path, system: int | None = None) -> None:
        """Takes the port. Nothing is logged until `start`. `system` is the vehicle to show, if the user named one."""
        self._system = system
        self._socket = listen(url)
        self._tlog_path = path
        self._vehicles = _Vehicles()
        self._clock_error_s = 0.0
        self._problem = ""
        self._stopping = threading.Event()
        self._threads: list[threading.Thread] = []

    def start(self, clock_error_s: float = 0.0) -> None:
        """Starts logging, and reads back any earlier log. The error is added to the computer's time."""
        self._clock_error_s = clock_error_s
        tasks = [self._receive, self._replay] if self._tlog_path.exists() else [self._receive]
        self._threads = [threading.Thread(target=task, daemon=True) for task in tasks]
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Stops listening, and frees the port."""
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        self._socket.close()

    def state(self, from_s_ago: float, to_s_ago: float = 0.0) -> dict[str, Any]:
        """Returns the depth, and the distance between two moments, for the pilot's page. None for what is stale."""
        now_s = self._now_s()
        vehicle = self._vehicles.chosen(self._system)
        has_depth = now_s - vehicle.depth_time_s < STALE_AFTER_S and math.isfinite(vehicle.depth_m)
        return {
            "distance_m": vehicle.distance.distance_m(now_s, now_s - from_s_ago, now_s - to_s_ago),
            "depth_m": vehicle.depth_m if has_depth else None,
            "telemetry_problem": self._problem,
        }

    def _now_s(self) -> float:
        return time.time() + self._clock_error_s

    def _replay(self) -> None:
        """Takes up the distance from before a crash. By its end, the log also holds what has arrived since."""
        vehicles = _Vehicles()
        try:
            for time_s, message in timed_messages(self._tlog_path):
                if self._stopping.is_set():
                    return
                vehicles.add(time_s, message)
        except Exception as error:
            log.warning("The distance so far cannot be read back. %s", describe_error(error))
        else:
            self._vehicles = vehicles

    def _receive(self) -> None:
        from pymavlink.dialects.v20.ardupilotmega import MAVLink

        parser = MAVLink(None)
        parser.robust_parsing = True
        self._socket.settimeout(_STOP_CHECK_S)
        while not self._stopping.is_set():
            try:
                with suppress(TimeoutError):
                    for message in parser.parse_buffer(self._socket.recv(MAX_DATAGRAM_BYTES)) or ():
                        self._handle(message)
            except Exception as error:  # one message, or a full disk, must not end the log
                self._problem = f"The navigation is not being logged. {describe_error(error)}"

    def _handle(self, message: Any) -> None:
        if message.get_type() not in NAVIGATION_MESSAGES:
            return
        now_s = self._now_s()
        self._vehicles.add(now_s, message)
        with self._tlog_path.open("ab") as file:
            file.write(tlog_entry(message, now_s))
        self._problem = ""
