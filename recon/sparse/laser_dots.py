"""Scale from a pair of parallel laser dots."""

import cv2
import numpy as np

from recon.sparse.keyframe_selection import KeyframeFolder
from recon.sparse.sub_model import SubModel, frame_of
from streamvos.core.types import Array

_MAX_KEYFRAMES = 80


def find_dots(rgb: Array) -> Array | None:
    """The centres (2, 2) of the only two small spots that are far redder, or greener, than their surroundings."""
    red, green, blue = (channel.astype(np.int16) for channel in cv2.split(rgb))
    window = np.ones((rgb.shape[1] // 40 | 1,) * 2, np.uint8)
    for excess in (red - np.maximum(green, blue), green - np.maximum(red, blue)):
        spots = cv2.morphologyEx(excess, cv2.MORPH_TOPHAT, window)
        bright = (spots > max(60, 0.55 * spots.max())) & (excess > 25)
        # A dot's core is often burnt out to white, which leaves a ring.
        count, _, _, centres = cv2.connectedComponentsWithStats(cv2.dilate(bright.view(np.uint8), np.ones((3, 3))))
        if count == 3:
            return centres[1:]
    return None


def dot_spacings(segment: SubModel, folder: KeyframeFolder) -> Array:
    """The distance between the beams, in the segment's units, from each keyframe that shows both dots."""
    spacings = []
    images = segment.images
    for image in images[:: 1 + len(images) // _MAX_KEYFRAMES]:
        dots, seen = find_dots(folder.rgb(frame_of(image))), segment.points_seen(image)
        if dots is None or len(seen) < 10:
            continue
        local = image.cam_from_world() * seen
        rays = image.camera.cam_from_img(dots + 0.5)
        # Each dot's depth is that of a plane through the tracked points round it.
        ends = []
        for ray in rays:
            offsets = local[:, :2] / local[:, 2:] - ray
            near = np.argsort(np.linalg.norm(offsets, axis=1))[:7]
            ends.append(ray / np.linalg.lstsq(np.c_[offsets[near], np.ones(len(near))], 1 / local[near, 2])[0][2])
        spacings.append(np.linalg.norm(ends[0] - ends[1]))
    return np.array(spacings)
