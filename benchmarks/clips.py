"""Inputs that the benchmarks make from the data, once."""

import sys
from fractions import Fraction

import av
from common import ROOT, TRANSECTS, WORK

from streamvos.video.recording import Recording

sys.path.append(str(ROOT / "tests"))
from helpers import encode

CAMERA = {"g": "25", "bf": "0", "preset": "veryfast", "crf": "20"}


def kept(name, make):
    path = WORK / "clips" / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        make(partial := path.with_name(f"partial-{name}"))
        partial.rename(path)
    return path


def as_a_camera_sends(clip, there_and_back=False):
    """A keyframe a second, and no frames out of order."""

    def make(path):
        pictures = [frame.picture for frame in Recording([TRANSECTS / f"{clip}.mp4"]).frames()]
        order = pictures + pictures[::-1] * there_and_back
        encode(path, (picture.rgb() for picture in order), options=CAMERA, colorspace=1)

    return kept(f"{clip}{'-and-back' * there_and_back}.mp4", make)


def looped(video, seconds):
    def make(path):
        with av.open(str(path), "w") as output, av.open(str(video)) as source:
            incoming = source.streams.video[0]
            stream, length = output.add_stream_from_template(incoming), incoming.duration
            packets = [(bytes(p), p.pts, p.dts, p.is_keyframe) for p in source.demux(incoming) if p.size]
            for index in range(int(seconds * incoming.average_rate)):
                turn, (data, pts, dts, key) = index // len(packets), packets[index % len(packets)]
                packet = av.Packet(data)
                packet.pts, packet.dts, packet.is_keyframe = pts + turn * length, dts + turn * length, key
                packet.stream, packet.time_base = stream, Fraction(incoming.time_base)
                output.mux(packet)

    return kept(f"{video.stem}-{seconds}s.mp4", make)
