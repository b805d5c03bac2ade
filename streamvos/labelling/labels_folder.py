"""A video's labels on disk: the ordinary mask folder that `run` picks up."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from streamvos.core.atomic_files import atomic_write
from streamvos.core.classes import MaskClass
from streamvos.core.errors import InputError
from streamvos.core.images import resize_labels
from streamvos.core.types import Array
from streamvos.formats.class_list import CLASS_LIST_NAME, write_class_list
from streamvos.formats.masks.mask_image import read_mask_image, write_mask
from streamvos.formats.masks.user_masks import MASK_FOLDER_SUFFIX, UserMasks, find_sidecar_masks, mask_files
from streamvos.store.file_groups import DRAWN_LABELS, LABELS
from streamvos.store.output_folder import OutputFolder
from streamvos.video.photos import list_images
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")


def save_labels(path: Path, labels: Array | None) -> None:
    """Writes a mask durably, or removes it if there are no labels."""
    if labels is None:
        path.unlink(missing_ok=True)
        return
    with atomic_write(path, durable=True) as partial:
        write_mask(partial, labels)


class LabelsFolder:
    """The editor's masks. A file that the editor did not write is copied to originals/ before it is changed."""

    def __init__(
        self,
        recording: Recording,
        path: Path | None,
        default_classes: Sequence[MaskClass],
        require_classes: bool = False,
    ) -> None:
        """Nothing is written until the first edit. Earlier masks keep their classes, unless others are required."""
        video = recording.paths[0].absolute()
        self.path = path or video.with_name(video.stem + MASK_FOLDER_SUFFIX)
        if self.path.is_file() or self.path.resolve() == video.resolve():
            raise InputError(f"{self.path}: cannot hold the masks. Pass a folder of their own to --out.")
        self._recording = recording
        self._output = OutputFolder(self.path)
        self._masks = self._read_earlier(self.path if path else find_sidecar_masks(video))
        self._check_pictures_are_masks()
        self.classes = self._choose_classes(tuple(default_classes), require_classes)
        self.frames = set(self._masks)
        self._adopted = False

    def _read_earlier(self, path: Path | None) -> UserMasks:
        has_labels = path and path.exists() and (mask_files(path) or (path / CLASS_LIST_NAME).exists())
        recording = self._recording
        return UserMasks.for_recording(path if has_labels else None, recording)

    def _check_pictures_are_masks(self) -> None:
        """LabelMe keeps the frames beside its files, under the names that masks would get."""
        pictures = list_images(self.path) if self.path.is_dir() else []
        if others := set(pictures) - set(self._masks.files):
            raise InputError(f"{min(others)}: is not a mask, and lies where the masks go. Move the pictures out.")

    def _choose_classes(self, default: tuple[MaskClass, ...], required: bool) -> tuple[MaskClass, ...]:
        earlier = tuple(self._masks.classes) if self._masks.marks_anything or self._masks.has_class_names else default
        if not required:
            return earlier
        named = [mask_class.name for mask_class in earlier] if self._masks.has_class_names else []
        if len(default) < len(earlier) or [mask_class.name for mask_class in default[: len(named)]] != named:
            raise InputError(
                f"{self._masks.path}: was labelled with other classes. Leave out --classes, or choose a new --out."
            )
        return default

    def name_of(self, frame: int) -> str:
        """Gives the file name of a frame's mask."""
        photos = self._recording.photos
        return f"{photos[frame].stem}.png" if photos else f"{frame:05d}.png"

    def _is_own(self, file: Path) -> bool:
        return file.parent == self.path and self._output.owns(LABELS, file.name)

    def _keep_original(self, file: Path) -> None:
        if not file.exists() or self._is_own(file):
            return
        content = file.read_bytes()
        originals = self.path / "originals"
        originals.mkdir(parents=True, exist_ok=True)
        numbered = (originals / f"{file.stem}-{number}{file.suffix}" for number in itertools.count(2))
        names = itertools.chain([originals / file.name], numbered)
        copy = next(path for path in names if not path.exists() or path.read_bytes() == content)
        with atomic_write(copy, durable=True) as partial:
            partial.write_bytes(content)

    @contextmanager
    def _changing(self, name: str) -> Iterator[Path]:
        file = self.path / name
        self.path.mkdir(parents=True, exist_ok=True)
        self._keep_original(file)
        yield file
        if file.exists():
            self._output.record(LABELS, [name])

    def _write_classes(self, classes: Sequence[MaskClass]) -> None:
        with self._changing(CLASS_LIST_NAME):
            write_class_list(self.path, classes)

    def _adopt(self) -> None:
        """Rewrites masks from elsewhere in the one form that edits are saved in."""
        if self._adopted:
            return
        files = [file for file in self._masks.files if file.name != CLASS_LIST_NAME]
        if not all(map(self._is_own, files)):
            for file in files:
                self._keep_original(file)
            for frame, labels in self._masks.items():
                with self._changing(self.name_of(frame)) as file:
                    save_labels(file, labels)
            for file in set(files) - {self.path / self.name_of(frame) for frame in self._masks}:
                file.unlink()
            log.info("The earlier masks are now in %s, and as they were in %s.", self.path, self.path / "originals")
        self._write_classes(self.classes)
        self._adopted = True

    def labels(self, frame: int) -> Array | None:
        """Reads a frame's saved class ids, at the video's size."""
        if frame not in self.frames:
            return None
        if not self._adopted:
            return self._masks[frame]
        return resize_labels(read_mask_image(self.path / self.name_of(frame)).values, self._recording.size)

    def save(self, frame: int, labels: Array | None) -> None:
        """Saves a frame's labels, or removes them."""
        self._adopt()
        with self._changing(self.name_of(frame)) as file:
            save_labels(file, labels)
        if labels is not None:
            self._output.record(DRAWN_LABELS, [file.name])
        self.frames = self.frames - {frame} if labels is None else self.frames | {frame}

    def set_classes(self, classes: Sequence[MaskClass]) -> None:
        """Saves a new class list."""
        self._adopt()
        self._write_classes(classes)
        self.classes = tuple(classes)
