"""Fuses each keyframe's prediction with the keyframe before it and with the user's labels."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize_labels
from streamvos.core.types import Array, Doubt, Size
from streamvos.segmentation.class_scores import ClassPrediction
from streamvos.segmentation.flow_chains import maps_backward
from streamvos.segmentation.flow_frame import FlowFrame
from streamvos.segmentation.label_evidence import doubt_left
from streamvos.segmentation.label_map import unpack_classes
from streamvos.segmentation.recogniser import EncodedFrame, Recogniser
from streamvos.segmentation.reference_frames import ReferenceFrames
from streamvos.segmentation.score_maps import ScoreMaps, weighted_average
from streamvos.segmentation.warping import warp


@dataclass(frozen=True)
class Keyframe:
    """A keyframe with its fused scores."""

    view: FlowFrame
    scores: ScoreMaps
    novelty: float
    model_doubt: Doubt
    """The recogniser's, which is that of any seabed here that no label reaches."""
    doubt: Doubt
    """What the user's labels leave of that."""
    recognised: bool = True
    """The recogniser scored it, so it is not a keyframe only for its labels."""
    labels: Array | None = None
    """The user's, at the masks' size."""
    maps_to_previous: list[Array | None] = field(default_factory=list)
    """To the keyframe before, from each view between the two. Emptied once those views have their masks."""
    predicted: ClassPrediction | None = None
    """The recogniser's own classes, with their probabilities, if it scored this view."""


class TemporalFusion:
    """A recursive filter over keyframes. Its methods run on one worker thread, in the order of the frames."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser = recogniser
        self._label_map = recogniser.label_map
        self._references = ReferenceFrames()
        self._previous: Keyframe | None = None

    def add_support(self, view: FlowFrame, encoding: Future[EncodedFrame], labels: Array) -> None:
        """Adds a labelled frame to the recogniser's support set, and keeps it as a reference frame."""
        encoded = encoding.result()
        self._recogniser.add_support(encoded, labels)
        seabed = cv2.resize(encoded.logits[0, 1].cpu().numpy() / SEGMENTATION.logit_scale, view.grid)
        zeros = np.zeros_like(seabed)
        classes = self._recogniser.model_classes(encoded, view.grid)
        unlabelled = ScoreMaps(coral=zeros, seabed=seabed, weight=zeros, classes=classes)
        self._references.add(view, unlabelled.with_labels(labels, self._label_map))

    def restore(self, keyframe: Keyframe) -> Keyframe:
        """Goes on from a checkpoint's keyframe, and returns it as `fuse` would have."""
        self._previous = keyframe
        return keyframe

    def fuse(
        self, views: Sequence[FlowFrame], encoding: Future[EncodedFrame] | None, labels: Array | None, size: Size
    ) -> Keyframe:
        """Makes a keyframe of the last of `views`, which begin just after the keyframe before.

        A keyframe that is one only for its labels needs no `encoding`.
        """
        view = views[-1]
        *maps_between, to_previous = maps_backward(views, self._previous.view if self._previous else view)
        if encoding is None:
            keyframe = self._propagate(view, to_previous)
        else:
            keyframe = self.recognise(view, encoding.result(), to_previous)
        if labels is not None:
            keyframe = self._with_labels(keyframe, labels, size)
        doubt = doubt_left(keyframe.model_doubt, view, keyframe.scores, labels)
        self._previous = replace(keyframe, doubt=doubt, maps_to_previous=maps_between)
        return self._previous

    def _propagate(self, view: FlowFrame, to_previous: Array | None) -> Keyframe:
        """Makes a keyframe from the warped one before it alone."""
        previous = self._previous
        assert previous and to_previous is not None
        warped = warp(previous.scores, previous.view, view, to_previous)
        scores = replace(warped.scores, weight=warped.scores.weight * warped.photometric_consistency)
        return Keyframe(view, scores, previous.novelty, previous.model_doubt, previous.model_doubt, recognised=False)

    def recognise(self, view: FlowFrame, encoded: EncodedFrame, to_previous: Array | None = None) -> Keyframe:
        """Makes a keyframe from its own prediction, the matching reference frames and the keyframe before."""
        prediction = self._recogniser.predict(encoded, view.grid)
        scores = ScoreMaps.from_prediction(prediction.scores, prediction.classes.packed_ids)
        for reference in self._references.warp_matches(view, scores):
            scores = _accumulate(scores, reference.scores, reference.flow_confidence)
        previous = self._previous
        # Scores from a damaged picture are not passed on to an intact one.
        if previous and to_previous is not None and (view.damaged or not previous.view.damaged):
            warped = warp(previous.scores, previous.view, view, to_previous)
            scores = _accumulate(scores, warped.scores, SEGMENTATION.fusion.memory * warped.flow_confidence)
        return Keyframe(
            view, scores, prediction.novelty, prediction.doubt, prediction.doubt, predicted=prediction.classes
        )

    def _with_labels(self, keyframe: Keyframe, labels: Array, size: Size) -> Keyframe:
        scores = keyframe.scores.with_labels(labels, self._label_map)
        if self._label_map.outlines_only:
            labels = _classify_outlines(labels, scores, size)
        return replace(keyframe, scores=scores, labels=labels)


def _accumulate(scores: ScoreMaps, earlier: ScoreMaps, earlier_share: Array) -> ScoreMaps:
    """Adds earlier evidence, up to the weight of a label."""
    fused = weighted_average(scores, 1.0, earlier, earlier_share)
    return replace(fused, weight=np.minimum(fused.weight, SEGMENTATION.score_maps.label_weight))


def _classify_outlines(labels: Array, scores: ScoreMaps, size: Size) -> Array:
    """Gives the model's classes to labels that say only where coral is."""
    foreground, background = unpack_classes(scores.classes)
    background = np.where(scores.seabed > 0, background, np.uint8(0))
    class_ids = np.where(labels > 0, resize_labels(foreground, size), resize_labels(background, size))
    return np.where(labels == UNLABELLED, labels, class_ids)
