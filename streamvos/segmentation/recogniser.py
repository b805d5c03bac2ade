"""Scores coral, seabed and classes in one picture: the model's prediction, adapted to the user's masks and points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.config.settings import SegmentSettings
from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import MaskClass
from streamvos.core.devices import autocast
from streamvos.core.images import Picture
from streamvos.core.types import Array, Doubt, Size
from streamvos.models.decoder import upsample_like
from streamvos.models.encoder import Encoder, Features, detail_size
from streamvos.models.model import Model
from streamvos.segmentation.class_scores import ClassPrediction, ClassScores, argmax_classes, softmax_by_side
from streamvos.segmentation.coral_scores import (
    blend_with_support,
    calibrate,
    sharpened_model_scores,
    support_familiarity,
    support_lead,
    taught_share,
)
from streamvos.segmentation.corrections import Corrections, TokenErrors
from streamvos.segmentation.darkness import bar_margins, fill_bars, too_dark
from streamvos.segmentation.doubt import (
    blur_margin,
    estimate_doubt,
    model_margin,
    points_margin,
    taught_margin,
    unconfirmed_changes,
)
from streamvos.segmentation.few_shot import FewShotAdapter, SupportFrame, unit_tokens
from streamvos.segmentation.filters import guided_filter
from streamvos.segmentation.label_map import LabelMap
from streamvos.segmentation.point_adapter import PointAdapter, PointLabels, TaughtPicture
from streamvos.segmentation.point_features import PictureFeatures, PointFeatures
from streamvos.segmentation.range_gate import gate_by_range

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
    mirrored: EncodedFrame | None = None
    """The same of its mirror image, for test-time augmentation."""


@dataclass(frozen=True)
class Prediction:
    """The recogniser's result for one picture."""

    scores: Array
    """float32 (height, width, 2): above 0 for coral, and for seabed."""
    classes: ClassPrediction
    novelty: float
    """Share of the seabed that is unlike the model's training frames and the support frames."""
    doubt: Doubt


@dataclass(frozen=True)
class _Scores:
    """(1, 1, height, width) maps at stride 4."""

    coral: Tensor
    seabed: Tensor
    novelty: Tensor
    margin: Tensor
    """By which the coral scores may be off."""
    by_class: ClassScores
    similarity: Tensor
    """To the nearest token that the model or the user's labels know."""
    min_doubt: Doubt = (0.0, 0.0)
    """Whatever the margin."""


@dataclass(frozen=True)
class _Adaptation:
    """What has been learned from the support frames."""

    adapter: FewShotAdapter
    corrections: Corrections


