"""The results folder: which files are the product's, and how to start afresh."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from streamvos.core.atomic_files import PARTIAL, remove
from streamvos.core.errors import InputError

# The first of each list is written last and removed first, so it marks its stage as finished.
_MODEL_FILES = (
    *("model.json", "coral.ply", "coral.glb", "reef.ply", "reef.glb", "cameras.csv", "sparse", "work"),
    *("ortho.tif", "classes.tif", "height.tif", "preview.npz"),
)
_DERIVED_FILES = (
    *("summary.json", "coverage.csv", "transect.csv", "patches.csv", "patches.geojson", "report.html"),
    *("coverage.png", "coverage.svg", "map.svg", "sizes.svg", "rugosity.svg"),
)
_POINT_FILES = ("points.csv", "points.png", "points.svg")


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

    @property
    def checkpoint(self) -> Path:
        return self.path / "resume.npz"

    @property
    def audit(self) -> Path:
        """A person's labels, which nothing removes."""
        return self.path / "audit.json"

    @property
    def recording(self) -> Path:
        """Of a live dive, which nothing removes."""
        return self.path / "recording"

    def _model_files(self) -> list[Path]:
        return [self.model / name for name in _MODEL_FILES]

    def _derived_files(self) -> list[Path]:
        return [self.path / name for name in _DERIVED_FILES]

    @property
    def holds_results(self) -> bool:
        return any(path.exists() for path in (self.store, *self._derived_files(), *self._model_files()))

    def check_free(self, overwrite: bool) -> None:
        if not overwrite and self.holds_results:
            raise InputError(f"{self.path}: already holds results. Choose another --out, or pass --overwrite.")

    @contextmanager
    def locked(self, wait_s: float = 1) -> Iterator[None]:
        """The system lets go of the lock however the process ends. A folder that stays empty is not left behind."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path}: is a file, not a folder. Choose another --out.")
        is_new, lock = not self.path.exists(), FileLock(self.path / ".lock", timeout=wait_s, thread_local=False)
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout as error:
            raise InputError(
                f"{self.path}: another run is writing here. Wait for it, or choose another --out."
            ) from error
        try:
            for leftover in self.path.glob(f"{PARTIAL}*"):
                remove(leftover)
            yield
        finally:
            lock.release()
            if is_new and {path.name for path in self.path.iterdir()} <= {".lock"}:
                remove(self.path)

    def clear(self) -> None:
        """Removes the product's files, and nothing else."""
        self.clear_derived()
        self.clear_model()
        others = (*(self.path / name for name in _POINT_FILES), *self.thumbnails.glob("frame-*.jpg"), self.checkpoint)
        # Moved aside first, since a store that a kill left half removed would read as frames that were not written.
        aside = self.store.rename(self.path / f"{PARTIAL}old") if self.store.exists() else self.store
        for path in (*others, aside):
            remove(path)

    def clear_derived(self) -> None:
        for path in self._derived_files():
            remove(path)

    def clear_model(self, keep: str = "") -> None:
        for path in self._model_files():
            if path.name != keep:
                remove(path)

    def take_model(self, built: Path) -> None:
        for name in reversed(_MODEL_FILES):
            if (built / name).exists():
                (built / name).replace(self.model / name)
