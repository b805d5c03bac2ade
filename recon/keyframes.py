"""Chooses the frames to reconstruct from, by how far the seabed has moved and how sharp they are."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from recon.flow import Flow, chain, correlation, fit_homography, identity_map, inside, lattice, sample, texture
from recon.pictures import Array, Picture, Size, grey, resize_labels, size_for
from recon.settings import NOT_SEABED

_FLOW_PIXELS = 320 * 180
_EARLIEST = 0.75
"""Share of the full shift from which a frame may be taken, if it is the sharpest."""
_LEAST_SEABED = 0.05
_LEAST_MATCH = 0.25


@dataclass(frozen=True)
class Shot:
    frame: int
    picture: Picture
    labels: Callable[[], Array]
    """Reads the frame's classes, with NOT_SEABED on the rest."""


@dataclass(frozen=True)
class Keyframe:
    shot: Shot
    labels: Array
    to_previous: Array | None
    """Rough homography to the keyframe before, in `flow_size` pixels. None after a break."""


def flow_size(size: Size) -> Size:
    return size_for(size, _FLOW_PIXELS, 2)


@dataclass
class _Candidate:
    shot: Shot
    texture: Array
    sharpness: float
    step: Array | None
    """Map to the frame before, or None if it could not be followed."""
    to_keyframe: Array | None = None
    shift: float = 0.0


class _Chooser:
    def __init__(self, size: Size, shift: float) -> None:
        self._size, self._shift = flow_size(size), shift
        self._flow = Flow()
        self._previous: _Candidate | None = None
        self._seabed: Array | None = None
        """In the last keyframe, or None while there is none to follow on from."""
        self._window: list[_Candidate] = []

    def _look(self, shot: Shot) -> _Candidate:
        small = grey(shot.picture.rgb(self._size))
        detail, step = texture(small), None
        if self._previous:
            step = self._flow.between(detail, self._previous.texture)
            match = lattice(correlation(detail, sample(self._previous.texture, step), 15))
            step = step if np.mean(match > 0.6) > _LEAST_MATCH * self._seabed_share() else None
        return _Candidate(shot, detail, float(np.abs(cv2.Laplacian(small, cv2.CV_16S)).mean()), step)

    def _seabed_share(self) -> float:
        return 1.0 if self._seabed is None else float(self._seabed.mean())

    def _matches(self, to_keyframe: Array) -> tuple[Array, Array]:
        assert self._seabed is not None
        here, there = lattice(identity_map(self._size)), lattice(to_keyframe)
        on_seabed = sample(self._seabed, there[None], nearest=True)[0] > 0
        return here[on_seabed], there[on_seabed]

    def _follow(self, candidate: _Candidate, before: _Candidate | None) -> None:
        assert candidate.step is not None
        following = before is not None and before.to_keyframe is not None
        candidate.to_keyframe = chain(candidate.step, before.to_keyframe) if following else candidate.step  # type: ignore[union-attr,arg-type]
        here, there = self._matches(candidate.to_keyframe)
        # A high quantile, since in a forward view the near seabed moves long before the rest does.
        moved_px = np.quantile(np.linalg.norm(here - there, axis=1), 0.9) if len(here) else np.inf
        candidate.shift = float(moved_px) / min(self._size) / self._shift

    def _take(self, candidate: _Candidate) -> Iterator[Keyframe]:
        homography = None
        if self._seabed is not None and candidate.to_keyframe is not None:
            here, there = self._matches(candidate.to_keyframe)
            seen = inside(there, self._size)
            homography = fit_homography(here[seen], there[seen], tolerance_px=4)
        candidate.to_keyframe, candidate.shift = None, 0
        labels = candidate.shot.labels()
        seabed = resize_labels(labels, self._size) != NOT_SEABED
        self._seabed = seabed.view(np.uint8) if seabed.mean() > _LEAST_SEABED else None
        if self._seabed is not None:
            yield Keyframe(candidate.shot, labels, homography)

    def push(self, shot: Shot) -> Iterator[Keyframe]:
        candidate = self._look(shot)
        if candidate.step is None or self._seabed is None:
            yield from self.finish()
            yield from self._take(candidate)
        else:
            self._follow(candidate, self._previous)
            if candidate.shift < _EARLIEST:
                self._window.clear()
            else:
                self._window.append(candidate)
            # A hover at just this distance must not fill the memory.
            if candidate.shift >= 1.15 or len(self._window) > 12:
                best = max(
                    range(len(self._window)),
                    key=lambda i: self._window[i].sharpness * (1 + 0.1 * min(self._window[i].shift, 1.15)),
                )
                window, self._window = self._window, []
                yield from self._take(window[best])
                for before, later in zip(window[best:], window[best + 1 :], strict=False):
                    if self._seabed is not None:
                        self._follow(later, before)
        self._previous = candidate

    def finish(self) -> Iterator[Keyframe]:
        """The last frame that could be followed shows seabed that no keyframe has."""
        self._window.clear()
        if self._previous and self._previous.shift > 0.25:
            yield from self._take(self._previous)


def choose_keyframes(shots: Iterable[Shot], size: Size, shift: float) -> Iterator[Keyframe]:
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
        with Image.open(self.path / self.name(frame)) as image:
            return np.array(image)

    def labels(self, frame: int) -> Array:
        with Image.open(self.path / f"{frame:06d}.png") as image:
            return np.array(image)
