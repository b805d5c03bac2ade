"""The Coralscapes data set, as images/NAME.jpg, labels/NAME.png and classes.json."""

import json
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from streamvos.core.classes import UNLABELLED
from streamvos.core.types import Array
from streamvos.video.photos import open_image

CREDIT = (
    "Trained on frames of Coralscapes (Sauder, Domazetoski, Banc-Prandi, Perna, Meibom and Tuia; arXiv 2503.20000), "
    "labelled by its authors' team. The data set is Apache-2.0; the frames came from its CC BY-SA 4.0 web page."
)
NOT_SEABED_LABELS = frozenset(("background", "dark", "fish", "human", "trash", "transect tools", "transect line"))
CREVICE = "crevice"


def is_coralscapes(folder: Path) -> bool:
    return (folder / "classes.json").is_file() and b"live_coral_ids" in (folder / "classes.json").read_bytes()


def read_labels(folder: Path, stem: str, id_of: Callable[[str], int]) -> Array:
    """`id_of` gives the value for each of the data set's class names, and for CREVICE."""
    classes = json.loads((folder / "classes.json").read_bytes())["classes"]
    values = np.full(256, UNLABELLED, np.uint8)
    for key, entry in classes.items():
        values[int(key)] = id_of(entry["name"]) if int(key) else UNLABELLED
    with open_image(folder / "labels" / f"{stem}.png") as image:
        ids = np.array(image)
    # A narrow shadow between colonies is seabed without coral. Leaving it out would raise the cover.
    dark = np.isin(ids, [int(key) for key, entry in classes.items() if entry["name"] == "dark"])
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (ids.shape[1] // 16 | 1,) * 2)
    wide = cv2.dilate(cv2.morphologyEx(dark.view(np.uint8), cv2.MORPH_OPEN, disc), disc)
    return np.where(dark & (wide == 0), np.uint8(id_of(CREVICE)), values[ids])
