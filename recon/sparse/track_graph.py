"""Builds the graph of keyframes joined by shared tracks."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from recon.sparse.keyframe_folder import KeyframeFolder
from recon.sparse.keyframe_selection import Keyframe, flow_size
from recon.sparse.loop_closure import close_loops
from recon.sparse.tracks import Observations, TrackingImage, detect_corners, detect_sift, sift_homography, track
from streamvos.config.recon_settings import Masking
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.classes import NOT_SEABED
from streamvos.core.feature_matching import SiftFeatures
from streamvos.core.images import resize_labels
from streamvos.core.optical_flow import rescale_homography
from streamvos.core.types import Array, Size
from streamvos.trajectory.dead_reckoning import DeadReckonedPose


def usable_pixels(labels: Array, masking: Masking) -> Array:
    """Marks the pixels that may be tracked: the seabed or, with no masking, all of them."""
    if masking is Masking.NONE:
        return np.ones(labels.shape, bool)
    return np.asarray(labels != NOT_SEABED)


@dataclass
class TrackGraph:
    """The keyframes, and the tracks that each of them sees."""

    size: Size
    observations: dict[int, Observations] = field(default_factory=dict)
    """By frame, in order."""
    loop_closures: list[tuple[int, int]] = field(default_factory=list)
    """Pairs of frames that share tracks without being neighbours."""

    def save(self, path: Path) -> None:
        """Writes the graph as an .npz file."""
        parts = list(self.observations.values()) or [Observations.empty()]
        np.savez(
            path,
            size=self.size,
            frames=list(self.observations),
            counts=[len(part) for part in self.observations.values()],
            tracks=np.concatenate([part.track_ids for part in parts]),
            points_px=np.concatenate([part.points_px for part in parts]),
            rematched=np.array(self.loop_closures, int).reshape(-1, 2),
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Reads a graph that `save` wrote."""
        with np.load(path) as saved:
            width, height = saved["size"].tolist()
            ends = np.cumsum(saved["counts"], dtype=int)
            parts = map(Observations, np.split(saved["tracks"], ends), np.split(saved["points_px"], ends), strict=True)
            observations = dict(zip(saved["frames"].tolist(), parts, strict=False))
            loop_closures = [(first, second) for first, second in saved["rematched"].tolist()]
        return cls((width, height), observations, loop_closures)


def homography_from_previous(keyframe: Keyframe, size: Size) -> Array | None:
    """Returns the rough homography from the keyframe before to this one, in pictures of `size`, if there is one."""
    if keyframe.to_previous is None:
        return None
    to_previous = rescale_homography(keyframe.to_previous, flow_size(size), size)
    try:
        return np.linalg.inv(to_previous)
    except np.linalg.LinAlgError:  # the fit collapsed the picture onto a line
        return None


class _GraphBuilder:
    """Tracks each keyframe into the next, and gathers what loop closure needs on the way."""

    def __init__(self, folder: KeyframeFolder, size: Size, masking: Masking) -> None:
        self._folder = folder
        self._size = size
        self._masking = masking
        self._observations: dict[int, Observations] = {}
        self._sift: dict[int, SiftFeatures] = {}
        self._poses: dict[int, DeadReckonedPose] = {}
        self._previous: tuple[int, TrackingImage] | None = None
        self._next_track_id = 0

    def add(self, keyframe: Keyframe) -> None:
        """Saves the next keyframe, continues the tracks into it, and starts new ones."""
        frame = keyframe.source.frame
        rgb = keyframe.source.picture.rgb(self._size)
        labels = resize_labels(keyframe.labels, self._size)
        self._folder.save(frame, rgb, labels)
        image = TrackingImage.from_rgb(rgb, usable_pixels(labels, self._masking))

        tracked = self._track_from_previous(keyframe, image)
        self._poses[frame] = self._dead_reckon(frame, tracked)
        new = detect_corners(image, tracked, self._next_track_id)
        self._next_track_id += len(new)
        if len(self._observations) % RECONSTRUCTION.loop_closure.keyframe_stride == 0:
            self._ensure_sift(frame, image)
        self._observations[frame] = tracked.union(new)
        self._previous = (frame, image)

    def finish(self) -> TrackGraph:
        """Closes the loops, and returns the graph."""
        loop_closures = close_loops(self._observations, self._sift, self._poses, self._load_image, self._size)
        return TrackGraph(self._size, self._observations, loop_closures)

    def _track_from_previous(self, keyframe: Keyframe, image: TrackingImage) -> Observations:
        tracked = Observations.empty()
        if self._previous is None:
            return tracked
        previous_frame, previous_image = self._previous
        previous = self._observations[previous_frame]
        homography = homography_from_previous(keyframe, self._size)
        if homography is not None:
            tracked = track(previous, previous_image, image, homography)
        if len(tracked) >= RECONSTRUCTION.tracking.min_tracked_share * len(previous):
            return tracked

        # Few survivors mean that the rough motion was wrong, as it can be when the vehicle is fast.
        previous_sift = self._ensure_sift(previous_frame, previous_image)
        sift = self._ensure_sift(keyframe.source.frame, image)
        homography = sift_homography(previous_sift, sift, self._size)
        if homography is None:
            return tracked
        return max(tracked, track(previous, previous_image, image, homography), key=len)

    def _dead_reckon(self, frame: int, tracked: Observations) -> DeadReckonedPose:
        if self._previous is None or not tracked:
            return DeadReckonedPose(stretch=frame)
        previous_frame, _ = self._previous
        previous = self._observations[previous_frame]
        start_px = previous.points_px[np.isin(previous.track_ids, tracked.track_ids)]
        return self._poses[previous_frame].moved(start_px, tracked.points_px, self._size)

    def _ensure_sift(self, frame: int, image: TrackingImage) -> SiftFeatures:
        if frame not in self._sift:
            self._sift[frame] = detect_sift(image)
        return self._sift[frame]

    def _load_image(self, frame: int) -> TrackingImage:
        usable = usable_pixels(self._folder.labels(frame), self._masking)
        return TrackingImage.from_rgb(self._folder.rgb(frame), usable)


def build_track_graph(
    keyframes: Iterable[Keyframe], folder: KeyframeFolder, size: Size, masking: Masking
) -> TrackGraph:
    """Tracks corners through the keyframes and closes loops. The keyframes are saved in `folder`, at `size`."""
    builder = _GraphBuilder(folder, size, masking)
    for keyframe in keyframes:
        builder.add(keyframe)
    return builder.finish()
