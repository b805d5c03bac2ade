"""A segment: keyframes whose poses hang together, and the sparse points that they see."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pycolmap
from scipy.spatial.transform import Rotation

from streamvos.core.types import Array

# A camera is trusted to be level across its picture only if the seabed roughly agrees.
_MAX_ROLL_RAD = np.radians(35)


def frame_of(image: pycolmap.Image) -> int:
    return int(image.name.partition(".")[0])


@dataclass
class SubModel:
    model: pycolmap.Reconstruction
    scaled: bool = False
    """Its lengths are metres."""
    located: bool = False
    """It lies where the navigation puts it, with x east and y north."""

    @property
    def images(self) -> list[pycolmap.Image]:
        """In order of time."""
        return sorted(map(self.model.image, self.model.reg_image_ids()), key=frame_of)

    @property
    def frames(self) -> Array:
        return np.array([frame_of(image) for image in self.images])

    @property
    def centres(self) -> Array:
        return np.array([image.projection_center() for image in self.images])

    @property
    def points(self) -> Array:
        return np.array([point.xyz for point in self.model.points3D.values()])

    def points_seen(self, image: pycolmap.Image) -> Array:
        return np.array([self.model.point3D(p.point3D_id).xyz for p in image.get_observation_points2D()]).reshape(-1, 3)

    def looks_at(self) -> Array:
        """The middle of the seabed that each keyframe sees."""
        seen = [(self.points_seen(image), image) for image in self.images]
        return np.array([np.median(points, 0) if len(points) else image.projection_center() for points, image in seen])

    def usual_range(self) -> float:
        """From the camera to the seabed in view."""
        return float(np.median(np.linalg.norm(self.looks_at() - self.centres, axis=1)))

    def near_range(self) -> float:
        """From the camera to the nearest fifth of the seabed in view, which it sees best."""
        seen = (self.points_seen(image) - image.projection_center() for image in self.images)
        return float(np.median([np.quantile(np.linalg.norm(offsets, axis=1), 0.2) for offsets in seen if len(offsets)]))

    def altitudes(self) -> Array:
        """Of each keyframe, above the half of its points that lies most nearly under it."""
        heights = []
        for image in self.images:
            offsets = image.projection_center() - self.points_seen(image)
            if len(offsets) > 5:
                aside = np.linalg.norm(offsets[:, :2], axis=1)
                heights.append(np.median(offsets[aside <= np.median(aside), 2]))
        return np.array(heights)

    def move(self, scale: float = 1.0, rotation: Array | None = None, shift: Array | None = None) -> None:
        """Scales, then turns, then shifts."""
        turn = pycolmap.Rotation3d(np.eye(3) if rotation is None else rotation)
        self.model.transform(pycolmap.Sim3d(scale, turn, np.zeros(3) if shift is None else shift))

    def bend(self, warp: Callable[[Array], tuple[Array, Array]]) -> None:
        """`warp` gives the new place of each of some points, and the rotation matrix that it applies there."""
        images = self.images
        for image, centre, turn in zip(images, *warp(self.centres), strict=True):
            rotation = image.cam_from_world().rotation.matrix() @ turn.T
            pose = pycolmap.Rigid3d(pycolmap.Rotation3d(rotation), -rotation @ centre)
            self.model.frame(image.frame_id).rig_from_world = pose
        for point, place in zip(self.model.points3D.values(), warp(self.points)[0], strict=True):
            point.xyz = place

    def level(self) -> None:
        """Puts z up, x along the way travelled and the origin on the seabed under the start, with a usual range of 1.

        Up is square to the seabed along the track. Across it, where a straight track says nothing, the camera was
        most likely level, whatever the slope.
        """
        centres, points = self.centres, self.points
        normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
        up = normal * np.sign(normal @ (centres.mean(0) - points.mean(0)))
        rights = np.array([image.cam_from_world().rotation.matrix()[0] for image in self.images])
        right = np.linalg.eigh(rights.T @ rights)[1][:, -1]
        if abs(up @ right) < np.sin(_MAX_ROLL_RAD):
            up -= (up @ right) * right
        way = np.linalg.eigh(np.cov(centres.T))[1][:, -1]
        way *= 1 if way @ (centres[-1] - centres[0]) >= 0 else -1
        turn = Rotation.align_vectors([[0, 0, 1], [1, 0, 0]], [up, way], [np.inf, 1])[0].as_matrix()
        self.move(1 / self.usual_range(), turn)
        self.move(shift=-np.append(self.centres[0, :2], np.median(self.points[:, 2])))
