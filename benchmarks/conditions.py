"""The same seabed, filmed or stored in other ways, with no mask: python conditions.py [CLIP...]

A transect is its first 4 s at 640x360, and the real clip is every third frame at that size.
"""

import sys
from itertools import islice

import numpy as np
from clips import kept
from common import CLIPS, REAL, WORK, clip_video, show, truth
from helpers import encode, encode_hdr
from token_cache import cache_tokens

import streamvos
from streamvos.video.recording import Recording

SIZE = (640, 360)
TRANSECT_FRAMES = 100
GOOD = {"crf": "18", "preset": "veryfast"}
STARVED = {"b": "200k", "maxrate": "200k", "bufsize": "200k", "preset": "veryfast"}


def scaled(frames, gains):
    """Multiplies each channel by its gain."""
    return [np.rint(rgb * np.float32(gains)).astype(np.uint8) for rgb in frames]


def with_bars(frames):
    """Pads the frames to 4:3 with black."""
    return [np.pad(rgb, ((60, 60), (0, 0), (0, 0))) for rgb in frames]


CONDITIONS = {
    "as it is": lambda path, frames, rate: encode(path, frames, rate, options=GOOD),
    "blue cast": lambda path, frames, rate: encode(path, scaled(frames, (0.2, 0.65, 1)), rate, options=GOOD),
    "dim": lambda path, frames, rate: encode(path, scaled(frames, 0.3), rate, options=GOOD),
    "black bars": lambda path, frames, rate: encode(path, with_bars(frames), rate, options=GOOD),
    "PQ": lambda path, frames, rate: encode_hdr(path, frames, "pq", rate),
    "HLG": lambda path, frames, rate: encode_hdr(path, frames, "hlg", rate),
    "200 kbps": lambda path, frames, rate: encode(path, frames, rate, options=STARVED),
    "reversed": lambda path, frames, rate: encode(path, frames[::-1], rate, options=GOOD),
    "mirrored": lambda path, frames, rate: encode(path, [rgb[:, ::-1] for rgb in frames], rate, options=GOOD),
}


def altered(clip, condition):
    """Gives the path of a clip under a condition, making it the first time."""

    def make(path):
        if clip == "real":
            frames, rate = islice(Recording([REAL]).frames(), 0, None, 3), 10
        else:
            frames, rate = islice(Recording([clip_video(clip)]).frames(), TRANSECT_FRAMES), 25
        CONDITIONS[condition](path, [frame.picture.rgb(SIZE) for frame in frames], rate)

    return kept(f"{clip}-{condition.replace(' ', '-')}.mp4", make)


def main(clips):
    cache_tokens()
    for clip in clips:
        plain_pct = None
        for condition in CONDITIONS:
            summary = streamvos.run(altered(clip, condition), out=WORK / "altered", no_3d=True, overwrite=True).summary
            reading_pct = summary["cover_by_travel_pct"]
            plain_pct = reading_pct if plain_pct is None else plain_pct
            low, high = summary["cover_ci95_pct"]
            title = f"{clip}, {condition}: {reading_pct:.1f} in {low:.1f} to {high:.1f}"
            show(f"{title}, a change of", abs(reading_pct - plain_pct), "<=", 1.5 if clip == "real" else 3)
            wanted = [plain_pct]
            if clip != "real":
                wanted.append(100 * np.mean([truth(clip, frame).mean() for frame in range(0, TRANSECT_FRAMES, 10)]))
            held = " and ".join(f"{pct:.1f}" for pct in wanted)
            show(f"    its interval holds {held}", low <= min(wanted) and max(wanted) <= high, ">=", 1)


if __name__ == "__main__":
    main(sys.argv[1:] or [*CLIPS, "real"])
