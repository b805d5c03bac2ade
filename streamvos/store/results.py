"""A results folder, opened for reading."""

import json
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
import zarr

from streamvos.core.errors import InputError
from streamvos.core.types import Array
from streamvos.store.missing_chunks import require_all_chunks
from streamvos.store.reader import MaskStore
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.upgrade import upgrade_summary


@dataclass(frozen=True)
class Results:
    """The masks, tables and summary of one survey."""

    path: Path
    _store: MaskStore

    def __repr__(self) -> str:
        return f"Results({str(self.path)!r})"

    @property
    def complete(self) -> bool:
        """Whether the run finished every stage."""
        return self._store.attributes.complete and ResultsFolder(self.path).summary.exists()

    @property
    def frames(self) -> Array:
        """The source's number for each row of `masks`, `seabed` and `coverage`. They differ if the run was trimmed."""
        return self._store.frames

    @property
    def masks(self) -> zarr.Array[Any]:
        """uint8 (frames, height, width), read from disk as it is indexed."""
        return self._store.masks

    @property
    def seabed(self) -> zarr.Array[Any]:
        """bool (frames, height, width): what counts as seabed."""
        return self._store.seabed

    def _file(self, name: str) -> Path:
        self._store.require_complete()
        if not self.complete or not (self.path / name).exists():
            raise InputError(f"{self.path}: is not finished. Give the same command again, or `streamvos report`.")
        return self.path / name

    @cached_property
    def coverage(self) -> pd.DataFrame:
        """coverage.csv: the model's reading of each frame, with its interval."""
        return pd.read_csv(self._file("coverage.csv"))

    @cached_property
    def transect(self) -> pd.DataFrame:
        """transect.csv: the same of each step along the transect."""
        return pd.read_csv(self._file("transect.csv"))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """summary.json: the survey's figures. `cover_pct` is None where `cover_ci95_pct` is too wide for a figure."""
        return upgrade_summary(json.loads(self._file("summary.json").read_bytes()), self._store)


def open(path: str | PathLike[str]) -> Results:
    """Opens a results folder of any release, finished or not."""
    store = MaskStore.open(ResultsFolder(Path(path)).store)
    require_all_chunks(store)
    return Results(Path(path), store)