class Recogniser:
    """Segments single pictures with a model, and with a few-shot adapter once it has support frames or points.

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
        card = model.card
        self._built_in = None if card.knows_seabed and not card.names_only else Model.load(encoder.backbone.coral_model)
        """Tells seabed from water for a model that never learned to, and draws the outlines for one of names only."""
        self._outline_model = self._built_in if self._built_in and card.names_only else model
        for each in filter(None, (model, self._built_in)):
            each.network.to(encoder.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        prototypes = self._outline_model.prototypes
        self._prototypes = None if prototypes is None else prototypes.to(encoder.device)
        self._support: list[SupportFrame] = []
        self._errors: list[TokenErrors] = []
        """The model's, on each support frame."""
        self._adaptation: _Adaptation | None = None
        """Fitted when it is next needed, so that many support frames cost one fit."""
        self._taught_pictures: list[TaughtPicture] = []
        self._point_adapter: PointAdapter | None = None

    def encode(self, pictures: Sequence[Picture]) -> list[EncodedFrame]:
        """Runs the encoder and the model, batching neighbours of the same size and bars."""
        encoded_frames = []
        resized = (picture.rgb(detail_size(picture.size, self._settings.detail_pixels)) for picture in pictures)
        for _, group in groupby(resized, lambda rgb: (rgb.shape, bar_margins(too_dark(rgb)))):
            rgbs = list(group)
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
            middle = len(self._support) // 2  # the first masks define the classes; the newest are nearest
            del self._support[middle]
            del self._errors[middle]
        self._support.append(frame)
        self._errors.append(TokenErrors.measure(encoded.features, self._model_scores(encoded), labels, is_coral))
        self._adaptation = None
        if encoded.mirrored:
            self.add_support(encoded.mirrored, np.ascontiguousarray(labels[:, ::-1]))

    def add_points(self, encoded: EncodedFrame, points: PointLabels) -> None:
        """Adds a picture's labelled points. They correct what the support frames teach, so add those first."""
        scores = self._score_without_points(encoded)
        picture = PictureFeatures.of(encoded.features, scores.coral)
        self._taught_pictures.append(TaughtPicture.of(picture, scores.seabed, scores.by_class, points, self.label_map))
        self._point_adapter = None

    def features_at(self, encoded: EncodedFrame, positions: Array) -> PointFeatures:
        """Describes pixels, given as (n, 2) shares of the width and height, with the scores that they have now."""
        return PictureFeatures.of(encoded.features, self._score(encoded).coral).at(torch.as_tensor(positions))

    def predict(self, encoded: EncodedFrame, size: Size) -> Prediction:
        """Scores an encoded picture at `size`."""
        scores = self._score(encoded)
        if encoded.mirrored:
            scores = _average_with_mirrored(scores, self._score(encoded.mirrored))
        seabed = scores.seabed.masked_fill(torch.as_tensor(encoded.too_dark, device=scores.seabed.device), -1)
        coral = guided_filter(scores.coral, encoded.features.colour)
        on_seabed = seabed > 0
        margin = scores.margin + blur_margin(encoded.features.colour[:, 2:], on_seabed)
        false_coral, missed_coral = np.maximum(estimate_doubt(coral, on_seabed, margin), scores.min_doubt).tolist()
        maps = F.interpolate(torch.cat([coral, seabed], 1), size[::-1], mode="bilinear")[0].permute(1, 2, 0)
        return Prediction(
            scores=maps.clamp(-_TUNING.max_score, _TUNING.max_score).contiguous().cpu().numpy(),
            classes=argmax_classes(scores.by_class, self.label_map, size),
            novelty=float((scores.novelty * on_seabed).sum() / on_seabed.sum().clamp(min=1)),
            doubt=(false_coral, missed_coral),
        )

    def model_classes(self, encoded: EncodedFrame, size: Size) -> Array:
        """The packed classes that the model alone predicts."""
        return argmax_classes(self._model_class_scores(encoded), self.label_map, size).packed_ids

    def _encode_batch(self, rgbs: Sequence[Array]) -> list[EncodedFrame]:
        darks = [too_dark(rgb) for rgb in rgbs]
        filled = [fill_bars(rgb, dark) for rgb, dark in zip(rgbs, darks, strict=True)]
        batch = self._to_device([self._encoder.balance(rgb) for rgb in filled])
        features = self._encoder.encode(batch, self._settings.meaning_pixels, bar_margins(darks[0]))
        if self.model.card.kind != "decoder":  # it was trained on pictures as they come
            batch = self._to_device(filled)
        logits, class_logits = _run_model(self.model, features, batch)
        if self._built_in:
            borrowed_logits, _ = _run_model(self._built_in, features, batch)
            logits = borrowed_logits if self.model.card.names_only else _with_seabed_of(borrowed_logits, logits)
        return [
            EncodedFrame(
                features=features[index],
                logits=logits[index : index + 1],
                class_logits=None if class_logits is None else class_logits[index : index + 1],
                too_dark=dark,
            )
            for index, dark in enumerate(darks)
        ]

    def _to_device(self, rgbs: Sequence[Array]) -> Tensor:
        return torch.as_tensor(np.stack(rgbs), device=self._encoder.device)

    def _model_scores(self, encoded: EncodedFrame) -> Tensor:
        coral_logits, seabed_logits = encoded.logits.split(1, 1)
        return sharpened_model_scores(calibrate(coral_logits, seabed_logits > 0, self._outline_model.card.calibration))

    def _score(self, encoded: EncodedFrame) -> _Scores:
        scores = self._score_without_points(encoded)
        if self._taught_pictures:
            if self._point_adapter is None:
                self._point_adapter = PointAdapter(self._taught_pictures, self.label_map)
            scores = self._adapt_to_points(scores, encoded, self._point_adapter)
        if _is_out_of_distribution(scores.similarity, scores.seabed):
            return replace(scores, seabed=torch.full_like(scores.seabed, -1))
        return scores

    def _score_without_points(self, encoded: EncodedFrame) -> _Scores:
        seabed = encoded.logits[:, 1:] / SEGMENTATION.logit_scale
        familiar_similarity = self._outline_model.card.familiar_similarity
        if self._prototypes is None:  # nothing is known of its training pictures, so any seabed may be strange to it
            similarity = torch.ones_like(seabed)
            margin = model_margin(-similarity, familiar_similarity)
        else:
            similarity = self._cosine_similarity(encoded, self._prototypes)
            margin = model_margin(similarity, familiar_similarity)
        novelty = (similarity < familiar_similarity).float()
        by_class = self._model_class_scores(encoded)
        scores = _Scores(self._model_scores(encoded), seabed, novelty, margin, by_class, similarity)
        if not self._support:
            return scores
        if self._adaptation is None:
            self._adaptation = _Adaptation(FewShotAdapter(self._support, self.label_map), Corrections(self._errors))
        return self._adapt_to_masks(scores, encoded, self._adaptation)

    def _adapt_to_points(self, scores: _Scores, encoded: EncodedFrame, adapter: PointAdapter) -> _Scores:
        """Corrects the scores by what the points teach, and narrows the margin where the seabed resembles theirs."""
        seabed = scores.seabed + adapter.seabed_corrections(encoded.features)
        points = adapter.on_seabed
        if points is None:
            return replace(scores, seabed=seabed)
        coral, by_class = points.adapt(encoded.features, scores.coral, scores.by_class)
        similarity = self._cosine_similarity(encoded, points.tokens)
        taught = points.share * support_familiarity(similarity)
        return _Scores(
            coral=coral,
            seabed=seabed,
            novelty=scores.novelty * (1 - taught),
            margin=points_margin(scores.margin, taught),
            by_class=by_class,
            similarity=torch.maximum(scores.similarity, similarity),
            min_doubt=unconfirmed_changes(scores.coral, coral, seabed > 0, points.effective_count),
        )

    def _adapt_to_masks(self, scores: _Scores, encoded: EncodedFrame, adaptation: _Adaptation) -> _Scores:
        """Moves the model's scores towards the adapter's, where the picture resembles the support frames."""
        tuning = SEGMENTATION.support_blend
        similarity = self._cosine_similarity(encoded, adaptation.adapter.tokens)
        familiarity = support_familiarity(similarity)
        few_shot = adaptation.adapter.predict(encoded.features)
        support = adaptation.adapter.statistics
        taught = taught_share(support, familiarity)
        influence = familiarity
        if self._prototypes is not None:
            model_similarity = scores.similarity.clamp(min=self._outline_model.card.familiar_similarity)
            influence = familiarity * support_lead(support, similarity, model_similarity)
        # The calibration is for reefs of which nothing is known.
        model = scores.coral.lerp(sharpened_model_scores(encoded.logits[:, :1]), taught)
        corrections = adaptation.corrections.predict(encoded.features)
        on_seabed = scores.seabed > 0
        coral = blend_with_support(model, corrections, few_shot.coral, influence, on_seabed, support, self.model.card)

        shift_logits = familiarity * min(support.seabed_shift_logit, tuning.max_seabed_shift_logit)
        seabed = scores.seabed + shift_logits / SEGMENTATION.logit_scale

        by_class = {class_id: torch.zeros_like(coral) for class_id in adaptation.adapter.class_ids} | scores.by_class
        class_weight = tuning.class_weight * familiarity + tuning.class_weight_floor
        for class_id, score in few_shot.by_class.items():
            by_class[class_id] = by_class[class_id] + class_weight * score
        margin = taught_margin(scores.margin, taught_share(support, influence))
        novelty = scores.novelty * (1 - taught)
        return _Scores(coral, seabed, novelty, margin, by_class, torch.maximum(scores.similarity, similarity))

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


