"""From a real sender to the recording and the decoded frames, without the analysis."""

import errno
import multiprocessing
import shutil
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import replace

import av
import numpy as np
import psutil
import pytest
from helpers import encode, require, wait_for
from senders import deliver, free_port, lossy_link, rtp_datagrams, sending

from streamvos import InputError
from streamvos.live import recorder
from streamvos.live.address import Address
from streamvos.live.demuxing import demux
from streamvos.live.feed import LiveFeed
from streamvos.live.recording_parts import PartWriter
from streamvos.video.dive_parts import parts_in
from streamvos.video.recording import Recording


@pytest.fixture(scope="module")
def clip(frames, tmp_path_factory):
    return encode(tmp_path_factory.mktemp("clip") / "clip.mp4", frames[:30])


@pytest.fixture(scope="module")
def h265(frames, tmp_path_factory):
    """With x265's own open groups and reordered frames."""
    options = {"preset": "ultrafast", "x265-params": "log-level=none:keyint=10:pools=none"}
    small = [rgb[::4, ::4] for rgb in frames[:20]]
    return encode(tmp_path_factory.mktemp("clip") / "h265.mp4", small, codec="libx265", options=options)


@contextmanager
def receiving(url, folder, decode=True):
    feed = LiveFeed(Address.parse(url), folder)
    decoded = []
    reader = threading.Thread(target=lambda: decoded.extend(iter(feed.frames.get, None)))
    feed.start_recording()
    if decode:
        feed.start_decoding()
        reader.start()
    try:
        yield feed, decoded
    finally:
        feed.stop()
        if decode:
            reader.join()


def recorded(folder):
    return list(Recording([folder]).frames())


def same_pixels(first, second):
    return len(first) == len(second) and all(
        np.array_equal(a.picture.rgb(), b.picture.rgb()) for a, b in zip(first, second, strict=True)
    )


@pytest.mark.parametrize(("sent", "typed"), [("rtp", "rtp"), ("rtp", "udp"), ("udp", "udp"), ("rtpts", "rtp")])
def test_every_frame_is_recorded_as_it_was_sent(clip, tmp_path, sent, typed):
    port = free_port()
    with receiving(f"{typed}://127.0.0.1:{port}", tmp_path) as (feed, decoded):
        assert feed.state()["link"] == "waiting"
        with sending(clip, f"{sent}://127.0.0.1:{port}") as sender:
            sender.wait()
        wait_for(lambda: feed.frames_received == 30, 10)
    complete = 29 if sent == "rtpts" else 30  # that muxer never sends its last few bytes
    assert same_pixels(recorded(tmp_path)[:complete], list(Recording([clip]).frames())[:complete])
    assert same_pixels(recorded(tmp_path)[:complete], decoded[:complete])
    np.testing.assert_allclose([frame.time_s for frame in decoded], np.arange(30) / 25, atol=1e-3)


def test_h265_is_recorded_across_a_restart_of_the_sender_and_a_change_of_codec(h265, clip, tmp_path):
    port = free_port()
    with receiving(f"udp265://127.0.0.1:{port}", tmp_path) as (feed, decoded):
        for video, total in ((h265, 20), (h265, 40), (clip, 70)):
            with sending(video, f"rtp://127.0.0.1:{port}"):
                wait_for(lambda total=total: feed.frames_received == total)
    sent = [frame for video in (h265, h265, clip) for frame in Recording([video]).frames()]
    assert same_pixels(recorded(tmp_path), sent)
    assert same_pixels(decoded, sent)
    np.testing.assert_allclose([f.time_s for f in decoded], [f.time_s for f in recorded(tmp_path)], atol=1e-4)
    assert not any(feed.losses.values())
    assert not list(tmp_path.glob("*.pcap"))


def read_pcap(path):
    data, position, payloads = path.read_bytes(), 24, []
    while position < len(data):
        (size,) = struct.unpack_from("<8xI", data, position)
        payloads.append(data[position + 16 + 28 : position + 16 + size])
        position += 16 + size
    return payloads


def test_what_cannot_be_decoded_is_kept_and_reported_until_the_stream_is_mended(frames, tmp_path):
    small = [rgb[:64, :64] for rgb in frames[:5]]
    vp8 = rtp_datagrams(encode(tmp_path / "a.webm", small, codec="libvpx", options={}))
    good = rtp_datagrams(encode(tmp_path / "a.ts", small))
    scrambled = [datagram[:8] + b"ssrc" + datagram[12:16] + bytes(len(datagram)) for datagram in good]
    unusable, port, folder = [*vp8, b"no video at all", *scrambled], free_port(), tmp_path / "recording"
    with receiving(f"udp://127.0.0.1:{port}", folder) as (feed, _):
        deliver(unusable, port)
        assert "datagrams-*.pcap" in wait_for(lambda: feed.state()["link_problem"])
        assert not parts_in(folder)
        deliver(good, port)
        wait_for(lambda: feed.frames_received == 5)
        assert feed.state()["link_problem"] == ""
    assert read_pcap(folder / "datagrams-0001.pcap")[: len(unusable)] == unusable
    assert len(recorded(folder)) == 5


