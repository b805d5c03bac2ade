"""Tells which of the vehicles on one MAVLink link carries the camera."""

from collections.abc import Collection, Mapping

_SUBMARINE = 12
_VEHICLE_TYPES = {10: "ground rover", 11: "boat", _SUBMARINE: "submarine", 2: "quadrotor", 1: "aeroplane"}
"""Of MAV_TYPE."""


def is_vehicle_heartbeat(heartbeat_type: int) -> bool:
    """Tells a vehicle's own heartbeat from those of its camera, its computer and the pilot's."""
    return heartbeat_type in _VEHICLE_TYPES


def choose_vehicle(
    systems: Collection[int], heartbeat_types: Mapping[int, int], submerged: Collection[int] = ()
) -> int | None:
    """Chooses the only system, or else the only submarine, or else the only one under water. None if that leaves doubt.

    `heartbeat_types` has each system's type, from the heartbeats for which `is_vehicle_heartbeat`.
    """
    candidates = [system for system in systems if heartbeat_types.get(system) == _SUBMARINE]
    candidates = candidates or [system for system in systems if system not in heartbeat_types] or list(systems)
    if len(candidates) > 1:
        candidates = [system for system in candidates if system in submerged]
    return candidates[0] if len(candidates) == 1 else None


def describe_vehicle(system: int, heartbeat_types: Mapping[int, int]) -> str:
    """Names a system, with its type if its heartbeat gave one."""
    kind = f" ({_VEHICLE_TYPES[heartbeat_types[system]]})" if system in heartbeat_types else ""
    return f"system {system}{kind}"
