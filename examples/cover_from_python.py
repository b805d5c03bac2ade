"""Runs a survey and reads its results: python cover_from_python.py survey.mp4 results/"""

import sys

import streamvos

results = streamvos.run(sys.argv[1], out=sys.argv[2], no_3d=True)
summary = results.summary
print(f"95% interval of the cover by {summary['cover_basis']}, with model error: {summary['cover_ci95_pct']}")
if summary["cover_pct"] is None:
    print("There is no figure. `streamvos audit` gives one.")
else:
    print(f"Cover: {summary['cover_pct']}%")

richest = int(results.coverage["cover_pct"].idxmax())
print(f"Frame {richest} has the most coral in its mask: {(results.masks[richest] > 0).sum()} pixels")
