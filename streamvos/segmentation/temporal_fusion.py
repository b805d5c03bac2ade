"""The slow half of the propagator: settles each keyframe, and the frames that led up to it."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from itertools import pairwise

import cv2
import numpy as np

from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize_labels, size_of
from streamvos.core.optical_flow import DenseFlow, compose_maps, identity_map
from streamvos.core.types import Array, Size
from streamvos.segmentation.flow_tracker import FlowFrame, estimate_seabed_motion, invert
from streamvos.segmentation.frame_mask import FrameMask
from streamvos.segmentation.label_map import unpack_classes
from streamvos.segmentation.recogniser import LOGIT_SCALE, EncodedFrame, Recogniser
from streamvos.segmentation.reference_frames import ReferenceFrames
from streamvos.segmentation.score_maps import LABEL_WEIGHT, ScoreMaps, WarpedScores, blend, warp

# How much of the evidence is passed on to the next keyframe. More steadies the masks; less forgets mistakes sooner.
_MEMORY = 0.7
# Chained flow drifts under ripple light, so every so many frames it is pulled back onto the keyframe itself.
_REFINE_EVERY = 10
_MIN_SEABED = 0.03
"""Less seabed than this in a frame is specks in open water, whose cover would be noise."""


@dataclass(frozen=True)
class Keyframe:
    view: FlowFrame
    belief: ScoreMaps
    novelty: float
    recognised: bool = True
    labels: Array | None = None
    maps_back: list[Array | None] = field(default_factory=list)
    """To the keyframe before, from each view since. Emptied once those views have their masks."""


def frame_mask(
    view: FlowFrame, belief: ScoreMaps, size: Size, novelty: float, keyframe: bool = False, labels: Array | None = None
) -> FrameMask:
    seabed = np.where(view.fixed, np.float32(-1), belief.seabed)
    if np.count_nonzero(seabed > 0) < _MIN_SEABED * seabed.size:
        seabed[:] = -1
    on_seabed = seabed > 0
    margins = np.abs(belief.coral[::4, ::4][on_seabed[::4, ::4]])
    confidence = float(np.mean(1 / (1 + np.exp(-LOGIT_SCALE * margins)))) if len(margins) else np.nan
    scores = np.stack([cv2.addWeighted(s, 80, s, 0, 127.5, dtype=cv2.CV_8U) for s in (belief.coral, seabed)])
    return FrameMask(
        view.frame,
        size,
        estimate_seabed_motion(view, on_seabed),
        confidence,
        novelty,
        keyframe,
        scores,
        belief.classes,
        labels,
    )


def in_between(sides: Sequence[tuple[WarpedScores, float]]) -> ScoreMaps:
    """From one or two keyframes, each with a share that says how near it is."""
    belief = sides[0][0].belief
    if len(sides) > 1:
        shares = [(c.sure + 0.03 * c.same + np.float32(0.002) * c.in_view) * share for c, share in sides]
        belief = blend(belief, sides[1][0].belief, shares)
    # Something that no keyframe shows at this place of the seabed is crossing it.
    hidden = np.logical_and.reduce([carried.same < 0.3 for carried, _ in sides])
    hidden &= np.logical_or.reduce([carried.in_view for carried, _ in sides])
    disc = np.ones((min(hidden.shape) // 30 | 1,) * 2, np.uint8)
    hidden = cv2.morphologyEx(hidden.view(np.uint8), cv2.MORPH_OPEN, disc).view(bool)
    return replace(belief, seabed=np.where(hidden, np.float32(-1), belief.seabed))


def _chained(steps: Iterable[tuple[FlowFrame, Array | None]], goal: FlowFrame) -> list[Array | None]:
    """From each view to the goal, given its map to the view before it in this order."""
    maps: list[Array | None] = [identity_map(size_of(goal.rgb))]
    flow = DenseFlow()
    for count, (view, step) in enumerate(steps, 1):
        rough = None if step is None or maps[-1] is None else compose_maps(step, maps[-1])
        if rough is not None and count % _REFINE_EVERY == 0:
            rough = flow.refine(view.texture, goal.texture, rough)
        maps.append(rough)
    return maps


def masks_between(
    before: Future[Keyframe] | None, views: Sequence[FlowFrame], after: Future[Keyframe], size: Size
) -> list[FrameMask]:
    """`views` run from just after one keyframe up to the next. Stretches do not depend on each other."""
    forwards = ((v, None if later.back is None else invert(later.back)) for later, v in pairwise(views[::-1]))
    maps_ahead = _chained(forwards, views[-1])[::-1]
    keyframe, masks = after.result(), []
    for between, back, ahead in zip(views[:-1], keyframe.maps_back, maps_ahead, strict=False):
        assert before
        last = before.result()
        share = (between.frame - last.view.frame) / (keyframe.view.frame - last.view.frame)
        ends = [
            (end, to_end, near)
            for end, to_end, near in ((last, back, 1 - share), (keyframe, ahead, share))
            if to_end is not None
        ]
        # A view that could not be followed either way is here only because it still looks like the last keyframe.
        ends = ends or [(last, identity_map(size_of(between.rgb)), 1.0)]
        belief = in_between([(warp(end.belief, end.view, between, to_end), near) for end, to_end, near in ends])
        novelty = float(np.average([end.novelty for end, _, _ in ends], weights=[near for _, _, near in ends]))
        damaged = any(end.view.damaged for end, _, _ in ends)
        masks.append(replace(frame_mask(between, belief, size, novelty), damaged=damaged))
    keyframe.maps_back.clear()
    own = frame_mask(views[-1], keyframe.belief, size, keyframe.novelty, keyframe.recognised, keyframe.labels)
    return [*masks, replace(own, damaged=views[-1].damaged)]


class KeyframeSolver:
    """Its methods run on one worker thread, in the order of the frames."""

    def __init__(self, recogniser: Recogniser) -> None:
        self._recogniser, self._scheme = recogniser, recogniser.scheme
        self._landmarks = ReferenceFrames()
        self._last: Keyframe | None = None

    def add_support(self, view: FlowFrame, looking: Future[EncodedFrame], labels: Array) -> None:
        look, size = looking.result(), size_of(view.rgb)
        self._recogniser.add_support(look, labels)
        seabed = cv2.resize(look.logits[0, 1].cpu().numpy() / LOGIT_SCALE, size)
        nothing = np.zeros_like(seabed)
        untaught = ScoreMaps(nothing, seabed, nothing, self._recogniser.model_classes(look, size))
        self._landmarks.add(view, untaught.labelled(labels, self._scheme))

    def restore(self, keyframe: Keyframe) -> Keyframe:
        self._last = keyframe
        return keyframe

    def _merged(self, view: FlowFrame, look: EncodedFrame | None, to_last: Array | None) -> Keyframe:
        last = self._last
        carried = warp(last.belief, last.view, view, to_last) if last and to_last is not None else None
        if look is None:
            assert last and carried
            belief = replace(carried.belief, weight=carried.belief.weight * carried.same)
            return Keyframe(view, belief, last.novelty, recognised=False)
        found = self._recogniser.recognise(look, size_of(view.rgb))
        belief = ScoreMaps.recognised(found.scores, found.classes)
        earlier = list(self._landmarks.seen_from(view, belief))
        if last and carried and (view.damaged or not last.view.damaged):
            earlier.append(replace(carried, sure=_MEMORY * carried.sure))
        for other in earlier:
            merged = blend(belief, other.belief, (1.0, other.sure))
            belief = replace(merged, weight=np.minimum(merged.weight, LABEL_WEIGHT))
        return Keyframe(view, belief, found.novelty)

    def _with_labels(self, keyframe: Keyframe, labels: Array, size: Size) -> Keyframe:
        belief = keyframe.belief.labelled(labels, self._scheme)
        if self._scheme.outlines_only:
            if_coral, if_not = unpack_classes(belief.classes)
            named = [resize_labels(ids, size) for ids in (if_coral, if_not * (belief.seabed > 0))]
            labels = np.where(labels == UNLABELLED, labels, np.where(labels > 0, *named))
        return replace(keyframe, belief=belief, labels=labels)

    def settle(
        self, views: Sequence[FlowFrame], looking: Future[EncodedFrame] | None, labels: Array | None, size: Size
    ) -> Keyframe:
        """`views` run from just after the last keyframe up to the new one.

        One that is a keyframe only because it has labels needs no look from the recogniser.
        """
        maps_back = _chained(((v, v.back) for v in views), self._last.view if self._last else views[-1])[1:]
        keyframe = self._merged(views[-1], looking.result() if looking else None, maps_back[-1])
        if labels is not None:
            keyframe = self._with_labels(keyframe, labels, size)
        self._last = replace(keyframe, maps_back=maps_back)
        return self._last
