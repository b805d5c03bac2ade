"""Listens to the vehicle's MAVLink, logs it for the results, and keeps a distance for the pilot. It never sends."""

import math
import struct
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from streamvos.live.sources import listen

_LOGGED = ("LOCAL_POSITION_NED", "GLOBAL_POSITION_INT", "DISTANCE_SENSOR", "RANGEFINDER")
_METRES_A_DEGREE = 111_200
_STALE_S = 3.0
# Fixes jitter, so they are smoothed over this many seconds, and count only once they have gone this many metres.
_SMOOTHING = {"LOCAL_POSITION_NED": (1.0, 1.0), "GLOBAL_POSITION_INT": (8.0, 5.0)}


class Odometer:
    def __init__(self, smoothing_s: float, stride_m: float) -> None:
        self._smoothing_s, self._stride_m = smoothing_s, stride_m
        self._place = self._anchor = 0j
        self._strides_m = 0.0
        self.time_s: float | None = None

    def add(self, time_s: float, place_m: complex) -> None:
        if self.time_s is None:
            self._place = self._anchor = place_m
        else:
            self._place += (place_m - self._place) * (1 - math.exp(-max(0, time_s - self.time_s) / self._smoothing_s))
        self.time_s = time_s
        if abs(self._place - self._anchor) > self._stride_m:
            self._strides_m, self._anchor = self.distance_m, self._place

    @property
    def distance_m(self) -> float:
        return self._strides_m + abs(self._place - self._anchor)

    def reset(self) -> None:
        self._strides_m, self._anchor = 0.0, self._place


class Telemetry:
    def __init__(self, url: str, path: Path) -> None:
        self._udp, self._path = listen(url), path
        self._odometers = {kind: Odometer(*smoothing) for kind, smoothing in _SMOOTHING.items()}
        self._origin: complex | None = None
        self._depth_m: float | None = None
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _take(self, message: Any, now: float) -> None:
        kind = message.get_type()
        if kind == "LOCAL_POSITION_NED" and math.isfinite(message.x + message.y):
            self._odometers[kind].add(now, complex(message.y, message.x))
        elif kind == "GLOBAL_POSITION_INT":
            self._depth_m, degrees = -message.relative_alt / 1e3, complex(message.lon, message.lat) / 1e7
            if degrees:
                self._origin = self._origin or degrees
                away = (degrees - self._origin) * _METRES_A_DEGREE
                self._odometers[kind].add(now, complex(away.real * math.cos(math.radians(degrees.imag)), away.imag))

    def _run(self) -> None:
        from pymavlink.dialects.v20.ardupilotmega import MAVLink

        parser = MAVLink(None)
        parser.robust_parsing = True
        self._udp.settimeout(0.3)
        while not self._stopping.is_set():
            with suppress(OSError):  # a full disk is the recorder's to report
                for message in parser.parse_buffer(self._udp.recv(65536)) or ():
                    if message.get_type() in _LOGGED:
                        self._take(message, now := time.time())
                        with self._path.open("ab") as file:
                            file.write(struct.pack(">Q", round(now * 1e6)) + message.get_msgbuf())

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()
        self._udp.close()

    def reset(self) -> None:
        for odometer in self._odometers.values():
            odometer.reset()

    def state(self) -> dict[str, float | None]:
        fresh = (o for o in self._odometers.values() if o.time_s and time.time() - o.time_s < _STALE_S)
        return {"distance_m": next((odometer.distance_m for odometer in fresh), None), "depth_m": self._depth_m}
