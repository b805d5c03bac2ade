"""A video's labels on disk: the ordinary mask folder that `run` picks up."""

import itertools
import logging
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, StringConstraints

from streamvos.core.atomic_files import atomic_write
from streamvos.core.classes import MaskClass
from streamvos.core.digests import files_digest, text_digest
from streamvos.core.errors import InputError
from streamvos.core.images import resize_labels
from streamvos.core.json_records import read_record, write_record
from streamvos.core.types import Array
from streamvos.formats.annotations.json_files import list_annotation_files
from streamvos.formats.class_list import CLASS_LIST_NAME, ClassList
from streamvos.formats.masks.mask_image import read_mask_image, write_mask
from streamvos.formats.masks.user_masks import (
    MASK_FILE_SUFFIX,
    MASK_FOLDER_SUFFIX,
    UserMasks,
    index_by_frame,
    mask_files,
)
from streamvos.labelling.class_edits import ClassDocument, ClassRemoval, renumber
from streamvos.labelling.history import LabelFile
from streamvos.labelling.originals import ORIGINALS, has_copy, keep_copies
from streamvos.store.file_groups import DRAWN_LABELS, LABELS
from streamvos.store.output_folder import STATE_FOLDER, OutputFolder
from streamvos.video.photos import list_images
from streamvos.video.recording import Recording

log = logging.getLogger("streamvos")
Colour = Annotated[str, StringConstraints(pattern="^#[0-9a-f]{6}$")]
_RECORD_NAME = f"{STATE_FOLDER}/editor.json"
_LOCK_WAIT_S = 60


class EditorRecord(BaseModel):
    """What only the editor needs to know about a folder's classes."""

    format_version: Literal[1] = 1
    colours: dict[int, Colour] = {}
    """By class id, where the user chose one."""
    removals: list[ClassRemoval] = []
    """In order. Undo steps from before one are renumbered by it."""


@dataclass(frozen=True)
class FolderContents:
    """What the folder holds at one moment."""

    revision: str
    """Changes with any file."""
    classes: tuple[MaskClass, ...]
    stamps: Mapping[int, str]
    """By labelled frame, in order: a fingerprint of its mask."""
    record: EditorRecord
    earlier: UserMasks | None
    """The masks as `run` reads them, until they are all in the one form that edits are saved in."""


def save_labels(path: Path, labels: Array | None) -> None:
    """Writes a mask durably, or removes it if there are no labels."""
    if labels is None:
        path.unlink(missing_ok=True)
        return
    with atomic_write(path, durable=True) as partial_file:
        write_mask(partial_file, labels)


def _holds_labels(folder: Path) -> bool:
    return folder.is_dir() and (bool(mask_files(folder)) or (folder / CLASS_LIST_NAME).exists())


def _names(classes: Sequence[MaskClass]) -> list[str]:
    return [mask_class.name for mask_class in classes]


