"""The Coralscapes data set, as images/NAME.jpg, labels/NAME.png and classes.json."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from streamvos.config.tuning.formats import FORMATS
from streamvos.core.classes import UNLABELLED
from streamvos.core.types import Array
from streamvos.formats.class_list import ClassList
from streamvos.formats.datasets.dataset import Dataset, ImageGroup, LabelledImage
from streamvos.formats.label_classes import LabelSource, assign_classes
from streamvos.video.photos import PhotoPicture, list_images, open_image

CREDIT = (
    "Trained on frames of Coralscapes (Sauder, Domazetoski, Banc-Prandi, Perna, Meibom and Tuia; arXiv 2503.20000), "
    "labelled by its authors' team. The data set is Apache-2.0; the frames came from its CC BY-SA 4.0 web page."
)
LABELS = (
    "seagrass", "trash", "other coral dead", "other coral bleached", "sand", "other coral alive", "human",
    "transect tools", "fish", "algae covered substrate", "other animal", "unknown hard substrate", "background",
    "dark", "transect line", "massive/meandering bleached", "massive/meandering alive", "rubble",
    "branching bleached", "branching dead", "millepora", "branching alive", "massive/meandering dead", "clam",
    "acropora alive", "sea cucumber", "turbinaria", "table acropora alive", "sponge", "anemone",
    "pocillopora alive", "table acropora dead", "meandering bleached", "stylophora alive", "sea urchin",
    "meandering alive", "meandering dead", "crown of thorn", "dead clam",
)  # fmt: skip
"""In the order of their ids, from 1."""
NOT_SEABED_LABELS = frozenset(("background", "dark", "fish", "human", "trash", "transect tools", "transect line"))
CREVICE = "crevice"
"""The label given here to the narrow parts of the data set's "dark"."""


def is_coralscapes(folder: Path) -> bool:
    """Recognises the data set by its classes.json."""
    path = folder / "classes.json"
    return path.is_file() and b"live_coral_ids" in path.read_bytes()


def coralscapes_labels(name: Path | str) -> LabelSource:
    """Describes the data set's labels, whose meaning its authors state."""
    coral = [label for label in LABELS if label.endswith(("alive", "bleached")) or label in ("millepora", "turbinaria")]
    document = {
        "classes": [{"name": label, "coral": label in coral} for label in LABELS if label not in NOT_SEABED_LABELS],
        "not_seabed": sorted(NOT_SEABED_LABELS),
    }
    stated = ClassList.from_document(document, "Coralscapes")
    return LabelSource(name, dict.fromkeys(LABELS, 1), None, stated.as_applied(), is_whole=True)


def read_coralscapes(root: Path, class_list: ClassList) -> Dataset:
    """Reads the data set with its labels gathered into `class_list`, and one more class for what is not seabed."""
    not_seabed_id = len(class_list.classes) + 1

    class_list = assign_classes(coralscapes_labels(root), class_list)

    def id_of(label: str) -> int:
        return not_seabed_id if label in NOT_SEABED_LABELS else class_list.id_of(label)

    def read_photo(path: Path) -> LabelledImage:
        return LabelledImage.of(PhotoPicture(path), read_labels(root, path.stem, id_of), path)

    groups = [ImageGroup.of_photo(path, partial(read_photo, path)) for path in list_images(root / "images")]
    return Dataset("Coralscapes", class_list.classes, groups, knows_seabed=True, credit=CREDIT)


def read_labels(folder: Path, stem: str, id_of: Callable[[str], int]) -> Array:
    """Reads one image's labels. `id_of` gives the value for each of the data set's class names, and for CREVICE."""
    classes = json.loads((folder / "classes.json").read_bytes())["classes"]
    names = {int(key): entry["name"] for key, entry in classes.items()}
    lookup = np.full(256, UNLABELLED, np.uint8)
    for source_id, name in names.items():
        if source_id != 0:
            lookup[source_id] = id_of(name)
    with open_image(folder / "labels" / f"{stem}.png") as image:
        source_ids = np.array(image)
    # A narrow shadow between colonies is seabed without coral. Leaving it out would raise the cover.
    dark = np.isin(source_ids, [source_id for source_id, name in names.items() if name == "dark"])
    return np.where(_narrow_parts(dark), np.uint8(id_of(CREVICE)), lookup[source_ids])


def _narrow_parts(mask: Array) -> Array:
    """Marks what a morphological opening removes, except along the edge of what it keeps."""
    odd_diameter_px = (mask.shape[1] // FORMATS.datasets.crevices_per_width) | 1
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (odd_diameter_px, odd_diameter_px))
    wide = cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, disc)
    return mask & (cv2.dilate(wide, disc) == 0)
