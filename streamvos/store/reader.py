"""Reads masks.zarr."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import zarr
from zarr.errors import BaseZarrError

from streamvos.core.classes import NOT_SEABED
from streamvos.core.errors import InputError
from streamvos.core.types import Array, Size
from streamvos.store.missing_chunks import require_all_chunks
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.schema import FORMAT_VERSION, FrameSeries, StoreAttributes
from streamvos.store.upgrade import implied_series, upgrade_attributes
from streamvos.trajectory.odometry import Odometry, integrate_motion


@dataclass(frozen=True)
class MaskStore:
    """A run's masks and per-frame figures, as far as they had been written when it was opened."""

    path: Path
    attributes: StoreAttributes
    _group: zarr.Group

    @classmethod
    def open(cls, path: Path) -> Self:
        """Opens a store of any released format."""
        ResultsFolder(path.parent).recover()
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
            attributes = StoreAttributes.model_validate(upgrade_attributes(dict(group.attrs)))
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{path}: was not written by streamvos, or is damaged. Run the video again.") from error
        return cls(path, attributes, group)

    def with_attributes(self, attributes: StoreAttributes) -> Self:
        """Returns the same masks under other attributes, which are not saved."""
        return replace(self, attributes=attributes)

    @property
    def model_folder(self) -> Path | None:
        """The folder of the 3D model that was made from these masks, if there is one."""
        folder = ResultsFolder(self.path.parent)
        return folder.model if self.attributes.provenance.model and folder.has_model else None

    def require_complete(self) -> None:
        """Refuses a store whose run stopped early, or that was copied only in part."""
        if not self.attributes.complete:
            raise InputError(
                f"{self.path.parent}: the run stopped after {self.attributes.frames_done} frames. "
                "Give the same command again to go on, or `streamvos reconstruct` after a live dive."
            )
        require_all_chunks(self)

    def _array(self, name: str) -> zarr.Array[Any]:
        array = self._group[name]
        assert isinstance(array, zarr.Array)
        return array

    @cached_property
    def implied_series(self) -> dict[str, Array]:
        """The per-frame arrays that the upgrade from an earlier format added, and which are not on disk."""
        return implied_series(self._group, self.attributes)

    def _read_series(self, name: str) -> Array:
        if name in self.implied_series:
            return self.implied_series[name]
        return np.asarray(self._array(name)[: self.attributes.frames_done])

    @cached_property
    def masks(self) -> zarr.Array[Any]:
        """uint8 (rows, height, width): 0, or a class id."""
        return self._array("masks")

    @cached_property
    def seabed(self) -> zarr.Array[Any]:
        """bool (rows, height, width)."""
        return self._array("seabed")

    @property
    def size(self) -> Size:
        """The masks' width and height."""
        return self.masks.shape[2], self.masks.shape[1]

    @cached_property
    def frames(self) -> Array:
        """Each row's frame number in the source."""
        return self._read_series("frame")

    def __contains__(self, frame: int) -> bool:
        row = self.row(frame)
        return row < len(self.frames) and self.frames[row] == frame

    def row(self, frame: int) -> int:
        """Finds the row that holds a frame."""
        return int(np.searchsorted(self.frames, frame))

    def mask(self, frame: int) -> Array:
        """Reads a frame's class ids."""
        return np.asarray(self.masks[self.row(frame)])

    def labels(self, frame: int) -> Array:
        """Reads a frame's class ids, with NOT_SEABED on what is not seabed."""
        seabed = np.asarray(self.seabed[self.row(frame)])
        return np.where(seabed, self.mask(frame), np.uint8(NOT_SEABED))

    @cached_property
    def series(self) -> FrameSeries:
        """All the per-frame arrays, in memory."""
        return FrameSeries(**{field.name: self._read_series(field.name) for field in fields(FrameSeries)})

    @cached_property
    def odometry(self) -> Odometry:
        """The camera's path, integrated from the stored frame-to-frame motion."""
        series = self.series
        return integrate_motion(series.motion, self.size, series.seabed_px > 0, series.time_s, self.frames)
