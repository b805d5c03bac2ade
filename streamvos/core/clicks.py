"""Point prompts on a picture."""

from streamvos.core.types import Size

Click = tuple[float, float, bool]
"""x and y as fractions of the picture's width and height, and whether the click is positive (on the object)."""


def pixel_of(click: Click, size: Size) -> tuple[int, int]:
    """Finds the row and column under a click, in a picture of `size`."""
    x, y, _positive = click
    width, height = size
    row = min(int(y * height), height - 1)
    column = min(int(x * width), width - 1)
    return row, column
