"""MAVLink messages, and ArduSub's telemetry logs of them."""

from pathlib import Path

from streamvos.formats.navigation.log import NavLog

_DOWNWARD = 25  # MAV_SENSOR_ROTATION_PITCH_270


def read_tlog(path: Path) -> NavLog:
    from pymavlink import mavutil

    rows: dict[str, list[tuple[float, complex]]] = {}
    connection = mavutil.mavlogfile(str(path), robust_parsing=True)
    try:
        while message := connection.recv_msg():
            found: dict[str, complex] = {}
            match message.get_type():
                case "GLOBAL_POSITION_INT":
                    found = {"degrees": complex(message.lon, message.lat) / 1e7, "depth": -message.relative_alt / 1e3}
                case "LOCAL_POSITION_NED":
                    found = {"metres": complex(message.y, message.x), "depth local": message.z}
                case "DISTANCE_SENSOR" if message.orientation == _DOWNWARD:
                    found = {"altitude": message.current_distance / 100}
                case "RANGEFINDER":
                    found = {"altitude second": message.distance}
            for name, value in found.items():
                rows.setdefault(name, []).append((message._timestamp, value))
    finally:
        connection.close()
    log = NavLog(path)
    for name in sorted(rows):  # where two messages give one quantity, the plain name wins
        log.add(name.split()[0], *zip(*rows[name], strict=True))
    return log
