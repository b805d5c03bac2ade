"""`streamvos doctor`: is this computer ready for a trip with no internet?"""

import importlib.util
import platform
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from streamvos.core.child_process import call_in_child
from streamvos.core.digests import sha256
from streamvos.core.errors import describe_error
from streamvos.models.weight_files import DINO_B, FOLDER_VARIABLE, MOBILENET, SAM, HubModel, backbone_of, locate_model
from streamvos.store.file_groups import FileGroup
from streamvos.store.output_folder import OutputFolder

if TYPE_CHECKING:
    from streamvos.core.types import Array

Verdict = Literal["ok", "note", "FAILED"]
_Outcome = tuple[Verdict, str]
"""A check's verdict, and what it found."""

_DISTRIBUTION_OF_MODULE = {
    "av": "av",
    "torch": "torch",
    "cv2": "opencv-python-headless",
    "zarr": "zarr",
    "rasterio": "rasterio",
    "flask": "flask",
    "sklearn": "scikit-learn",
    "transformers": "transformers",
}
_3D_LIBRARIES = ("open3d", "pycolmap")
_GB_PER_HOUR = 10
"""A recording at 20 Mbit/s, and its masks."""
_MIN_FREE_GB = 1
_AMPLE_HOURS = 2
_MIN_LIVE_FRAMES_PER_S = 40
"""From a file. Below this, the live view of a 25 FPS stream starts to leave frames for later."""


@dataclass(frozen=True)
class Finding:
    """The outcome of one check."""

    subject: str
    verdict: Verdict
    text: str


def _check_library(module: str, distribution: str) -> _Outcome:
    try:
        if module == "pycolmap":  # it must not share a process with torch
            call_in_child("pycolmap:set_random_seed", 0)
        else:
            importlib.import_module(module)
    except (ImportError, OSError) as error:
        if "shared object" not in str(error):
            return "FAILED", f"{error}. pip install {distribution}"
        system_packages = (files("streamvos.configs") / "debian-packages.txt").read_text().split()
        return "FAILED", f"{error}. apt install {' '.join(system_packages)}"
    return "ok", version(distribution)


def _check_3d_library(name: str) -> _Outcome:
    if platform.machine() == "aarch64" and not importlib.util.find_spec(name):
        return "note", "not installed on Linux on Arm. Pass --no-3d, and make the 3D model on another computer"
    return _check_library(name, name)


def _check_video_formats() -> _Outcome:
    import av

    missing_codecs = {"h264", "hevc", "libx264"} - av.codecs_available
    missing_formats = {"rtsp", "mpegts"} - av.formats_available
    if missing := missing_codecs | missing_formats:
        return "FAILED", f"FFmpeg lacks {', '.join(sorted(missing))}"
    return "ok", "H.264, HEVC, RTSP and MPEG-TS"


def _check_device(name: str) -> _Outcome:
    import torch

    from streamvos.core.devices import choose_device, fast_dtype, has_fast_int8

    device = choose_device(name)
    precision = str(fast_dtype(device)).removeprefix("torch.")
    if has_fast_int8(device):
        precision += " and int8"
    if device.type == "cuda":
        gpu = torch.cuda.get_device_properties(device)
        return "ok", f"{gpu.name}, {gpu.total_memory / 1e9:.0f} GB, {precision}"
    if shutil.which("nvidia-smi") and name == "auto":
        text = "an NVIDIA driver is here, but torch cannot use it. Install a CUDA build of torch for this card"
        return "note", text
    return "ok", f"{device.type}, {torch.get_num_threads()} threads, {precision}"


def _check_disk(folder: Path) -> _Outcome:
    free_gb = shutil.disk_usage(folder).free / 1e9
    hours = free_gb / _GB_PER_HOUR
    text = f"{free_gb:.0f} GB free in {folder.absolute()}, or about {hours:.0f} hours of recording"
    if hours > _AMPLE_HOURS:
        return "ok", text
    if free_gb > _MIN_FREE_GB:
        return "note", text
    return "FAILED", text


