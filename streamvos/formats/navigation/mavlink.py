"""MAVLink's navigation messages, and how a telemetry log (.tlog) holds them."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from streamvos.config.tuning.trajectory import TRAJECTORY

NAVIGATION_MESSAGES = ("LOCAL_POSITION_NED", "GLOBAL_POSITION_INT", "DISTANCE_SENSOR", "RANGEFINDER", "HEARTBEAT")
"""The types that `decode_message` reads, and the one that tells vehicles apart."""
_FACING_DOWN = 25  # MAV_SENSOR_ROTATION_PITCH_270
_UNKNOWN_QUALITY = 0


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
    """NaN if the sensor doubts its echo, or it is outside the sensor's range."""
    sensor: tuple[int, int]
    """Its component and its id."""
    rated: bool
    """It says how good the echo was."""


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
            return _decode_distance(message)
        case "RANGEFINDER":
            return Rangefinder(altitude_m=message.distance)
    return None


def _decode_distance(message: Any) -> DistanceSensor:
    quality = getattr(message, "signal_quality", _UNKNOWN_QUALITY)
    rated = quality != _UNKNOWN_QUALITY
    confident = not rated or quality >= TRAJECTORY.navigation_logs.min_sounder_confidence_pct
    in_range = message.min_distance <= message.current_distance < (message.max_distance or math.inf)
    altitude_m = message.current_distance / 100 if confident and in_range else math.nan
    return DistanceSensor(altitude_m, sensor=(message.get_srcComponent(), message.id), rated=rated)


def tlog_entry(message: Any, unix_time_s: float) -> bytes:
    """Encodes a pymavlink message as a .tlog holds it: big-endian microseconds, then the message as it arrived."""
    return struct.pack(">Q", round(unix_time_s * 1e6)) + message.get_msgbuf()


def timed_messages(path: Path) -> Iterator[tuple[float, Any]]:
    """Yields a .tlog's pymavlink messages, each with its Unix time."""
    from pymavlink import mavutil
    from pymavlink.dialects.v20.ardupilotmega import MAVLink

    connection = mavutil.mavlogfile(str(path), robust_parsing=True)
    # Left alone, pymavlink may keep to MAVLink 1's definitions, which lack the signal's quality.
    connection.first_byte = False
    connection.mav = MAVLink(connection)
    connection.mav.robust_parsing = True
    try:
        while message := connection.recv_msg():
            yield message._timestamp, message
    finally:
        connection.close()
