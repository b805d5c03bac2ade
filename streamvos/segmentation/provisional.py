"""A frame's mask from the past alone: the last keyframe warped, and an appearance histogram for new seabed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.images import resize, size_of
from streamvos.core.optical_flow import FLAT_GREY, DenseFlow, compose_maps, identity_map
from streamvos.core.types import Array, Size
from streamvos.segmentation.flow_frame import FlowFrame
from streamvos.segmentation.frame_mask import FrameMask
from streamvos.segmentation.label_evidence import doubt_left, mean_doubt
from streamvos.segmentation.label_map import LabelMap
from streamvos.segmentation.score_maps import ScoreMaps
from streamvos.segmentation.temporal_fusion import Keyframe
from streamvos.segmentation.warping import mask_occlusions, warp

_TUNING = SEGMENTATION.provisional
_FEATURE_COUNT = 4
_ALL_IN_DOUBT = (1.0, 1.0)


def _appearance(view: FlowFrame) -> Array:
    """Each pixel's features, at half size: the three of `log_colour` less their means, and local contrast."""
    colour = view.log_colour - np.array(cv2.mean(view.log_colour)[:3], np.float32)
    contrast = resize(cv2.absdiff(view.normalised_grey, FLAT_GREY), size_of(colour))
    contrast = cv2.blur(contrast, (_TUNING.contrast_blur_px,) * 2)
    return np.dstack([colour, contrast.astype(np.float32)])


def _fit_binning(features: Array) -> Array:
    """Fits the affine map that PCA-whitens the features and spreads them over the bins."""
    stride = _TUNING.whitening_stride_px
    samples = features[::stride, ::stride].reshape(-1, _FEATURE_COUNT)
    stds = (samples.std(0) + 1e-4)[:, None]
    eigenvalues, eigenvectors = np.linalg.eigh(np.cov(samples.T / stds))
    whitening = (eigenvectors / np.sqrt(eigenvalues + _TUNING.whitening_jitter) / stds).T
    gains = whitening * _TUNING.bins / _TUNING.span_stds
    offsets = (_TUNING.bins - 1) / 2 - gains @ samples.mean(0)
    return np.column_stack([gains, offsets]).astype(np.float32)


def _bin_indices(features: Array, to_bins: Array) -> Array:
    """Each pixel's index into the flattened histogram."""
    bins = np.rint(cv2.transform(features, to_bins)).clip(0, _TUNING.bins - 1)
    strides = np.float32(_TUNING.bins) ** np.arange(_FEATURE_COUNT, dtype=np.float32)
    return np.asarray(bins @ strides, np.intp)


def _smoothed_histogram(indices: Array, weights: Array | None = None) -> Array:
    """A flattened histogram, smoothed so that an appearance that the keyframe lacks gets the score of a similar one."""
    bins = _TUNING.bins
    histogram: Array = np.bincount(indices, weights, bins**_FEATURE_COUNT).reshape((bins,) * _FEATURE_COUNT)
    smoothing = np.eye(bins) + _TUNING.neighbour_weight * (np.eye(bins, k=1) + np.eye(bins, k=-1))
    for _ in range(_FEATURE_COUNT):
        histogram = np.tensordot(histogram, smoothing, (0, 0))
    return histogram.ravel()


@dataclass(frozen=True)
class _AppearanceHistogram:
    """One keyframe's mean scores by appearance. It costs a hundredth of the encoder, and holds only for a moment."""

    to_bins: Array
    """(4, 5) affine map from features to bin coordinates."""
    mean_scores: Array
    """(cells, 2): coral and seabed."""

    @classmethod
    def fit(cls, keyframe: Keyframe) -> Self:
        """Averages the keyframe's scores in each bin."""
        features = _appearance(keyframe.view)
        to_bins = _fit_binning(features)
        indices = _bin_indices(features, to_bins).ravel()
        counts = _smoothed_histogram(indices)

        def bin_means(score_map: Array) -> Array:
            scores = resize(score_map.clip(-_TUNING.max_score, _TUNING.max_score), size_of(features)).ravel()
            sums = _smoothed_histogram(indices, scores)
            return (sums + _TUNING.prior_count * scores.mean()) / (counts + _TUNING.prior_count)

        mean_scores = np.stack([bin_means(keyframe.scores.coral), bin_means(keyframe.scores.seabed)], 1)
        return cls(to_bins, mean_scores.astype(np.float32))

    def back_project(self, view: FlowFrame) -> tuple[Array, Array]:
        """Looks up each pixel's coral and seabed scores."""
        scores = self.mean_scores.take(_bin_indices(_appearance(view), self.to_bins), 0)
        scores = cv2.GaussianBlur(scores, (0, 0), _TUNING.score_sigma_px)
        coral, seabed = cv2.split(cv2.resize(scores, view.grid))
        return coral, seabed


