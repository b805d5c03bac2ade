"""Asks pip whether the package installs on other systems from wheels alone. It installs nothing.

Name some of SYSTEMS on the command line to try only those.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from common import ROOT, show


class System(NamedTuple):
    """A kind of computer, as wheels' tags and requirements' markers name it."""

    platforms: list[str]
    sys_platform: str
    platform_system: str
    platform_machine: str
    should_install: bool = True


def manylinux(machine, newest_glibc):
    """Lists the tags that a Linux takes. pip works out the older tags only for macOS."""
    return [*(f"manylinux_2_{minor}_{machine}" for minor in range(newest_glibc, 16, -1)), f"manylinux2014_{machine}"]


SYSTEMS = {
    "windows": System(["win_amd64"], "win32", "Windows", "AMD64"),
    "macos-14-arm": System(["macosx_14_0_arm64"], "darwin", "Darwin", "arm64"),
    "ubuntu-22.04-arm": System(manylinux("aarch64", 35), "linux", "Linux", "aarch64"),
    "ubuntu-20.04-arm": System(manylinux("aarch64", 31), "linux", "Linux", "aarch64"),
    "ubuntu-22.04": System(manylinux("x86_64", 35), "linux", "Linux", "x86_64"),
    "ubuntu-20.04": System(manylinux("x86_64", 31), "linux", "Linux", "x86_64", should_install=False),
    "macos-13-arm": System(["macosx_13_0_arm64"], "darwin", "Darwin", "arm64", should_install=False),
    "macos-15-intel": System(["macosx_15_0_x86_64"], "darwin", "Darwin", "x86_64", should_install=False),
    "windows-arm": System(["win_arm64"], "win32", "Windows", "ARM64", should_install=False),
}

# --platform chooses the wheels, but pip still holds the requirements' markers against the computer that it runs on.
PIP_ELSEWHERE = """
import json, runpy, sys
from pip._vendor.packaging import markers
environment = markers.default_environment() | json.loads(sys.argv.pop(1))
markers.default_environment = lambda: dict(environment)
runpy.run_module("pip", run_name="__main__")
"""


def resolve(wheel, system):
    """Gives the names of the packages that pip would install on a system, and its errors."""
    markers = {name: getattr(system, name) for name in ("sys_platform", "platform_system", "platform_machine")}
    markers["os_name"] = "nt" if system.sys_platform == "win32" else "posix"
    pip = [sys.executable, "-c", PIP_ELSEWHERE, json.dumps(markers)]
    options = ["--dry-run", "--quiet", "--report=-", "--only-binary=:all:", "--use-feature=fast-deps"]
    options += [f"--target={wheel.parent}", *(f"--platform={platform}" for platform in system.platforms)]
    outcome = subprocess.run([*pip, "install", *options, wheel], capture_output=True, text=True)
    if outcome.returncode:
        return [], [line for line in outcome.stderr.splitlines() if line.startswith("ERROR")]
    return [package["metadata"]["name"] for package in json.loads(outcome.stdout)["install"]], []


def main():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, ROOT], check=True)
        (wheel,) = Path(folder).glob("*.whl")
        for name in sys.argv[1:] or SYSTEMS:
            system = SYSTEMS[name]
            packages, errors = resolve(wheel, system)
            target = (">=", 1) if system.should_install else ()
            show(f"{name}: packages resolved, {'with' if 'pycolmap' in packages else 'no'} 3D", len(packages), *target)
            for error in errors[-1:]:
                print(f"  {error}")


if __name__ == "__main__":
    main()
