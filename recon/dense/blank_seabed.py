"""Places the seabed that gives stereo no depth, such as smooth sand, by interpolating from the rims of the holes.

Such holes are seldom coral, so leaving them out would overstate the cover.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from recon.dense.depth_prior import inverse_depth_prior
from recon.dense.posed_views import DepthView, PosedView
from recon.dense.tiles import Tile, tiles_near
from recon.workspace import Workspace
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import resize, resize_labels, size_of, size_within
from streamvos.core.optical_flow import FLAT_GREY, normalise_local_contrast
from streamvos.core.threads import parallel_map
from streamvos.core.types import Array, Size

_TUNING = RECONSTRUCTION.blank_seabed


@dataclass(frozen=True)
class BlankSeabed:
    """The seabed that one view shows without depth, as points on disk."""

    view: DepthView
    path: Path
    tiles: list[Tile]
    bounds: Array
    """(2, 2): the lowest and highest x and y."""

    def points(self) -> Array:
        """Reads the points: float32 (n, 3), in world axes."""
        return np.asarray(np.load(self.path))


def locate_blank_seabed(views: Sequence[DepthView], voxel: float, work: Workspace) -> list[BlankSeabed]:
    """Finds the blank seabed of each view that has any, and keeps it in the workspace."""

    def locate(view: DepthView) -> BlankSeabed | None:
        path = work.cached(f"blank-{view.path.name}", lambda partial: np.save(partial, _blank_points(view)))
        xy = np.load(path)[:, :2]
        return BlankSeabed(view, path, tiles_near(xy, voxel), np.array([xy.min(0), xy.max(0)])) if len(xy) else None

    return [blank for blank in parallel_map(locate, views) if blank]


def _blank_points(depth_view: DepthView) -> Array:
    """Returns world points (n, 3) on the broad holes in a view's depth map that show seabed within its depth limit."""
    full_depth = depth_view.depth()
    size = size_within(size_of(full_depth), _TUNING.view_pixels)
    depth = cv2.resize(full_depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    holes = (depth == 0) & (resize_labels(depth_view.view.labels(), size) != NOT_SEABED)
    # What stands up would be smeared over the seabed that it hides. Narrow holes are the edges of such things.
    slanted_holes = holes & ~_seen_steeply(depth_view.view, size)
    if slanted_holes.any():
        holes[slanted_holes] = _plain(depth_view.view, size)[slanted_holes]
    kernel = np.ones((_TUNING.min_hole_px, _TUNING.min_hole_px))
    broad = cv2.morphologyEx(holes.view(np.uint8), cv2.MORPH_OPEN, kernel, borderValue=(0,))
    if not broad.any():
        return np.empty((0, 3), np.float32)

    rim = (cv2.dilate(broad, kernel) > 0) & (depth > 0)
    view = depth_view.view
    if np.count_nonzero(rim) >= _TUNING.min_rim_px:
        rim_points = (view.unproject(np.where(rim, depth, 0)) - view.centre) @ view.camera_from_world[:3, :3].T
        view = replace(view, sparse_points=rim_points)
    guessed = 1 / inverse_depth_prior(view, size)
    return view.unproject(np.where((broad > 0) & (guessed < depth_view.max_depth), guessed, 0)).astype(np.float32)


def _seen_steeply(view: PosedView, size: Size) -> Array:
    """Marks the pixels that look far enough down for a wrong height to misplace them little."""
    rays = (view.unproject(np.ones(size[::-1])) - view.centre).reshape(*size[::-1], 3)
    return np.asarray(-rays[..., 2] > RECONSTRUCTION.label_projection.min_elevation_sine * np.linalg.norm(rays, axis=2))


def _plain(view: PosedView, size: Size) -> Array:
    """Marks the pixels that have little texture round them. Where there is much, a hole has some other cause."""
    contrast = cv2.absdiff(normalise_local_contrast(resize(view.grey(), size), _TUNING.min_hole_px), FLAT_GREY)
    return np.asarray(cv2.blur(contrast, (_TUNING.min_hole_px,) * 2) < _TUNING.max_plain_levels)
