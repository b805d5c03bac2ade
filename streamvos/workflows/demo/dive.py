"""Films an invented reef. Every mask, pose and surface point is known exactly."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from streamvos.core.optical_flow import remap
from streamvos.core.threads import parallel_map
from streamvos.core.types import Array, Size
from streamvos.formats.masks.mask_image import write_mask
from streamvos.video.encoding import write_video
from streamvos.workflows.demo.reef import CELL_M, WIDTH_M, Reef, make_reef

FRAME_RATE = 25
START_M = 0.7
"""Reef that is left before the first camera position, and needed after the last."""
SEABED_DEPTH_M = 10.0
_WATER = np.array((25, 105, 125), np.float32)
_CLEARNESS_PER_M = np.array((0.72, 0.9, 0.9), np.float32)


@dataclass(frozen=True)
class RenderedDive:
    reef: Reef
    along_m: Array
    """How far along the transect the camera is in each frame. It may stop, or go back."""
    size: Size = (1280, 720)
    altitude_m: float = 0.85
    pitch_deg: float = 0.0

    @classmethod
    def steady(cls, length_m: float, frames: int, seed: int = 0, size: Size = (1280, 720)) -> "RenderedDive":
        return cls(make_reef(length_m + 2 * START_M, seed), np.linspace(0, length_m, frames), size)

    @property
    def focal_px(self) -> float:
        return 0.9 * self.size[0]

    @cached_property
    def centres_m(self) -> Array:
        along = self.along_m
        sway, heave = 0.04 * np.sin(1.9 * along), 0.03 * np.sin(2.7 * along + 1)
        return np.stack([START_M + along, WIDTH_M / 2 + sway, self.altitude_m + heave], 1)

    @cached_property
    def rotations(self) -> Array:
        """Camera to world, in OpenCV's axes. The top of the picture is ahead."""
        wobble = np.sin(np.outer(self.along_m, (3.1, 2.3, 1.7)) + np.arange(3)) * (2.5, 2.5, 4) + (self.pitch_deg, 0, 0)
        down = np.array([[0, -1, 0], [-1, 0, 0], [0, 0, -1]])
        return np.asarray(down @ Rotation.from_euler("xyz", wobble, degrees=True).as_matrix())

    def _cast(self, frame: int) -> tuple[slice, Array, Array]:
        """The reef's columns near this frame, each pixel's cell among them, and its distance in metres."""
        centre = self.centres_m[frame]
        columns = slice(max(0, int((centre[0] - 2) / CELL_M)), int((centre[0] + 2) / CELL_M))
        heights, half = self.reef.height_m[:, columns], (self.size[0] // 2, self.size[1] // 2)
        # A plane at a time, since numpy is ten times slower along an axis as short as two.
        across, down = ((np.arange(side, dtype=np.float32) - (side - 1) / 2) / self.focal_px for side in self.size)
        *level, upward = (a * across + (b * down + c)[:, None] for a, b, c in self.rotations[frame].tolist())
        cells_per_m = [ray / upward / -CELL_M for ray in level]
        under = (centre[:2] / CELL_M - (columns.start, 0)).tolist()

        def reached(slopes: Sequence[Array], drop_m: Array) -> Array:
            return cv2.merge([start + slope * drop_m for start, slope in zip(under, slopes, strict=True)])

        coarse, drop_m = [cv2.resize(slope, half) for slope in cells_per_m], np.full(half[::-1], centre[2], np.float32)
        for _ in range(7):  # slopes are gentle enough for this to settle where each ray meets the seabed
            drop_m = np.float32(centre[2]) - remap(heights, reached(coarse, drop_m))
        drop_m = cv2.resize(drop_m, self.size)
        return columns, reached(cells_per_m, drop_m), drop_m / -upward

    def rgb(self, frame: int) -> Array:
        columns, cells, distance_m = self._cast(frame)
        planes = zip(cv2.split(remap(self.reef.rgb[:, columns], cells)), _WATER, _CLEARNESS_PER_M, strict=True)
        return cv2.merge(
            [
                ((plane - water) * np.exp(np.log(clear) * distance_m) + water).astype(np.uint8)
                for plane, water, clear in planes
            ]
        )

    def forms(self, frame: int) -> Array:
        columns, cells, _ = self._cast(frame)
        return remap(self.reef.forms[:, columns], cells, nearest=True)

    def mask(self, frame: int) -> Array:
        return (self.forms(frame) > 0).view(np.uint8)

    def seen(self) -> Array:
        """bool: the reef's cells that some frame shows."""
        seen = np.zeros(self.reef.forms.shape, np.uint8)
        for frame in {*range(0, len(self.along_m), 3), len(self.along_m) - 1}:
            columns, cells, _ = self._cast(frame)
            rim = np.concatenate([cells[0], cells[:, -1], cells[-1, ::-1], cells[::-1, 0]])
            rim[:, 0] += columns.start
            cv2.fillPoly(seen, [np.rint(rim).astype(np.int32)], (1,))
        return seen.view(bool)

    def frames(self) -> Iterator[tuple[float, Array]]:
        return parallel_map(lambda frame: (frame / FRAME_RATE, self.rgb(frame)), range(len(self.along_m)))

    def write_video(self, path: Path) -> None:
        write_video(path, self.frames(), self.size, FRAME_RATE)

    def write_navigation(self, path: Path) -> None:
        rows = np.c_[np.arange(len(self.along_m)) / FRAME_RATE, self.centres_m * (1, 1, -1) + (0, 0, SEABED_DEPTH_M)]
        np.savetxt(
            path,
            rows[[*range(0, len(rows) - 1, 5), -1]],
            "%.4f",
            ",",
            header="time_s,east_m,north_m,depth_m",
            comments="",
        )

    def write(self, folder: Path, name: str = "survey") -> Path:
        """The video, with its first frame's mask and a navigation log beside it."""
        folder.mkdir(parents=True, exist_ok=True)
        self.write_video(folder / f"{name}.mp4")
        write_mask(folder / f"{name}.mask.png", self.mask(0))
        self.write_navigation(folder / f"{name}.nav.csv")
        return folder / f"{name}.mp4"
