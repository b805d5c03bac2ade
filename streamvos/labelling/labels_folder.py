"""A video's labels on disk: the ordinary mask folder that `run` picks up."""

import logging
from collections.abc import Sequence
from pathlib import Path

from streamvos.core.atomic_files import atomic_write
from streamvos.core.classes import MaskClass
from streamvos.core.errors import InputError
from streamvos.core.images import resize_labels
from streamvos.core.types import Array
from streamvos.formats.class_list import CLASS_LIST_NAME, write_class_list
from streamvos.formats.masks.mask_image import read_mask_image, write_mask
from streamvos.formats.masks.user_masks import MASK_FOLDER, UserMasks, find_sidecar_masks, mask_files
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")


def save_labels(path: Path, labels: Array | None) -> None:
    if labels is None:
        path.unlink(missing_ok=True)
        return
    with atomic_write(path, durable=True) as partial:
        write_mask(partial, labels)


class LabelsFolder:
    def __init__(
        self, recording: Recording, path: Path | None, default_classes: Sequence[MaskClass], insist: bool = False
    ) -> None:
        """Nothing is written until the first edit. Earlier masks keep their classes unless `insist` adds some."""
        video = recording.paths[0].absolute()
        self.path = path or video.with_name(video.stem + MASK_FOLDER)
        if self.path.is_file() or self.path.resolve() == video.resolve():
            raise InputError(f"{self.path}: cannot hold the masks. Pass a folder of their own to --out.")
        self._recording = recording
        found = self.path if path else find_sidecar_masks(video)
        holds = found and found.exists() and (mask_files(found) or (found / CLASS_LIST_NAME).exists())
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
        ours = (self.path / CLASS_LIST_NAME).exists() and all(
            self._masks.sources[f] == self._file(f) for f in self._masks
        )
        if self._masks and not ours:
            (originals := self.path / "originals").mkdir(exist_ok=True)
            files = [file for file in self._masks.files if file.name != CLASS_LIST_NAME]
            for file in (file for file in files if not (originals / file.name).exists()):
                with atomic_write(originals / file.name, durable=True) as partial:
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
