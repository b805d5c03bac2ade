"""The options of a run, as `run`, `live` and `batch` all take them."""

from pathlib import Path
from typing import Any, Self

from pydantic import field_validator

from streamvos.config.intrinsics import read_intrinsics
from streamvos.config.settings import Settings, load_settings
from streamvos.config.survey import Survey
from streamvos.config.trim import Trim

BUILT_IN_MODELS = ("coral", "benthic")


class RunOptions(Survey, Trim):
    """Paths are absolute, so that the options mean the same in another process."""

    mask: Path | None = None
    ignore: Path | None = None
    no_3d: bool = False
    model: str = "coral"
    preset: str = "default"
    config: Path | None = None
    device: str = "auto"
    intrinsics: Path | None = None

    @field_validator("mask", "ignore", "config", "intrinsics")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.absolute()

    @field_validator("model", mode="before")
    @classmethod
    def _absolute_model(cls, name: str | Path) -> str:
        return str(Path(name).absolute() if name not in BUILT_IN_MODELS and Path(name).exists() else name)

    @classmethod
    def of(cls, **given: Any) -> Self:
        return cls().updated(**given)

    @property
    def survey(self) -> Survey:
        return Survey(**{name: getattr(self, name) for name in Survey.model_fields})

    @property
    def trim(self) -> Trim:
        return Trim(start=self.start, end=self.end, skip=self.skip)

    def settings(self) -> Settings:
        return with_camera(load_settings(self.preset, self.config), self.intrinsics)


def with_camera(settings: Settings, intrinsics: Path | None) -> Settings:
    if not intrinsics:
        return settings
    recon = settings.recon.model_copy(update={"intrinsics": read_intrinsics(intrinsics)})
    return settings.model_copy(update={"recon": recon})
