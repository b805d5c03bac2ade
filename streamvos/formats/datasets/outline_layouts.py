"""Data sets of outlines: LabelMe, COCO and ImageCLEF."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from streamvos.formats.annotations import imageclef
from streamvos.formats.annotations.json_files import list_annotation_files, read_annotations
from streamvos.formats.annotations.outlines import Annotation
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.dataset import Dataset, ImageGroup, LabelledImage
from streamvos.formats.datasets.file_search import PhotoFinder, files_of_type
from streamvos.formats.label_classes import LabelSource, assign_classes, show_classes
from streamvos.video.photos import PhotoPicture


def read_outline_layout(
    root: Path, files: Sequence[Path], finder: PhotoFinder, wanted: ClassList | None
) -> Dataset | None:
    """Reads the outlines among `files` as a data set. None if there are none."""
    annotated = list(read_outline_files(files))
    if not annotated:
        return None
    source = outline_labels((annotation for _, annotation in annotated), root, is_whole=True)
    class_list = assign_classes(source, wanted)
    show_classes(source, class_list)
    groups = []
    for label_file, annotation in annotated:
        photo = finder.find([annotation.name], label_file)
        groups.append(ImageGroup.of_photo(photo, partial(_read_photo, photo, annotation, class_list)))
    return Dataset("outlines", class_list.classes, groups)


def read_outline_files(files: Sequence[Path]) -> Iterator[tuple[Path, Annotation]]:
    """Yields every annotation in `files`, with the file that it came from."""
    yield from _read_imageclef_files(files)
    for folder in sorted({path.parent for path in files_of_type(files, ".json")}):
        for path in list_annotation_files(folder):
            if path in files:
                yield from ((path, annotation) for annotation in read_annotations(path))


def outline_labels(annotations: Iterable[Annotation], path: Path, is_whole: bool) -> LabelSource:
    """Describes the labels of a file's or a folder's outlines. ImageCLEF's class list is theirs if it has them all."""
    counts = Counter(region.label for annotation in annotations for region in annotation.regions)
    folder = path if path.is_dir() else path.parent
    class_list = ClassList.find_in(folder)
    imageclef_list = ClassList.load("imageclef")
    if class_list is None and counts and all(map(imageclef_list.id_of, counts)):
        class_list = imageclef_list
    return LabelSource(path, counts, folder, class_list, is_whole=is_whole)


def _read_imageclef_files(files: Sequence[Path]) -> list[tuple[Path, Annotation]]:
    """Keeps each image's regions from the largest file, since ImageCLEF gives them both as boxes and as polygons."""
    truth_files = [path for path in files_of_type(files, ".txt", ".csv") if imageclef.is_ground_truth(path)]
    by_image = {}
    for path in sorted(truth_files, key=lambda path: path.stat().st_size):
        for annotation in imageclef.read_ground_truth(path):
            by_image[annotation.name] = (path, annotation)
    return list(by_image.values())


def _read_photo(path: Path, annotation: Annotation, class_list: ClassList) -> LabelledImage:
    picture = PhotoPicture(path)
    labels = annotation.labels(class_list, annotation.size or picture.size)
    return LabelledImage.of(picture, labels, annotation.name)
