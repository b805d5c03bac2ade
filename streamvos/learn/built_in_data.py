"""Reads the pictures that the built-in coral model is trained on, each pixel labelled with one of its outputs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from streamvos.config.tuning.training import TRAINING
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize_labels, size_with_area
from streamvos.core.types import Array
from streamvos.formats.class_list import label_key
from streamvos.formats.datasets import coralscapes
from streamvos.formats.datasets.dataset import LabelledImage
from streamvos.learn.augmentation import LabelGroups
from streamvos.models.card import Role
from streamvos.video.photos import PhotoPicture, list_images, open_image

_TUNING = TRAINING.built_in
_SQUARE_PX = 224
_GROUNDS = ("sand", "rubble", "rock", "algae")
_SOFT_CORAL_FRAMES = ("013",)
"""Coralscapes frames whose coral is soft and bushy (model-labelled). It teaches that kelp and seagrass are coral."""

_CORALSCAPES_LABELS: dict[Role, dict[str, tuple[str, ...]]] = {
    Role.SEABED: {
        "sand": ("sand",),
        "rubble": ("rubble",),
        "rock": ("unknown hard substrate",),
        "algae": ("algae covered substrate", "seagrass"),
        "dead coral": (
            *("other coral dead", "branching dead", "massive/meandering dead"),
            *("table acropora dead", "meandering dead", "dead clam"),
        ),
        "other life": ("other animal", "clam", "sea cucumber", "sponge", "anemone", "sea urchin", "crown of thorn"),
        "crevice": (coralscapes.CREVICE,),
    },
    Role.CORAL: {
        "massive": (
            "massive/meandering alive",
            "massive/meandering bleached",
            "meandering alive",
            "meandering bleached",
        ),
        "branching": (
            *("branching alive", "branching bleached", "acropora alive"),
            *("pocillopora alive", "stylophora alive", "millepora"),
        ),
        "plating": ("table acropora alive", "turbinaria"),
        "other coral": ("other coral alive", "other coral bleached"),
    },
    Role.NOT_SEABED: {
        "far": ("background",),
        "dark": ("dark",),
        "fish": ("fish",),
        "gear": ("human", "trash", "transect tools", "transect line"),
        "text": (),
    },
}
"""The model's outputs by role, each with the Coralscapes labels that it merges."""

ROLES = {output: role for role, outputs in _CORALSCAPES_LABELS.items() for output in outputs}
"""The name and role of each output, in order."""
OUTPUT_INDEX = {output: index for index, output in enumerate(ROLES)}
_CORAL_OUTPUTS = [OUTPUT_INDEX[output] for output in _CORALSCAPES_LABELS[Role.CORAL]]
LABEL_GROUPS = LabelGroups(
    objects=[*_CORAL_OUTPUTS, OUTPUT_INDEX["fish"], OUTPUT_INDEX["gear"]],
    rock=[OUTPUT_INDEX[output] for output in ("rubble", "rock", "algae", "dead coral")],
    coral=_CORAL_OUTPUTS,
    open_water=OUTPUT_INDEX["far"],
    text=OUTPUT_INDEX["text"],
)


def read_coralscapes(folder: Path) -> list[LabelledImage]:
    """Reads the Coralscapes frames."""
    index_by_key = {
        label_key(label): OUTPUT_INDEX[output]
        for outputs in _CORALSCAPES_LABELS.values()
        for output, labels in outputs.items()
        for label in labels
    }

    def index_of(label: str) -> int:
        return index_by_key[label_key(label)]

    return [
        LabelledImage(PhotoPicture(path).rgb(), coralscapes.read_labels(folder, path.stem, index_of))
        for path in list_images(folder / "images")
    ]


def _read_hard_coral_frames(folder: Path) -> list[LabelledImage]:
    """Reads the Coralscapes frames, with their soft coral unlabelled."""
    photos = read_coralscapes(folder)
    for path, photo in zip(list_images(folder / "images"), photos, strict=True):
        if path.stem in _SOFT_CORAL_FRAMES:
            photo.labels[np.isin(photo.labels, _CORAL_OUTPUTS)] = UNLABELLED
    return photos


def _square_label(holds: str) -> int:
    conditions = set(holds.split())
    if conditions <= {"healthy", "compromised"}:
        return OUTPUT_INDEX["other coral"]
    return OUTPUT_INDEX["dead coral"] if conditions <= {"dead", "rubble"} else UNLABELLED


def read_koh_tao(folder: Path) -> list[LabelledImage]:
    """Reads the Koh Tao close-ups, whose labels say only what each square holds. Mixed squares are left unlabelled.

    Each photo is shrunk and tiled with its mirror images, so that its coral has the size that a transect shows.
    """
    import pandas as pd

    photos = []
    for name, squares in pd.read_csv(folder / "squares.csv").groupby("Name"):
        path = folder / "images" / name
        picture = PhotoPicture(path)
        labels = np.full(picture.size[::-1], UNLABELLED, np.uint8)
        for square in squares.itertuples():
            inside = np.s_[square.Top : square.Top + _SQUARE_PX, square.Left : square.Left + _SQUARE_PX]
            labels[inside] = _square_label(square.Holds)
        size = size_with_area(picture.size, _TUNING.close_up_pixels)
        photo = LabelledImage(picture.rgb(size), resize_labels(labels, size))
        brightness = cv2.blur(photo.rgb.max(2), (9, 9))
        photo.labels[brightness < _TUNING.gap_brightness_share * np.median(brightness)] = UNLABELLED
        height, width = photo.labels.shape
        layers = (photo.rgb, photo.labels)
        photos.append(LabelledImage(*(cv2.copyMakeBorder(x, 0, height, 0, width, cv2.BORDER_REFLECT) for x in layers)))
    return photos


def _read_grounds(folder: Path) -> list[LabelledImage]:
    grounds = []
    for name in _GROUNDS:
        for path in list_images(folder / name):
            rgb = PhotoPicture(path).rgb()
            grounds.append(LabelledImage(rgb, np.full(rgb.shape[:2], OUTPUT_INDEX[name], np.uint8)))
    return grounds


def _read_rgba(path: Path) -> Array:
    with open_image(path) as image:
        return np.array(image.convert("RGBA"))


@dataclass(frozen=True)
class TrainingPictures:
    """Everything that the built-in coral model learns from."""

    coralscapes: list[LabelledImage]
    koh_tao: list[LabelledImage]
    grounds: list[LabelledImage]
    """Textures of sand, rubble, rock and low plants."""
    fronds: list[Array]
    """RGBA cut-outs of plants."""

    @classmethod
    def read(cls, data: Path, textures: Path) -> Self:
        """Reads coralscapes/ and sites/koh-tao/ from `data`, and what scripts/fetch_textures.py wrote to `textures`."""
        return cls(
            coralscapes=_read_hard_coral_frames(data / "coralscapes"),
            koh_tao=read_koh_tao(data / "sites" / "koh-tao"),
            grounds=_read_grounds(textures),
            fronds=[_read_rgba(path) for path in list_images(textures / "fronds")],
        )
