"""Type aliases that every package uses."""

from typing import Any

from numpy.typing import NDArray

Size = tuple[int, int]
"""Width and height in pixels."""
Array = NDArray[Any]
Doubt = tuple[float, float]
"""Shares of a picture's seabed, at about 95%: that called coral which may not be, and the rest which may be coral."""
Margins = tuple[float, float, float, float]
"""Shares of a picture's height at its top and bottom, and of its width at its left and right."""
NO_MARGINS: Margins = (0, 0, 0, 0)
