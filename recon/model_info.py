"""model.json: what is known about a model besides its geometry. Importing this loads no 3D library."""

from pathlib import Path
from typing import Literal, Self

from streamvos.config.recon_settings import ReconSettings
from streamvos.trajectory.camera_paths import CameraPaths


class ModelInfo(CameraPaths):
    format_version: Literal[1] = 1
    voxel: float
    seabed_held: float
    """Of the seabed that the keyframes show within range, the share that the surface covers."""
    settings: ReconSettings
    warnings: list[str]
    timings_s: dict[str, float]

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        path = folder / "model.json"
        return cls.model_validate_json(path.read_bytes()) if path.exists() else None

    def write(self, folder: Path) -> None:
        (folder / "model.json").write_text(self.model_dump_json(), "utf-8")
