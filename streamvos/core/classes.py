"""The classes that a mask can hold."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamvos.core.types import Array

UNLABELLED = 255
"""In a user's mask or a data set: nobody said what this pixel is."""
NOT_WRITTEN = 255
"""In the store's `masks`: the run has not reached this frame."""


@dataclass(frozen=True)
class MaskClass:
    id: int
    name: str
    coral: bool = True
    """Whether the class counts as live coral."""
    bleached: bool = False


CORAL = (MaskClass(1, "coral"),)


def coral_ids(classes: Sequence[MaskClass]) -> list[int]:
    return [c.id for c in classes if c.coral]


def foreground_ids(classes: Sequence[MaskClass]) -> list[int]:
    """The classes whose joint outline is drawn with most care: live coral or, where none is, all of them."""
    return coral_ids(classes) or [c.id for c in classes]


def describe_coral(classes: Sequence[MaskClass]) -> str:
    names = [c.name for c in classes if c.coral]
    return f"the class{'es' * (len(names) > 1)} {', '.join(names)}" if names else "none of the classes"


def class_colour(class_id: int) -> tuple[int, int, int]:
    """Warm for the first class, to stand out under water; then hues a golden angle apart, so neighbours differ."""
    if class_id == 0:
        return (0, 0, 0)
    # Hues five and eight apart come close, so they differ in depth as well.
    saturation, value = ((0.78, 1), (0.4, 1), (0.9, 0.62))[(class_id - 1) // 4 % 3]
    red, green, blue = colorsys.hsv_to_rgb((0.02 + 0.381966 * (class_id - 1)) % 1, saturation, value)
    return round(red * 255), round(green * 255), round(blue * 255)


def css_colour(class_id: int) -> str:
    return "#" + bytes(class_colour(class_id)).hex()


NOT_SEABED = 255
"""In the labels given to recon: water, fish, gear and text. Other values are classes, with 0 for bare seabed."""


def remap_classes(labels: Array, source: Sequence[MaskClass], target: Sequence[MaskClass]) -> Array:
    """Classes keep their names. Other coral becomes the first class of coral, and the rest background."""
    by_name, first_coral = {c.name: c.id for c in target}, next((c.id for c in target if c.coral), 0)
    ids = np.zeros(256, np.uint8)
    ids[[c.id for c in source]] = [by_name.get(c.name, first_coral * c.coral) for c in source]
    return ids[labels]