def _check_weights(source: HubModel, copy_to: Path | None) -> _Outcome:
    folder = source.folder()
    if copy_to is None or (copy_to / source.repository).resolve() == folder.resolve():
        return "ok", "on this computer"
    target = copy_to / source.repository
    names = [name for name in (*source.optional, *source.files) if (folder / name).exists()]
    different = [
        name for name in names if not (target / name).is_file() or sha256(target / name) != sha256(folder / name)
    ]
    if different:
        with OutputFolder(target).replacing(FileGroup.of_names("weights", names), overwrite=True) as staging:
            for name in names:
                shutil.copyfile(folder / name, staging / name)
    return "ok", f"copied to {target}. Set {FOLDER_VARIABLE}={copy_to.absolute()} to use it"


def _check_model(name: str) -> _Outcome:
    from streamvos.models.model import Model

    return "ok", f"coral means {Model.load(name).card.coral_means}"


def _panning_frames() -> list[Array]:
    """Cuts 64 RGB frames of 1280x720 from a procedural reef, each a little further along than the last."""
    import cv2

    from streamvos.workflows.demo.synthetic_reef import make_reef

    seabed = cv2.resize(make_reef(3.0, seed=0).rgb, (2700, 720))
    lefts = [22 * frame for frame in range(64)]
    return [seabed[:, left : left + 1280].copy() for left in lefts]


def _measure_frames_per_s(frames: Sequence[Array], preset: str, device: str) -> float:
    from streamvos.segmentation.propagator import Propagator

    warm_up_frame, *timed_frames = frames
    with Propagator(preset=preset, device=device) as propagator:
        propagator.push(warm_up_frame)
        start = time.perf_counter()
        for frame in timed_frames:
            propagator.push(frame)
        propagator.finish()
        return len(timed_frames) / (time.perf_counter() - start)


def _check_speed(device: str) -> _Outcome:
    frames = _panning_frames()
    rates = {preset: _measure_frames_per_s(frames, preset, device) for preset in ("default", "live")}
    described = ", ".join(f"{rate:.0f} frames/s with the {preset} preset" for preset, rate in rates.items())
    text = f"{described}, at 1280x720"
    if rates["live"] < _MIN_LIVE_FRAMES_PER_S:
        return "note", f"{text}. Live masks may have to be finished afterwards"
    return "ok", text


def run_checks(models: Sequence[str], device: str, folder: Path, copy_to: Path | None) -> Iterator[Finding]:
    """Checks the libraries, device, disk, models and speed, and downloads any model that is not here yet.

    `models` are needed besides the built-in ones. `folder` is for the recordings, and `copy_to` gets the downloads.
    """
    locations = [locate_model(name) for name in models]
    hub_models = [location for location in locations if isinstance(location, HubModel)]
    backbones = [backbone_of(location).source for location in locations]
    checks: dict[str, Callable[[], _Outcome]] = {}
    for module, distribution in _DISTRIBUTION_OF_MODULE.items():
        checks[distribution] = partial(_check_library, module, distribution)
    for name in _3D_LIBRARIES:
        checks[name] = partial(_check_3d_library, name)
    checks["video formats"] = _check_video_formats
    checks["device"] = partial(_check_device, device)
    checks["disk"] = partial(_check_disk, folder)
    for source in (DINO_B, MOBILENET, SAM, *backbones, *hub_models):
        checks[source.repository] = partial(_check_weights, source, copy_to)
    for name in ("coral", "benthic", *models):
        checks[f"model {name}"] = partial(_check_model, name)
    checks["speed"] = partial(_check_speed, device)

    for subject, check in checks.items():
        try:
            verdict, text = check()
        except Exception as error:  # finding out what is broken is the job
            yield Finding(subject, "FAILED", describe_error(error))
        else:
            yield Finding(subject, verdict, text)
