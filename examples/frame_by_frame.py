"""Feeds the propagator as vehicle software would: python frame_by_frame.py survey.mp4"""

import sys

import av

import streamvos

final = 0
with av.open(sys.argv[1]) as video, streamvos.Propagator(preset="fast") as propagator:
    for frame in video.decode(video=0):
        step = propagator.push(frame.to_ndarray(format="rgb24"))
        now = step.provisional
        if now.frame % 25 == 0 and now.seabed.any():
            print(f"Frame {now.frame}: {(now.mask > 0).sum() / now.seabed.sum():.0%} coral")
        final += len(step.final)
    final += len(propagator.finish())
print(f"{final} final masks")
