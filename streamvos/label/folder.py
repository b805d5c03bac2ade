"""A video's labels on disk: the ordinary mask folder that `run` picks up."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from recon.files import whole
from recon.pictures import Array, resize_labels
from streamvos.classes import MaskClass
from streamvos.errors import InputError
from streamvos.formats.class_list import FILE_NAME, write_class_list
from streamvos.formats.mask_image import read_mask_image, write_mask
from streamvos.formats.user_masks import MASK_FOLDER, UserMasks, mask_files, masks_beside
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")


def save_labels(path: Path, labels: Array | None) -> None:
    if labels is None:
        path.unlink(missing_ok=True)
        return
    with whole(path, durable=True) as partial:
        write_mask(partial, labels)


def translated(labels: Array, source: Sequence[MaskClass], target: Sequence[MaskClass]) -> Array:
    """Classes keep their names. Other coral becomes the first class of coral, and the rest background."""
    by_name, first_coral = {c.name: c.id for c in target}, next((c.id for c in target if c.coral), 0)
    ids = np.zeros(256, np.uint8)
    ids[[c.id for c in source]] = [by_name.get(c.name, first_coral * c.coral) for c in source]
    return ids[labels]


class LabelFolder:
    def __init__(
        self, recording: Recording, path: Path | None, default_classes: Sequence[MaskClass], insist: bool = False
    ) -> None:
        """Nothing is written until the first edit. Earlier masks keep their classes unless `insist` adds some."""
        video = recording.paths[0].absolute()
        self.path = path or video.with_name(video.stem + MASK_FOLDER)
        if self.path.is_file() or self.path.resolve() == video.resolve():
            raise InputError(f"{self.path}: cannot hold the masks. Pass a folder of their own to --out.")
        self._recording = recording
        found = self.path if path else masks_beside(video)
        holds = found and found.exists() and (mask_files(found) or (found / FILE_NAME).exists())
        self._masks = self._read(found if holds else None)
        self.classes = tuple(self._masks.classes if self._masks.mark_anything or self._masks.named else default_classes)
        if insist:
            known = [c.name for c in self.classes] if self._masks.named else []
            if len(default_classes) < len(self.classes) or [c.name for c in default_classes[: len(known)]] != known:
                raise InputError(
                    f"{found}: was labelled with other classes. Leave out --classes, or choose a new --out."
                )
            self.classes = tuple(default_classes)
        self.frames = set(self._masks)
        self._adopted = False

    def _read(self, path: Path | None) -> UserMasks:
        return UserMasks(path, self._recording.size, self._recording.frame_names, self._recording.square_size)

    def name_of(self, frame: int) -> str:
        photos = self._recording.photos
        return f"{photos[frame].stem}.png" if photos else f"{frame:05d}.png"

    def _file(self, frame: int) -> Path:
        return self.path / self.name_of(frame)

    def _adopt(self) -> None:
        """Masks from elsewhere are rewritten in the one form that edits are saved in. The originals are kept."""
        if self._adopted:
            return
        self.path.mkdir(parents=True, exist_ok=True)
        ours = (self.path / FILE_NAME).exists() and all(self._masks.sources[f] == self._file(f) for f in self._masks)
        if self._masks and not ours:
            (originals := self.path / "originals").mkdir(exist_ok=True)
            files = [file for file in self._masks.files if file.name != FILE_NAME]
            for file in (file for file in files if not (originals / file.name).exists()):
                with whole(originals / file.name, durable=True) as partial:
                    partial.write_bytes(file.read_bytes())
            for frame, labels in self._masks.items():
                save_labels(self._file(frame), labels)
            for file in set(files) - {self._file(frame) for frame in self._masks}:
                file.unlink()
            log.info("The earlier masks are now in %s, and as they were in %s.", self.path, originals)
        write_class_list(self.path, self.classes)
        self._adopted = True

    def labels(self, frame: int) -> Array | None:
        if frame not in self.frames:
            return None
        if not self._adopted:
            return self._masks[frame]
        return resize_labels(read_mask_image(self._file(frame)).values, self._recording.size)

    def save(self, frame: int, labels: Array | None) -> None:
        self._adopt()
        save_labels(self._file(frame), labels)
        self.frames = self.frames - {frame} if labels is None else self.frames | {frame}

    def set_classes(self, classes: Sequence[MaskClass]) -> None:
        self._adopt()
        write_class_list(self.path, classes)
        self.classes = tuple(classes)
