"""The masks that a user gives for a recording: where they are, which frames they label, and their classes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from streamvos.core.classes import UNLABELLED
from streamvos.core.errors import InputError
from streamvos.core.images import resize_labels, same_aspect
from streamvos.core.types import Array, Size
from streamvos.formats.annotations.json_files import list_annotation_files, read_annotations
from streamvos.formats.class_list import CLASS_LIST_NAME, ClassList
from streamvos.formats.masks.mask_set import MaskSet, MaskSource, source_path
from streamvos.video.photos import list_images, upright_size
from streamvos.video.recording import Recording

MASK_FILE_SUFFIX = ".mask.png"
MASK_FOLDER_SUFFIX = ".masks"


def find_sidecar_masks(video: Path) -> Path | None:
    """Finds NAME.mask.png or NAME.masks beside a video."""
    candidates = (video.with_name(video.stem + suffix) for suffix in (MASK_FILE_SUFFIX, MASK_FOLDER_SUFFIX))
    found = [path for path in candidates if path.exists()]
    if len(found) > 1:
        raise InputError(f"{video}: both {found[0].name} and {found[1].name} lie beside it. Choose one with --mask.")
    return found[0] if found else None


def frame_number_in(stem: str) -> int | None:
    """Finds the last number in a file's stem."""
    numbers = re.findall(r"\d+", stem)
    return int(numbers[-1]) if numbers else None


def index_by_frame(sources: Iterable[MaskSource], frame_names: Sequence[str] = ()) -> dict[int, MaskSource]:
    """Keys masks by frame, in order, by the number in each one's name.

    For a folder of frames, whose stems are `frame_names`, a mask belongs to the frame with its name or its number.
    """
    frame_by_name = {name: frame for frame, name in enumerate(frame_names)}
    frame_by_number = {frame_number_in(name): frame for name, frame in frame_by_name.items()}

    def frame_of(stem: str) -> int | None:
        if stem in frame_by_name:
            return frame_by_name[stem]
        number = frame_number_in(stem)
        return frame_by_number.get(number) if frame_names and number is not None else number

    masks: dict[int, MaskSource] = {}
    for source in sources:
        path = source_path(source)
        frame = frame_of(path.stem)
        if frame is None:
            example = frame_names[0] if frame_names else "00120"
            raise InputError(f"{path}: its name matches no frame. Name each mask after its frame, like {example}.png.")
        if frame in masks:
            raise InputError(f"{path}: labels the same frame as {source_path(masks[frame]).name}. Remove one of them.")
        masks[frame] = source
    return dict(sorted(masks.items()))


def mask_files(path: Path) -> list[Path]:
    """Lists the files of one mask or of a folder of them."""
    if not path.is_dir():
        return [path]
    # LabelMe saves beside the frames themselves, so where there is JSON, the images are not masks.
    return list_annotation_files(path) or list_images(path)


def read_sources(files: Iterable[Path]) -> list[MaskSource]:
    """Expands each JSON file into its annotations. Images are not opened yet."""
    sources: list[MaskSource] = []
    for file in files:
        sources += read_annotations(file) if file.suffix.lower() == ".json" else [file]
    return sources


def as_partial(labels: Array) -> Array:
    """Makes what a mask leaves unmarked UNLABELLED."""
    return np.where(labels == 0, np.uint8(UNLABELLED), labels)


class UserMasks(Mapping[int, Array]):
    """Maps frame numbers to uint8 class ids at the video's size. All are checked at once, then read again on demand."""

    def __init__(
        self,
        path: Path | None,
        size: Size | None,
        photos: Sequence[Path] = (),
        square_size: Size | None = None,
        single_mask_frame: int = 0,
        max_files: int | None = None,
    ) -> None:
        """Opens a mask, which is for `single_mask_frame`, or a folder of them, of which `max_files` are read."""
        self.path = path
        self.files = mask_files(path)[:max_files] if path else []
        sources = read_sources(self.files)
        if path and not path.is_dir() and len(sources) == 1:
            self.sources = {single_mask_frame: sources[0]}
        else:
            self.sources = index_by_frame(sources, [photo.stem for photo in photos])

        class_list = None
        if path and (class_list_path := _find_class_list(path)):
            class_list = ClassList.load(class_list_path)
            self.files.append(class_list_path)
        elif path and not sources:
            raise InputError(f"{path}: holds no masks. Add some, named by frame number, like 00120.png.")

        self._mask_set = MaskSet(list(self.sources.values()), path or Path(), class_list)
        self._mask_set.show_classes()
        self.classes = self._mask_set.classes
        self.has_class_names = self._mask_set.has_class_names
        self.marks_anything = self._mask_set.marks_anything
        self._mask_sizes = dict(zip(self.sources, self._mask_set.sizes, strict=True))
        self._photos = photos
        if size:
            self.set_video_size(size, square_size)

    @classmethod
    def for_recording(
        cls, path: Path | None, recording: Recording, single_mask_frame: int = 0, max_files: int | None = None
    ) -> Self:
        """Opens the masks of a video, or of photos, each of which may have a shape of its own."""
        return cls(path, recording.size, recording.photos, recording.square_size, single_mask_frame, max_files)

    def set_video_size(self, size: Size, square_size: Size | None = None) -> None:
        """Sets the video's size, once it is known. A mask may have its shape as stored, or with square pixels."""
        self.size = size
        for frame, mask_size in self._mask_sizes.items():
            shapes = [upright_size(self._photos[frame]), size] if self._photos else [size, square_size or size]
            if mask_size and not any(same_aspect(mask_size, shape) for shape in shapes):
                raise InputError(
                    f"{source_path(self.sources[frame])}: the mask is {mask_size[0]}x{mask_size[1]} and the "
                    f"{'photo' if self._photos else 'video'} {shapes[0][0]}x{shapes[0][1]}, a different aspect ratio. "
                    "Draw the mask on a whole, upright frame."
                )

    def __getitem__(self, frame: int) -> Array:
        return resize_labels(self._mask_set.labels(self.sources[frame], self.size), self.size)

    def __contains__(self, frame: object) -> bool:
        return frame in self.sources

    def __iter__(self) -> Iterator[int]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)


def _find_class_list(masks: Path) -> Path | None:
    """Finds the class list of a folder of masks, of a file of outlines, or of a mask out of a sidecar folder."""
    is_listed = masks.is_dir() or masks.suffix.lower() == ".json" or masks.parent.name.endswith(MASK_FOLDER_SUFFIX)
    if not is_listed:
        return None
    path = (masks if masks.is_dir() else masks.parent) / CLASS_LIST_NAME
    return path if path.is_file() else None
