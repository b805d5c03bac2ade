"""model.json: what is known about a model besides its geometry. Importing this loads no 3D library."""

from pathlib import Path
from typing import Literal, Self

from pydantic import JsonValue

from streamvos.trajectory.camera_paths import CameraPaths

_FILE_NAME = "model.json"


class ModelInfo(CameraPaths):
    """A finished model's camera paths, resolution, completeness and provenance."""

    format_version: Literal[1, 2] = 2
    voxel: float
    """The side of a voxel, in the model's units."""
    seabed_held: float
    """Of the seabed that the keyframes show within range, the share that the rasters hold."""
    settings: dict[str, JsonValue]
    """The `[recon]` settings that it was made with. Plain JSON, since they need not be valid in this release."""
    warnings: list[str]
    timings_s: dict[str, float]

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """Reads a model folder's model.json. None if it has none, and so no finished model."""
        path = folder / _FILE_NAME
        return cls.model_validate_json(path.read_bytes()) if path.exists() else None

    def write(self, folder: Path) -> None:
        """Writes model.json into a model folder."""
        (folder / _FILE_NAME).write_text(self.model_dump_json(), "utf-8")
