"""Writes our own tracks as a COLMAP database, in place of its feature extraction and matching."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pycolmap

from recon.sparse.keyframe_folder import KeyframeFolder
from recon.sparse.track_graph import TrackGraph
from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.types import Array

_TUNING = RECONSTRUCTION.mapping

CAMERA_ID = 1
"""Of the one camera that all keyframes share."""


def write_database(path: Path, graph: TrackGraph, camera: pycolmap.Camera) -> None:
    """Writes the keyframes as images, their observations as keypoints, and shared tracks as verified matches."""
    graph = _keep_longest_tracks(graph)
    with pycolmap.Database.open(path) as database, pycolmap.DatabaseTransaction(database):
        camera_id = database.write_camera(camera)
        image_ids = {}
        for frame, observations in graph.observations.items():
            image = pycolmap.Image(name=KeyframeFolder.name(frame), camera_id=camera_id)
            image_ids[frame] = database.write_image(image)
            keypoints_px = observations.points_px + 0.5  # COLMAP counts from the pixel's corner
            database.write_keypoints(image_ids[frame], keypoints_px)
        for first, second, matches in _pairwise_matches(graph):
            geometry = pycolmap.TwoViewGeometry(
                config=pycolmap.TwoViewGeometryConfiguration.UNCALIBRATED, inlier_matches=matches
            )
            database.write_two_view_geometry(image_ids[first], image_ids[second], geometry)


def _keep_longest_tracks(graph: TrackGraph) -> TrackGraph:
    """Thins the tracks to a quota for each keyframe, which bounds the memory of bundle adjustment."""
    track_lengths = np.bincount(np.concatenate([seen.track_ids for seen in graph.observations.values()]))
    quota = max(_TUNING.max_observations // len(graph.observations), _TUNING.min_observations_per_keyframe)
    kept = np.zeros(len(track_lengths), bool)
    for seen in graph.observations.values():
        # Tracks that are already kept come first, and then the longest.
        ranking = np.lexsort((-track_lengths[seen.track_ids], ~kept[seen.track_ids]))
        kept[seen.track_ids[ranking[:quota]]] = True
    kept &= track_lengths > 1
    thinned = {frame: seen.select(kept[seen.track_ids]) for frame, seen in graph.observations.items()}
    return TrackGraph(graph.size, thinned, graph.loop_closures)


def _pairwise_matches(graph: TrackGraph) -> Iterator[tuple[int, int, Array]]:
    """Yields pairs of frames, each with the indices (n, 2) of the observations that they share."""
    frames = list(graph.observations)
    sequential_pairs = {pair for gap in _TUNING.pair_gaps for pair in zip(frames, frames[gap:], strict=False)}
    loop_pairs = {(min(pair), max(pair)) for pair in graph.loop_closures}
    for first, second in sorted(sequential_pairs | loop_pairs):
        _, in_first, in_second = np.intersect1d(
            graph.observations[first].track_ids,
            graph.observations[second].track_ids,
            assume_unique=True,
            return_indices=True,
        )
        if len(in_first) >= _TUNING.min_pair_matches:
            yield first, second, np.stack([in_first, in_second], 1).astype(np.uint32)
