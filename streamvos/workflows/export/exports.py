"""Results in the forms that other tools read."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from PIL import Image

from recon.sparse.keyframe_selection import select_keyframes
from streamvos.config.settings import with_config
from streamvos.core.classes import CORAL, NOT_SEABED, coral_ids
from streamvos.core.errors import InputError
from streamvos.core.progress import Progress, no_progress
from streamvos.core.threads import parallel_map, prefetch
from streamvos.core.types import Array
from streamvos.formats.class_list import write_class_list
from streamvos.formats.masks.mask_image import write_mask
from streamvos.pipeline.build_model import masked_frames
from streamvos.report.overlay import overlay
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.source import reopen_source
from streamvos.video.encoding import write_video
from streamvos.workflows.export.point_frames import Sampling, export_points

_VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv")
_PHOTOS_A_SECOND = 5


def _overlay(store: MaskStore, out: Path, progress: Progress) -> None:
    recording, time_s = reopen_source(store), store.series.time_s
    if out.resolve() in (path.resolve() for path in recording.paths):
        raise InputError(f"{out}: is the survey's own video. Choose another --out.")

    def drawn() -> Iterator[tuple[float, Array]]:
        with closing(recording.frames()) as frames:
            for row, frame in enumerate(frames):
                at_s = row / _PHOTOS_A_SECOND if recording.photos else time_s[row] - time_s[0]
                yield at_s, overlay(frame.picture.rgb(recording.square_size), store.labels(frame.index))
                progress("Drawing the overlay", row + 1, len(time_s))

    out.parent.mkdir(parents=True, exist_ok=True)
    with closing(prefetch(drawn(), 4)) as pictures:
        write_video(out, pictures, recording.square_size, recording.frame_rate or _PHOTOS_A_SECOND, rough=True)


def _davis(store: MaskStore, folder: Path, progress: Progress) -> None:
    names = store.attributes.source.frame_names or [f"{frame:05d}" for frame in store.frames]
    folder.mkdir(parents=True, exist_ok=True)
    if store.attributes.classes != list(CORAL):  # or whatever reads these would take every class for coral
        write_class_list(folder, store.attributes.classes)

    def write(row: int) -> None:
        write_mask(folder / f"{names[row]}.png", store.mask(store.frames[row]))

    with closing(parallel_map(write, range(len(names)))) as written:
        for done, _ in enumerate(written, 1):
            progress("Writing masks", done, len(names))


def _photogrammetry(store: MaskStore, out: Path, mask_name: str, coral_only: bool, progress: Progress) -> None:
    """Both tools ignore what is black."""
    recording, size = reopen_source(store), store.size
    shift = with_config(store.attributes.settings, None).recon.keyframe_shift
    for name in ("images", "masks"):
        (out / name).mkdir(parents=True, exist_ok=True)
    for keyframe in select_keyframes(masked_frames(recording, store, progress), size, shift):
        stem = f"{keyframe.shot.frame:06d}"
        Image.fromarray(keyframe.shot.picture.rgb(size)).save(out / "images" / f"{stem}.jpg", quality=95)
        kept = (
            np.isin(keyframe.labels, coral_ids(store.attributes.classes))
            if coral_only
            else keyframe.labels != NOT_SEABED
        )
        Image.fromarray(kept * np.uint8(255)).save(out / "masks" / mask_name.format(stem), compress_level=1)


def export(
    path: Path,
    kind: str,
    out: Path,
    coral_only: bool = False,
    overwrite: bool = False,
    sampling: Sampling = Sampling(),  # noqa: B008 (it is frozen)
    progress: Progress = no_progress,
) -> Path:
    """Returns the file or folder that was written."""
    store = MaskStore.open(ResultsFolder(path).store)
    store.require_complete()
    if kind == "overlay" and out.suffix.lower() not in _VIDEO_SUFFIXES:
        raise InputError(f"{out}: is not a video's name. End it in {' or '.join(_VIDEO_SUFFIXES)}.")
    target = out / store.attributes.source.name if kind == "davis" else out
    if kind in ("coralnet", "cpce"):
        export_points(store, out, kind, sampling, progress)
        return out
    written = [target] if kind in ("overlay", "davis") else [out / "images", out / "masks"]
    if not overwrite and any(place.is_file() or (place.is_dir() and any(place.iterdir())) for place in written):
        raise InputError(f"{target}: already holds an export. Choose another --out, or pass --overwrite.")
    if kind == "overlay":
        _overlay(store, target, progress)
    elif kind == "davis":
        _davis(store, target, progress)
    else:
        _photogrammetry(store, target, {"colmap": "{}.jpg.png", "metashape": "{}_mask.png"}[kind], coral_only, progress)
    return target
