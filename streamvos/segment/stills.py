"""Masks for photos, each on its own."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from recon.pictures import Array, Picture, resize, size_for, size_within
from streamvos.classes import UNKNOWN, MaskClass
from streamvos.formats.imageclef import WORKING_PIXELS
from streamvos.formats.outlines import Region
from streamvos.formats.regions import regions_of
from streamvos.segment.belief import Belief
from streamvos.segment.devices import choose_device
from streamvos.segment.encoder import Encoder
from streamvos.segment.keyframes import frame_mask
from streamvos.segment.lookers import Lookers
from streamvos.segment.model import Model
from streamvos.segment.motion import still_view
from streamvos.segment.recogniser import LOGIT_SCALE, Look, Recogniser
from streamvos.segment.records import FrameMask
from streamvos.settings import SegmentSettings, load_settings

T = TypeVar("T")
_GRID_PIXELS = 130_000


@dataclass(frozen=True)
class Still:
    result: FrameMask
    classes: tuple[MaskClass, ...]
    _certainty: Array
    """On a small grid: the model's probability of the class that it gave."""

    def regions(self) -> list[Region]:
        size = size_within(self.result.size, WORKING_PIXELS)
        labels = self.result.labels(size)
        return regions_of(labels * (labels != UNKNOWN), self.classes, self.result.size, resize(self._certainty, size))


class StillSegmenter:
    def __init__(self, model: str | Path | Model, preset: str | SegmentSettings, device: str) -> None:
        settings = load_settings(preset).segment if isinstance(preset, str) else preset
        self.model, encoder = model if isinstance(model, Model) else Model.load(model), Encoder(choose_device(device))
        self._recogniser = Recogniser(self.model, encoder, settings)
        self._lookers = Lookers(self._recogniser, encoder.device)

    def _still(self, picture: Picture, look: Look) -> Still:
        grid = size_for(picture.size, _GRID_PIXELS, 8)
        found, view = self._recogniser.recognise(look, grid), still_view(0, np.zeros((*grid[::-1], 3), np.uint8))
        belief = Belief.recognised(found.scores, found.classes)
        side = 1 / (1 + np.exp(-LOGIT_SCALE * np.abs(belief.coral)))
        certainty = side * np.where(belief.coral > 0, *found.class_odds)
        return Still(frame_mask(view, belief, picture.size, found.novelty), self.model.card.classes, certainty)

    def segment(self, items: Iterable[tuple[Picture, T]]) -> Iterator[tuple[Still, Picture, T]]:
        """Each picture may bring something along."""
        waiting: deque[tuple[Future[Look], Picture, T]] = deque()

        def oldest() -> tuple[Still, Picture, T]:
            looking, picture, extra = waiting.popleft()
            return self._still(picture, looking.result()), picture, extra

        for picture, extra in items:
            waiting.append((self._lookers.submit(picture), picture, extra))
            if len(waiting) > 1 + self._lookers.batch:
                yield oldest()
        while waiting:
            yield oldest()
