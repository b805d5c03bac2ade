"""Masks for photos, each on its own."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from streamvos.config.settings import SegmentSettings, load_settings
from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import NOT_SEABED, MaskClass
from streamvos.core.devices import choose_device
from streamvos.core.images import Picture, resize, size_within
from streamvos.core.types import Array, Size
from streamvos.formats.annotations.connected_regions import connected_regions
from streamvos.formats.annotations.outlines import Region
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.segmentation.encoder_pool import EncoderPool
from streamvos.segmentation.flow_frame import FlowFrame, motion_grid
from streamvos.segmentation.frame_mask import FrameMask
from streamvos.segmentation.recogniser import EncodedFrame, Recogniser
from streamvos.segmentation.score_maps import coral_confidence
from streamvos.segmentation.temporal_fusion import TemporalFusion

_TUNING = SEGMENTATION.photos


@dataclass(frozen=True)
class PhotoMask:
    """One photo's result."""

    frame_mask: FrameMask
    classes: tuple[MaskClass, ...]
    _confidence: Array
    """On a small grid: the model's probability of the class that it gave."""

    def regions(self) -> list[Region]:
        """Outlines the mask's connected components, each with its class and confidence."""
        size = size_within(self.frame_mask.size, _TUNING.region_pixels)
        labels = self.frame_mask.labels(size)
        mask = np.where(labels == NOT_SEABED, np.uint8(0), labels)
        return connected_regions(mask, self.classes, self.frame_mask.size, resize(self._confidence, size))


def predict_photo(recogniser: Recogniser, encoded: EncodedFrame, size: Size) -> PhotoMask:
    """Makes the mask of an encoded photo of `size`, as a run does that of a keyframe with none before it."""
    grid = motion_grid(size, _TUNING.grid_pixels)
    # A photo has no flow and no fixed regions, so its view needs no pixels.
    blank_view = FlowFrame.untracked(0, np.zeros((*grid[::-1], 3), np.uint8))
    keyframe = TemporalFusion(recogniser).recognise(blank_view, encoded)
    scores, classes = keyframe.scores, keyframe.predicted
    assert classes
    class_probability = np.where(scores.coral > 0, classes.foreground_probability, classes.background_probability)
    mask = FrameMask.from_scores(blank_view, scores, size, keyframe.novelty, keyframe.doubt)
    return PhotoMask(mask, recogniser.model.card.classes, coral_confidence(scores.coral) * class_probability)


class PhotoSegmenter:
    """Segments photos with a model alone. `close` it, or use it in a `with` block, to end its threads."""

    def __init__(self, model: str | Path | Model, preset: str | SegmentSettings, device: str) -> None:
        settings = load_settings(preset).segment if isinstance(preset, str) else preset
        self.model = model if isinstance(model, Model) else Model.load(model)
        encoder = Encoder(choose_device(device), self.model.card.backbone)
        self._recogniser = Recogniser(self.model, encoder, settings)
        self._encoder_pool = EncoderPool(self._recogniser, encoder.device)

    def segment[T](self, items: Iterable[tuple[Picture, T]]) -> Iterator[tuple[PhotoMask, Picture, T]]:
        """Yields each picture's mask in order, with the picture and whatever came with it, encoding a few ahead."""
        queue: deque[tuple[Future[EncodedFrame], Picture, T]] = deque()

        def finish_oldest() -> tuple[PhotoMask, Picture, T]:
            encoding, picture, extra = queue.popleft()
            return predict_photo(self._recogniser, encoding.result(), picture.size), picture, extra

        for picture, extra in items:
            queue.append((self._encoder_pool.submit(picture), picture, extra))
            if len(queue) > 1 + self._encoder_pool.batch_size:
                yield finish_oldest()
        while queue:
            yield finish_oldest()

    def close(self) -> None:
        """Cancels queued photos and ends the threads. It may be called again."""
        self._encoder_pool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
