"""What the benchmarks share: paths, the true masks, a timed command, and the table of figures against targets.

Importing this also puts the tests' helpers on the path.
"""

import operator
import os
import subprocess
import sys
import tempfile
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
CLIP_SIZE = (1280, 720)
CLIP_FRAME_RATE = 25
REAL = DATA / "real" / "reef_clip.mp4"

_RELATIONS = {">=": operator.ge, "<=": operator.le}

WORK.mkdir(exist_ok=True)
sys.path.append(str(ROOT / "tests" / "support"))


def show(name, value, relation=None, target=None):
    """Prints a figure and, given a relation of ">=" or "<=", whether it meets its target. None never does."""
    value = np.nan if value is None else value
    verdict = ""
    if relation is not None:
        is_met = _RELATIONS[relation](value, target)
        verdict = f"{relation} {target:<8.4g} {'met' if is_met else 'MISSED'}"
    print(f"{name:66} {value:9.4g}  {verdict}", flush=True)


def clip_video(clip):
    """Returns the path of a transect's video."""
    return TRANSECTS / f"{clip}.mp4"


def true_mask_path(clip, frame):
    """Returns the path of a frame's true coral mask."""
    return TRANSECTS / "masks" / clip / f"{frame:05d}.png"


def truth(clip, frame):
    """Reads a frame's true coral mask, as bool."""
    return read_mask_image(true_mask_path(clip, frame)).values > 0


def j_and_f(clip, mask_of, frames):
    """Computes the mean J&F of `mask_of(frame)` against the true masks, over these frames."""
    scores = [score_mask(mask_of(frame) > 0, truth(clip, frame)) for frame in frames]
    return np.mean([(score.j_pct + score.f_pct) / 2 for score in scores])


def streamvos(*arguments):
    """Runs the command as a user would. Returns its seconds and its peak memory in GB."""
    argv = [sys.executable, "-m", "streamvos", *map(str, arguments)]
    peak_bytes = 0
    with tempfile.TemporaryFile("w+") as errors:  # a pipe that nobody reads would fill, and stall the command
        start = time.perf_counter()
        process = psutil.Popen(argv, stdout=subprocess.DEVNULL, stderr=errors)
        while process.poll() is None:
            peak_bytes = max(peak_bytes, process.memory_info().rss)
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        if process.returncode:
            errors.seek(0)
            raise RuntimeError(errors.read())
    return seconds, peak_bytes / 1e9


def run_parts(*parts):
    """Calls the functions that the command line names, or all of them if it names none."""
    by_name = {part.__name__: part for part in parts}
    names = sys.argv[1:] or list(by_name)
    if unknown := set(names) - set(by_name):
        sys.exit(f"There is no part {min(unknown)}. Choose from {', '.join(by_name)}.")
    for name in names:
        by_name[name]()
