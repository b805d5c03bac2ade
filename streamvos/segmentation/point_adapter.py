"""Learns from a person's labels on single pixels, by a Gaussian process whose prior mean is the model's prediction."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import NOT_SEABED, UNLABELLED
from streamvos.core.sequences import evenly_spaced
from streamvos.core.types import Array
from streamvos.models.encoder import Features
from streamvos.segmentation.class_scores import ClassScores
from streamvos.segmentation.corrections import Corrections, TokenErrors
from streamvos.segmentation.filters import unsharp_mask
from streamvos.segmentation.gaussian_process import LaplaceClassifier, Logits
from streamvos.segmentation.label_map import LabelMap
from streamvos.segmentation.point_features import PictureFeatures, PointFeatures, PointKernel, sample_at

_TUNING = SEGMENTATION.points


@dataclass(frozen=True)
class PointLabels:
    """A person's labels on some pixels of one picture."""

    positions: Array
    """(n, 2): x and y, as shares of the width and height."""
    labels: Array
    """uint8 class ids, with 0 for other seabed and NOT_SEABED."""
    names_class: Array
    """bool. Where False, the label says only on which side of the coral's outline the pixel is."""


@dataclass(frozen=True)
class TaughtPicture:
    """A picture's labelled points, with the scores that they have before any point is learned from."""

    points: PointFeatures
    """Those on the seabed. The next three have a row for each."""
    is_coral: Tensor
    class_ids: Tensor
    """UNLABELLED where the label names no class."""
    class_scores: dict[int, Tensor]
    seabed_errors: TokenErrors
    """Of all the points."""
    typical: PointFeatures
    """Its labelled seabed and more at random, since chosen points are not typical."""

    @classmethod
    def of(
        cls, picture: PictureFeatures, seabed: Tensor, by_class: ClassScores, given: PointLabels, label_map: LabelMap
    ) -> Self:
        """Samples a picture and its scores of seabed and of each class."""
        positions = torch.as_tensor(given.positions, device=seabed.device)
        labels = torch.as_tensor(given.labels, device=seabed.device)
        on_seabed = labels != NOT_SEABED
        points = picture.at(positions)

        seabed_scores = sample_at(seabed, positions)[:, 0]
        too_low = (_TUNING.on_seabed_score - seabed_scores).clamp(min=0)
        too_high = (seabed_scores - _TUNING.off_seabed_score).clamp(min=0)

        count = _TUNING.typical_per_picture + _TUNING.typical_per_point * len(labels)
        scattered = torch.rand(count, 2, generator=torch.Generator().manual_seed(int(1e6 * given.positions.sum())))
        scattered = scattered.to(seabed.device)[sample_at(seabed, scattered)[:, 0] > 0]
        return cls(
            points=points[on_seabed],
            is_coral=labels.new_tensor(label_map.is_foreground[given.labels]).float()[on_seabed],
            class_ids=labels.where(labels.new_tensor(given.names_class).bool(), UNLABELLED)[on_seabed],
            class_scores={i: sample_at(scores, positions)[on_seabed, 0] for i, scores in by_class.items()},
            seabed_errors=TokenErrors(_last_tap(points), torch.where(on_seabed, too_low, -too_high)),
            typical=PointFeatures.concatenate([picture.at(scattered), points[on_seabed]]),
        )


def _last_tap(points: PointFeatures) -> Tensor:
    """Gives the points' `unit_tokens`."""
    return F.normalize(points.tokens.chunk(2, 1)[-1], dim=1)


def _cover_matching_threshold(logits: Logits) -> float:
    """Finds the logit above which lies as much seabed as is expected to be coral.

    Taking the likelier side of every pixel would lose the rarer of the two, and the guided filter then loses more.
    """
    expected_cover = logits.probabilities.mean()
    majority_logit = expected_cover.clamp(*SEGMENTATION.support_blend.minority_cover_range).logit()
    threshold = logits.means.quantile(1 - expected_cover) + _TUNING.minority_gain * majority_logit
    return float(threshold.clamp(-_TUNING.max_threshold_logit, _TUNING.max_threshold_logit))


