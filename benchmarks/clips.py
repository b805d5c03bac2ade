"""Videos that the benchmarks make from the data, once."""

from fractions import Fraction

import av
from common import WORK, clip_video
from helpers import encode

from streamvos.video.recording import Recording

CAMERA = {"g": "25", "bf": "0", "preset": "veryfast", "crf": "20"}
"""x264's options for a camera on a tether: an I-frame a second, and no B-frames."""
BT709 = 1
"""FFmpeg's number for that colour space."""


def kept(name, make):
    """Returns the path of a cached video. If it is missing, `make(path)` first writes it."""
    path = WORK / "clips" / name
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        partial = path.with_name(f"partial-{name}")
        make(partial)
        partial.rename(path)
    return path


def clip_pictures(clip):
    """Decodes all of a transect's frames."""
    return [frame.picture for frame in Recording([clip_video(clip)]).frames()]


def as_a_camera_sends(clip, there_and_back=False):
    """Encodes a transect with the CAMERA's options. With `there_and_back` it then plays in reverse, so it can loop."""

    def make(path):
        pictures = clip_pictures(clip)
        if there_and_back:
            pictures += pictures[::-1]
        encode(path, (picture.rgb() for picture in pictures), options=CAMERA, colorspace=BT709)

    return kept(f"{clip}-and-back.mp4" if there_and_back else f"{clip}.mp4", make)


def looped(video, seconds):
    """Repeats a video until it lasts this long, by remuxing its packets."""

    def make(path):
        with av.open(str(path), "w") as output, av.open(str(video)) as source:
            incoming = source.streams.video[0]
            outgoing = output.add_stream_from_template(incoming)
            originals = [packet for packet in source.demux(incoming) if packet.size]
            for index in range(int(seconds * incoming.average_rate)):
                loop, position = divmod(index, len(originals))
                original = originals[position]
                packet = av.Packet(bytes(original))
                packet.pts = original.pts + loop * incoming.duration
                packet.dts = original.dts + loop * incoming.duration
                packet.is_keyframe = original.is_keyframe
                packet.stream = outgoing
                packet.time_base = Fraction(incoming.time_base)
                output.mux(packet)

    return kept(f"{video.stem}-{seconds}s.mp4", make)