def _run_model(model: Model, features: Features, rgb: Tensor) -> tuple[Tensor, Tensor | None]:
    """Gives a model's logits of coral and seabed, gated by range, and its logits of the classes."""
    with autocast(rgb.device):
        output = model.forward(features, rgb)
    if output.out_of_range_share is None:
        return output.logits, output.class_logits
    return gate_by_range(output.logits, output.out_of_range_share, features.colour), output.class_logits


def _with_seabed_of(borrowed_logits: Tensor, logits: Tensor) -> Tensor:
    """Limits a model's seabed to another's. What it is sure is coral stays seabed, unless that is plainly water."""
    coral_logits, seabed_logits = logits.unbind(1)
    limit = borrowed_logits[:, 1] + coral_logits.clamp(0, _TUNING.max_coral_seabed_logit)
    return torch.stack([coral_logits, seabed_logits.minimum(limit)], 1)


def _is_out_of_distribution(similarity: Tensor, seabed: Tensor) -> bool:
    """Whether the picture is a deck, a face or a shore. Footage of any reef is far more similar to what is known."""
    tuning = SEGMENTATION.out_of_distribution
    return bool(similarity.mean() < tuning.max_similarity and (seabed > 0).float().mean() < tuning.max_seabed_share)


def _average_with_mirrored(scores: _Scores, mirrored: _Scores) -> _Scores:
    def average(maps: Tensor, mirrored_maps: Tensor) -> Tensor:
        return (maps + mirrored_maps.flip(3)) / 2

    return replace(
        scores,
        coral=average(scores.coral, mirrored.coral),
        seabed=average(scores.seabed, mirrored.seabed),
        novelty=average(scores.novelty, mirrored.novelty),
        margin=average(scores.margin, mirrored.margin),
        by_class={class_id: average(maps, mirrored.by_class[class_id]) for class_id, maps in scores.by_class.items()},
    )
