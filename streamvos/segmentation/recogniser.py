"""Scores coral, seabed and classes in one picture: the model's prediction, adapted to the user's masks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import cv2
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.config.settings import SegmentSettings
from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import MaskClass
from streamvos.core.devices import autocast
from streamvos.core.images import Picture
from streamvos.core.types import Array, Size
from streamvos.models.decoder import upsample_like
from streamvos.models.encoder import Encoder, Features, detail_size
from streamvos.models.model import Model
from streamvos.segmentation.class_scores import ClassPrediction, ClassScores, argmax_classes, softmax_by_side
from streamvos.segmentation.coral_scores import (
    adjust_class_prior,
    blend_with_support,
    sharpened_model_scores,
    support_familiarity,
)
from streamvos.segmentation.doubt import estimate_doubt
from streamvos.segmentation.few_shot import FewShotAdapter, SupportFrame, unit_tokens
from streamvos.segmentation.label_map import LabelMap

MAX_SUPPORT_FRAMES = SEGMENTATION.few_shot.max_support_frames
_TUNING = SEGMENTATION.recogniser
_MIN_SUPPORT_ROWS = 2
"""A regression can learn nothing from fewer."""


@dataclass(frozen=True)
class EncodedFrame:
    """A picture's features, with the model's own logits. None of it depends on the user's masks."""

    features: Features
    logits: Tensor
    """(1, 2, height, width) at stride 4: of coral, and of seabed with or without coral."""
    class_logits: Tensor | None
    """Of each of the model's class ids from 0, if it has several classes."""
    too_dark: Array
    """bool (height, width) at stride 4."""
    mirrored: "EncodedFrame | None" = None
    """The same of its mirror image, for test-time augmentation."""


@dataclass(frozen=True)
class Prediction:
    """The recogniser's result for one picture."""

    scores: Array
    """float32 (height, width, 2): above 0 for coral, and for seabed."""
    classes: ClassPrediction
    novelty: float
    """Share of the seabed that is unlike the model's training frames and the support frames."""
    doubt: tuple[float, float]
    """Shares of the seabed, at about 95%: that called coral which may not be, and that called not coral which may."""


@dataclass(frozen=True)
class _Scores:
    """(1, 1, height, width) maps at stride 4."""

    coral: Tensor
    seabed: Tensor
    novelty: Tensor
    by_class: ClassScores