def test_a_decoder_that_fails_stops_neither_the_recording_nor_whoever_waits_for_frames(clip, tmp_path, monkeypatch):
    monkeypatch.setattr("streamvos.live.packets.Codec.create_decoder", lambda _: 1 / 0)
    with receiving(str(clip), tmp_path) as (feed, decoded):
        assert "ZeroDivisionError" in wait_for(lambda: feed.state()["decoder_problem"])
        wait_for(lambda: feed.frames_received == 30)
    assert (len(decoded), len(recorded(tmp_path))) == (0, 30)


def test_a_full_disk_is_counted_and_a_fault_ends_the_recorder_with_the_rest_written(clip, tmp_path, monkeypatch):
    parent, child = multiprocessing.Pipe()
    write, messages = PartWriter.write, []

    def source_with_a_fault(*_):
        with av.open(clip) as container:
            yield from (replace(packet, arrived_s=packet.pts_s * 10) for packet in demux(container, 0))
        while len([message for message in messages if getattr(message, "kind", "") == "disk"]) < 2:
            messages.append(parent.recv())
        raise RuntimeError

    def write_but_frame_3(part, packet):
        if round(packet.arrived_s * 2.5) == 3:
            raise OSError(errno.ENOSPC, "No space left on device")
        write(part, packet)

    monkeypatch.setattr(recorder, "receive_packets", source_with_a_fault)
    monkeypatch.setattr(PartWriter, "write", write_but_frame_3)
    parent.send(recorder.Record(None))
    recorder._Recorder(Address("udp", ""), tmp_path, child).run()
    full, mended = (message.problem for message in messages if getattr(message, "kind", "") == "disk")
    assert ("No space" in full, mended) == (True, "")
    assert sum(message.count for message in messages if isinstance(message, recorder.DroppedCount)) == 7
    assert [round(frame.time_s * 25) for frame in recorded(tmp_path)] == [0, 1, 2, *range(10, 30)]


def test_reordered_frames_keep_their_times(frames, tmp_path):
    clip = encode(tmp_path / "b.mp4", frames[:30], options={"bf": "3", "b_strategy": "0"})
    port = free_port()
    with receiving(f"rtp://127.0.0.1:{port}", tmp_path) as (feed, _), sending(clip, f"rtp://127.0.0.1:{port}"):
        wait_for(lambda: feed.frames_received == 30, 10)
    assert same_pixels(recorded(tmp_path), list(Recording([clip]).frames()))
    np.testing.assert_allclose([frame.time_s for frame in recorded(tmp_path)], np.arange(30) / 25, atol=1e-3)


@pytest.mark.parametrize("scheme", ["rtp", "udp"])
def test_a_restarted_sender_leaves_a_gap_and_may_change_size(clip, frames, tmp_path, scheme):
    smaller = encode(tmp_path / "small.mp4", [rgb[::2, ::2] for rgb in frames[:20]])
    url = f"{scheme}://127.0.0.1:{free_port()}"
    with receiving(url, tmp_path) as (feed, decoded):
        with sending(clip, url, loops=9):
            wait_for(lambda: feed.frames_received > 35)
        killed = time.perf_counter()
        wait_for(lambda: feed.state()["link"] == "lost")
        time.sleep(0.3)
        before = feed.frames_received
        with sending(smaller, url):
            wait_for(lambda: feed.frames_received > before)
            silence_s = time.perf_counter() - killed
            wait_for(lambda: feed.frames_received == before + 20, 10)
    kept = recorded(tmp_path)
    steps = np.diff([frame.time_s for frame in kept])
    assert (kept[0].picture.size, kept[-1].picture.size) == ((640, 360), (320, 180))
    assert steps[before - 1] == pytest.approx(silence_s, abs=0.5)
    np.testing.assert_allclose(np.delete(steps, before - 1), 0.04, atol=1e-3)
    np.testing.assert_allclose([f.time_s for f in decoded], [f.time_s for f in kept], atol=1e-4)


