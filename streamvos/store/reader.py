"""Reads masks.zarr."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import zarr
from pydantic import ValidationError
from zarr.errors import BaseZarrError

from streamvos.core.classes import NOT_SEABED
from streamvos.core.errors import InputError
from streamvos.core.types import Array, Size
from streamvos.store.schema import FORMAT_VERSION, FrameSeries, StoreAttributes
from streamvos.trajectory.odometry import Odometry, integrate_motion


@dataclass(frozen=True)
class MaskStore:
    path: Path
    attributes: StoreAttributes
    _group: zarr.Group

    @classmethod
    def open(cls, path: Path) -> Self:
        try:
            group = zarr.open_group(path, mode="r")
        except (FileNotFoundError, NotADirectoryError, BaseZarrError, ValueError) as error:
            raise InputError(f"{path.parent}: holds no results. Pass the folder that `streamvos run` wrote.") from error
        version = group.attrs.get("format_version")
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise InputError(
                f"{path}: has format {version}, and this release reads {FORMAT_VERSION}. Upgrade streamvos."
            )
        try:
            return cls(path, StoreAttributes.model_validate(dict(group.attrs)), group)
        except ValidationError as error:
            raise InputError(f"{path}: was not written by streamvos, or is damaged. Run the video again.") from error

    def save_attributes(self) -> None:
        zarr.open_group(self.path, mode="r+").attrs.update(self.attributes.model_dump(mode="json"))

    def require_complete(self) -> None:
        if not self.attributes.complete:
            raise InputError(
                f"{self.path.parent}: the run stopped after {self.attributes.frames_done} frames. "
                "Give the same command again to go on, or `streamvos reconstruct` after a live dive."
            )

    def _array(self, name: str) -> zarr.Array[Any]:
        array = self._group[name]
        assert isinstance(array, zarr.Array)
        return array

    @cached_property
    def masks(self) -> zarr.Array[Any]:
        return self._array("masks")

    @cached_property
    def seabed(self) -> zarr.Array[Any]:
        return self._array("seabed")

    @property
    def size(self) -> Size:
        return self.masks.shape[2], self.masks.shape[1]

    @cached_property
    def frames(self) -> Array:
        """The source's number for each row. Format 1 held every frame."""
        done = self.attributes.frames_done
        return np.arange(done) if self.attributes.format_version == 1 else np.asarray(self._array("frame")[:done])

    def __contains__(self, frame: int) -> bool:
        row = self.row(frame)
        return row < len(self.frames) and self.frames[row] == frame

    def row(self, frame: int) -> int:
        return int(np.searchsorted(self.frames, frame))

    def mask(self, frame: int) -> Array:
        return np.asarray(self.masks[self.row(frame)])

    def labels(self, frame: int) -> Array:
        """The mask, with UNKNOWN on what is not seabed."""
        return np.where(np.asarray(self.seabed[self.row(frame)]), self.mask(frame), np.uint8(NOT_SEABED))

    @cached_property
    def series(self) -> FrameSeries:
        done, names = len(self.frames), [field.name for field in dataclasses.fields(FrameSeries)[1:-1]]
        damaged = np.asarray(self._array("damaged")[:done]) if "damaged" in self._group else np.zeros(done, bool)
        return FrameSeries(
            self.frames, damaged=damaged, **{name: np.asarray(self._array(name)[:done]) for name in names}
        )

    @cached_property
    def odometry(self) -> Odometry:
        """Integrates the stored frame-to-frame motion."""
        return integrate_motion(self.series.motion, self.size, self.series.seabed_px > 0, self.frames)
