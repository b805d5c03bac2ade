"""A real sender, FFmpeg's own muxers at the video's pace, as a process that can be killed.

python senders.py VIDEO URL [LOOPS]
"""

import random
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import av
from av.bitstream import BitStreamFilterContext

FORMATS = {"rtp": "rtp", "udp": "mpegts", "rtsp": "rtsp", "rtpts": "rtp_mpegts"}


def free_port(kind=socket.SOCK_DGRAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def sending(video, url, loops=1):
    with subprocess.Popen([sys.executable, __file__, str(video), url, str(loops)]) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def lossy_link(port, loss):
    """Gives a port that passes datagrams on to `port`, but for a share of them. The first frame gets through."""
    with socket.socket(type=socket.SOCK_DGRAM) as relay:
        relay.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_000_000)
        relay.bind(("127.0.0.1", 0))
        relay.settimeout(0.1)
        rng, done = random.Random(0), threading.Event()

        def forward():
            count = 0
            while not done.is_set():
                with suppress(TimeoutError):
                    data, count = relay.recv(65536), count + 1
                    if count < 100 or rng.random() >= loss:
                        relay.sendto(data, ("127.0.0.1", port))

        (thread := threading.Thread(target=forward)).start()
        try:
            yield relay.getsockname()[1]
        finally:
            done.set()
            thread.join()


def rtp_datagrams(video, packet_bytes=400):
    """What FFmpeg's RTP muxer makes of a video, with no control packets, for tests to deliver in their own way."""
    datagrams = []
    sink = SimpleNamespace(write=lambda data: datagrams.append(bytes(data)) or len(data))
    options = {"packetsize": str(packet_bytes), "rtpflags": "skip_rtcp", "strict": "experimental"}
    with av.open(video) as source, av.open(sink, "w", "rtp", container_options=options) as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in source.demux(source.streams.video[0]):
            if packet.size:
                packet.stream = stream
                output.mux(packet)
    return datagrams


def deliver(datagrams, port):
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        for datagram in datagrams:
            udp.sendto(datagram, ("127.0.0.1", port))


def send(video, url, loops):
    scheme, _, place = url.partition("://")
    # The control packets go to the same port, so that nothing is sent to one that the test does not own.
    targets = {
        "udp": f"{url}?pkt_size=1316",
        "rtsp": url,
        **dict.fromkeys(("rtp", "rtpts"), f"rtp://{place}?pkt_size=1200&rtcpport={place.split(':')[-1]}"),
    }
    options = {"rtsp_transport": "tcp"} if scheme == "rtsp" else {"flush_packets": "1"}
    with av.open(targets[scheme], "w", FORMATS[scheme], container_options=options) as output:
        stream, start, shift = None, None, 0
        for _ in range(loops):
            with av.open(video) as source:
                incoming = source.streams.video[0]
                annex_b = f"{incoming.codec_context.name}_mp4toannexb"
                inline = BitStreamFilterContext(annex_b, incoming)
                if stream is None:
                    stream = output.add_stream_from_template(incoming)
                    inline = BitStreamFilterContext(annex_b, incoming, stream)
                for packet in (part for whole in source.demux(incoming) if whole.size for part in inline.filter(whole)):
                    packet.pts, packet.dts, packet.time_base = (
                        packet.pts + shift,
                        packet.dts + shift,
                        incoming.time_base,
                    )
                    due = float(packet.dts * incoming.time_base)
                    start = start or time.perf_counter() - due
                    time.sleep(max(0, start + due - time.perf_counter()))
                    packet.stream = stream
                    output.mux(packet)
                shift += incoming.duration


if __name__ == "__main__":
    send(sys.argv[1], sys.argv[2], int(sys.argv[3]))
