"""The classes that a mask can hold, their colours, and the three meanings of the value 255."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamvos.core.types import Array

UNLABELLED = 255
"""In a user's mask or a data set: nobody said what this pixel is."""
NOT_SEABED = 255
"""In the labels of results: water, fish, gear and text. Other values are classes, with 0 for bare seabed."""
NOT_WRITTEN = 255
"""In the store's `masks`: the run has not reached this frame."""

_FIRST_HUE = 0.02
_GOLDEN_ANGLE_TURNS = 0.381966
_SATURATIONS_AND_VALUES = ((0.78, 1), (0.4, 1), (0.9, 0.62))
"""Each serves four classes in turn, since the hues of classes five and eight apart come close."""


@dataclass(frozen=True)
class MaskClass:
    """One class of a mask. Its `id` is its pixel value, from 1; 0 is the background."""

    id: int
    name: str
    coral: bool = True
    """Whether the class counts as live coral."""
    bleached: bool = False


CORAL = (MaskClass(1, "coral"),)
"""The classes of a binary mask."""


def coral_ids(classes: Sequence[MaskClass]) -> list[int]:
    """Lists the ids of the classes that count as live coral."""
    return [c.id for c in classes if c.coral]


def foreground_ids(classes: Sequence[MaskClass]) -> list[int]:
    """Lists the classes whose joint outline is drawn with most care: live coral or, where none is, all of them."""
    return coral_ids(classes) or [c.id for c in classes]


def describe_coral(classes: Sequence[MaskClass]) -> str:
    """Names the live coral classes, in words that complete "Live coral is ..."."""
    names = [c.name for c in classes if c.coral]
    if not names:
        return "none of the classes"
    noun = "class" if len(names) == 1 else "classes"
    return f"the {noun} {', '.join(names)}"


def class_colour(class_id: int) -> tuple[int, int, int]:
    """Gives a class its RGB colour: warm for the first, to stand out under water, then hues a golden angle apart."""
    if class_id == 0:
        return (0, 0, 0)
    index = class_id - 1
    hue = (_FIRST_HUE + _GOLDEN_ANGLE_TURNS * index) % 1
    saturation, value = _SATURATIONS_AND_VALUES[index // 4 % len(_SATURATIONS_AND_VALUES)]
    red, green, blue = colorsys.hsv_to_rgb(hue, saturation, value)
    return round(red * 255), round(green * 255), round(blue * 255)


def css_colour(class_id: int) -> str:
    """Gives a class's colour as #rrggbb."""
    return "#" + bytes(class_colour(class_id)).hex()


def remap_classes(labels: Array, source: Sequence[MaskClass], target: Sequence[MaskClass]) -> Array:
    """Translates labels from one class list to another, by name.

    Coral that the target does not name becomes its first class of coral. The rest, NOT_SEABED too, becomes background.
    """
    target_ids = {c.name: c.id for c in target}
    first_coral_id = next(iter(coral_ids(target)), 0)
    lookup = np.zeros(256, np.uint8)
    for source_class in source:
        fallback_id = first_coral_id if source_class.coral else 0
        lookup[source_class.id] = target_ids.get(source_class.name, fallback_id)
    return lookup[labels]
