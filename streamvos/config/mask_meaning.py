"""What a user can say that masks mean. Importing this loads no numerical library."""

from typing import Literal

MaskMeaning = Literal["complete", "partial"]
"""What a mask leaves unmarked is not coral, or is unknown."""
