"""Ties the planar area of a 3D model to the pixels that show it, so that an audit can be by area."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation, Slerp

from recon.model_info import ModelInfo
from streamvos.config.intrinsics import Intrinsics
from streamvos.config.tuning.ecology import ECOLOGY
from streamvos.core.classes import NOT_SEABED
from streamvos.core.errors import InputError
from streamvos.core.types import Array, Size
from streamvos.ecology.ortho_rasters import OrthoRasters, without_halo
from streamvos.store.reader import MaskStore
from streamvos.trajectory.along_track import track_from_model
from streamvos.trajectory.camera_paths import measured_sub_models

_TUNING = ECOLOGY.audit_ground
_ONE_FOCAL_LENGTH = ("SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL")
_ORIGIN = np.zeros(3)


class _Lens:
    """A COLMAP camera in OpenCV's terms, scaled to the masks' size. A pixel's centre is at 0.5."""

    def __init__(self, intrinsics: Intrinsics, size: Size) -> None:
        params = intrinsics.params
        if intrinsics.model in _ONE_FOCAL_LENGTH:
            params = (params[0], *params)
        fx, fy, cx, cy, *distortion = params
        to_masks = np.diag([size[0] / intrinsics.width, size[1] / intrinsics.height, 1])
        self._matrix = to_masks @ [[fx, 0, cx], [0, fy, cy], [0, 0, 1]]
        self._distortion = np.pad(np.array(distortion), (0, max(0, 4 - len(distortion))))
        self._model = cv2.fisheye if intrinsics.model == "OPENCV_FISHEYE" else cv2
        self._size = size
        self.focal_px = self._matrix[0, 0]
        corners = np.array([[[0.0, 0], [size[0], 0], [0, size[1]], size]])
        rays = self._model.undistortPoints(corners, self._matrix, self._distortion)
        self._max_tangents = np.abs(rays).reshape(-1, 2).max(0) * _TUNING.field_margin

    def project(self, in_camera: Array) -> tuple[Array, Array]:
        """Finds which of (n, 3) points are in the picture, and their x and y there."""
        # Far outside the field, a distortion polynomial folds back into the picture.
        in_field = np.flatnonzero((np.abs(in_camera[:, :2]) < self._max_tangents * in_camera[:, 2:]).all(1))
        if not len(in_field):
            return in_field, np.empty((0, 2))
        projected = self._model.projectPoints(
            in_camera[None, in_field], _ORIGIN, _ORIGIN, self._matrix, self._distortion
        )
        pixels = projected[0].reshape(-1, 2)
        inside = ((pixels >= 0) & (pixels < self._size)).all(1)
        return in_field[inside], pixels[inside]


@dataclass(frozen=True)
class _CameraPath:
    """The keyframes of one sub-model."""

    lens: _Lens
    rows: Array
    """Of the store, in order."""
    centres: Array
    rotations: Rotation
    """From the camera to the world."""


def _read_paths(folder: Path, info: ModelInfo, store: MaskStore) -> list[_CameraPath]:
    path = folder / "cameras.csv"
    if not path.is_file():
        raise InputError(f"{path}: is missing from the 3D model. Put it back, or run `streamvos reconstruct`.")
    table = pd.read_csv(path).sort_values("frame")
    paths = []
    for sub_model in measured_sub_models(info):
        poses = table[table["segment"] == info.segments.index(sub_model)]
        rows = store.odometry.rows(poses["frame"].to_numpy())
        rotations = Rotation.from_quat(poses[["qx", "qy", "qz", "qw"]].to_numpy(copy=True))
        paths.append(_CameraPath(_Lens(sub_model.lens, store.size), rows, poses[["x", "y", "z"]].to_numpy(), rotations))
    return paths


@dataclass(frozen=True)
class _Lattice:
    """A square lattice of points on the measured seabed."""

    points: Array
    """(n, 3), in the model's coordinates."""
    spacing: float
    heights: Array
    """The same as a grid, indexed by x and then y from the lowest of each. NaN where there is no point."""
    normals: Array
    """(n, 3): of the surface at each point, scaled so that z is 1."""

    @classmethod
    def read(cls, rasters: OrthoRasters) -> Self:
        """Takes every cell of the rasters, or every second, fourth and so on each way if they are too many."""
        cells = np.empty((0, 3))
        stride = 1
        for block in rasters.blocks():
            rows, columns = np.nonzero(without_halo(block.class_ids) != NOT_SEABED)
            heights = without_halo(block.heights)[rows, columns]
            cells = np.r_[cells, np.c_[columns + block.corner[0], rows + block.corner[1], heights]]
            cells = cells[~(cells[:, :2] % stride).any(1)]
            while len(cells) > _TUNING.max_points:
                stride *= 2
                cells = cells[~(cells[:, :2] % stride).any(1)]
        points = np.c_[*(rasters.cell_to_model @ (cells[:, 0] + 0.5, cells[:, 1] + 0.5)), cells[:, 2]]
        blank = np.isnan(points[:, 2])
        _, nearest = KDTree(points[~blank, :2]).query(points[blank, :2])
        points[blank, 2] = points[~blank, 2][nearest]

        spacing = stride * rasters.cell_size
        indices = np.rint((points[:, :2] - points[:, :2].min(0)) / spacing).astype(int)
        grid = np.full(indices.max(0) + 1, np.nan, np.float32)
        grid[*indices.T] = points[:, 2]
        slopes = np.gradient(np.pad(grid, 1, mode="edge"), spacing)
        normals = np.c_[*(-np.nan_to_num(slope[*(indices + 1).T]) for slope in slopes), np.ones(len(points))]
        return cls(points, spacing, grid, normals)

    def hidden(self, indices: Array, centre: Array, relief: float) -> Array:
        """Tells which points lie behind others as seen from `centre`, by marching up to `relief` along each ray."""
        points = self.points[indices]
        rays = centre - points
        rays *= (relief / np.maximum(rays[:, 2], relief))[:, None]
        lowest = self.points[:, :2].min(0)
        hidden = np.zeros(len(points), bool)
        for share in np.linspace(0, 1, _TUNING.ray_steps + 1)[1:] ** 2:
            on_ray = points + share * rays
            cells = np.rint((on_ray[:, :2] - lowest) / self.spacing).astype(int)
            surface = self.heights[*cells.clip(0, np.array(self.heights.shape) - 1).T]
            hidden |= surface > on_ray[:, 2] + self.spacing
        return hidden


