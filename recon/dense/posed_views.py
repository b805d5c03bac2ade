"""Keyframes with their poses, as seen through a lens with no distortion."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from recon.errors import NoModelError
from recon.sparse.keyframe_folder import KeyframeFolder
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import size_of, to_grey
from streamvos.core.optical_flow import identity_map, in_bounds, remap
from streamvos.core.types import Array, Size

if TYPE_CHECKING:
    import pycolmap

    from recon.sparse.sub_model import SubModel

_TUNING = RECONSTRUCTION.stereo
_OFF_PICTURE_PX = -9


class Pinhole:
    """Undistorts a camera: spans all that its lens does, up to the angle at which the rim is stretched too thin."""

    def __init__(self, camera: pycolmap.Camera) -> None:
        self.size: Size = (camera.width, camera.height)
        self._half_fov_tan = _half_fov_tan(camera)
        pixels = identity_map(self.size)
        rays = ((pixels + 0.5) / self.size * 2 - 1) * self._half_fov_tan
        distorted = camera.img_from_cam(np.c_[rays.reshape(-1, 2), np.ones(camera.width * camera.height)])
        distorted = np.nan_to_num(distorted - 0.5, nan=_OFF_PICTURE_PX)
        self.to_distorted = distorted.reshape(pixels.shape).astype(np.float32)
        """Map from the undistorted picture to the keyframe."""
        self.outside = ~in_bounds(self.to_distorted, self.size)
        """Marks the undistorted pixels that the keyframe does not show."""
        nearest = np.rint(self.to_distorted).astype(np.int32).clip(0, np.subtract(self.size, 1))
        self.to_distorted_index = (nearest[..., 1] * camera.width + nearest[..., 0]).ravel()
        """The same map to the nearest pixel, between flat indices."""

    def matrix(self, size: Size) -> Array:
        """Returns the intrinsic matrix for a picture of this size, with the centre of its first pixel at 0."""
        width, height = size
        fx, fy = np.divide(size, 2 * self._half_fov_tan)
        return np.array([[fx, 0, (width - 1) / 2], [0, fy, (height - 1) / 2], [0, 0, 1]])


def _half_fov_tan(camera: pycolmap.Camera) -> Array:
    """Returns the tangents of half the horizontal and vertical fields of view, measured round the picture's rim."""
    pixels = identity_map((camera.width, camera.height))
    stride = _TUNING.rim_stride_px
    rim_px = np.concatenate([pixels[0, ::stride], pixels[-1, ::stride], pixels[::stride, 0], pixels[::stride, -1]])
    rays = camera.cam_from_img(rim_px.astype(float) + 0.5)
    if not np.isfinite(rays).all(1).any():
        raise NoModelError("the lens's distortion is too strong to be undone")
    return np.nanmax(np.abs(rays), 0).clip(max=_TUNING.max_half_fov_tan)


@dataclass(frozen=True)
class PosedView:
    """An undistorted keyframe and its pose."""

    frame: int
    camera_from_world: Array
    """4x4."""
    pinhole: Pinhole
    sparse_points: Array
    """float32 (n, 3): the sparse model's points that it sees, in the camera's axes."""
    folder: KeyframeFolder

    @cached_property
    def centre(self) -> Array:
        """The camera's position, in world axes."""
        return np.linalg.inv(self.camera_from_world)[:3, 3]

    def max_depth(self, usual_range: float) -> float:
        """Gives the depth beyond which it is not used, from its sub-model's usual range."""
        # Where the vehicle flies higher than usual, all that it sees is far, and is still wanted.
        near_depth = float(np.quantile(self.sparse_points[:, 2], _TUNING.near_depth_quantile))
        return _TUNING.max_depth_ranges * max(usual_range, near_depth)

    def grey(self) -> Array:
        """Reads the undistorted picture, in grey."""
        return remap(to_grey(self.folder.rgb(self.frame)), self.pinhole.to_distorted)

    def labels(self) -> Array:
        """Reads the undistorted labels."""
        labels = remap(self.folder.labels(self.frame), self.pinhole.to_distorted, nearest=True)
        labels[self.pinhole.outside] = NOT_SEABED
        return labels

    def sample(self, pixel_indices: Array) -> tuple[Array, Array]:
        """Reads the labels and the colours at some flat indices of the undistorted picture."""
        distorted_indices = self.pinhole.to_distorted_index.take(pixel_indices)
        labels = self.folder.labels(self.frame).take(distorted_indices)
        labels[self.pinhole.outside.take(pixel_indices)] = NOT_SEABED
        colours = self.folder.rgb(self.frame).reshape(-1, 3).take(distorted_indices, 0)
        return labels, colours

    def unproject(self, depth: Array, stride_px: int = 1) -> Array:
        """Returns the points (n, 3), in world axes, of a depth map's pixels that have a positive depth."""
        size = size_of(depth)
        depths = depth[::stride_px, ::stride_px]
        known = depths > 0
        pixels = identity_map(size)[::stride_px, ::stride_px][known]
        rays = np.c_[pixels, np.ones(len(pixels))] @ np.linalg.inv(self.pinhole.matrix(size)).T
        return np.asarray((rays * depths[known, None]) @ self.camera_from_world[:3, :3] + self.centre)


@dataclass(frozen=True)
class SubModelViews:
    """A sub-model, as stereo needs it."""

    views: list[PosedView]
    """In order of time."""
    usual_range: float


@dataclass(frozen=True)
class DepthView:
    """A posed view whose depth map is on disk."""

    view: PosedView
    path: Path
    max_depth: float

    def depth(self) -> Array:
        """Reads the depth map: float32, 0 where unknown."""
        return np.asarray(np.load(self.path)).astype(np.float32)

    def footprint(self, depth: Array) -> Array:
        """Returns the world's x and y (n, 2) of a sample of the seabed in `depth`, which is this view's depth map."""
        return self.view.unproject(depth, RECONSTRUCTION.fusion.footprint_stride_px)[:, :2]

    def reach(self) -> Array:
        """Returns the world's x and y (5, 2) of the corners of the pyramid that the view spans, to its depth limit."""
        width, height = self.view.pinhole.size
        corners_px = [[0, 0, 1], [width, 0, 1], [0, height, 1], [width, height, 1], [0, 0, 0]]
        corners = self.max_depth * (corners_px @ np.linalg.inv(self.view.pinhole.matrix((width, height))).T)
        return np.asarray(corners @ self.view.camera_from_world[:3, :3] + self.view.centre)[:, :2]


def posed_views(sub_model: SubModel, folder: KeyframeFolder) -> list[PosedView]:
    """Returns, in order of time, the keyframes whose sparse points can start a depth map off."""
    images = sub_model.images
    pinhole = Pinhole(images[0].camera)
    views = []
    for frame, image in zip(sub_model.frames.tolist(), images, strict=True):
        world_points = sub_model.points_seen(image)
        if len(world_points) < _TUNING.min_sparse_points:
            continue
        pose = image.cam_from_world()
        points = (pose * world_points).astype(np.float32)
        has_inverse_depths = np.isfinite(points).all() and (points[:, 2] != 0).all()
        if has_inverse_depths:
            camera_from_world = np.vstack([pose.matrix(), [0, 0, 0, 1]])
            views.append(PosedView(frame, camera_from_world, pinhole, points, folder))
    return views
