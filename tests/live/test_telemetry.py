import time

import pytest
from helpers import wait_for
from pymavlink.dialects.v20 import ardupilotmega
from senders import deliver, free_port

from streamvos.formats.navigation.mavlink import timed_messages, tlog_entry
from streamvos.live.telemetry import Telemetry

ROV, BOAT = ardupilotmega.MAVLink(None, srcSystem=1), ardupilotmega.MAVLink(None, srcSystem=2)


def position(link, north_m, depth_m):
    message = link.local_position_ned_encode(0, north_m, 0, depth_m, 0, 0, 0)
    message.pack(link)
    return message


def test_the_rovs_distance_is_read_back_beside_a_boats_and_blanked_when_stale(tmp_path):
    start_s, port, path = time.time() - 100, free_port(), tmp_path / "navigation.tlog"
    steps = [
        (second, each) for second in range(41) for each in (position(ROV, second / 2, 8), position(BOAT, second, 0))
    ]
    path.write_bytes(b"".join(tlog_entry(message, start_s + second) for second, message in steps))
    telemetry = Telemetry(f"udp://127.0.0.1:{port}", path)
    telemetry.start()

    def state_after_a_fix():
        deliver(
            [b"\xfd junk" + bytes(300), position(BOAT, 99, 0).get_msgbuf(), position(ROV, 20, 7).get_msgbuf()], port
        )
        state = telemetry.state(from_s_ago=time.time() - start_s - 10)
        return state["distance_m"] and state

    try:
        state = wait_for(state_after_a_fix)
        assert (state["distance_m"], state["depth_m"]) == (pytest.approx(15, abs=1), 7)
        wait_for(lambda: telemetry.state(0)["depth_m"] is None)
        assert telemetry.state(0)["distance_m"] is None
    finally:
        telemetry.stop()
    assert len(list(timed_messages(path))) > len(steps)