def test_lost_packets_are_counted_and_cost_few_frames(clip, tmp_path):
    port = free_port()
    with receiving(f"rtp://127.0.0.1:{port}", tmp_path) as (feed, decoded), lossy_link(port, 0.05) as lossy:
        with sending(clip, f"rtp://127.0.0.1:{lossy}", loops=3) as sender:
            sender.wait()
        time.sleep(0.2)
    assert feed.losses["lost_packets"] > 3
    assert 75 < len(recorded(tmp_path)) <= 90
    assert recorded(tmp_path)[-1].time_s == pytest.approx(89 / 25, abs=0.1)
    sent = list(Recording([clip]).frames())
    undamaged = [frame for frame in decoded if not frame.damaged]
    assert 0 < len(undamaged) < len(decoded)
    for frame in undamaged:
        assert np.array_equal(frame.picture.rgb(), sent[round(frame.time_s * 25) % 30].picture.rgb())


def test_recording_does_not_wait_for_the_analysis_and_survives_a_kill(clip, tmp_path):
    url = f"rtp://127.0.0.1:{free_port()}"
    before = set(psutil.Process().children())
    with receiving(url, tmp_path, decode=False):
        (process,) = (p for p in set(psutil.Process().children()) - before if "spawn_main" in " ".join(p.cmdline()))
        with sending(clip, url, loops=2) as sender:
            sender.wait()
        time.sleep(0.1)
        process.kill()
    assert len(recorded(tmp_path)) == 60


def test_a_recorder_that_dies_is_replaced_on_the_same_clock(clip, tmp_path):
    url = f"rtp://127.0.0.1:{free_port()}"
    before = set(psutil.Process().children())
    with receiving(url, tmp_path) as (feed, _):
        (process,) = (p for p in set(psutil.Process().children()) - before if "spawn_main" in " ".join(p.cmdline()))
        with sending(clip, url, loops=30):
            wait_for(lambda: feed.frames_received > 10)
            process.kill()
            wait_for(lambda: feed.frames_received > 35)
    steps = np.diff([frame.time_s for frame in recorded(tmp_path)])
    assert (len(parts_in(tmp_path)), steps.min() > 0, steps.max() > 0.5) == (2, True, True)


def test_rtsp_waits_for_its_server(clip, tmp_path):
    server = shutil.which("mediamtx") or shutil.which("mediamtx", path=f"{sys.prefix}/mediamtx/bin")
    require(server, "mediamtx")
    port = free_port(socket.SOCK_STREAM)
    off = "".join(f"{name}: no\n" for name in ("rtmp", "hls", "webrtc", "srt"))
    config = tmp_path / "server.yml"
    config.write_text(
        f"logLevel: error\nrtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n{off}paths:\n  all_others:\n"
    )
    with receiving(f"rtsp://pilot:hunter2@127.0.0.1:{port}/reef", tmp_path) as (feed, _):
        assert "hunter2" not in wait_for(lambda: feed.state()["link_problem"]) + feed.state()["source"]
        with subprocess.Popen([server, config], cwd=tmp_path) as process:
            try:
                wait_for(lambda: "404" in feed.state()["link_problem"])
                with sending(clip, f"rtsp://127.0.0.1:{port}/reef", loops=30):
                    wait_for(lambda: feed.frames_received > 30)
            finally:
                process.kill()
    sent = {frame.picture.rgb().tobytes() for frame in Recording([clip]).frames()}
    assert all(frame.picture.rgb().tobytes() in sent for frame in recorded(tmp_path))
    np.testing.assert_allclose(np.diff([frame.time_s for frame in recorded(tmp_path)]), 0.04, atol=2e-3)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt"),
    [
        ("a.avi", "mjpeg", "yuvj422p"),
        ("a.nut", "rawvideo", "yuyv422"),
        ("a.mp4", "libx265", "yuv420p"),
        ("a.avi", "mpeg4", "yuv420p"),
    ],
)
def test_what_capture_devices_give_is_recorded_without_re_encoding(frames, tmp_path, name, codec, pix_fmt):
    clip = encode(tmp_path / name, [rgb[::2, ::2] for rgb in frames[:8]], codec=codec, pix_fmt=pix_fmt, options={})
    with receiving(str(clip), tmp_path) as (_, decoded):
        wait_for(lambda: len(decoded) == 8, 10)
    assert same_pixels(recorded(tmp_path), list(Recording([clip]).frames()))
    assert same_pixels(recorded(tmp_path), decoded)


def test_a_port_that_the_pilot_holds_is_never_shared(tmp_path):
    with socket.socket(type=socket.SOCK_DGRAM) as pilot:
        pilot.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        pilot.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="second stream"):
            LiveFeed(Address.parse(f"udp://127.0.0.1:{pilot.getsockname()[1]}"), tmp_path)
