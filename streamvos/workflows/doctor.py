"""`streamvos doctor`: is this computer ready for a trip with no internet?"""

import importlib
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import Literal

from streamvos.core.atomic_files import atomic_write
from streamvos.core.errors import describe_error
from streamvos.models.weight_files import DINO, FOLDER_VARIABLE, MOBILENET, SAM, HubModel, locate_model

Verdict = Literal["ok", "note", "FAILED"]

_LIBRARIES = {
    "av": "av",
    "torch": "torch",
    "cv2": "opencv-python-headless",
    "zarr": "zarr",
    "open3d": "open3d",
    "pycolmap": "pycolmap",
    "rasterio": "rasterio",
    "flask": "flask",
    "sklearn": "scikit-learn",
    "transformers": "transformers",
}
_GB_AN_HOUR = 10
"""A recording at 20 Mbit/s, and its masks."""
_LIVE_RATE = 40
"""Frames a second from a file, below which the live view of a 25 FPS stream starts to leave frames for later."""


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Verdict
    text: str


def _library(module: str, distribution: str) -> tuple[Verdict, str]:
    try:
        importlib.import_module(module)
    except (ImportError, OSError) as error:
        packages = (files("streamvos.configs") / "debian-packages.txt").read_text().split()
        remedy = f"apt install {' '.join(packages)}" if "shared object" in str(error) else f"pip install {distribution}"
        return "FAILED", f"{error}. {remedy}"
    return "ok", version(distribution)


def _codecs() -> tuple[Verdict, str]:
    import av

    missing = {"h264", "hevc", "libx264"} - av.codecs_available | {"rtsp", "mpegts"} - av.formats_available
    return (
        ("FAILED", f"FFmpeg lacks {', '.join(sorted(missing))}") if missing else ("ok", "H.264, HEVC, RTSP and MPEG-TS")
    )


def _device(name: str) -> tuple[Verdict, str]:
    import torch

    from streamvos.core.devices import choose_device, fast_dtype, has_fast_int8

    device = choose_device(name)
    precision = str(fast_dtype(device)).removeprefix("torch.") + " and int8" * has_fast_int8(device)
    if device.type == "cuda":
        card = torch.cuda.get_device_properties(device)
        return "ok", f"{card.name}, {card.total_memory / 1e9:.0f} GB, {precision}"
    if shutil.which("nvidia-smi") and name == "auto":
        return (
            "note",
            "an NVIDIA driver is here, but torch cannot use it. Install torch's CUDA build; until then, the CPU",
        )
    return "ok", f"{device.type}, {torch.get_num_threads()} threads, {precision}"


def _disk(folder: Path) -> tuple[Verdict, str]:
    free_gb = shutil.disk_usage(folder).free / 1e9
    text = f"{free_gb:.0f} GB free in {folder.absolute()}, or about {free_gb / _GB_AN_HOUR:.0f} hours of recording"
    return "ok" if free_gb > 2 * _GB_AN_HOUR else "note" if free_gb > 1 else "FAILED", text


def _weights(source: HubModel, copy_to: Path | None) -> tuple[Verdict, str]:
    folder = source.folder()
    if copy_to and (target := copy_to / source.repository).resolve() != folder.resolve():
        target.mkdir(parents=True, exist_ok=True)
        for name in (name for name in (*source.optional, *source.files) if (folder / name).exists()):
            with atomic_write(target / name) as partial_file:
                shutil.copyfile(folder / name, partial_file)
        return "ok", f"copied to {target}. Set {FOLDER_VARIABLE}={copy_to.absolute()} to use it"
    return "ok", "on this computer"


def _model(name: str) -> tuple[Verdict, str]:
    from streamvos.models.model import Model

    return "ok", f"coral means {Model.load(name).card.coral_means}"


def _speed(device: str) -> tuple[Verdict, str]:
    import cv2

    from streamvos.segmentation.propagator import Propagator
    from streamvos.workflows.demo.reef import make_reef

    seabed, rates = cv2.resize(make_reef(3.0, seed=0).rgb, (2700, 720)), {}
    frames = [seabed[:, 22 * step :][:, :1280].copy() for step in range(64)]
    for preset in ("default", "live"):
        propagator = Propagator(preset=preset, device=device)
        propagator.push(frames[0])
        start = time.perf_counter()
        for frame in frames[1:]:
            propagator.push(frame)
        propagator.finish()
        rates[preset] = (len(frames) - 1) / (time.perf_counter() - start)
    text = (
        ", ".join(f"{rate:.0f} frames/s with the {preset} preset" for preset, rate in rates.items()) + ", at 1280x720"
    )
    return (
        ("ok", text)
        if rates["live"] >= _LIVE_RATE
        else ("note", f"{text}. Live masks may have to be finished afterwards")
    )


def examine(models: Sequence[str], device: str, folder: Path, copy_to: Path | None) -> Iterator[Finding]:
    """Downloads whatever is not here yet."""
    hub = [place for place in map(locate_model, models) if isinstance(place, HubModel)]
    checks: dict[str, Callable[[], tuple[Verdict, str]]] = {
        **{name: partial(_library, module, name) for module, name in _LIBRARIES.items()},
        "video formats": _codecs,
        "device": partial(_device, device),
        "disk": partial(_disk, folder),
        **{source.repository: partial(_weights, source, copy_to) for source in (DINO, MOBILENET, SAM, *hub)},
        **{f"model {name}": partial(_model, name) for name in ("coral", "benthic", *models)},
        "speed": partial(_speed, device),
    }
    for subject, check in checks.items():
        try:
            yield Finding(subject, *check())
        except Exception as error:  # finding out what is broken is the job
            yield Finding(subject, "FAILED", describe_error(error))
