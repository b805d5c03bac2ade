"""Masks for photos, each on its own."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from streamvos.config.settings import SegmentSettings, load_settings
from streamvos.core.classes import NOT_SEABED, MaskClass
from streamvos.core.devices import choose_device
from streamvos.core.images import Picture, resize, size_with_area, size_within
from streamvos.core.types import Array
from streamvos.formats.annotations.connected_regions import connected_regions
from streamvos.formats.annotations.imageclef import WORKING_PIXELS
from streamvos.formats.annotations.outlines import Region
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.segmentation.encoder_pool import EncoderPool
from streamvos.segmentation.flow_tracker import still_view
from streamvos.segmentation.frame_mask import FrameMask
from streamvos.segmentation.recogniser import LOGIT_SCALE, EncodedFrame, Recogniser
from streamvos.segmentation.score_maps import ScoreMaps
from streamvos.segmentation.temporal_fusion import frame_mask

T = TypeVar("T")
_GRID_PIXELS = 130_000


@dataclass(frozen=True)
class PhotoMask:
    result: FrameMask
    classes: tuple[MaskClass, ...]
    _certainty: Array
    """On a small grid: the model's probability of the class that it gave."""

    def regions(self) -> list[Region]:
        size = size_within(self.result.size, WORKING_PIXELS)
        labels = self.result.labels(size)
        return connected_regions(
            labels * (labels != NOT_SEABED), self.classes, self.result.size, resize(self._certainty, size)
        )


class PhotoSegmenter:
    def __init__(self, model: str | Path | Model, preset: str | SegmentSettings, device: str) -> None:
        settings = load_settings(preset).segment if isinstance(preset, str) else preset
        self.model, encoder = model if isinstance(model, Model) else Model.load(model), Encoder(choose_device(device))
        self._recogniser = Recogniser(self.model, encoder, settings)
        self._lookers = EncoderPool(self._recogniser, encoder.device)

    def _still(self, picture: Picture, look: EncodedFrame) -> PhotoMask:
        grid = size_with_area(picture.size, _GRID_PIXELS, 8)
        found, view = self._recogniser.recognise(look, grid), still_view(0, np.zeros((*grid[::-1], 3), np.uint8))
        belief = ScoreMaps.recognised(found.scores, found.classes)
        side = 1 / (1 + np.exp(-LOGIT_SCALE * np.abs(belief.coral)))
        certainty = side * np.where(belief.coral > 0, *found.class_odds)
        return PhotoMask(frame_mask(view, belief, picture.size, found.novelty), self.model.card.classes, certainty)

    def segment(self, items: Iterable[tuple[Picture, T]]) -> Iterator[tuple[PhotoMask, Picture, T]]:
        """Each picture may bring something along."""
        waiting: deque[tuple[Future[EncodedFrame], Picture, T]] = deque()

        def oldest() -> tuple[PhotoMask, Picture, T]:
            looking, picture, extra = waiting.popleft()
            return self._still(picture, looking.result()), picture, extra

        for picture, extra in items:
            waiting.append((self._lookers.submit(picture), picture, extra))
            if len(waiting) > 1 + self._lookers.batch_size:
                yield oldest()
        while waiting:
            yield oldest()

    def close(self) -> None:
        """Cancels queued photos and ends the threads. It may be called again."""
        self._lookers.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
