"""A sub-model: keyframes whose poses are solved together, and the sparse points that they see."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pycolmap
from scipy.spatial.transform import Rotation

from streamvos.config.tuning.trajectory import TRAJECTORY
from streamvos.core.types import Array

_TUNING = TRAJECTORY.georeferencing


def frame_of(image: pycolmap.Image) -> int:
    """Returns a keyframe's number in the source, which is its file's name."""
    return int(image.name.partition(".")[0])


@dataclass
class SubModel:
    """One connected COLMAP reconstruction, and how far it is georeferenced. Output files call it a segment."""

    model: pycolmap.Reconstruction
    scaled: bool = False
    """Its lengths are metres."""
    located: bool = False
    """It lies where the navigation puts it, with x east and y north."""
    z_from_surface: bool = False
    """It was moved to the logged depths."""

    @property
    def images(self) -> list[pycolmap.Image]:
        """The registered keyframes, in order of time."""
        return sorted(map(self.model.image, self.model.reg_image_ids()), key=frame_of)

    @property
    def frames(self) -> Array:
        """The keyframes' numbers in the source."""
        return np.array([frame_of(image) for image in self.images])

    @property
    def centres(self) -> Array:
        """The camera centres, (keyframes, 3)."""
        return np.array([image.projection_center() for image in self.images])

    @property
    def optical_axes(self) -> Array:
        """The unit vector along which each keyframe looks, (keyframes, 3)."""
        return np.array([image.viewing_direction() for image in self.images])

    @property
    def points(self) -> Array:
        """The sparse points, (n, 3)."""
        return np.array([point.xyz for point in self.model.points3D.values()])

    def points_seen(self, image: pycolmap.Image) -> Array:
        """Returns the sparse points (n, 3) that a keyframe observes, in world coordinates."""
        observations = image.get_observation_points2D()
        return np.array([self.model.point3D(observed.point3D_id).xyz for observed in observations]).reshape(-1, 3)

    def looks_at(self) -> Array:
        """Returns each keyframe's look-at point: the median of the points that it sees, or else its own centre."""
        targets = []
        for image in self.images:
            points = self.points_seen(image)
            targets.append(np.median(points, 0) if len(points) else image.projection_center())
        return np.array(targets)

    def usual_range(self) -> float:
        """Returns the median distance from the camera to the middle of the seabed in view."""
        return float(np.median(np.linalg.norm(self.looks_at() - self.centres, axis=1)))

    def near_range(self) -> float:
        """Returns the median distance from the camera to the nearer seabed in view, which it sees best."""
        ranges = []
        for image in self.images:
            distances = np.linalg.norm(self.points_seen(image) - image.projection_center(), axis=1)
            if len(distances):
                ranges.append(np.quantile(distances, _TUNING.near_range_quantile))
        return float(np.median(ranges))

    def altitudes(self) -> Array:
        """Returns each keyframe's height above the half of its points most nearly under it. NaN if it sees too few."""
        altitudes = np.full(len(self.images), np.nan)
        for index, image in enumerate(self.images):
            offsets = image.projection_center() - self.points_seen(image)
            if len(offsets) >= _TUNING.min_altitude_points:
                horizontal_distances = np.linalg.norm(offsets[:, :2], axis=1)
                underneath = horizontal_distances <= np.median(horizontal_distances)
                altitudes[index] = np.median(offsets[underneath, 2])
        return altitudes

    def transform(self, scale: float = 1.0, rotation: Array | None = None, translation: Array | None = None) -> None:
        """Applies a similarity transform: the scale, then the rotation matrix, then the translation."""
        rotation = np.eye(3) if rotation is None else rotation
        translation = np.zeros(3) if translation is None else translation
        self.model.transform(pycolmap.Sim3d(scale, pycolmap.Rotation3d(rotation), translation))

    def warp(self, deformation: Callable[[Array], tuple[Array, Array]]) -> None:
        """Applies a non-rigid `deformation`, which maps points to their new positions and local rotation matrices."""
        centres, local_rotations = deformation(self.centres)
        for image, centre, local_rotation in zip(self.images, centres, local_rotations, strict=True):
            rotation = image.cam_from_world().rotation.matrix() @ local_rotation.T
            pose = pycolmap.Rigid3d(pycolmap.Rotation3d(rotation), -rotation @ centre)
            self.model.frame(image.frame_id).rig_from_world = pose
        positions, _ = deformation(self.points)
        for point, position in zip(self.model.points3D.values(), positions, strict=True):
            point.xyz = position

    def level(self) -> None:
        """Puts z up, x along the direction of travel and the origin on the seabed under the start, at a range of 1."""
        directions = [self._up_direction(), self._travel_direction()]
        rotation, _ = Rotation.align_vectors([[0, 0, 1], [1, 0, 0]], directions, weights=[np.inf, 1])
        self.transform(1 / self.usual_range(), rotation.as_matrix())
        origin = np.append(self.centres[0, :2], np.median(self.points[:, 2]))
        self.transform(translation=-origin)

    def _up_direction(self) -> Array:
        """Estimates up as the normal of the seabed's best-fit plane (PCA), less its lean across the picture.

        Across the track, where a straight one says nothing, the camera was most likely level, whatever the slope.
        That is trusted only if the seabed roughly agrees.
        """
        points = self.points
        normal = np.linalg.eigh(np.cov(points.T)).eigenvectors[:, 0]
        up = normal * np.sign(normal @ (self.centres.mean(0) - points.mean(0)))
        camera_x_axes = np.array([image.cam_from_world().rotation.matrix()[0] for image in self.images])
        right = np.linalg.eigh(camera_x_axes.T @ camera_x_axes).eigenvectors[:, -1]
        if abs(up @ right) < np.sin(np.radians(_TUNING.max_roll_deg)):
            up -= (up @ right) * right
        return up

    def _travel_direction(self) -> Array:
        """Returns the principal axis of the camera centres, pointing from the first towards the last."""
        centres = self.centres
        axis = np.linalg.eigh(np.cov(centres.T)).eigenvectors[:, -1]
        return axis if axis @ (centres[-1] - centres[0]) >= 0 else -axis
