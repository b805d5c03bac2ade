"""The classes that a mask can hold."""

import colorsys
from dataclasses import dataclass

UNKNOWN = 255
"""Unlabelled in a user's mask, and not written in the store."""


@dataclass(frozen=True)
class MaskClass:
    id: int
    name: str
    coral: bool = True
    """Whether the class counts towards coral cover."""


CORAL = (MaskClass(1, "coral"),)


def class_colour(class_id: int) -> tuple[int, int, int]:
    """Warm for the first class, to stand out under water; then hues a golden angle apart, so neighbours differ."""
    if class_id == 0:
        return (0, 0, 0)
    red, green, blue = colorsys.hsv_to_rgb((0.02 + 0.381966 * (class_id - 1)) % 1, 0.78, 1)
    return round(red * 255), round(green * 255), round(blue * 255)
