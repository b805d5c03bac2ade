"""Keyframes with their masks, for COLMAP and Metashape."""

import glob
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from recon.sparse.keyframe_selection import MaskedFrame, select_keyframes
from streamvos.config.settings import Settings
from streamvos.core.classes import NOT_SEABED, coral_ids
from streamvos.core.images import Picture, resize_labels
from streamvos.core.progress import Progress
from streamvos.core.types import Array
from streamvos.ecology.photo_survey import survey_layout
from streamvos.pipeline.build_model import masked_frames
from streamvos.store.file_groups import DIGIT, FileGroup
from streamvos.store.input_files import reopen_source
from streamvos.store.reader import MaskStore
from streamvos.video.photos import open_image, upright_size
from streamvos.video.recording import Recording
from streamvos.workflows.export.destination import exporting, require_distinct_stems

_MASK_NAMES = {"colmap": "masks/{name}.png", "metashape": "masks/{stem}_mask.png"}
_FILE_NAMES = ("images/{name}", *_MASK_NAMES.values())
_FRAME_PATTERNS = (f"{DIGIT * 6}.jpg", f"{DIGIT * 7}.jpg")


def _file_names(images: Sequence[str]) -> tuple[str, ...]:
    return tuple(file.format(name=image, stem=Path(image).stem) for file in _FILE_NAMES for image in images)


def _chosen_frames(store: MaskStore, recording: Recording, progress: Progress) -> Iterator[tuple[MaskedFrame, Array]]:
    """Yields the keyframes with their labels. Where the motion tells of no track, that is every photo."""
    frames = masked_frames(recording, store, progress)
    if survey_layout(store, model=None) != "transect":
        return ((frame, store.labels(frame.frame)) for frame in frames)
    shift = Settings.model_validate(store.attributes.settings).recon.keyframe_shift
    return ((keyframe.source, keyframe.labels) for keyframe in select_keyframes(frames, store.size, shift))


def _write_photo(photo: Path, picture: Picture, destination: Path) -> None:
    """Copies a photo with its EXIF, which has the lens. One that EXIF turns is saved upright, as its mask is."""
    with open_image(photo) as image:
        is_upright = image.getexif().get(ExifTags.Base.Orientation, 1) == 1
    if is_upright:
        shutil.copyfile(photo, destination)
    else:
        Image.fromarray(picture.rgb()).save(destination, quality=95)


def export_keyframes(
    store: MaskStore, out: Path, tool: str, coral_only: bool, overwrite: bool, progress: Progress
) -> Path:
    """Writes images/ and masks/ as the tool names them. Both tools ignore what is black. Returns `out`."""
    recording = reopen_source(store)
    photos = recording.photos
    require_distinct_stems(recording.frame_names, store)
    group = FileGroup("keyframes", _file_names([glob.escape(photo.name) for photo in photos] or _FRAME_PATTERNS))
    coral = coral_ids(store.attributes.classes)
    with exporting(store, out, group, overwrite) as staging:
        for name in ("images", "masks"):
            (staging / name).mkdir()
        for source, labels in _chosen_frames(store, recording, progress):
            if photos:
                image = staging / "images" / photos[source.frame].name
                _write_photo(photos[source.frame], source.picture, image)
                size = upright_size(photos[source.frame])
            else:
                image = staging / "images" / f"{source.frame:06d}.jpg"
                size = store.size
                Image.fromarray(source.picture.rgb(size)).save(image, quality=95)
            used = np.isin(labels, coral) if coral_only else labels != NOT_SEABED
            mask = resize_labels(np.where(used, np.uint8(255), np.uint8(0)), size)
            mask_name = _MASK_NAMES[tool].format(name=image.name, stem=image.stem)
            Image.fromarray(mask).save(staging / mask_name, compress_level=1)
    return out
