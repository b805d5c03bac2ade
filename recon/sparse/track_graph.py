"""From frames to a graph of keyframes joined by shared tracks."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from recon.sparse.keyframe_selection import Keyframe, KeyframeFolder, flow_size
from recon.sparse.loop_closure import likely_pairs
from recon.sparse.tracks import Features, TrackingImage, follow, new_corners
from streamvos.config.recon_settings import Masking
from streamvos.core.classes import NOT_SEABED
from streamvos.core.feature_matching import SiftFeatures, match_homography
from streamvos.core.images import resize_labels
from streamvos.core.optical_flow import rescale_homography
from streamvos.core.types import Array, Size

_DESCRIBE_EVERY = 3
_SHARE_FOLLOWED = 0.5
# Dead reckoning in the picture is trusted to this share of the way travelled, when it vets a return to old seabed.
_RECKONING_DRIFT = 0.3


def usable_pixels(labels: Array, masking: Masking) -> Array:
    if masking is Masking.NONE:
        return np.ones(labels.shape, bool)
    return np.asarray((labels != NOT_SEABED) & ((labels > 0) | (masking is Masking.FUSION)))


@dataclass
class FeatureGraph:
    size: Size
    features: dict[int, Features] = field(default_factory=dict)
    """By frame, in order."""
    rematched: list[tuple[int, int]] = field(default_factory=list)

    def save(self, path: Path) -> None:
        features = list(self.features.values()) or [Features.none()]
        np.savez(
            path,
            size=self.size,
            frames=list(self.features),
            counts=[len(f) for f in self.features.values()],
            tracks=np.concatenate([f.tracks for f in features]),
            points_px=np.concatenate([f.points_px for f in features]),
            rematched=np.array(self.rematched, int).reshape(-1, 2),
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as saved:
            ends = np.cumsum(saved["counts"], dtype=int)
            parts = map(Features, np.split(saved["tracks"], ends), np.split(saved["points_px"], ends))
            width, height = saved["size"].tolist()
            features = dict(zip(saved["frames"].tolist(), parts, strict=False))
            return cls((width, height), features, [(a, b) for a, b in saved["rematched"].tolist()])


@dataclass(frozen=True)
class _Reckoning:
    """Where a keyframe is, from adding up the picture's motion since the last break. In widths of the picture."""

    stretch: int
    position: complex = 0j
    heading: complex = 1 + 0j
    travelled: float = 0.0

    def moved(self, before: Array, after: Array, size: Size) -> "_Reckoning":
        similarity, _ = cv2.estimateAffinePartial2D(
            after - np.divide(size, 2), before - np.divide(size, 2), method=cv2.LMEDS
        )
        step, turn = complex(*similarity[:, 2]) / max(size), complex(*similarity[:, 0])
        return _Reckoning(
            self.stretch,
            self.position + step * self.heading,
            self.heading * turn / abs(turn),
            self.travelled + abs(step),
        )

    def may_overlap(self, other: "_Reckoning") -> bool:
        reach = 1.5 + _RECKONING_DRIFT * abs(self.travelled - other.travelled)
        return self.stretch != other.stretch or abs(self.position - other.position) < reach


class _GraphBuilder:
    def __init__(self, folder: KeyframeFolder, size: Size, masking: Masking) -> None:
        self.graph = FeatureGraph(size)
        self._folder, self._masking = folder, masking
        self._descriptions: dict[int, SiftFeatures] = {}
        self._reckonings: dict[int, _Reckoning] = {}
        self._last: tuple[int, TrackingImage] | None = None
        self._next_track = 0

    def _describe(self, frame: int, image: TrackingImage) -> SiftFeatures:
        if frame not in self._descriptions:
            small = SiftFeatures.of(image.guide, image.usable)
            self._descriptions[frame] = SiftFeatures(image.from_guide(small.points_px), small.descriptors)
        return self._descriptions[frame]

    def _match(self, source: SiftFeatures, target: SiftFeatures) -> Array | None:
        return match_homography(source, target, tolerance_px=max(self.graph.size) / 60)

    def _follow_on(self, keyframe: Keyframe, image: TrackingImage) -> Features:
        frame, size = keyframe.shot.frame, self.graph.size
        self._reckonings[frame] = _Reckoning(stretch=frame)
        if self._last is None:
            return Features.none()
        last, last_image = self._last
        before, found = self.graph.features[last], Features.none()
        if keyframe.to_previous is not None:
            found = follow(
                before,
                last_image,
                image,
                np.linalg.inv(rescale_homography(keyframe.to_previous, flow_size(size), size)),
            )
        # Few survivors mean that the rough motion was wrong, as it can be when the vehicle is fast.
        if len(found) < _SHARE_FOLLOWED * len(before):
            homography = self._match(self._describe(last, last_image), self._describe(frame, image))
            if homography is not None:
                found = max(found, follow(before, last_image, image, homography), key=len)
        if found:
            starts = before.points_px[np.isin(before.tracks, found.tracks)]
            self._reckonings[frame] = self._reckonings[last].moved(starts, found.points_px, size)
        return found

    def add(self, keyframe: Keyframe) -> None:
        frame, size = keyframe.shot.frame, self.graph.size
        rgb, labels = keyframe.shot.picture.rgb(size), resize_labels(keyframe.labels, size)
        self._folder.save(frame, rgb, labels)
        image = TrackingImage.of(rgb, usable_pixels(labels, self._masking))
        found = self._follow_on(keyframe, image)
        fresh = new_corners(image, found, self._next_track)
        self._next_track += len(fresh)
        if len(self.graph.features) % _DESCRIBE_EVERY == 0:
            self._describe(frame, image)
        self.graph.features[frame] = found.plus(fresh)
        self._last = frame, image

    def _image(self, frame: int) -> TrackingImage:
        return TrackingImage.of(self._folder.rgb(frame), usable_pixels(self._folder.labels(frame), self._masking))

    def _is_new_link(self, first: int, second: int, order: dict[int, int]) -> bool:
        here, there = self._reckonings[first], self._reckonings[second]
        shared = np.isin(self.graph.features[first].tracks, self.graph.features[second].tracks).sum()
        # On a steady course, neighbours are joined well enough by the keyframes between them.
        onward = here.stretch == there.stretch and abs(here.position - there.position) > 0.8 * abs(
            here.travelled - there.travelled
        )
        return shared < 30 and not onward and here.may_overlap(there) and abs(order[first] - order[second]) > 1

    def rematch(self) -> None:
        features = self.graph.features
        order = {frame: place for place, frame in enumerate(features)}
        for frame, others in likely_pairs(self._descriptions):
            for other in [other for other in others if self._is_new_link(frame, other, order)][:2]:
                homography = self._match(self._descriptions[frame], self._descriptions[other])
                if homography is not None and (
                    found := follow(features[frame], self._image(frame), self._image(other), homography)
                ):
                    features[other] = features[other].plus(found)
                    self.graph.rematched.append((frame, other))


def build_graph(keyframes: Iterable[Keyframe], folder: KeyframeFolder, size: Size, masking: Masking) -> FeatureGraph:
    builder = _GraphBuilder(folder, size, masking)
    for keyframe in keyframes:
        builder.add(keyframe)
    builder.rematch()
    return builder.graph
