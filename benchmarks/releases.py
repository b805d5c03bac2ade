"""The last commit beside another: python releases.py COMMIT. Compares their outputs and their times.

Outputs are compared on one core, where the 3D stage is repeatable. Times are taken on all cores, in alternation.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import zarr
from common import CLIPS, REAL, ROOT, TRANSECTS, show

REPEATS = 3
COMPARED_FILES = ("*.csv", "*.geojson", "*.svg", "model/*.csv", "model/*.tif", "model/*.ply", "model/*.glb")


def transect_arguments(clip):
    mask = TRANSECTS / "masks" / clip / "00000.png"
    return ["run", TRANSECTS / f"{clip}.mp4", "--mask", mask, "--nav", TRANSECTS / f"{clip}.nav.csv"]


CASES = {"demo": ["demo"], **{clip: transect_arguments(clip) for clip in CLIPS}, "real": ["run", REAL]}


def install(source, target):
    """Builds a wheel and unpacks it, so that the two sides differ in nothing but their code."""
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", target, source], check=True)
    return target


def run(package, arguments, out, one_core=False):
    """Runs a command with the installed package, into a new folder. Gives its seconds."""
    shutil.rmtree(out, ignore_errors=True)
    pin = (lambda: os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})) if one_core else None
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "streamvos", *arguments, "--out", out],
        env=os.environ | {"PYTHONPATH": str(package)},
        cwd=package,
        preexec_fn=pin,
        capture_output=True,
        check=True,
    )
    return time.perf_counter() - start


def differences(old, new):
    """Names each array, summary key and file of the old results that the new ones do not have the same."""
    old, new = (next(folder.rglob("summary.json")).parent for folder in (old, new))
    new_arrays = zarr.open_group(new / "masks.zarr", mode="r")
    for name, array in zarr.open_group(old / "masks.zarr", mode="r").arrays():
        if array[:].tobytes() != new_arrays[name][:].tobytes():
            yield name
    old_summary, new_summary = (json.loads((folder / "summary.json").read_bytes()) for folder in (old, new))
    for key in old_summary.keys() - {"timings_s", "provenance"}:
        if old_summary[key] != new_summary[key]:
            yield key
    for pattern in COMPARED_FILES:
        for path in old.glob(pattern):
            if path.read_bytes() != (new / path.relative_to(old)).read_bytes():
                yield path.name


def main(commit):
    with tempfile.TemporaryDirectory() as scratch:
        scratch = Path(scratch)
        packages = {}
        for side, revision in (("old", commit), ("new", "HEAD")):
            subprocess.run(["git", "clone", "-q", ROOT, scratch / f"{side}-source"], check=True)
            sha = subprocess.check_output(["git", "rev-parse", revision], cwd=ROOT, text=True).strip()
            subprocess.run(["git", "checkout", "-q", sha], cwd=scratch / f"{side}-source", check=True)
            packages[side] = install(scratch / f"{side}-source", scratch / f"{side}-package")

        for name, arguments in CASES.items():
            for side, package in packages.items():
                run(package, arguments, scratch / side, one_core=True)
            changed = list(differences(scratch / "old", scratch / "new"))
            show(f"{name}: outputs that differ {' '.join(changed)}", len(changed), "<=", 0)

            seconds = {side: [] for side in packages}
            for _ in range(REPEATS):
                for side, package in packages.items():
                    seconds[side].append(run(package, arguments, scratch / side))
            old_s, new_s = (np.median(times) for times in seconds.values())
            show(f"{name}: time over that of {commit}, {new_s:.1f} s and {old_s:.1f} s", new_s / old_s, "<=", 1.05)


if __name__ == "__main__":
    main(sys.argv[1])
