"""The masks that a user gives for a recording: where they are, which frames they label, and their classes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from recon.pictures import Array, Size, resize_labels, size_of
from streamvos.classes import CORAL, UNKNOWN, MaskClass
from streamvos.errors import InputError
from streamvos.formats.mask_image import MAX_CLASSES, SAME_COLOUR, Colour, colour_distance, read_mask_image
from streamvos.video.recording import pictures_in

_ASPECT_TOLERANCE = 0.015


def masks_beside(video: Path) -> Path | None:
    candidates = (video.with_name(video.stem + suffix) for suffix in (".mask.png", ".masks"))
    found = [path for path in candidates if path.exists()]
    if len(found) > 1:
        raise InputError(f"{video}: both {found[0].name} and {found[1].name} lie beside it. Choose one with --mask.")
    return found[0] if found else None


def number_in(name: str) -> int | None:
    """The last number in a file's stem."""
    numbers = re.findall(r"\d+", name)
    return int(numbers[-1]) if numbers else None


def numbered_masks(folder: Path, frame_names: Sequence[str] = ()) -> dict[int, Path]:
    """Masks by frame number. For a folder of frames, a mask belongs to the frame with its name or its number."""
    by_name = {name: index for index, name in enumerate(frame_names)}
    by_number = {number_in(name): index for name, index in by_name.items()}
    masks: dict[int, Path] = {}
    for path in pictures_in(folder):
        number = number_in(path.stem)
        if frame_names:
            number = by_name.get(path.stem, None if number is None else by_number.get(number))
        if number is None:
            example = frame_names[0] if frame_names else "00120"
            raise InputError(f"{path}: its name matches no frame. Name each mask after its frame, like {example}.png.")
        if number in masks:
            raise InputError(f"{path}: labels the same frame as {masks[number].name}. Remove one of them.")
        masks[number] = path
    if not masks:
        raise InputError(f"{folder}: holds no mask images. Add some, named by frame number, like 00120.png.")
    return dict(sorted(masks.items()))


class UserMasks(Mapping[int, Array]):
    """Frame number to uint8 class ids at the video's size. All are checked at once, then read again on demand."""

    def __init__(self, path: Path | None, size: Size, frame_names: Sequence[str] = ()) -> None:
        self.size = size
        self.paths = {} if path is None else numbered_masks(path, frame_names) if path.is_dir() else {0: path}
        ids: set[int] = set()
        paints: list[Colour] = []
        for mask_path in self.paths.values():
            image = read_mask_image(mask_path)
            self._check_shape(mask_path, size_of(image.values))
            paints += [c for c in image.colours if all(colour_distance(c, paint) > SAME_COLOUR for paint in paints)]
            if not image.colours:
                ids.update(np.flatnonzero(np.bincount(image.values.ravel())[:UNKNOWN]).tolist())
        self._paints = sorted(paints, reverse=True)
        ids.discard(0)
        if ids and paints and (ids != {1} or len(paints) > 1):
            raise InputError(f"{path}: some masks number their classes and others paint them. Save them all one way.")
        if len(paints) > MAX_CLASSES:
            raise InputError(f"{path}: the masks hold {len(paints)} colours. Use at most {MAX_CLASSES} classes.")
        count = max(ids | {len(paints)})
        self.mark_anything = count > 0
        self.classes = CORAL if count <= 1 else tuple(MaskClass(i, self._name(i)) for i in range(1, count + 1))

    def _name(self, class_id: int) -> str:
        return f"class_{bytes(self._paints[class_id - 1]).hex() if self._paints else class_id}"

    def _check_shape(self, path: Path, size: Size) -> None:
        if abs(size[0] * self.size[1] / (size[1] * self.size[0]) - 1) > _ASPECT_TOLERANCE:
            raise InputError(
                f"{path}: the mask is {size[0]}x{size[1]} and the video {self.size[0]}x{self.size[1]}, "
                "a different aspect ratio. Draw the mask on a whole, upright frame."
            )

    def __getitem__(self, frame: int) -> Array:
        image = read_mask_image(self.paths[frame])
        ids = np.arange(256, dtype=np.uint8)
        for value, colour in enumerate(image.colours, 1):
            ids[value] = 1 + np.argmin([colour_distance(colour, paint) for paint in self._paints])
        return resize_labels(ids[image.values], self.size)

    def __contains__(self, frame: object) -> bool:
        return frame in self.paths

    def __iter__(self) -> Iterator[int]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)
