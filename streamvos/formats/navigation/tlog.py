"""ArduSub's telemetry logs (.tlog), which may hold several vehicles."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.errors import InputError
from streamvos.core.navigation import TimeSeries
from streamvos.formats.navigation.log import NavLog, Quantity
from streamvos.formats.navigation.mavlink import (
    DistanceSensor,
    GlobalPosition,
    LocalPosition,
    Rangefinder,
    Reading,
    decode_message,
    timed_messages,
)
from streamvos.formats.navigation.vehicles import choose_vehicle, describe_vehicle, is_vehicle_heartbeat

_TUNING = TRAJECTORY.navigation_logs
# Of two sources of a quantity, the first usable one is kept.
_POSITION_SOURCES = (
    (Quantity.LON_LAT, GlobalPosition, "degrees", "GLOBAL_POSITION_INT, in degrees"),
    (Quantity.EAST_NORTH, LocalPosition, "position_m", "LOCAL_POSITION_NED, in m"),
    (Quantity.DEPTH, GlobalPosition, "depth_m", "GLOBAL_POSITION_INT, in mm"),
    (Quantity.DEPTH, LocalPosition, "depth_m", "LOCAL_POSITION_NED, in m"),
)


@dataclass
class _System:
    """What one system id sent."""

    readings: list[tuple[float, Reading]] = field(default_factory=list)

    def series(self, kind: type | tuple[type, ...], name: str) -> tuple[list[float], list[float]]:
        """Lists the times of one kind of reading, and one of its fields."""
        chosen = [(time_s, reading) for time_s, reading in self.readings if isinstance(reading, kind)]
        return [time_s for time_s, _ in chosen], [getattr(reading, name) for _, reading in chosen]

    @property
    def depths_m(self) -> list[float]:
        """One for each position. Empty for a system that is only a sensor."""
        return self.series((GlobalPosition, LocalPosition), "depth_m")[1]


def read_tlog(path: Path, system_id: int | None = None) -> NavLog:
    """Reads one vehicle's position, depth and altitude from a telemetry log, against Unix time."""
    systems: dict[int, _System] = defaultdict(_System)
    heartbeat_types = {}
    for time_s, message in timed_messages(path):
        if message.get_type() == "HEARTBEAT" and is_vehicle_heartbeat(message.type):
            heartbeat_types[message.get_srcSystem()] = message.type
        elif reading := decode_message(message):
            systems[message.get_srcSystem()].readings.append((time_s, reading))
    log = NavLog(path)
    if not systems:
        return log

    vehicles = {number: system for number, system in systems.items() if system.depths_m or number in heartbeat_types}
    chosen = _choose(path, vehicles or systems, heartbeat_types, system_id)
    log.vehicle = describe_vehicle(chosen, heartbeat_types)
    if others := [describe_vehicle(number, heartbeat_types) for number in sorted(vehicles) if number != chosen]:
        log.notes.append(f"It also holds {' and '.join(others)}, which --nav-system would choose.")
    for quantity, kind, name, origin in _POSITION_SOURCES:
        log.add(quantity, origin, *systems[chosen].series(kind, name))
    _bridge_origin_resets(log)
    # A sounder may speak under a system id of its own. Beside two vehicles, nothing says whose it is.
    sensors = [] if others else [system for number, system in systems.items() if number != chosen]
    for system in (systems[chosen], *sensors):
        _add_altitudes(log, system)
    return log


def _choose(path: Path, vehicles: dict[int, _System], heartbeat_types: dict[int, int], wanted: int | None) -> int:
    submerged = [
        number
        for number, system in vehicles.items()
        if np.quantile(system.depths_m or [0], 0.9) > _TUNING.min_submerged_depth_m
    ]
    chosen = choose_vehicle(vehicles, heartbeat_types, submerged) if wanted is None else wanted
    if chosen is None or chosen not in vehicles:
        names = " and ".join(describe_vehicle(number, heartbeat_types) for number in sorted(vehicles))
        raise InputError(f"{path}: holds {names}. Pass --nav-system with the one that carried the camera.")
    return chosen


def _bridge_origin_resets(log: NavLog) -> None:
    """Takes out of the local position the jumps that no vehicle can make, which are resets of its origin."""
    local = log.quantities.get(Quantity.EAST_NORTH)
    if local is None:
        return
    steps_m = np.diff(local.values)
    resets = abs(steps_m) > np.maximum(_TUNING.min_reset_m, _TUNING.max_speed_m_s * np.diff(local.time_s))
    if resets.any():
        positions_m = local.values - np.r_[0, np.cumsum(np.where(resets, steps_m, 0))]
        log.quantities[Quantity.EAST_NORTH] = TimeSeries(local.time_s, positions_m)
        log.notes.append(f"Jumps of the local position's origin are taken out: {resets.sum()}.")


def _add_altitudes(log: NavLog, system: _System) -> None:
    """Adds the sensor with most trusted echoes. RANGEFINDER repeats the doubted ones, so it is only a last resort."""
    time_s, altitudes_m = map(np.array, system.series(DistanceSensor, "altitude_m"))
    if not len(time_s):
        log.add(Quantity.ALTITUDE, "RANGEFINDER, in m", *system.series(Rangefinder, "altitude_m"))
        return
    _, sensors = np.unique(system.series(DistanceSensor, "sensor")[1], axis=0, return_inverse=True)
    # The autopilot passes a sounder's echoes on as well, without their quality.
    rated = np.array(system.series(DistanceSensor, "rated")[1], bool)
    eligible = np.unique(sensors[rated] if rated.any() else sensors)
    trusted = np.isfinite(altitudes_m)
    best = sensors == max(eligible, key=lambda sensor: trusted[sensors == sensor].sum())
    log.add(Quantity.ALTITUDE, "DISTANCE_SENSOR, in cm", time_s[best], altitudes_m[best])
    log.note_dropped_echoes(int(np.sum(best & ~trusted)), int(best.sum()))
