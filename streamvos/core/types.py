"""Type aliases that every package uses."""

from typing import Any

from numpy.typing import NDArray

Size = tuple[int, int]
"""Width and height in pixels."""
Array = NDArray[Any]
