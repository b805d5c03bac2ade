"""Gives the cameras of a 3D model that was made from photos their photos' names."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from streamvos.formats.tables import escape_formula


def name_cameras(table: Path, photos: Sequence[Path]) -> None:
    """Adds an `image` column to cameras.csv. Its poses keep all their decimals."""
    cameras = pd.read_csv(table, dtype=str)
    cameras["image"] = [escape_formula(photos[int(frame)].name) for frame in cameras["frame"]]
    cameras.to_csv(table, index=False)
