"""From the datagrams of FFmpeg's RTP muxer to the recording, with the arrival times made up."""

import random
from dataclasses import replace

import numpy as np
import pytest
from helpers import encode
from senders import rtp_datagrams

from streamvos.live.depacketiser import Depacketiser
from streamvos.live.packets import DiveClock
from streamvos.live.recording_parts import PartWriter
from streamvos.live.rtp import ReorderBuffer, RtpPacket
from streamvos.video.dive_parts import CLOCK_START_S
from streamvos.video.recording import Recording

OPTIONS = {
    "libx264": {"g": "10", "bf": "0", "qp": "10", "sc_threshold": "0"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:keyint=10:bframes=0:qp=10:open-gop=0:pools=none"},
}


@pytest.fixture(scope="module", params=OPTIONS)
def clip(request, frames, tmp_path_factory):
    path, small = tmp_path_factory.mktemp("clip") / "clip.ts", [rgb[::4, ::4] for rgb in frames[:30]]
    return encode(path, small, codec=request.param, options=OPTIONS[request.param])


@pytest.fixture(scope="module")
def sent(clip):
    """Both counters wrap within it."""
    packets = [RtpPacket.parse(datagram, 0) for datagram in rtp_datagrams(clip)]
    start = packets[0].timestamp + 9000
    return [
        replace(packet, sequence_number=(number - 50) % 2**16, timestamp=(packet.timestamp - start) % 2**32)
        for number, packet in enumerate(packets)
    ]


def receive(packets, interval_s=0.002):
    """Gives the frames, and the number of packets that were ignored."""
    ignored, ordered = [], []
    buffer, depacketiser = ReorderBuffer(ignored.append), Depacketiser(lambda _: None)
    for number, packet in enumerate(packets):
        ordered += buffer.push(replace(packet, arrived_s=number * interval_s))
        ordered += buffer.expire(number * interval_s)
    ordered += buffer.expire(np.inf)
    return [frame for packet in ordered for frame in depacketiser.push(packet)], sum(ignored)


def record(frames, folder):
    clock, part = DiveClock(CLOCK_START_S), PartWriter(folder, frames[0])
    for frame in frames:
        part.write(clock.restamp(frame))
    part.close()
    return list(Recording([folder]).frames())


def pixels(frames):
    return [frame.picture.rgb().tobytes() for frame in frames]


def test_packets_that_come_out_of_order_or_twice_do_no_harm(clip, sent, tmp_path):
    rng = random.Random(0)
    order = sorted([*range(len(sent)), *range(0, len(sent), 7)], key=lambda number: number + rng.uniform(0, 20))
    frames, ignored = receive([sent[number] for number in order])
    assert (ignored, sum(frame.lost for frame in frames)) == (len(order) - len(sent), 0)
    recorded = record(frames, tmp_path)
    assert pixels(recorded) == pixels(Recording([clip]).frames())
    assert not any(frame.damaged for frame in recorded)
    np.testing.assert_allclose([frame.time_s for frame in recorded], np.arange(30) / 25, atol=1e-3)


@pytest.mark.parametrize(
    ("frame", "lost"), [(13, slice(1, 2)), (13, slice(None)), (19, slice(-1, None)), (10, slice(3, 4))]
)
def test_no_frame_that_a_loss_has_spoiled_passes_for_intact_in_the_recording(clip, sent, tmp_path, frame, lost):
    timestamp = list(dict.fromkeys(packet.timestamp for packet in sent))[frame]
    missing = [packet for packet in sent if packet.timestamp == timestamp][lost]
    frames, _ = receive([packet for packet in sent if packet not in missing])
    assert sum(frame.lost for frame in frames) == len(missing) > 0
    true = pixels(Recording([clip]).frames())
    intact = {round(each.time_s * 25): each for each in record(frames, tmp_path) if not each.damaged}
    assert pixels(intact.values()) == [true[number] for number in intact]
    assert set(range(20, 30)) <= set(intact)


def test_a_straggler_or_a_second_sender_does_not_interrupt_the_stream(sent):
    strangers = [replace(packet, ssrc=packet.ssrc ^ 1) for packet in sent[:20]]
    mixed = [packet for pair in zip(sent[100:120], strangers, strict=True) for packet in pair]
    frames, ignored = receive([*sent[:100], *mixed, sent[0], *sent[120:]])
    assert (len(frames), {frame.connection for frame in frames}, ignored) == (30, {1}, 21)