class GroundSample:
    """An even lattice over the area that the 3D model measures, with each point in the keyframe that shows it best."""

    def __init__(self, store: MaskStore, folder: Path, ignored: Array) -> None:
        """`ignored` marks the pixels of every frame that show no seabed."""
        info = ModelInfo.read(folder)
        assert info is not None
        self.belt_width_m = store.attributes.survey.belt_width_m if info.scale_source else None
        self._store = store
        self._paths = _read_paths(folder, info, store)
        sections = track_from_model(info, store.odometry).sections
        self._lattice = _Lattice.read(OrthoRasters(folder, info, sections, self.belt_width_m))

        count = len(self._lattice.points)
        self._pixel_density = np.zeros(count)
        """How densely points that are spread evenly over the frames fall at each point of the lattice."""
        self._best_scores = np.zeros(count)
        self._best_places = np.zeros((count, 3), int)
        is_keyframe = np.isin(np.arange(len(store.frames)), np.concatenate([path.rows for path in self._paths]))
        keyframe_weights = store.odometry.weights_for(is_keyframe)
        relief = _TUNING.relief_ranges * info.usual_range
        for path in self._paths:
            for index, row in enumerate(path.rows):
                self._add_view(path, index, keyframe_weights[row], ignored, relief)

    @property
    def places(self) -> Array:
        """Gives the (n, 3) frame, x and y of each point of the lattice that a keyframe shows."""
        return np.asarray(self._best_places[self._best_scores > 0])

    def _add_view(self, path: _CameraPath, index: int, weight: float, ignored: Array, relief: float) -> None:
        """Lets a keyframe take the points that it sees more steeply than any before it."""
        centre = path.centres[index]
        in_camera = path.rotations[index].apply(self._lattice.points - centre, inverse=True)
        indices, pixels = path.lens.project(in_camera)
        pixels = pixels.astype(int)
        shown = ~ignored[pixels[:, 1], pixels[:, 0]]
        indices, pixels = indices[shown], pixels[shown]

        sights = centre - self._lattice.points[indices]
        heights_above = np.abs(sights[:, 2])
        # A slope that faces the camera fills more of the picture than level seabed of the same planar area.
        facing = np.maximum(np.sum(sights * self._lattice.normals[indices], 1), _TUNING.min_facing * heights_above)
        self._pixel_density[indices] += weight * facing / in_camera[indices, 2] ** 3

        at_rim = (np.abs(pixels / self._store.size - 0.5) > 0.5 - _TUNING.rim_share).any(1)
        scores = heights_above / np.linalg.norm(in_camera[indices], axis=1)
        scores[at_rim] *= _TUNING.rim_score
        scores[self._lattice.hidden(indices, centre, relief)] *= _TUNING.hidden_score
        better = scores > self._best_scores[indices]
        self._best_scores[indices[better]] = scores[better]
        self._best_places[indices[better], 0] = self._store.frames[path.rows[index]]
        self._best_places[indices[better], 1:] = pixels[better]

    def area_weights(self, frame: int, pixels: Array) -> Array:
        """Computes importance weights for (n, 2) pixels of a frame, which turn a spread over frames into one by area.

        A pixel that shows none of the measured area has none. A point of usual area has a weight of 1.
        """
        row = self._store.row(frame)
        path = next((path for path in self._paths if path.rows[0] <= row <= path.rows[-1]), None)
        if path is None:
            return np.zeros(len(pixels))
        travelled = self._store.odometry.path_length
        centre = [np.interp(travelled[row], travelled[path.rows], axis) for axis in path.centres.T]
        rotation = Slerp(travelled[path.rows], path.rotations)(travelled[row])
        in_camera = rotation.apply(self._lattice.points - centre, inverse=True)
        indices, projected = path.lens.project(in_camera)
        reach_px = self._lattice.spacing * path.lens.focal_px / in_camera[indices, 2]

        weights = np.zeros(len(pixels))
        for number, pixel in enumerate(pixels + 0.5):
            near = indices[np.linalg.norm(projected - pixel, axis=1) < reach_px]
            if density := self._pixel_density[near].max(initial=0):  # of several, the one that shows most is in front
                weights[number] = min(self._pixel_density.mean() / density, _TUNING.max_weight)
        return weights
