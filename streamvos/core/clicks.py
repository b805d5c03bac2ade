"""Point prompts on a picture."""

from streamvos.core.types import Size

Click = tuple[float, float, bool]
"""x and y as shares of the picture's sides, and whether it is on the object."""


def pixel_of(click: Click, size: Size) -> tuple[int, int]:
    """Its row and column."""
    return min(int(click[1] * size[1]), size[1] - 1), min(int(click[0] * size[0]), size[0] - 1)