class Recogniser:
    """Segments single pictures with a model, and with a few-shot adapter once it has support frames.

    `encode` may run on several threads at once. The other methods must run on one.
    """

    def __init__(
        self, model: Model, encoder: Encoder, settings: SegmentSettings, classes: Sequence[MaskClass] | None = None
    ) -> None:
        """`classes` are those of the support frames' labels."""
        self.model = model
        self.label_map = LabelMap.for_model(model.card, classes)
        self._encoder = encoder
        self._settings = settings
        self._seabed_model = None if model.card.knows_seabed else Model.load("coral")
        """Tells seabed from water for a model that never learned to."""
        for each in filter(None, (model, self._seabed_model)):
            each.network.to(encoder.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._prototypes = None if model.prototypes is None else model.prototypes.to(encoder.device)
        self._support: list[SupportFrame] = []
        self._adapter: FewShotAdapter | None = None
        """Fitted when it is next needed, so that many support frames cost one fit."""

    def encode(self, pictures: Sequence[Picture]) -> list[EncodedFrame]:
        """Runs the encoder and the model, batching neighbours of the same size."""
        encoded_frames = []
        for size, group in groupby(pictures, lambda picture: detail_size(picture.size, self._settings.detail_pixels)):
            rgbs = [picture.rgb(size) for picture in group]
            batch = self._encode_batch(rgbs)
            if self._settings.mirror:
                mirrored = self._encode_batch([rgb[:, ::-1] for rgb in rgbs])
                batch = [replace(encoded, mirrored=twin) for encoded, twin in zip(batch, mirrored, strict=True)]
            encoded_frames += batch
        return encoded_frames

    def add_support(self, encoded: EncodedFrame, labels: Array) -> None:
        """Adds a labelled frame, and its mirror image if that was encoded, to the support set."""
        is_coral = self.label_map.foreground_mask(labels)
        frame = SupportFrame.from_labels(encoded.features, encoded.logits, labels, is_coral)
        if len(frame) < _MIN_SUPPORT_ROWS:
            return
        capacity = 2 * MAX_SUPPORT_FRAMES if self._settings.mirror else MAX_SUPPORT_FRAMES
        if len(self._support) >= capacity:
            del self._support[len(self._support) // 2]  # the first masks define the classes; the newest are nearest
        self._support.append(frame)
        self._adapter = None
        if encoded.mirrored:
            self.add_support(encoded.mirrored, np.ascontiguousarray(labels[:, ::-1]))

    def predict(self, encoded: EncodedFrame, size: Size) -> Prediction:
        """Scores an encoded picture at `size`."""
        scores = self._score(encoded)
        if encoded.mirrored:
            scores = _average_with_mirrored(scores, self._score(encoded.mirrored))
        seabed = scores.seabed.masked_fill(torch.as_tensor(encoded.too_dark, device=scores.seabed.device), -1)
        maps = F.interpolate(torch.cat([scores.coral, seabed, scores.novelty], 1), size[::-1], mode="bilinear")
        coral, seabed, novelty = maps[0]
        on_seabed = seabed > 0
        return Prediction(
            scores=torch.stack([coral, seabed], -1).clamp(-_TUNING.max_score, _TUNING.max_score).cpu().numpy(),
            classes=argmax_classes(scores.by_class, self.label_map, size),
            novelty=float((novelty * on_seabed).sum() / on_seabed.sum().clamp(min=1)),
            doubt=estimate_doubt(coral, on_seabed, novelty),
        )

    def model_classes(self, encoded: EncodedFrame, size: Size) -> Array:
        """The packed classes that the model alone predicts."""
        return argmax_classes(self._model_class_scores(encoded), self.label_map, size).packed_ids

    def _encode_batch(self, rgbs: Sequence[Array]) -> list[EncodedFrame]:
        batch = torch.as_tensor(np.stack(rgbs), device=self._encoder.device)
        features = self._encoder.encode(batch, self._settings.meaning_pixels)
        with autocast(batch.device):
            logits, class_logits = self.model.forward(features, batch)
            if self._seabed_model:
                borrowed_logits, _ = self._seabed_model.forward(features, batch)
                # What the model is sure is coral is seabed, unless it is plainly water.
                seabed_logits = borrowed_logits[:, 1] + logits[:, 0].clamp(0, _TUNING.max_coral_seabed_logit)
                logits[:, 1] = logits[:, 1].minimum(seabed_logits)
        return [
            EncodedFrame(
                features=features[index],
                logits=logits[index : index + 1],
                class_logits=None if class_logits is None else class_logits[index : index + 1],
                too_dark=_too_dark(rgb),
            )
            for index, rgb in enumerate(rgbs)
        ]

    def _score(self, encoded: EncodedFrame) -> _Scores:
        coral_logits, seabed_logits = encoded.logits.split(1, 1)
        if self._prototypes is None:
            similarity = torch.ones_like(coral_logits)
        else:
            similarity = self._cosine_similarity(encoded, self._prototypes)
        novelty = (similarity < self.model.card.familiar_similarity).float()
        if self._support:
            if self._adapter is None:
                self._adapter = FewShotAdapter(self._support, self.label_map)
            support_similarity = self._cosine_similarity(encoded, self._adapter.tokens)
            scores = self._adapted_scores(encoded, self._adapter, support_familiarity(support_similarity), novelty)
            similarity = torch.maximum(similarity, support_similarity)
        else:
            coral = sharpened_model_scores(adjust_class_prior(coral_logits, seabed_logits > 0))
            seabed = seabed_logits / SEGMENTATION.logit_scale
            scores = _Scores(coral, seabed, novelty, self._model_class_scores(encoded))
        if _is_out_of_distribution(similarity, scores.seabed):
            return replace(scores, seabed=torch.full_like(scores.seabed, -1))
        return scores

    def _adapted_scores(
        self, encoded: EncodedFrame, adapter: FewShotAdapter, familiarity: Tensor, model_novelty: Tensor
    ) -> _Scores:
        """The model's scores, moved towards the adapter's where the picture resembles the support frames."""
        tuning = SEGMENTATION.support_blend
        coral_logits, seabed_logits = encoded.logits.split(1, 1)
        few_shot = adapter.predict(encoded.features)
        support = adapter.statistics
        coral = blend_with_support(
            sharpened_model_scores(coral_logits),
            few_shot.coral,
            familiarity,
            seabed_logits > 0,
            support,
            self.model.card,
        )

        shift_logits = familiarity * min(support.seabed_shift_logit, tuning.max_seabed_shift_logit)
        seabed = seabed_logits / SEGMENTATION.logit_scale + shift_logits / SEGMENTATION.logit_scale

        by_class = {class_id: torch.zeros_like(coral) for class_id in adapter.class_ids}
        by_class.update(self._model_class_scores(encoded))
        class_weight = tuning.class_weight * familiarity + tuning.class_weight_floor
        for class_id, score in few_shot.by_class.items():
            by_class[class_id] = by_class[class_id] + class_weight * score
        return _Scores(coral, seabed, model_novelty * (1 - familiarity), by_class)

    def _model_class_scores(self, encoded: EncodedFrame) -> ClassScores:
        if encoded.class_logits is None or not self.label_map.uses_model_ids:
            return {}
        return softmax_by_side(encoded.class_logits, self.label_map, encoded.logits)

    def _cosine_similarity(self, encoded: EncodedFrame, known_tokens: Tensor) -> Tensor:
        """Each token's cosine similarity to the nearest of the unit `known_tokens`, smoothed, at stride 4."""
        dtype = self._encoder.dtype
        nearest = (unit_tokens(encoded.features).to(dtype) @ known_tokens.to(dtype).T).amax(1)
        similarity = nearest.float().view(1, 1, *encoded.features.tokens.shape[2:])
        window = SEGMENTATION.out_of_distribution.similarity_window_tokens
        smoothed = F.avg_pool2d(similarity, window, stride=1, padding=window // 2, count_include_pad=False)
        return upsample_like(smoothed, encoded.logits)


def _too_dark(rgb: Array) -> Array:
    """Where, at stride 4, even the brightest channel shows nothing."""
    brightest = np.maximum.reduce(cv2.split(rgb[2::4, 2::4].copy()))
    return cv2.blur(brightest, (_TUNING.dark_blur_px,) * 2) < _TUNING.dark_levels


def _is_out_of_distribution(similarity: Tensor, seabed: Tensor) -> bool:
    """Whether the picture is a deck, a face or a shore. Footage of any reef is far more similar to what is known."""
    tuning = SEGMENTATION.out_of_distribution
    return bool(similarity.mean() < tuning.max_similarity and (seabed > 0).float().mean() < tuning.max_seabed_share)


def _average_with_mirrored(scores: _Scores, mirrored: _Scores) -> _Scores:
    def average(maps: Tensor, mirrored_maps: Tensor) -> Tensor:
        return (maps + mirrored_maps.flip(3)) / 2

    return _Scores(
        coral=average(scores.coral, mirrored.coral),
        seabed=average(scores.seabed, mirrored.seabed),
        novelty=average(scores.novelty, mirrored.novelty),
        by_class={class_id: average(maps, mirrored.by_class[class_id]) for class_id, maps in scores.by_class.items()},
    )
