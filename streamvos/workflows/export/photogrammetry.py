"""Keyframes with their masks, for COLMAP and Metashape."""

from pathlib import Path

import numpy as np
from PIL import Image

from recon.sparse.keyframe_selection import select_keyframes
from streamvos.config.settings import Settings
from streamvos.core.classes import NOT_SEABED, coral_ids
from streamvos.core.progress import Progress
from streamvos.pipeline.build_model import masked_frames
from streamvos.store.file_groups import DIGIT, FileGroup
from streamvos.store.input_files import reopen_source
from streamvos.store.reader import MaskStore
from streamvos.workflows.export.destination import exporting

_MASK_NAMES = {"colmap": "masks/{}.jpg.png", "metashape": "masks/{}_mask.png"}
_STEMS = (DIGIT * 6, DIGIT * 7)
_FILES = FileGroup(
    "keyframes", tuple(name.format(stem) for name in ("images/{}.jpg", *_MASK_NAMES.values()) for stem in _STEMS)
)


def export_keyframes(
    store: MaskStore, out: Path, tool: str, coral_only: bool, overwrite: bool, progress: Progress
) -> Path:
    """Writes images/ and masks/ as the tool names them. Both tools ignore what is black. Returns `out`."""
    recording = reopen_source(store)
    shift = Settings.model_validate(store.attributes.settings).recon.keyframe_shift
    coral = coral_ids(store.attributes.classes)
    with exporting(store, out, _FILES, overwrite) as staging:
        for name in ("images", "masks"):
            (staging / name).mkdir()
        for keyframe in select_keyframes(masked_frames(recording, store, progress), store.size, shift):
            stem = f"{keyframe.source.frame:06d}"
            Image.fromarray(keyframe.source.picture.rgb(store.size)).save(
                staging / "images" / f"{stem}.jpg", quality=95
            )
            used = np.isin(keyframe.labels, coral) if coral_only else keyframe.labels != NOT_SEABED
            mask = np.where(used, np.uint8(255), np.uint8(0))
            Image.fromarray(mask).save(staging / _MASK_NAMES[tool].format(stem), compress_level=1)
    return out