class LabelsFolder:
    """The editor's masks and classes, read from the disk whenever that has changed, so that commands can share them.

    Nothing is written until the first edit. A file that the editor did not write is copied to originals/ before it is
    changed. Each change is one step that a kill cannot leave half done.
    """

    def __init__(
        self,
        recording: Recording,
        path: Path | None,
        default_classes: Sequence[MaskClass],
        require_classes: bool = False,
    ) -> None:
        """Checks every mask. Earlier masks keep their classes, unless others are required."""
        video = recording.paths[0].absolute()
        self.path = path.absolute() if path else video.with_name(video.stem + MASK_FOLDER_SUFFIX)
        if self.path.is_file() or self.path.resolve() == video.resolve():
            raise InputError(f"{self.path}: cannot hold the masks. Leave out --out, or give it a folder of their own.")
        self._recording = recording
        self._single_mask = None if path else video.with_name(video.stem + MASK_FILE_SUFFIX)
        self._output = OutputFolder(self.path)
        self._default_classes = tuple(default_classes)
        self._require_classes = require_classes
        self._lock = threading.RLock()
        self._is_editing = False
        self._output.recover()
        self._contents = self._read_as_run_does(self._revision())

    def name_of(self, frame: int) -> str:
        """Gives the file name of a frame's mask."""
        photos = self._recording.photos
        return f"{photos[frame].stem}.png" if photos else f"{frame:05d}.png"

    def contents(self) -> FolderContents:
        """Gives what the folder holds now."""
        with self._lock:
            self._output.recover()
            revision = self._revision()
            if revision != self._contents.revision:
                self._contents = self._read_own(revision) or self._read_as_run_does(revision)
            return self._contents

    @property
    def classes(self) -> tuple[MaskClass, ...]:
        """The classes as they are now."""
        return self.contents().classes

    def labels(self, frame: int) -> Array | None:
        """Reads a frame's saved class ids, at the video's size."""
        with self._lock:
            contents = self.contents()
            if frame not in contents.stamps:
                return None
            if contents.earlier is not None:
                return contents.earlier[frame]
            return resize_labels(read_mask_image(self.path / self.name_of(frame)).values, self._recording.size)

    def label_file(self, frame: int) -> LabelFile:
        """Gives the means to read and change one frame's label, with its history."""
        history = self._output.scratch("history") / Path(self.name_of(frame)).stem
        read = partial(self.labels, frame)
        return LabelFile(read, partial(self.save, frame), history, lambda: self.contents().record.removals)

    def _revision(self) -> str:
        watched = [*self.path.glob("[!.]*"), *self.path.glob(f"{STATE_FOLDER}/*.json"), self._single_mask]
        stamps = []
        for path in sorted(filter(None, watched)):
            with suppress(FileNotFoundError):
                status = path.stat()
                stamps.append((path.name, status.st_mtime_ns, status.st_size, status.st_ino))
        return text_digest(repr(stamps))

    def _read_record(self) -> EditorRecord:
        remedy = "Upgrade streamvos or, if it is damaged, delete its folder."
        return read_record(EditorRecord, self.path / _RECORD_NAME, remedy) or EditorRecord()

    def _read_own(self, revision: str) -> FolderContents | None:
        """Reads a folder that is all the editor's own, without decoding any mask. None for any other."""
        if not (self.path / CLASS_LIST_NAME).exists() or (self._single_mask and self._single_mask.exists()):
            return None
        files = mask_files(self.path)
        if not {CLASS_LIST_NAME, *(file.name for file in files)} <= set(self._output.owned(LABELS)):
            return None
        frames = index_by_frame(files, self._recording.frame_names)
        if any(file != self.path / self.name_of(frame) for frame, file in frames.items()):
            return None
        stamps = {frame: files_digest([self.path / self.name_of(frame)]) for frame in frames}
        classes = ClassList.load(self.path / CLASS_LIST_NAME).classes
        return FolderContents(revision, classes, stamps, self._read_record(), earlier=None)

    def _find_earlier_masks(self) -> Path | None:
        """Finds the labels to start from: the folder's, the one mask beside the video, or outlines among the photos."""
        single_mask = self._single_mask if self._single_mask and self._single_mask.exists() else None
        if _holds_labels(self.path):
            if single_mask and not has_copy(single_mask, self.path / ORIGINALS):
                raise InputError(f"{single_mask}: lies beside {self.path.name}, and both hold labels. Move one away.")
            return self.path
        photos = self._recording.paths[0]
        return single_mask or (photos if photos.is_dir() and list_annotation_files(photos) else None)

    def _read_as_run_does(self, revision: str) -> FolderContents:
        masks = UserMasks.for_recording(self._find_earlier_masks(), self._recording)
        sources = masks.sources.items()
        stamps = {frame: files_digest([file]) if isinstance(file, Path) else revision for frame, file in sources}
        return FolderContents(revision, self._choose_classes(masks), stamps, self._read_record(), masks)

    def _choose_classes(self, masks: UserMasks) -> tuple[MaskClass, ...]:
        default = self._default_classes
        earlier = tuple(masks.classes) if masks.marks_anything or masks.has_class_names else default
        named = _names(earlier) if masks.has_class_names else []
        if not self._require_classes or named[: len(default)] == _names(default):
            return earlier
        if len(default) < len(earlier) or _names(default)[: len(named)] != named:
            raise InputError(
                f"{masks.path}: was labelled with other classes. Leave out --classes, or choose a new --out."
            )
        return default

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Keeps other threads and other commands from changing the folder. It may be entered again from within."""
        with self._lock:
            if self._is_editing:
                yield
                return
            with self._output.locked("editor", _LOCK_WAIT_S):
                self._is_editing = True
                try:
                    yield
                finally:
                    self._is_editing = False

    def class_document(self) -> ClassDocument:
        """Reads the class list, with all else that its file says."""
        contents = self.contents()
        files = [self.path / CLASS_LIST_NAME] if contents.earlier is None else contents.earlier.files
        return ClassDocument.of(contents.classes, next((file for file in files if file.name == CLASS_LIST_NAME), None))

    def _publish(self, staging: Path, drawn: Collection[str] = (), stale: Collection[str] = ()) -> None:
        staged = [path.relative_to(staging).as_posix() for path in sorted(staging.rglob("*")) if path.is_file()]
        self._output.take_over(staging, {LABELS: staged, DRAWN_LABELS: drawn}, stale)

    def _adopt(self) -> None:
        """Rewrites masks from elsewhere in the one form that edits are saved in, with the meaning that they had.

        Pictures that are not masks, such as the frames among LabelMe's files, would be taken for masks from now on. So
        they too end up in originals/.
        """
        masks = self.contents().earlier
        if masks is None:
            return
        owned = {self.path / name for name in self._output.owned(LABELS)}
        names = {frame: self.name_of(frame) for frame in masks}
        kept = {self.path / name for frame, name in names.items() if masks.sources[frame] == self.path / name} & owned
        in_folder = {file for file in (*masks.files, *list_images(self.path)) if file.parent == self.path}
        beside = [self._single_mask] if self._single_mask and self._single_mask.exists() else []
        originals = sorted(in_folder - kept - (owned & {self.path / CLASS_LIST_NAME})) + beside
        keep_copies(originals, self.path / ORIGINALS)
        with self._output.staging("editor") as staging:
            self.class_document().write(staging / CLASS_LIST_NAME)
            for frame, name in names.items():
                if self.path / name not in kept:
                    save_labels(staging / name, masks[frame])
            self._publish(staging, stale={file.name for file in in_folder} - {CLASS_LIST_NAME, *names.values()})
        for file in beside:
            file.unlink()
        self._require_classes = False
        if originals:
            log.info("The earlier masks are now in %s, and as they were in %s.", self.path, self.path / ORIGINALS)

    @contextmanager
    def _changing(self) -> Iterator[Path]:
        """Gives a staging folder for a change to files that are by now all the editor's own."""
        with self.editing():
            self._adopt()
            with self._output.staging("editor") as staging:
                (staging / STATE_FOLDER).mkdir()
                yield staging

    def save(self, frame: int, labels: Array | None) -> None:
        """Saves a frame's labels, or removes them."""
        name = self.name_of(frame)
        with self._changing() as staging:
            if labels is None:
                self._publish(staging, stale=[name])
            else:
                save_labels(staging / name, labels)
                self._publish(staging, drawn=[name])

    def set_classes(self, document: ClassDocument) -> None:
        """Saves a class list in which every class has kept its id."""
        with self._changing() as staging:
            document.write(staging / CLASS_LIST_NAME)
            self._publish(staging)

    def set_colour(self, class_id: int, colour: str) -> None:
        """Saves the colour in which the editor draws a class."""
        with self._changing() as staging:
            record = self.contents().record
            colours = {**record.colours, class_id: colour}
            write_record(EditorRecord(colours=colours, removals=record.removals), staging / _RECORD_NAME)
            self._publish(staging)

    def remove_class(self, removal: ClassRemoval, colours: Sequence[str]) -> None:
        """Removes a class from the list and from every mask. The others keep their `colours`, which are in id order.

        Undo does not bring a class back, so the masks that held it are first copied to originals/, with the list.
        """
        with self._changing() as staging:
            self.class_document().without(removal).write(staging / CLASS_LIST_NAME)
            contents = self.contents()
            with_class = []
            for frame in contents.stamps:
                labels = self.labels(frame)
                assert labels is not None
                save_labels(staging / self.name_of(frame), renumber(labels, [removal]))
                if (labels == removal.class_id).any():
                    with_class.append(self.path / self.name_of(frame))
            if with_class:
                folders = (self.path / ORIGINALS / f"removed-class-{number}" for number in itertools.count(1))
                keep_copies([*with_class, self.path / CLASS_LIST_NAME], next(f for f in folders if not f.exists()))
            remaining = [colour for class_id, colour in enumerate(colours, 1) if class_id != removal.class_id]
            record = EditorRecord(colours=dict(enumerate(remaining, 1)), removals=[*contents.record.removals, removal])
            write_record(record, staging / _RECORD_NAME)
            self._publish(staging, drawn=self._output.owned(DRAWN_LABELS))
