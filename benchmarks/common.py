"""Paths, and the table of figures against targets that every benchmark prints."""

import operator
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from streamvos.evaluation.j_and_f import score_mask
from streamvos.formats.masks.mask_image import read_mask_image

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("STREAMVOS_DATA", ROOT.parent / "shared" / "data"))
WORK = ROOT / "benchmarks" / "work"
TRANSECTS = DATA / "transects"
CLIPS = ("clear-a", "clear-b", "rough-a", "rough-b")
REAL = DATA / "real" / "reef_clip.mp4"

WORK.mkdir(exist_ok=True)
_RELATIONS = {">=": operator.ge, "<=": operator.le}


def show(name, value, relation=None, target=None):
    verdict = (
        ""
        if relation is None
        else f"{relation} {target:<8.4g} {'met' if _RELATIONS[relation](value, target) else 'MISSED'}"
    )
    print(f"{name:66} {value:9.4g}  {verdict}", flush=True)


def truth(clip, frame):
    return read_mask_image(TRANSECTS / "masks" / clip / f"{frame:05d}.png").values > 0


def j_and_f(clip, mask_of, frames):
    scores = [score_mask(mask_of(frame) > 0, truth(clip, frame)) for frame in frames]
    return np.mean([(score.j_pct + score.f_pct) / 2 for score in scores])


def streamvos(*arguments):
    """Runs the command as a user would. Gives its seconds and its peak memory in GB."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "streamvos", *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise RuntimeError(process.stderr.read().decode())
    return time.perf_counter() - start, peak / 1e9
