"""Renders a dive over a procedural reef. Every mask, pose and surface point is known exactly."""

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
from streamvos.workflows.demo.synthetic_reef import CELL_M, WIDTH_M, Reef, make_reef

FRAME_RATE = 25
START_M = 0.7
"""Reef that is left before the first camera position, and needed after the last."""
SEABED_DEPTH_M = 10.0
_WATER_RGB = np.array((25, 105, 125), np.float32)
_TRANSMISSION_PER_M = np.array((0.72, 0.9, 0.9), np.float32)
"""The share of red, green and blue that passes through a metre of water."""
_VIEW_RANGE_M = 2
"""No frame shows the reef further ahead of the camera, or behind it."""
_RAY_ITERATIONS = 7
_FRAMES_PER_FIX = 5


@dataclass(frozen=True)
class _RayHits:
    """Where each pixel of one frame meets the seabed."""

    columns: slice
    """The reef's columns near the camera."""
    cells: Array
    """float32 (height, width, 2): the column, counted from the first of `columns`, and the row."""
    distance_m: Array
    """Along the optical axis."""


@dataclass(frozen=True)
class RenderedDive:
    """A pinhole camera that looks down on a reef, and sways a little as it moves along it."""

    reef: Reef
    along_m: Array
    """How far along the transect the camera is in each frame. It may stop, or go back."""
    size: Size = (1280, 720)
    altitude_m: float = 0.85
    pitch_deg: float = 0.0

    @classmethod
    def steady(cls, length_m: float, frames: int, seed: int = 0, size: Size = (1280, 720)) -> RenderedDive:
        """Makes a dive at constant speed, over a new reef."""
        return cls(make_reef(length_m + 2 * START_M, seed), np.linspace(0, length_m, frames), size)

    @property
    def focal_px(self) -> float:
        """The focal length."""
        return 0.9 * self.size[0]

    @cached_property
    def centres_m(self) -> Array:
        """The camera's centre in each frame, (frames, 3), in the reef's axes."""
        sway_m = 0.04 * np.sin(1.9 * self.along_m)
        heave_m = 0.03 * np.sin(2.7 * self.along_m + 1)
        return np.stack([START_M + self.along_m, WIDTH_M / 2 + sway_m, self.altitude_m + heave_m], axis=1)

    @cached_property
    def rotations(self) -> Array:
        """The camera-to-world rotation in each frame, (frames, 3, 3), in OpenCV's axes. The picture's top is ahead."""
        phases = np.outer(self.along_m, (3.1, 2.3, 1.7)) + np.arange(3)
        angles_deg = np.sin(phases) * (2.5, 2.5, 4) + (self.pitch_deg, 0, 0)
        looking_down = np.array([[0, -1, 0], [-1, 0, 0], [0, 0, -1]])
        return np.asarray(looking_down @ Rotation.from_euler("xyz", angles_deg, degrees=True).as_matrix())

    def _cast_rays(self, frame: int) -> _RayHits:
        """Intersects each pixel's ray with the height field, by fixed-point iteration at half resolution."""
        centre_m = self.centres_m[frame]
        x_m, _y_m, z_m = centre_m
        columns = slice(max(0, int((x_m - _VIEW_RANGE_M) / CELL_M)), int((x_m + _VIEW_RANGE_M) / CELL_M))
        heights_m = self.reef.height_m[:, columns]
        cell_under_camera = (centre_m[:2] / CELL_M - (columns.start, 0)).tolist()

        # Each component is an array of its own, since numpy is ten times slower along an axis as short as two.
        u, v = ((np.arange(side, dtype=np.float32) - (side - 1) / 2) / self.focal_px for side in self.size)
        ray_x, ray_y, ray_z = (a * u + (b * v + c)[:, None] for a, b, c in self.rotations[frame].tolist())
        slopes = [ray / ray_z / -CELL_M for ray in (ray_x, ray_y)]  # cells moved for each metre dropped

        def cells_reached(slopes: Sequence[Array], drop_m: Array) -> Array:
            return cv2.merge([start + slope * drop_m for start, slope in zip(cell_under_camera, slopes, strict=True)])

        half_size = (self.size[0] // 2, self.size[1] // 2)
        half_slopes = [cv2.resize(slope, half_size) for slope in slopes]
        drop_m = np.full(half_size[::-1], z_m, np.float32)
        for _ in range(_RAY_ITERATIONS):  # the seabed's slopes are gentle enough for this to converge
            drop_m = np.float32(z_m) - remap(heights_m, cells_reached(half_slopes, drop_m))
        drop_m = cv2.resize(drop_m, self.size)
        return _RayHits(columns, cells_reached(slopes, drop_m), distance_m=drop_m / -ray_z)

    def rgb(self, frame: int) -> Array:
        """Renders a frame, in which each colour fades into the water's with distance (Beer-Lambert attenuation)."""
        hits = self._cast_rays(frame)
        in_air = cv2.split(remap(self.reef.rgb[:, hits.columns], hits.cells))
        under_water = []
        for channel, water, transmission_per_m in zip(in_air, _WATER_RGB, _TRANSMISSION_PER_M, strict=True):
            transmission = np.exp(np.log(transmission_per_m) * hits.distance_m)
            under_water.append(((channel - water) * transmission + water).astype(np.uint8))
        return cv2.merge(under_water)

    def forms(self, frame: int) -> Array:
        """Renders a frame's true labels: each pixel's growth form, and 0 on bare seabed."""
        hits = self._cast_rays(frame)
        return remap(self.reef.forms[:, hits.columns], hits.cells, nearest=True)

    def mask(self, frame: int) -> Array:
        """Renders a frame's true coral mask, as uint8 0 and 1."""
        return (self.forms(frame) > 0).view(np.uint8)

    def visible_cells(self) -> Array:
        """Marks the reef's cells that the video shows, as bool, from the footprints of every third frame."""
        seen = np.zeros(self.reef.forms.shape, np.uint8)
        frame_count = len(self.along_m)
        for frame in {*range(0, frame_count, 3), frame_count - 1}:
            hits = self._cast_rays(frame)
            cells = hits.cells
            footprint = np.concatenate([cells[0], cells[:, -1], cells[-1, ::-1], cells[::-1, 0]])  # round the border
            footprint[:, 0] += hits.columns.start
            cv2.fillPoly(seen, [np.rint(footprint).astype(np.int32)], (1,))
        return seen.view(bool)

    def frames(self) -> Iterator[tuple[float, Array]]:
        """Renders every frame, on several threads. Yields each one's time in seconds and its RGB."""
        return parallel_map(lambda frame: (frame / FRAME_RATE, self.rgb(frame)), range(len(self.along_m)))

    def write_video(self, path: Path) -> None:
        """Renders the dive to a video file."""
        write_video(path, self.frames(), self.size, FRAME_RATE)

    def write_navigation(self, path: Path) -> None:
        """Writes the camera's true position as a CSV navigation log, for every few frames and the last."""
        frame_count = len(self.along_m)
        frames = np.array([*range(0, frame_count - 1, _FRAMES_PER_FIX), frame_count - 1])
        east_m, north_m, up_m = self.centres_m[frames].T
        columns = {
            "time_s": frames / FRAME_RATE,
            "east_m": east_m,
            "north_m": north_m,
            "depth_m": SEABED_DEPTH_M - up_m,
        }
        rows = np.column_stack(list(columns.values()))
        np.savetxt(path, rows, fmt="%.4f", delimiter=",", header=",".join(columns), comments="")

    def write(self, folder: Path, name: str = "survey") -> Path:
        """Writes the video, with its first frame's mask and a navigation log beside it. Gives the video's path."""
        folder.mkdir(parents=True, exist_ok=True)
        video = folder / f"{name}.mp4"
        self.write_video(video)
        write_mask(folder / f"{name}.mask.png", self.mask(0))
        self.write_navigation(folder / f"{name}.nav.csv")
        return video
