"""Data sets of masks: DAVIS and CoralVOS, folders of images and masks, and labelled videos."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from streamvos.config.tuning.formats import FORMATS
from streamvos.core.errors import InputError
from streamvos.core.sequences import evenly_spaced
from streamvos.core.text_files import read_text
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.dataset import Dataset, ImageGroup, LabelledImage
from streamvos.formats.datasets.file_search import files_of_type
from streamvos.formats.masks.mask_set import MaskSet, MaskSource, source_path
from streamvos.formats.masks.user_masks import find_sidecar_masks, index_by_frame, mask_files, read_sources
from streamvos.video.decoding import VIDEO_SUFFIXES
from streamvos.video.photos import PhotoPicture, list_images
from streamvos.video.recording import Recording

_IMAGE_FOLDERS = ("JPEGImages", "images")
_MASK_FOLDERS = ("Annotations", "masks", "labels")
_RESOLUTION_FOLDERS = ("480p", "1080p", "Full-Resolution")
_VALIDATION_SPLITS = ("val", "valid", "validation")
_SPLITS = ("train", "test", *_VALIDATION_SPLITS)


@dataclass(frozen=True)
class _Item:
    """A video or a photo, with its masks."""

    name: str
    frames: Path
    """A video, a folder of frames or one photo."""
    masks: Path
    sources: Mapping[int, MaskSource]
    """By frame, in order."""
    is_video: bool
    split: str = ""


def read_mask_layout(root: Path, files: Sequence[Path], class_list: ClassList | None) -> Dataset | None:
    """Reads the masks under `root` as a data set, without its test split. None if there are none."""
    items = list(_find_paired_folders(root)) or list(_find_labelled_videos(root, files))
    listed_splits = _read_split_lists(root)
    items = [replace(item, split=item.split or listed_splits.get(item.name, "")) for item in items]
    items = [item for item in items if item.split != "test"]
    if not items:
        return None
    masks_per_item = max(2, FORMATS.datasets.max_masks // len(items))
    items = [_subsample(item, masks_per_item) for item in items]
    sources = [source for item in items for source in item.sources.values()]
    mask_set = MaskSet(sources, root, _shared_class_list(root, items), class_list)
    mask_set.show_classes()
    return Dataset(
        kind="videos with masks" if items[0].is_video else "images with masks",
        classes=mask_set.classes,
        groups=[_image_group(item, mask_set) for item in items],
        validation=[item.name for item in items if item.split in _VALIDATION_SPLITS],
    )


def masks_root(root: Path) -> Path | None:
    """Finds a data set's folder of masks, such as masks/ or DAVIS's Annotations/480p."""
    masks = _subfolder(root, _MASK_FOLDERS)
    return _subfolder(masks or root, _RESOLUTION_FOLDERS) or masks


def _subfolder(folder: Path, names: Sequence[str]) -> Path | None:
    """Finds the first of `names` that is a subfolder, in any case."""
    subfolders = {path.name.lower(): path for path in folder.iterdir() if path.is_dir()}
    return next((subfolders[name.lower()] for name in names if name.lower() in subfolders), None)


def _find_paired_folders(root: Path) -> Iterator[_Item]:
    """Searches images/ and masks/, in the root and in its folders for training and validation."""
    yield from _find_in_split(root, split="")
    for split in ("train", *_VALIDATION_SPLITS):
        if folder := _subfolder(root, [split]):
            yield from _find_in_split(folder, split)


def _find_in_split(folder: Path, split: str) -> Iterator[_Item]:
    images = _subfolder(folder, _IMAGE_FOLDERS)
    masks = masks_root(folder)
    if images and masks:
        images_at_same_resolution = _subfolder(images, [masks.name])
        yield from _pair_up(images_at_same_resolution or images, masks, split)


def _pair_up(images: Path, masks: Path, split: str) -> Iterator[_Item]:
    """Pairs subfolders of the same name, which are splits or videos, and then files, which are photos."""
    prefix = f"{split}/" if split else ""
    for folder in sorted(path for path in masks.iterdir() if path.is_dir() and (images / path.name).is_dir()):
        frames = images / folder.name
        if folder.name.lower() in _SPLITS:
            yield from _pair_up(frames, folder, folder.name.lower())
        elif sources := read_sources(mask_files(folder)):
            by_frame = index_by_frame(sources, [path.stem for path in list_images(frames)])
            yield _Item(prefix + folder.name, frames, folder, by_frame, is_video=True, split=split)
    photos = {path.stem: path for path in list_images(images)}
    for mask in list_images(masks):
        stems = (mask.stem, mask.stem.removesuffix("_mask").removesuffix(".mask"), Path(mask.stem).stem)
        photo = next((photos[stem] for stem in stems if stem in photos), None)
        if photo is None:
            raise InputError(f"{mask}: has no picture of the same name in {images}. Add it, or remove the mask.")
        yield _Item(prefix + photo.stem, photo, mask, {0: mask}, is_video=False, split=split)


def _find_labelled_videos(root: Path, files: Sequence[Path]) -> Iterator[_Item]:
    """Searches for video files whose masks lie beside them, or in masks/NAME."""
    all_masks = masks_root(root)
    for video in files_of_type(files, *VIDEO_SUFFIXES):
        masks = find_sidecar_masks(video)
        if masks is None and all_masks and (all_masks / video.stem).is_dir():
            masks = all_masks / video.stem
        sources = read_sources(mask_files(masks)) if masks else []
        if masks and sources:
            by_frame = index_by_frame(sources) if masks.is_dir() else {0: sources[0]}
            yield _Item(video.stem, video, masks, by_frame, is_video=True)


def _read_split_lists(root: Path) -> dict[str, str]:
    """Reads each item's split from DAVIS's ImageSets, or from train.txt and val.txt. The newest year wins."""
    splits = {}
    for path in [*root.glob("*.txt"), *sorted((root / "ImageSets").rglob("*.txt"))]:
        split = path.stem.lower()
        if split not in _SPLITS:
            continue
        for line in filter(str.strip, read_text(path).splitlines()):
            lists_a_frame = line.startswith("/JPEGImages/")  # as DAVIS 2016 does
            name = Path(line.split()[0]).parent.name if lists_a_frame else line.strip()
            splits[name] = split
    return splits


def _subsample(item: _Item, max_masks: int) -> _Item:
    frames = evenly_spaced(list(item.sources), max_masks)
    return replace(item, sources={frame: item.sources[frame] for frame in frames})


def _shared_class_list(root: Path, items: Sequence[_Item]) -> ClassList | None:
    """Takes the root's class list, or else the videos' longest, of which the others must be the start."""
    found = (ClassList.find_in(item.masks) for item in items if item.masks.is_dir())
    video_lists = [class_list for class_list in found if class_list]
    longest = max(video_lists, key=lambda class_list: len(class_list.classes), default=None)
    shared = ClassList.find_in(root, masks_root(root) or root) or longest
    if shared and any(own.classes != shared.classes[: len(own.classes)] for own in video_lists):
        raise InputError(f"{root}: its videos were labelled with different class lists. Make their classes.json agree.")
    return shared


def _image_group(item: _Item, mask_set: MaskSet) -> ImageGroup:
    if item.is_video:
        read = partial(_read_video_frames, item, mask_set)
        return ImageGroup(item.name, len(item.sources), read, video=(item.frames, item.masks))
    return ImageGroup(item.name, 1, partial(_read_photo, item, mask_set))


def _read_photo(item: _Item, mask_set: MaskSet, indices: Sequence[int]) -> Iterator[LabelledImage]:
    picture = PhotoPicture(item.frames)
    for _ in indices:
        yield LabelledImage.of(picture, mask_set.image_labels(item.masks), item.masks)


def _read_video_frames(item: _Item, mask_set: MaskSet, indices: Sequence[int]) -> Iterator[LabelledImage]:
    labelled_frames = list(item.sources)
    unread = [labelled_frames[index] for index in indices]
    recording = Recording([item.frames])
    for frame in recording.frames_at(tuple(unread)):
        unread.remove(frame.index)
        source = item.sources[frame.index]
        labels = mask_set.labels(source, recording.size)
        yield LabelledImage.of(frame.picture, labels, source_path(source), recording.square_size)
    if unread:
        raise InputError(f"{item.masks}: the video ends before frame {unread[0]}. Frames count from 0.")
