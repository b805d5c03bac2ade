"""Chooses the frames to reconstruct from, by how far the seabed has moved and how sharp they are.

A frame's shift is the seabed's motion since the last keyframe, as a share of the motion wanted between keyframes.
A stretch is a run of frames that optical flow follows without a break.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from streamvos.config.tuning.reconstruction import RECONSTRUCTION
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import Picture, resize_labels, size_with_area, to_grey
from streamvos.core.optical_flow import (
    DenseFlow,
    compose_maps,
    fit_homography,
    identity_map,
    in_bounds,
    local_ncc,
    normalise_local_contrast,
    remap,
    remap_points,
    subsample,
)
from streamvos.core.types import Array, Size

_TUNING = RECONSTRUCTION.keyframes


@dataclass(frozen=True)
class MaskedFrame:
    """A frame of the video, whose labels are read only if they are needed."""

    frame: int
    picture: Picture
    labels: Callable[[], Array]
    """Reads the frame's classes, with NOT_SEABED on the rest."""


@dataclass(frozen=True)
class Keyframe:
    """A frame chosen for the reconstruction."""

    source: MaskedFrame
    labels: Array
    to_previous: Array | None
    """Rough homography to the keyframe before, in `flow_size` pixels. None after a break."""


def flow_size(size: Size) -> Size:
    """Returns the size at which the motion of frames of this size is measured."""
    return size_with_area(size, _TUNING.flow_pixels, 2)


@dataclass(frozen=True)
class _Candidate:
    source: MaskedFrame
    normalised: Array
    """Contrast-normalised grey, at `flow_size`."""
    sharpness: float
    to_keyframe: Array | None = None
    """Map to the last keyframe, or None if the flow lost track of it."""
    shift: float = 0.0


def _score(candidate: _Candidate) -> float:
    """Rates a candidate by its sharpness, with a bonus for coming later."""
    return candidate.sharpness * (1 + _TUNING.shift_bonus * min(candidate.shift, _TUNING.max_shift))


