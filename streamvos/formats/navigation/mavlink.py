"""MAVLink's navigation messages, and ArduSub's telemetry logs (.tlog) of them."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamvos.formats.navigation.log import NavLog

NAVIGATION_MESSAGES = ("LOCAL_POSITION_NED", "GLOBAL_POSITION_INT", "DISTANCE_SENSOR", "RANGEFINDER")
"""The types that `decode_message` reads."""
_FACING_DOWN = 25  # MAV_SENSOR_ROTATION_PITCH_270


@dataclass(frozen=True)
class GlobalPosition:
    """A GLOBAL_POSITION_INT message."""

    degrees: complex
    """Longitude + i latitude. Zero when there is no fix."""
    depth_m: float


@dataclass(frozen=True)
class LocalPosition:
    """A LOCAL_POSITION_NED message."""

    position_m: complex
    """East + i north."""
    depth_m: float


@dataclass(frozen=True)
class DistanceSensor:
    """A DISTANCE_SENSOR message from a sensor that faces down."""

    altitude_m: float


@dataclass(frozen=True)
class Rangefinder:
    """A RANGEFINDER message."""

    altitude_m: float


Reading = GlobalPosition | LocalPosition | DistanceSensor | Rangefinder


def decode_message(message: Any) -> Reading | None:
    """Converts a pymavlink message to metres and degrees. None if it gives no position, depth or altitude."""
    match message.get_type():
        case "GLOBAL_POSITION_INT":
            return GlobalPosition(degrees=complex(message.lon, message.lat) / 1e7, depth_m=-message.relative_alt / 1e3)
        case "LOCAL_POSITION_NED":
            return LocalPosition(position_m=complex(message.y, message.x), depth_m=message.z)
        case "DISTANCE_SENSOR" if message.orientation == _FACING_DOWN:
            return DistanceSensor(altitude_m=message.current_distance / 100)
        case "RANGEFINDER":
            return Rangefinder(altitude_m=message.distance)
    return None


def tlog_entry(message: Any, unix_time_s: float) -> bytes:
    """Encodes a pymavlink message as a .tlog holds it: big-endian microseconds, then the message as it arrived."""
    return struct.pack(">Q", round(unix_time_s * 1e6)) + message.get_msgbuf()


def _timed_readings(path: Path) -> Iterator[tuple[float, Reading]]:
    from pymavlink import mavutil

    connection = mavutil.mavlogfile(str(path), robust_parsing=True)
    try:
        while message := connection.recv_msg():
            reading = decode_message(message)
            if reading is not None:
                yield message._timestamp, reading
    finally:
        connection.close()


# Each quantity of a NavLog, with the reading and the field that give it. Of two sources, the first usable one is kept.
_QUANTITY_SOURCES = (
    ("altitude", DistanceSensor, "altitude_m"),
    ("altitude", Rangefinder, "altitude_m"),
    ("degrees", GlobalPosition, "degrees"),
    ("depth", GlobalPosition, "depth_m"),
    ("depth", LocalPosition, "depth_m"),
    ("metres", LocalPosition, "position_m"),
)


def read_tlog(path: Path) -> NavLog:
    """Reads position, depth and altitude from a telemetry log, against Unix time."""
    readings = list(_timed_readings(path))
    log = NavLog(path)
    for quantity, source, field in _QUANTITY_SOURCES:
        samples = [(time_s, getattr(reading, field)) for time_s, reading in readings if isinstance(reading, source)]
        if samples:
            times_s, values = zip(*samples, strict=True)
            log.add(quantity, times_s, values)
    return log
