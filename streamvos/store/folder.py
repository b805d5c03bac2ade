"""The results folder: which files are the product's, and how to start afresh."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from streamvos.errors import InputError

_MODEL_FILES = (
    *("coral.ply", "coral.glb", "reef.ply", "reef.glb", "cameras.csv", "sparse", "model.json", "work"),
    *("ortho.tif", "classes.tif", "height.tif", "preview.npz"),
)
_DERIVED_FILES = (
    *("coverage.csv", "transect.csv", "patches.csv", "patches.geojson", "summary.json", "report.html"),
    *("coverage.png", "coverage.svg", "map.svg", "sizes.svg", "rugosity.svg"),
)


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@dataclass(frozen=True)
class ResultsFolder:
    path: Path

    @property
    def store(self) -> Path:
        return self.path / "masks.zarr"

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def summary(self) -> Path:
        return self.path / "summary.json"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def thumbnails(self) -> Path:
        return self.path / "thumbnails"

    def _model_files(self) -> list[Path]:
        return [self.model / name for name in _MODEL_FILES]

    def _derived_files(self) -> list[Path]:
        return [self.path / name for name in _DERIVED_FILES]

    def check_free(self, overwrite: bool) -> None:
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: is a file, not a folder. Choose another --out.")
        if not overwrite and any(path.exists() for path in (self.store, *self._derived_files(), *self._model_files())):
            raise InputError(f"{self.path}: already holds results. Choose another --out, or pass --overwrite.")

    def clear(self) -> None:
        """Removes the product's files, and nothing else."""
        self.path.mkdir(parents=True, exist_ok=True)
        for path in (*self._derived_files(), *self._model_files(), *self.thumbnails.glob("frame-*.jpg"), self.store):
            _remove(path)

    def clear_derived(self) -> None:
        for path in self._derived_files():
            _remove(path)

    def clear_model(self, keep: str = "") -> None:
        for path in self._model_files():
            if path.name != keep:
                _remove(path)
