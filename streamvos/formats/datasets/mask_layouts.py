"""Data sets of masks: DAVIS and CoralVOS, folders of images and masks, and labelled videos."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from streamvos.core.errors import InputError
from streamvos.core.sequences import evenly_spaced
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.dataset import Dataset, ImageGroup, LabelledImage
from streamvos.formats.masks.mask_set import MaskSet, MaskSource, source_path
from streamvos.formats.masks.user_masks import find_sidecar_masks, index_by_frame, mask_files, read_sources
from streamvos.video.decoding import VIDEO_SUFFIXES
from streamvos.video.photos import PhotoPicture, list_images
from streamvos.video.recording import Recording

_IMAGE_FOLDERS, _MASK_FOLDERS = ("JPEGImages", "images"), ("Annotations", "masks", "labels")
_RESOLUTIONS = ("480p", "1080p", "Full-Resolution")
_VALIDATION_NAMES = ("val", "valid", "validation")
_MAX_MASKS = 4000
"""Training looks at fewer than this, and every mask that it may use is checked first."""


def _child(folder: Path, names: Sequence[str]) -> Path | None:
    children = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
    return next((children[name.lower()] for name in names if name.lower() in children), None)


def masks_root(root: Path) -> Path | None:
    found = _child(root, _MASK_FOLDERS)
    return _child(found or root, _RESOLUTIONS) or found


@dataclass(frozen=True)
class _Found:
    name: str
    frames: Path
    """A video, a folder of frames or one photo."""
    masks: Path
    sources: Mapping[int, MaskSource]
    is_video: bool
    split: str = ""


def _in_folders(images: Path, masks: Path, split: str) -> Iterator[_Found]:
    for folder in sorted(path for path in masks.iterdir() if path.is_dir() and (images / path.name).is_dir()):
        frames = images / folder.name
        if folder.name.lower() in ("train", "test", *_VALIDATION_NAMES):
            yield from _in_folders(frames, folder, folder.name.lower())
        elif sources := read_sources(mask_files(folder)):
            names = [path.stem for path in list_images(frames)]
            yield _Found(
                f"{split}/{folder.name}".lstrip("/"), frames, folder, index_by_frame(sources, names), True, split
            )
    photos = {path.stem: path for path in list_images(images)}
    for mask in list_images(masks):
        stems = (mask.stem, mask.stem.removesuffix("_mask").removesuffix(".mask"), Path(mask.stem).stem)
        if (photo := next(filter(None, map(photos.get, stems)), None)) is None:
            raise InputError(f"{mask}: has no picture of the same name in {images}. Add it, or remove the mask.")
        yield _Found(f"{split}/{photo.stem}".lstrip("/"), photo, mask, {0: mask}, False, split)


def _paired_folders(root: Path, split: str = "") -> Iterator[_Found]:
    images, masks = _child(root, _IMAGE_FOLDERS), masks_root(root)
    if images and masks:
        yield from _in_folders(_child(images, [masks.name]) or images, masks, split)
    for name in () if split else ("train", *_VALIDATION_NAMES):
        if part := _child(root, [name]):
            yield from _paired_folders(part, name)


def _labelled_videos(root: Path, files: Sequence[Path]) -> Iterator[_Found]:
    for video in (path for path in files if path.suffix.lower() in VIDEO_SUFFIXES):
        kept_together = (masks_root(root) or root) / video.stem
        path = find_sidecar_masks(video) or (kept_together if masks_root(root) and kept_together.is_dir() else None)
        if path and (sources := read_sources(mask_files(path))):
            yield _Found(video.stem, video, path, index_by_frame(sources) if path.is_dir() else {0: sources[0]}, True)


def _listed_splits(root: Path) -> dict[str, str]:
    """From DAVIS's ImageSets, or train.txt and val.txt. The newest year wins."""
    lists = [*root.glob("*.txt"), *sorted((root / "ImageSets").rglob("*.txt"))]
    splits = {}
    for path in (path for path in lists if path.stem.lower() in ("train", "test", *_VALIDATION_NAMES)):
        for line in filter(str.strip, path.read_text("utf-8-sig", "replace").splitlines()):
            name = Path(line.split()[0]).parent.name if line.startswith("/JPEGImages/") else line.strip()
            splits[name] = path.stem.lower()
    return splits


def _read(found: _Found, frames: Sequence[int], masks: MaskSet, places: Sequence[int]) -> Iterator[LabelledImage]:
    wanted = [frames[place] for place in places]
    if not found.is_video:
        picture = PhotoPicture(found.frames)
        yield from (LabelledImage.of(picture, masks.labels(found.masks, picture.size), found.masks) for _ in wanted)
        return
    recording = Recording([found.frames])
    for frame in recording.frames_at(wanted):
        source = found.sources[frame.index]
        wanted.remove(frame.index)
        yield LabelledImage.of(
            frame.picture, masks.labels(source, recording.size), source_path(source), recording.square_size
        )
    if wanted:
        raise InputError(f"{found.masks}: the video ends before frame {wanted[0]}. Frames count from 0.")


def _one_list(root: Path, found: Sequence[_Found]) -> ClassList | None:
    """The longest, since the labelling page only ever adds classes."""
    lists = [listed for each in found if each.masks.is_dir() and (listed := ClassList.beside(each.masks))]
    longest = ClassList.beside(root, masks_root(root) or root) or max(lists, key=lambda c: len(c.classes), default=None)
    if longest and any(each.classes != longest.classes[: len(each.classes)] for each in lists):
        raise InputError(f"{root}: its videos were labelled with different class lists. Make their classes.json agree.")
    return longest


def read_mask_layout(root: Path, files: Sequence[Path], listed: ClassList | None) -> Dataset | None:
    found = list(_paired_folders(root)) or list(_labelled_videos(root, files))
    splits = _listed_splits(root)
    found = [each for each in found if (each.split or splits.get(each.name)) != "test"]
    if not found:
        return None
    frames = [evenly_spaced(list(each.sources), max(2, _MAX_MASKS // len(found))) for each in found]
    sources = [each.sources[frame] for each, kept in zip(found, frames, strict=True) for frame in kept]
    masks = MaskSet(sources, root, listed or _one_list(root, found))
    groups = [
        ImageGroup(
            each.name,
            len(kept),
            partial(_read, each, kept, masks),
            (each.frames, each.masks) if each.is_video else None,
        )
        for each, kept in zip(found, frames, strict=True)
    ]
    validation = [each.name for each in found if (each.split or splits.get(each.name)) in _VALIDATION_NAMES]
    return Dataset("videos with masks" if found[0].is_video else "images with masks", masks.classes, groups, validation)
