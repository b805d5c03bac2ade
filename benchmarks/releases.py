"""The last commit beside another: python releases.py COMMIT [REPEATS]. Compares their times and their outputs.

Times are taken on all cores, in alternation. Outputs are compared on one core each, where the 3D stage is repeatable.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import zarr
from common import CLIPS, REAL, ROOT, TRANSECTS, show

COMPARED_FILES = ("*.csv", "*.geojson", "*.svg", "model/*.csv", "model/*.tif", "model/*.ply", "model/*.glb")


def transect_arguments(clip):
    mask = TRANSECTS / "masks" / clip / "00000.png"
    return ["run", TRANSECTS / f"{clip}.mp4", "--mask", mask, "--nav", TRANSECTS / f"{clip}.nav.csv"]


CASES = {"demo": ["demo"], **{clip: transect_arguments(clip) for clip in CLIPS}, "real": ["run", REAL]}


def install(source, target):
    """Builds a wheel and unpacks it, so that the two sides differ in nothing but their code."""
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", target, source], check=True)
    return target


def run(package, arguments, out, core=None):
    """Runs a command with the installed package, into a new folder. Gives its seconds."""
    shutil.rmtree(out, ignore_errors=True)
    pinning = [] if core is None else ["taskset", "--cpu-list", str(core)]
    start = time.perf_counter()
    subprocess.run(
        [*pinning, sys.executable, "-m", "streamvos", *arguments, "--out", out],
        env=os.environ | {"PYTHONPATH": str(package)},
        cwd=package,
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


def compare_times(packages, scratch, repeats):
    for package in packages.values():
        run(package, CASES["demo"], scratch / "warm-up")
    totals = np.zeros(2)
    for name, arguments in CASES.items():
        seconds = [[run(packages[side], arguments, scratch / side) for side in packages] for _ in range(repeats)]
        old_s, new_s = np.median(seconds, 0)
        totals += old_s, new_s
        show(f"{name}: {new_s:.1f} s over the other commit's {old_s:.1f} s", new_s / old_s)
    show("All of them: time over the other commit's", totals[1] / totals[0])


def compare_outputs(packages, scratch):
    cores = sorted(os.sched_getaffinity(0))
    for name, arguments in CASES.items():
        with ThreadPoolExecutor() as pool:
            runs = [
                pool.submit(run, packages[side], arguments, scratch / side, core)
                for side, core in zip(packages, (cores[0], cores[-1]), strict=True)
            ]
        for finished in runs:
            finished.result()
        changed = list(differences(scratch / "old", scratch / "new"))
        show(f"{name}: outputs that differ {' '.join(changed)}", len(changed))


def main(commit, repeats=3):
    with tempfile.TemporaryDirectory() as scratch:
        scratch = Path(scratch)
        packages = {}
        for side, revision in (("old", commit), ("new", "HEAD")):
            subprocess.run(["git", "clone", "-q", ROOT, scratch / f"{side}-source"], check=True)
            sha = subprocess.check_output(["git", "rev-parse", revision], cwd=ROOT, text=True).strip()
            subprocess.run(["git", "checkout", "-q", sha], cwd=scratch / f"{side}-source", check=True)
            packages[side] = install(scratch / f"{side}-source", scratch / f"{side}-package")
        compare_times(packages, scratch, int(repeats))
        compare_outputs(packages, scratch)


if __name__ == "__main__":
    main(*sys.argv[1:])
