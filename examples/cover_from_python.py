"""Runs a survey and reads its results: python cover_from_python.py survey.mp4 results/"""

import sys

import streamvos

results = streamvos.run(sys.argv[1], out=sys.argv[2], no_3d=True)
print(f"Cover: {results.summary['cover_pct']}% by {results.summary['cover_basis']}")

richest = int(results.coverage["cover_pct"].idxmax())
print(f"Frame {richest} has the most coral: {(results.masks[richest] > 0).sum()} pixels")
