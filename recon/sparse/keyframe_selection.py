"""Chooses the frames to reconstruct from, by how far the seabed has moved and how sharp they are."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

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

_FLOW_PIXELS = 320 * 180
# The sharpest frame between these shares of the wanted shift becomes the keyframe.
_EARLIEST, _LATEST = 0.75, 1.15
# Depth needs two views, so each end of a stretch gets a close partner, or a strip of seabed would be lost there.
_END_SHIFT = 0.25
_MIN_SEABED = 0.05
_MIN_MATCH = 0.25


@dataclass(frozen=True)
class MaskedFrame:
    frame: int
    picture: Picture
    labels: Callable[[], Array]
    """Reads the frame's classes, with NOT_SEABED on the rest."""


@dataclass(frozen=True)
class Keyframe:
    shot: MaskedFrame
    labels: Array
    to_previous: Array | None
    """Rough homography to the keyframe before, in `flow_size` pixels. None after a break."""


def flow_size(size: Size) -> Size:
    return size_with_area(size, _FLOW_PIXELS, 2)


@dataclass(frozen=True)
class _Candidate:
    shot: MaskedFrame
    texture: Array
    sharpness: float
    to_keyframe: Array | None
    """Map to the last keyframe, or None if the way there was lost."""
    shift: float = 0.0
    """How far the seabed has moved since that keyframe, as a share of the shift wanted."""


class _Chooser:
    def __init__(self, size: Size, shift: float) -> None:
        self._size = flow_size(size)
        self._shift_px = shift * min(self._size)
        self._flow = DenseFlow()
        self._previous: _Candidate | None = None
        self._seabed: Array | None = None
        """In the last keyframe, or None while there is none to follow on from."""
        self._starting = True
        self._passed: dict[int, _Candidate] = {}
        """The sharpest frame at each tenth of the shift. A hover adds none, so it cannot fill the memory."""

    def _matches(self, to_keyframe: Array) -> tuple[Array, Array]:
        assert self._seabed is not None
        here, there = subsample(identity_map(self._size)), subsample(to_keyframe)
        on_seabed = remap_points(self._seabed, there, nearest=True) > 0
        return here[on_seabed], there[on_seabed]

    def _measured(self, candidate: _Candidate, to_keyframe: Array) -> _Candidate:
        here, there = self._matches(to_keyframe)
        # A high quantile, since in a forward view the near seabed moves long before the rest does.
        moved_px = np.quantile(np.linalg.norm(here - there, axis=1), 0.95) if len(here) else 2 * self._shift_px
        return replace(candidate, to_keyframe=to_keyframe, shift=float(moved_px) / self._shift_px)

    def _look(self, shot: MaskedFrame) -> _Candidate:
        small = to_grey(shot.picture.rgb(self._size))
        sharpness = cv2.norm(cv2.Laplacian(small, cv2.CV_16S), cv2.NORM_L1)
        candidate, before = _Candidate(shot, normalise_local_contrast(small), sharpness, None), self._previous
        if before is None or before.to_keyframe is None or self._seabed is None:
            return candidate
        for step in self._flow.candidates(candidate.texture, before.texture):
            match = subsample(local_ncc(candidate.texture, remap(before.texture, step), 15))
            if np.mean(match > 0.6) >= _MIN_MATCH * self._seabed.mean():
                return self._measured(candidate, compose_maps(step, before.to_keyframe))
        return candidate

    def _take(self, chosen: _Candidate, newest: _Candidate) -> Iterator[Keyframe]:
        homography = None
        if chosen.to_keyframe is not None and self._seabed is not None:
            here, there = self._matches(chosen.to_keyframe)
            seen = in_bounds(there, self._size)
            homography = fit_homography(here[seen], there[seen], tolerance_px=4)
        labels = chosen.shot.labels()
        seabed = resize_labels(labels, self._size) != NOT_SEABED
        self._seabed = seabed.view(np.uint8) if seabed.mean() > _MIN_SEABED else None
        self._starting, self._passed, self._previous = chosen.to_keyframe is None, {}, None
        if self._seabed is not None:
            same = newest is chosen
            self._previous = self._measured(
                newest, identity_map(self._size) if same else self._flow.compute(newest.texture, chosen.texture)
            )
            yield Keyframe(chosen.shot, labels, homography)

    def push(self, shot: MaskedFrame) -> Iterator[Keyframe]:
        candidate = self._look(shot)
        if candidate.to_keyframe is None:
            yield from self.finish()
            yield from self._take(candidate, candidate)
            return
        self._previous, tenth = candidate, int(10 * candidate.shift)
        self._passed[tenth] = max(self._passed.get(tenth, candidate), candidate, key=lambda c: c.sharpness)
        if self._starting and candidate.shift >= _END_SHIFT:
            yield from self._take(candidate, candidate)
        elif candidate.shift >= _LATEST:
            ready = [c for c in self._passed.values() if c.shift >= _EARLIEST]
            yield from self._take(max(ready, key=lambda c: c.sharpness * (1 + 0.1 * min(c.shift, _LATEST))), candidate)

    def finish(self) -> Iterator[Keyframe]:
        """The last frame that could be followed shows seabed that no keyframe has."""
        last = self._previous
        if last and (earlier := [c for c in self._passed.values() if 0.2 < c.shift < last.shift - _END_SHIFT / 2]):
            yield from self._take(min(earlier, key=lambda c: abs(last.shift - c.shift - _END_SHIFT)), last)
        if self._previous and self._previous.shift > 0.1:
            yield from self._take(self._previous, self._previous)


def select_keyframes(shots: Iterable[MaskedFrame], size: Size, shift: float) -> Iterator[Keyframe]:
    chooser = _Chooser(size, shift)
    for shot in shots:
        yield from chooser.push(shot)
    yield from chooser.finish()


@dataclass(frozen=True)
class KeyframeFolder:
    """Keyframes wait on disk for the later stages, so memory does not grow with the transect."""

    path: Path

    @staticmethod
    def name(frame: int) -> str:
        return f"{frame:06d}.jpg"

    def save(self, frame: int, rgb: Array, labels: Array) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rgb).save(self.path / self.name(frame), quality=95)
        Image.fromarray(labels).save(self.path / f"{frame:06d}.png", compress_level=1)

    def rgb(self, frame: int) -> Array:
        return self._read(self.name(frame), cv2.IMREAD_COLOR_RGB)

    def labels(self, frame: int) -> Array:
        return self._read(f"{frame:06d}.png", cv2.IMREAD_GRAYSCALE)

    def _read(self, name: str, mode: int) -> Array:
        return np.asarray(cv2.imdecode(np.fromfile(self.path / name, np.uint8), mode))
