"""The options of a run, as `run`, `live` and `batch` all take them."""

from pathlib import Path
from typing import Any, Self

from pydantic import field_validator

from streamvos.config.mask_meaning import MaskMeaning
from streamvos.config.settings import Settings, load_settings, with_intrinsics
from streamvos.config.survey import Survey
from streamvos.config.trim import Trim
from streamvos.core.paths import PortablePath

BUILT_IN_MODELS = ("coral", "benthic")


class RunOptions(Survey, Trim):
    """Every option of a run. Paths are absolute, so that the options mean the same in another process."""

    mask: PortablePath | None = None
    mask_is: MaskMeaning | None = None
    """If None, masks are complete unless they contradict the model, which stops the run."""
    points: PortablePath | None = None
    ignore: PortablePath | None = None
    no_3d: bool = False
    model: str = "coral"
    preset: str = "default"
    config: PortablePath | None = None
    device: str = "auto"
    intrinsics: PortablePath | None = None

    @field_validator("mask", "points", "ignore", "config", "intrinsics")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.absolute()

    @field_validator("model", mode="before")
    @classmethod
    def _absolute_model(cls, name: str | Path) -> str:
        return str(Path(name).absolute() if name not in BUILT_IN_MODELS and Path(name).exists() else name)

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Validates the given options over the defaults, and raises InputError for a bad one."""
        return cls().updated(**given)

    @property
    def survey(self) -> Survey:
        """The options for scale and measuring."""
        return Survey(**{name: getattr(self, name) for name in Survey.model_fields})

    @property
    def trim(self) -> Trim:
        """The options that choose stretches of the recording."""
        return Trim(start=self.start, end=self.end, skip=self.skip)

    def settings(self) -> Settings:
        """Loads the preset, with the TOML file and the camera's calibration over it."""
        return with_intrinsics(load_settings(self.preset, self.config), self.intrinsics)