class ProvisionalPredictor:
    """Predicts later frames' masks from one keyframe, without the encoder."""

    def __init__(self, keyframe: Keyframe) -> None:
        self.keyframe = keyframe

    @classmethod
    def from_labels(cls, view: FlowFrame, labels: Array, label_map: LabelMap) -> Self:
        """Predicts from the user's labels alone, taking all else as bare seabed."""
        ones = np.ones(view.fixed.shape, np.float32)
        bare_seabed = ScoreMaps(coral=-ones, seabed=ones, weight=ones, classes=ones.astype(np.uint16))
        scores = bare_seabed.with_labels(labels, label_map)
        doubt = doubt_left(_ALL_IN_DOUBT, view, scores, labels)
        return cls(Keyframe(view, scores, novelty=0.0, model_doubt=_ALL_IN_DOUBT, doubt=doubt))

    def predict_from_appearance(self, view: FlowFrame, size: Size) -> FrameMask:
        """Predicts a view's mask by histogram back-projection alone."""
        coral, seabed = self._histogram.back_project(view)
        scores = replace(self.keyframe.scores, coral=coral, seabed=seabed)
        return FrameMask.from_scores(view, scores, size, self.keyframe.novelty, self.keyframe.model_doubt)

    def predict_from_flow(self, view: FlowFrame, maps: Sequence[Array | None], size: Size) -> FrameMask:
        """Predicts a view's mask by warping the keyframe, to which `maps` lead one after another."""
        warped = warp(self.keyframe.scores, self.keyframe.view, view, self._map_to_keyframe(view, maps))
        scores = mask_occlusions(warped.scores, [warped])
        if not warped.in_view.all():
            scores = self._fill_new_seabed(view, scores, ~warped.in_view)
        kept_share = warped.in_view.mean()  # no label reaches the new seabed
        doubts = (self.keyframe.doubt, self.keyframe.model_doubt)
        doubt = mean_doubt(doubts, (kept_share, 1 - kept_share))
        return FrameMask.from_scores(view, scores, size, self.keyframe.novelty, doubt)

    @cached_property
    def _histogram(self) -> _AppearanceHistogram:
        return _AppearanceHistogram.fit(self.keyframe)

    def _map_to_keyframe(self, view: FlowFrame, maps: Sequence[Array | None]) -> Array:
        # Lost flow counts as no motion. After a cut nothing then matches, so all is occluded until the next keyframe.
        tracked = [step for step in maps if step is not None]
        to_keyframe = identity_map(view.grid)
        for step in tracked:
            to_keyframe = compose_maps(to_keyframe, step)
        if tracked and len(tracked) == len(maps):  # chained flow drifts under ripple light
            to_keyframe = DenseFlow().refine(view.normalised_grey, self.keyframe.view.normalised_grey, to_keyframe)
        return to_keyframe

    def _fill_new_seabed(self, view: FlowFrame, scores: ScoreMaps, is_new: Array) -> ScoreMaps:
        """Fades from the keyframe's edge to the histogram's scores, with the distance beyond that edge."""
        distance_px = cv2.distanceTransform(is_new.view(np.uint8), cv2.DIST_L1, 3)
        histogram_share = distance_px / (distance_px + _TUNING.edge_reach_short_sides * min(view.grid))
        keyframe_share = 1 - histogram_share
        coral, seabed = self._histogram.back_project(view)
        return replace(
            scores,
            coral=cv2.blendLinear(scores.coral, coral, keyframe_share, histogram_share),
            seabed=cv2.blendLinear(scores.seabed, seabed, keyframe_share, histogram_share),
        )