def _class_coefficients(pictures: Sequence[TaughtPicture], gram: Tensor, rival_ids: list[int]) -> Tensor:
    """Regresses what the rivals' scores lack at the points of any of them, by kernel ridge, as (points, rivals)."""
    class_ids = torch.cat([picture.class_ids for picture in pictures])
    one_hot = (class_ids[:, None] == class_ids.new_tensor(rival_ids)).float()
    scores = torch.zeros_like(one_hot)
    for column, class_id in enumerate(rival_ids):
        if class_id in pictures[0].class_scores:
            scores[:, column] = torch.cat([picture.class_scores[class_id] for picture in pictures])
    used = one_hot.any(1)
    errors = one_hot * scores.sum(1, True).clamp(min=1) - scores  # with masks, the scores add up to more than 1
    penalised = gram[used][:, used] + _TUNING.class_penalty * torch.eye(int(used.sum()), device=gram.device)
    coefficients = torch.zeros_like(one_hot)
    coefficients[used] = torch.linalg.solve(penalised, errors[used])
    return coefficients


class SeabedPoints:
    """What the points on the seabed teach of coral and of the classes."""

    def __init__(self, pictures: Sequence[TaughtPicture], label_map: LabelMap) -> None:
        self._points = points = PointFeatures.concatenate([picture.points for picture in pictures])
        typical = PointFeatures.concatenate([picture.typical for picture in pictures])
        typical = typical[evenly_spaced(range(len(typical)), _TUNING.max_typical)]
        self.tokens = _last_tap(typical)
        """A sample of the `unit_tokens` of the seabed that the points lie on."""
        self.effective_count = sum(
            count / (1 + count / _TUNING.max_count_per_picture) for count in (len(each.points) for each in pictures)
        )
        """The number of points, less as far as they crowd into a few pictures."""
        self._kernel = PointKernel(typical)
        gram = self._kernel(points, points)
        is_coral = torch.cat([picture.is_coral for picture in pictures])
        classifier = LaplaceClassifier(gram, points.prior_logits, is_coral)
        typical_logits = classifier.posterior(self._kernel(typical, points), self._kernel.prior(typical))
        self._threshold_logit = _cover_matching_threshold(typical_logits) * self.share

        named_ids = {class_id for picture in pictures for class_id in picture.class_ids.tolist()} - {UNLABELLED}
        self._known_ids = sorted(named_ids | set(pictures[0].class_scores))
        rival_groups = [ids for ids in label_map.split_ids(self._known_ids) if len(ids) > 1 and named_ids & set(ids)]
        self._scored_ids = [class_id for ids in rival_groups for class_id in ids]
        by_class = [_class_coefficients(pictures, gram, ids) for ids in rival_groups]
        self._coefficients = torch.cat([classifier.coefficients[:, None], *by_class], 1)

    @property
    def share(self) -> float:
        """From 0 to 1: how far the amount of coral rests on the points, and not on the model."""
        return self.effective_count / (self.effective_count + _TUNING.half_share_count)

    def adapt(self, features: Features, coral: Tensor, by_class: ClassScores) -> tuple[Tensor, ClassScores]:
        """Corrects a picture's scores of coral and of each class."""
        sums = self._kernel.weighted_sums(PictureFeatures.of(features, coral), self._points, self._coefficients)
        coral_shift_logits, *class_shifts = sums.split(1, 1)
        by_class = {class_id: torch.zeros_like(coral) for class_id in self._known_ids} | by_class
        for class_id, shift in zip(self._scored_ids, class_shifts, strict=True):
            by_class[class_id] = by_class[class_id] + shift
        taught = coral + (coral_shift_logits - self._threshold_logit) / _TUNING.logits_per_score
        return taught.lerp(unsharp_mask(taught, _TUNING.unsharp_limit_score), self.share), by_class


class PointAdapter:
    """All that is learned from the points of some pictures."""

    def __init__(self, pictures: Sequence[TaughtPicture], label_map: LabelMap) -> None:
        with_seabed = [picture for picture in pictures if len(picture.points)]
        self.on_seabed = SeabedPoints(with_seabed, label_map) if with_seabed else None
        """None if no point is on the seabed."""
        tokens = torch.cat([picture.seabed_errors.tokens for picture in pictures])
        errors = torch.cat([picture.seabed_errors.errors for picture in pictures])
        # People seldom count points off the seabed, so nothing would stop a wide rise from taking in a quadrat's frame.
        self._rises = Corrections([TokenErrors(tokens, errors.clamp(min=0))], _TUNING.seabed_cosine_scale)
        self._falls = Corrections([TokenErrors(tokens, errors.clamp(max=0))])

    def seabed_corrections(self, features: Features) -> Tensor:
        """Gives what to add to a picture's seabed scores."""
        return self._rises.predict(features).clamp(min=0) + self._falls.predict(features).clamp(max=0)
