"""The Coralscapes data set, as images/NAME.jpg, labels/NAME.png and classes.json."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from recon.pictures import Array
from streamvos.classes import UNKNOWN
from streamvos.video.recording import pictures_in

CREDIT = (
    "Trained on frames of Coralscapes (Sauder, Domazetoski, Banc-Prandi, Perna, Meibom and Tuia; arXiv 2503.20000), "
    "labelled by its authors' team. The data set is Apache-2.0; the frames came from its CC BY-SA 4.0 web page."
)


def read_coralscapes(folder: Path, groups: Mapping[str, Sequence[str]]) -> list[tuple[Array, Array]]:
    """Each frame's RGB and the index in `groups` of each pixel. `groups` lists the data set's class names."""
    classes = json.loads((folder / "classes.json").read_bytes())["classes"]
    ids = {entry["name"].replace(" ", ""): int(key) for key, entry in classes.items()}
    grouped = np.full(256, UNKNOWN, np.uint8)
    for index, names in enumerate(groups.values()):
        grouped[[ids[name.replace(" ", "")] for name in names]] = index
    return [
        (np.array(Image.open(path).convert("RGB")), grouped[np.array(Image.open(folder / f"labels/{path.stem}.png"))])
        for path in pictures_in(folder / "images")
    ]
