"""Opens the masks of each video to be scored, from results folders or from folders of PNG files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from streamvos.core.classes import MaskClass
from streamvos.core.errors import InputError
from streamvos.core.types import Array
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.mask_layouts import masks_root
from streamvos.formats.masks.mask_image import read_mask_image
from streamvos.formats.masks.mask_set import source_path
from streamvos.formats.masks.user_masks import MASK_FOLDER_SUFFIX, frame_number_in, index_by_frame
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.video.photos import list_images


@dataclass(frozen=True)
class VideoMasks:
    """The predicted or the true masks of one video."""

    name: str
    path: Path
    readers: Mapping[int, Callable[[], Array]]
    """By frame number. Each reads that frame's uint8 class ids."""
    classes: Sequence[MaskClass] | None
    """None if the masks come with no class list."""
    trimmed: bool = False
    """Whether the run left frames out on purpose."""


def open_videos(root: Path) -> dict[str, VideoMasks]:
    """Opens one video's folder, or a folder or data set of them, by name."""
    videos: dict[str, VideoMasks] = {}
    for folder in _video_folders(root):
        video = _open_results(folder) if _is_results(folder) else _open_mask_folder(folder)
        if video.name in videos:
            raise InputError(f"{folder}: holds the same video as {videos[video.name].path.name}. Score one at a time.")
        videos[video.name] = video
    return videos


def _video_folders(root: Path) -> list[Path]:
    if not root.is_dir():
        raise InputError(f"{root}: is not a folder. Pass a results folder, or a folder of masks.")
    if _is_results(root):
        return [root]
    if masks := masks_root(root):
        return _video_folders(masks)
    folders = [path for path in sorted(root.iterdir()) if path.is_dir() and (_is_results(path) or list_images(path))]
    if not folders and not list_images(root):
        raise InputError(f"{root}: holds no masks. Pass a results folder, or masks laid out as VIDEO/00000.png.")
    return folders or [root]


def _is_results(folder: Path) -> bool:
    return ResultsFolder(folder).has_store


def _open_mask_folder(folder: Path) -> VideoMasks:
    class_list = ClassList.find_in(folder)
    sources = index_by_frame(list_images(folder))
    return VideoMasks(
        name=folder.resolve().name.removesuffix(MASK_FOLDER_SUFFIX),
        path=folder,
        readers={frame: partial(_read_mask_file, source_path(source)) for frame, source in sources.items()},
        classes=class_list.classes if class_list else None,
    )


def _read_mask_file(path: Path) -> Array:
    return read_mask_image(path).values


def _open_results(folder: Path) -> VideoMasks:
    """Numbers the masks of a folder of frames by their files' names, as its true masks are."""
    store = MaskStore.open(ResultsFolder(folder).store)
    store.require_complete()
    source = store.attributes.source
    readers: dict[int, Callable[[], Array]] = {}
    for frame in store.frames.tolist():
        number = frame_number_in(source.frame_names[frame]) if source.frame_names else frame
        if number is not None:
            readers[number] = partial(store.mask, frame)
    return VideoMasks(source.name, folder, readers, store.attributes.classes, trimmed=source.trim.cuts)
