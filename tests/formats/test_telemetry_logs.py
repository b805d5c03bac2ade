import numpy as np
import pytest
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from streamvos import InputError
from streamvos.formats.navigation.mavlink import tlog_entry
from streamvos.formats.navigation.reader import read_log

BOAT, SUBMARINE, CAMERA = 11, 12, 30


def fix(step, depth_m, north_e7=0):
    return mavlink.MAVLink_global_position_int_message(
        0, -180_000_000 + north_e7 + 10 * step, 1_470_000_000, 0, -1000 * depth_m, 0, 0, 0, 0
    )


def heartbeat(kind):
    return mavlink.MAVLink_heartbeat_message(kind, 3, 0, 0, 0, 3)


def echo(distance_cm, quality):
    return mavlink.MAVLink_distance_sensor_message(0, 20, 5000, distance_cm, 1, 1, 25, 0, signal_quality=quality)


@pytest.fixture
def tlog(tmp_path):
    """Writes a log from a function that gives each step's (system, component, message), 0.3 s apart."""

    def write(messages_at, steps=20):
        with (tmp_path / "dive.tlog").open("wb") as file:
            for step in range(steps):
                for system, component, message in messages_at(step):
                    message.pack(mavlink.MAVLink(None, system, component))
                    file.write(tlog_entry(message, 1.7e9 + 0.3 * step))
        return tmp_path / "dive.tlog"

    return write


@pytest.mark.parametrize(("vehicle", "boat"), [(1, 2), (2, 1)])
def test_of_two_vehicles_the_one_under_water_is_followed(tlog, vehicle, boat):
    log = read_log(tlog(lambda step: [(boat, 1, fix(0, 0, north_e7=3000)), (vehicle, 1, fix(step, 8))]))
    assert log.vehicle == f"system {vehicle}"
    assert np.diff(log.quantities["degrees"].values) == pytest.approx(1e-6j)
    assert set(log.quantities["depth"].values) == {8}


def test_a_submarine_at_the_surface_is_known_by_its_heartbeat(tlog):
    beats = [(1, 1, heartbeat(BOAT)), (2, 1, heartbeat(SUBMARINE)), (2, 100, heartbeat(CAMERA))]
    log = read_log(tlog(lambda step: [*beats, (1, 1, fix(0, 0)), (2, 1, fix(step, 0))]))
    assert (log.vehicle, "system 1 (boat)" in log.notes[0]) == ("system 2 (submarine)", True)


def test_two_vehicles_under_water_are_asked_about(tlog):
    path = tlog(lambda step: [(1, 1, fix(step, 8)), (2, 1, fix(step, 5))])
    for system_id in (None, 3):
        with pytest.raises(InputError, match=r"system 1 and system 2\. Pass --nav-system"):
            read_log(path, system_id=system_id)
    assert set(read_log(path, system_id=2).quantities["depth"].values) == {5}


@pytest.mark.parametrize("quality", [1, 11])
def test_a_false_echo_is_dropped_though_the_autopilot_repeats_it(tlog, quality):
    def messages_at(step):
        distance_cm, rating = (3800, quality) if step < 15 else (85, 100)
        repeated = [(1, 1, echo(distance_cm, 0)), (1, 1, mavlink.MAVLink_rangefinder_message(distance_cm / 100, 0))]
        return [(1, 1, fix(step, 8)), (1, 194, echo(distance_cm, rating)), *repeated]

    log = read_log(tlog(messages_at))
    assert set(log.quantities["altitude"].values) == {0.85}
    assert "15 of 20 echoes" in log.notes[0]
    assert "altitude" not in read_log(tlog(messages_at, steps=15)).quantities


def test_a_sounder_with_a_system_id_of_its_own_is_the_vehicles(tlog):
    log = read_log(tlog(lambda step: [(1, 1, fix(step, 8)), (255, 0, echo(85, 0))]))
    assert set(log.quantities["altitude"].values) == {0.85}


def test_a_reset_of_the_origin_is_not_travel(tlog):
    def local(step):
        return mavlink.MAVLink_local_position_ned_message(0, 0.1 * step + (40 if step < 10 else 0), 0, 8, 0, 0, 0)

    positions_m = read_log(tlog(lambda step: [(1, 1, local(step))])).quantities["metres"].values
    assert abs(positions_m[-1] - positions_m[0]) == pytest.approx(1.9, abs=0.11)
