import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
import pytest
import torch
import zarr

from streamvos.config.settings import load_settings
from streamvos.config.survey import Survey
from streamvos.core.classes import CORAL, NOT_SEABED
from streamvos.core.json_records import write_record
from streamvos.ecology.audit import AuditFile
from streamvos.ecology.audit_population import Population
from streamvos.segmentation.flow_tracker import FlowTracker, estimate_seabed_motion
from streamvos.segmentation.frame_mask import FrameMask
from streamvos.segmentation.label_map import pack_classes
from streamvos.store.input_files import describe_source
from streamvos.store.provenance import Provenance, masks_provenance
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.schema import ModelDescription, StoreAttributes
from streamvos.store.writer import MaskWriter
from streamvos.trajectory.odometry import integrate_motion
from streamvos.video.recording import Recording


def attributes_for(recording, classes=CORAL):
    return StoreAttributes(
        streamvos_version="test",
        classes=list(classes),
        settings=load_settings().model_dump(mode="json"),
        survey=Survey(),
        model=ModelDescription(name="truth", method="the renderer", coral_means="rendered colonies", credit=""),
        source=describe_source(recording),
        provenance=Provenance(masks=masks_provenance({}, load_settings().segment)),
    )


def exact_mask(frame, labels, motion=(0, 0, 0), others=(), doubt=(0, 0)):
    """UNKNOWN in `labels` stands for what is not seabed."""
    is_coral = (labels > 0) & (labels != NOT_SEABED) & ~np.isin(labels, others)
    scores = np.stack([is_coral, labels != NOT_SEABED]) * np.uint8(255)
    return FrameMask(
        frame,
        labels.shape[::-1],
        motion,
        1.0,
        0.0,
        doubt,
        False,
        scores,
        pack_classes(labels * is_coral, labels * (labels != NOT_SEABED) * ~is_coral),
    )


def store_true_masks(video, labels_of, folder, classes=CORAL):
    """A results folder as if the recogniser were perfect, so that later stages can be tested for exact answers."""
    recording, tracker = Recording([video]), FlowTracker((320, 184), load_settings().segment)
    folder.mkdir(parents=True)
    with MaskWriter(ResultsFolder(folder), recording.size, attributes_for(recording, classes)) as writer:
        for frame in recording.frames():
            view = tracker.track(frame.index, frame.picture.rgb((320, 184)))
            motion = estimate_seabed_motion(view, np.ones((184, 320), bool))
            writer.append(frame.time_s, exact_mask(frame.index, labels_of(frame.index), motion))
    return folder


def true_cover_pct(dive):
    return 100 * (dive.reef.forms[dive.visible_cells()] > 0).mean()


def overlap(first, second):
    return ((first > 0) & (second > 0)).sum() / max(((first > 0) | (second > 0)).sum(), 1)


def encode(path, frames, rate=25, codec="libx264", pix_fmt="yuv420p", options=None, **context):
    """As a camera on a tether does unless `options` say otherwise: a keyframe every ten frames, and none reordered."""
    options = {"g": "10", "bf": "0", "preset": "veryfast"} if options is None else options
    with av.open(str(path), "w") as container:
        stream = None
        for rgb in frames:
            if stream is None:
                stream = container.add_stream(
                    codec, rate, options, width=rgb.shape[1], height=rgb.shape[0], pix_fmt=pix_fmt
                )
                for name, value in context.items():
                    setattr(stream.codec_context, name, value)
            colours = {"dst_colorspace": context.get("colorspace"), "dst_color_range": context.get("color_range")}
            container.mux(
                stream.encode(av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb)).reformat(format=pix_fmt, **colours))
            )
        container.mux(stream.encode())
    return path


def encode_hdr(path, frames, transfer, rate=25):
    """Puts SDR frames into 10-bit HEVC with "pq" or "hlg", by the display-light mapping of BT.2408."""
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]], np.float32)

    def signal(rgb):
        nits = 203 * (rgb / np.float32(255)) ** 2.4 @ to_bt2020.T
        if transfer == "pq":
            power = (nits / 10_000) ** 0.1593017578125
            return ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
        luma = nits @ np.float32([0.2627, 0.678, 0.0593]) / 1000
        scene = nits / 1000 * np.maximum(luma, 1e-9)[..., None] ** (-1 / 6)
        logarithmic = 0.17883277 * np.log(np.maximum(12 * scene, 1) - 0.28466892) + 0.55991073
        return np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithmic)

    options = {"preset": "ultrafast", "crf": "12", "x265-params": "log-level=none"}
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": {"pq": 16, "hlg": 18}[transfer]}
    with av.open(str(path), "w") as container:
        stream = None
        for rgb in frames:
            if stream is None:
                size = {"width": rgb.shape[1], "height": rgb.shape[0]}
                stream = container.add_stream("libx265", rate, options, pix_fmt="yuv420p10le", **size, **tags)
            frame = av.VideoFrame.from_ndarray((65535 * signal(rgb)).round().astype(np.uint16), "rgb48le")
            container.mux(stream.encode(frame.reformat(format="yuv420p10le", dst_colorspace="BT2020")))
        container.mux(stream.encode())
    return path


def wait_for(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


@contextmanager
def command(*arguments, **options):
    """The real command, in a process of its own."""
    argv = [sys.executable, "-m", "streamvos", *map(str, arguments)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def page_url(process):
    line = process.stdout.readline()
    assert "http://" in line
    return line.split()[-1]


SIZE = (640, 360)


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not here")


def odometry_for(down, frame_rate=25, has_seabed=True):
    """A frame rate of NaN stands for a folder of pictures."""
    rows = np.arange(len(down))
    motion = np.c_[0 * down, down, 0 * down]
    return integrate_motion(motion, (160, 90), np.full(len(rows), has_seabed), rows / frame_rate)


on_x86 = pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512"), reason="needs AVX2")


RUN = ("run", "day 1/survey.mp4", "--config", "quick.toml", "--nav", "logs/dive.csv")
"""The command that made the results of the `trip` fixture, but for --out and --no-3d."""


def snapshot(folder):
    """The content of each file that a user sees, and of the state of folders inside, but for locks."""
    names = (path.relative_to(folder) for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".lock")
    return {name.as_posix(): (folder / name).read_bytes() for name in names if not name.parts[0].startswith(".")}


def write_file(path, text="mine"):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    return Path(path)


def edit_series(folder, **arrays):
    """Overwrites a store's per-frame arrays on disk."""
    for name, values in arrays.items():
        array = zarr.open_array(Path(folder) / "masks.zarr" / name).with_config({"write_empty_chunks": True})
        array[:] = np.broadcast_to(values, array.shape)


def answer_audit(folder, count, answer_at, basis="travel"):
    """Writes a finished audit, and gives its points. An answer is a label, or the words for one."""
    labels = {"coral": 1, "other seabed": 0, "not seabed": 255}
    store = MaskStore.open(Path(folder) / "masks.zarr")
    round_ = Population.on_basis(store, basis).draw(count, np.random.default_rng(0))
    for point in round_.points:
        answer = answer_at(point)
        point.label = labels[answer] if isinstance(answer, str) else int(answer)
    write_record(AuditFile(rounds=[round_]), Path(folder) / "audit.json")
    return round_.points


def edit_attributes(folder, edit):
    """Changes a store's attributes as they lie on disk."""
    path = Path(folder) / "masks.zarr" / "zarr.json"
    stored = json.loads(path.read_bytes())
    edit(stored["attributes"])
    path.write_text(json.dumps(stored))
