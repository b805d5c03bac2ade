"""Keyframes with their poses, as seen through a lens with no distortion."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pycolmap

from recon.sparse.keyframe_selection import KeyframeFolder
from recon.sparse.sub_model import SubModel, frame_of
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import to_grey
from streamvos.core.optical_flow import identity_map, in_bounds, remap
from streamvos.core.types import Array, Size


class Pinhole:
    """Spans all that the real lens does, up to the angle beyond which its rim would be stretched too thin."""

    def __init__(self, camera: pycolmap.Camera) -> None:
        self.size: Size = (camera.width, camera.height)
        here = identity_map(self.size)
        rim = np.concatenate([here[0, ::8], here[-1, ::8], here[::8, 0], here[::8, -1]]).astype(float) + 0.5
        self._half_span = np.nanmax(np.abs(camera.cam_from_img(rim)), 0).clip(max=1.4)
        rays = ((here + 0.5) / self.size * 2 - 1) * self._half_span
        distorted = camera.img_from_cam(np.c_[rays.reshape(-1, 2), np.ones(rays[..., 0].size)])
        self.to_lens = np.nan_to_num(distorted - 0.5, nan=-9).reshape(here.shape).astype(np.float32)
        self.outside = ~in_bounds(self.to_lens, self.size)
        nearest = np.rint(self.to_lens).astype(np.int32).clip(0, np.subtract(self.size, 1))
        self.nearest_in_lens = (nearest[..., 1] * self.size[0] + nearest[..., 0]).ravel()
        """Both pictures' pixels are counted row by row."""

    def matrix(self, size: Size) -> Array:
        """For a picture of this size, with the centre of its first pixel at 0."""
        fx, fy = np.divide(size, 2 * self._half_span)
        return np.array([[fx, 0, (size[0] - 1) / 2], [0, fy, (size[1] - 1) / 2], [0, 0, 1]])


@dataclass(frozen=True)
class PosedView:
    frame: int
    camera_from_world: Array
    """4x4."""
    lens: Pinhole
    points: Array
    """The sparse points that it sees, in its own axes."""
    folder: KeyframeFolder

    @cached_property
    def centre(self) -> Array:
        return np.linalg.inv(self.camera_from_world)[:3, 3]

    def grey(self) -> Array:
        return remap(to_grey(self.folder.rgb(self.frame)), self.lens.to_lens)

    def at(self, pixels: Array) -> tuple[Array, Array]:
        """The labels and the colours of these alone, which are counted row by row."""
        places = self.lens.nearest_in_lens.take(pixels)
        labels = self.folder.labels(self.frame).take(places)
        labels[self.lens.outside.take(pixels)] = NOT_SEABED
        return labels, self.folder.rgb(self.frame).reshape(-1, 3).take(places, 0)

    def labels(self) -> Array:
        labels = remap(self.folder.labels(self.frame), self.lens.to_lens, nearest=True)
        labels[self.lens.outside] = NOT_SEABED
        return labels


def posed_views(segment: SubModel, folder: KeyframeFolder) -> list[PosedView]:
    lens = Pinhole(segment.images[0].camera)
    poses = [(image, image.cam_from_world()) for image in segment.images]
    return [
        PosedView(
            frame_of(image), np.vstack([pose.matrix(), [0, 0, 0, 1]]), lens, (pose * seen).astype(np.float32), folder
        )
        for image, pose in poses
        if len(seen := segment.points_seen(image)) >= 10
    ]
