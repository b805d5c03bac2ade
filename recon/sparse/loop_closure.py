"""Links keyframes that show the same seabed but were not tracked into each other: across breaks, lanes and returns."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping

import cv2
import numpy as np

from recon.sparse.tracks import Observations, TrackingImage, sift_homography, track
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.feature_matching import SiftFeatures
from streamvos.core.types import Size
from streamvos.trajectory.dead_reckoning import DeadReckonedPose

_TUNING = RECONSTRUCTION.loop_closure
_FLANN_INDEX_KDTREE = 1


def close_loops(
    observations: dict[int, Observations],
    sift: Mapping[int, SiftFeatures],
    poses: Mapping[int, DeadReckonedPose],
    load_image: Callable[[int], TrackingImage],
    size: Size,
) -> list[tuple[int, int]]:
    """Extends the tracks in `observations` into keyframes that revisit their seabed. Returns the frames so linked.

    Candidates come from SIFT retrieval, are vetted by dead reckoning, and are verified by tracking. All of the
    mappings are by frame, and `sift` need hold only some of the keyframes.
    """
    keyframe_index = {frame: index for index, frame in enumerate(observations)}

    def needs_link(first: int, second: int) -> bool:
        if abs(keyframe_index[first] - keyframe_index[second]) <= 1:
            return False
        shared_tracks = int(np.isin(observations[first].track_ids, observations[second].track_ids).sum())
        return shared_tracks < _TUNING.linked_tracks and _may_be_loop(poses[first], poses[second])

    linked = []
    for frame, similar_frames in _retrieve_similar(sift):
        candidates = [other for other in similar_frames if needs_link(frame, other)]
        for other in candidates[: _TUNING.max_attempts]:
            homography = sift_homography(sift[frame], sift[other], size)
            if homography is None:
                continue
            tracked = track(observations[frame], load_image(frame), load_image(other), homography)
            if tracked:
                observations[other] = observations[other].union(tracked)
                linked.append((frame, other))
    return linked


def _may_be_loop(first: DeadReckonedPose, second: DeadReckonedPose) -> bool:
    distance = abs(first.position - second.position)
    path_length = abs(first.travelled - second.travelled)
    # Along a straight path, two keyframes are joined well enough by the ones between them.
    straight = first.stretch == second.stretch and distance > _TUNING.max_straightness * path_length
    return not straight and first.may_overlap(second)


def _retrieve_similar(sift: Mapping[int, SiftFeatures]) -> Iterator[tuple[int, list[int]]]:
    """Yields each frame with those that own many of its descriptors' nearest neighbours, most votes first."""
    frame_of_descriptor = np.repeat(list(sift), [len(features.descriptors) for features in sift.values()])
    if len(sift) < 2 or len(frame_of_descriptor) <= _TUNING.neighbours:
        return
    descriptors = np.concatenate([features.descriptors for features in sift.values()], dtype=np.float32)
    cv2.setRNGSeed(0)
    index = cv2.flann.Index(descriptors, {"algorithm": _FLANN_INDEX_KDTREE, "trees": _TUNING.kd_trees})
    for frame, features in sift.items():
        if not len(features.descriptors):
            continue
        neighbours, squared_distances = index.knnSearch(
            features.descriptors.astype(np.float32), _TUNING.neighbours, params={"checks": _TUNING.search_checks}
        )
        # The farthest neighbour stands for chance.
        distinctive = squared_distances < _TUNING.max_squared_distance_ratio * squared_distances[:, -1:]
        votes = Counter(frame_of_descriptor[neighbours[distinctive]].tolist())
        best = votes.most_common(_TUNING.max_candidates)
        yield frame, [other for other, count in best if other != frame and count >= _TUNING.min_votes]
