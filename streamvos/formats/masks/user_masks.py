"""The masks that a user gives for a recording: where they are, which frames they label, and their classes."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.core.images import resize_labels, same_aspect
from streamvos.core.types import Array, Size
from streamvos.formats.annotations.outlines import outline_files, read_annotations
from streamvos.formats.class_list import CLASS_LIST_NAME, ClassList
from streamvos.formats.masks.mask_set import MaskSet, MaskSource, source_path
from streamvos.video.photos import list_images

FIRST_MASK, MASK_FOLDER = ".mask.png", ".masks"


def find_sidecar_masks(video: Path) -> Path | None:
    candidates = (video.with_name(video.stem + suffix) for suffix in (FIRST_MASK, MASK_FOLDER))
    found = [path for path in candidates if path.exists()]
    if len(found) > 1:
        raise InputError(f"{video}: both {found[0].name} and {found[1].name} lie beside it. Choose one with --mask.")
    return found[0] if found else None


def frame_number_in(name: str) -> int | None:
    """The last number in a file's stem."""
    numbers = re.findall(r"\d+", name)
    return int(numbers[-1]) if numbers else None


def index_by_frame(sources: Iterable[MaskSource], frame_names: Sequence[str] = ()) -> dict[int, MaskSource]:
    """For a folder of frames, a mask belongs to the frame with its name or its number."""
    by_name = {name: index for index, name in enumerate(frame_names)}
    by_number = {frame_number_in(name): index for name, index in by_name.items()}
    masks: dict[int, MaskSource] = {}
    for source in sources:
        path = source_path(source)
        number = frame_number_in(path.stem)
        if frame_names:
            number = by_name.get(path.stem, None if number is None else by_number.get(number))
        if number is None:
            example = frame_names[0] if frame_names else "00120"
            raise InputError(f"{path}: its name matches no frame. Name each mask after its frame, like {example}.png.")
        if number in masks:
            raise InputError(f"{path}: labels the same frame as {source_path(masks[number]).name}. Remove one of them.")
        masks[number] = source
    return dict(sorted(masks.items()))


def mask_files(path: Path) -> list[Path]:
    """LabelMe saves beside the frames themselves, so where there is JSON, the pictures are not masks."""
    return (outline_files(path) or list_images(path)) if path.is_dir() else [path]


def read_sources(files: Iterable[Path]) -> list[MaskSource]:
    return [s for file in files for s in (read_annotations(file) if file.suffix.lower() == ".json" else [file])]


class UserMasks(Mapping[int, Array]):
    """Frame number to uint8 class ids at the video's size. All are checked at once, then read again on demand."""

    def __init__(
        self,
        path: Path | None,
        size: Size | None,
        frame_names: Sequence[str] = (),
        square_size: Size | None = None,
        lone_frame: int = 0,
        most: int | None = None,
    ) -> None:
        """`lone_frame` is the one that a single mask is for. With `most`, only the first so many are read."""
        self.path = path
        self.files = mask_files(path)[:most] if path else []
        sources = read_sources(self.files)
        lone = len(sources) == 1 and path and not path.is_dir()
        self.sources = {lone_frame: sources[0]} if lone else index_by_frame(sources, frame_names)
        listed = ClassList.beside(path if path.is_dir() else path.parent) if path and self._may_list(path) else None
        if path and listed:
            self.files.append((path if path.is_dir() else path.parent) / CLASS_LIST_NAME)
        elif path and not sources:
            raise InputError(f"{path}: holds no masks. Add some, named by frame number, like 00120.png.")
        self._set = MaskSet(sources, path or "", listed)
        self.classes, self.named, self.mark_anything = self._set.classes, self._set.named, self._set.marks_anything
        self._sizes = list(zip(sources, self._set.sizes, strict=True))
        if size:
            self.fit(size, square_size)

    def fit(self, size: Size, square_size: Size | None = None) -> None:
        """Sets the video's size, once it is known. A mask may have the shape of either."""
        self.size = size
        for source, found in self._sizes:
            if found and not (same_aspect(found, size) or same_aspect(found, square_size or size)):
                raise InputError(
                    f"{source_path(source)}: the mask is {found[0]}x{found[1]} and the video {size[0]}x{size[1]}, "
                    "a different aspect ratio. Draw the mask on a whole, upright frame."
                )

    @staticmethod
    def _may_list(path: Path) -> bool:
        """A class list belongs to a folder of masks, and to a mask that is picked out of one."""
        return path.is_dir() or path.parent.name.endswith(MASK_FOLDER)

    def __getitem__(self, frame: int) -> Array:
        return resize_labels(self._set.labels(self.sources[frame], self.size), self.size)

    def __contains__(self, frame: object) -> bool:
        return frame in self.sources

    def __iter__(self) -> Iterator[int]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)