class _KeyframeSelector:
    """Chains dense flow from each frame back to the last keyframe, and picks a sharp frame near the wanted shift."""

    def __init__(self, size: Size, keyframe_shift: float) -> None:
        self._size = flow_size(size)
        self._wanted_motion_px = keyframe_shift * min(self._size)
        self._flow = DenseFlow()
        self._previous: _Candidate | None = None
        self._keyframe_seabed: Array | None = None
        """uint8 mask of the last keyframe, or None while there is none to follow on from."""
        self._at_stretch_start = True
        self._sharpest_by_bin: dict[int, _Candidate] = {}
        """By bin of the shift. A hover adds no bins, so it cannot fill the memory."""

    def push(self, source: MaskedFrame) -> Iterator[Keyframe]:
        """Takes the next frame, and yields the keyframes that it decides."""
        candidate = self._follow(self._prepare(source))
        if candidate.to_keyframe is None:
            yield from self.end_stretch()
            yield from self._select(candidate, newest=candidate)
            return
        self._remember(candidate)
        # Depth needs two views, so each end of a stretch gets a close partner, or a strip of seabed would be lost.
        if self._at_stretch_start and candidate.shift >= _TUNING.end_partner_shift:
            yield from self._select(candidate, newest=candidate)
        elif candidate.shift >= _TUNING.max_shift:
            eligible = [other for other in self._sharpest_by_bin.values() if other.shift >= _TUNING.min_shift]
            yield from self._select(max(eligible, key=_score), newest=candidate)

    def end_stretch(self) -> Iterator[Keyframe]:
        """Yields a partner for the last frame followed, and then that frame, which shows seabed no keyframe has."""
        if self._previous is None:
            return
        partner = self._end_partner(self._previous)
        if partner is not None:
            yield from self._select(partner, newest=self._previous)
        last = self._previous  # its shift now counts from the partner
        if last is not None and last.shift > _TUNING.min_end_shift:
            yield from self._select(last, newest=last)

    def _end_partner(self, last: _Candidate) -> _Candidate | None:
        gap = _TUNING.end_partner_shift
        earlier = [
            candidate
            for candidate in self._sharpest_by_bin.values()
            if _TUNING.min_end_partner_shift < candidate.shift < last.shift - gap / 2
        ]
        return min(earlier, key=lambda candidate: abs(last.shift - candidate.shift - gap), default=None)

    def _prepare(self, source: MaskedFrame) -> _Candidate:
        grey = to_grey(source.picture.rgb(self._size))
        sharpness = cv2.norm(cv2.Laplacian(grey, cv2.CV_16S), cv2.NORM_L1)
        return _Candidate(source, normalise_local_contrast(grey), sharpness)

    def _follow(self, candidate: _Candidate) -> _Candidate:
        """Links a candidate to the last keyframe through the previous frame, if the flow to that frame holds."""
        previous = self._previous
        if previous is None or previous.to_keyframe is None or self._keyframe_seabed is None:
            return candidate
        for to_previous in self._flow.candidates(candidate.normalised, previous.normalised):
            warped = remap(previous.normalised, to_previous)
            ncc = subsample(local_ncc(candidate.normalised, warped, _TUNING.ncc_window_px))
            if np.mean(ncc > _TUNING.min_ncc) >= _TUNING.min_matched_share * self._keyframe_seabed.mean():
                return self._with_shift(candidate, compose_maps(to_previous, previous.to_keyframe))
        return candidate

    def _remember(self, candidate: _Candidate) -> None:
        self._previous = candidate
        shift_bin = int(_TUNING.bins_per_shift * candidate.shift)
        sharpest = self._sharpest_by_bin.get(shift_bin)
        if sharpest is None or candidate.sharpness > sharpest.sharpness:
            self._sharpest_by_bin[shift_bin] = candidate

    def _seabed_matches(self, to_keyframe: Array) -> tuple[Array, Array]:
        """Samples a map where it lands on seabed: points (n, 2) in the frame, and the same in the keyframe."""
        assert self._keyframe_seabed is not None
        in_frame = subsample(identity_map(self._size))
        in_keyframe = subsample(to_keyframe)
        on_seabed = remap_points(self._keyframe_seabed, in_keyframe, nearest=True) > 0
        return in_frame[on_seabed], in_keyframe[on_seabed]

    def _with_shift(self, candidate: _Candidate, to_keyframe: Array) -> _Candidate:
        in_frame, in_keyframe = self._seabed_matches(to_keyframe)
        if len(in_frame):
            motion_px = np.quantile(np.linalg.norm(in_frame - in_keyframe, axis=1), _TUNING.motion_quantile)
            shift = float(motion_px) / self._wanted_motion_px
        else:
            shift = _TUNING.out_of_view_shift
        return replace(candidate, to_keyframe=to_keyframe, shift=shift)

    def _homography_to_keyframe(self, candidate: _Candidate) -> Array | None:
        if candidate.to_keyframe is None or self._keyframe_seabed is None:
            return None
        in_frame, in_keyframe = self._seabed_matches(candidate.to_keyframe)
        visible = in_bounds(in_keyframe, self._size)
        return fit_homography(in_frame[visible], in_keyframe[visible], _TUNING.homography_tolerance_px)

    def _select(self, chosen: _Candidate, newest: _Candidate) -> Iterator[Keyframe]:
        """Yields `chosen` as a keyframe unless it shows too little seabed, and links the newest frame to it."""
        homography = self._homography_to_keyframe(chosen)
        labels = chosen.source.labels()
        seabed = resize_labels(labels, self._size) != NOT_SEABED
        self._at_stretch_start = chosen.to_keyframe is None
        self._sharpest_by_bin = {}
        if seabed.mean() <= _TUNING.min_seabed_share:
            self._keyframe_seabed = None
            self._previous = None
            return
        self._keyframe_seabed = seabed.view(np.uint8)
        if newest is chosen:
            to_chosen = identity_map(self._size)
        else:
            to_chosen = self._flow.compute(newest.normalised, chosen.normalised)
        self._previous = self._with_shift(newest, to_chosen)
        yield Keyframe(chosen.source, labels, homography)


def select_keyframes(frames: Iterable[MaskedFrame], size: Size, shift: float) -> Iterator[Keyframe]:
    """Yields sharp frames between which the seabed moves by about `shift` short sides of the picture."""
    selector = _KeyframeSelector(size, shift)
    for frame in frames:
        yield from selector.push(frame)
    yield from selector.end_stretch()
