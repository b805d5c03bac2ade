"""Compares a user's mask with the model's own prediction, to find a mask that may not mean what it is taken for.

The statistics are ranks, shares and a permutation test, so they depend little on how a model's logits are scaled.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto
from typing import TYPE_CHECKING, Self

import cv2
import numpy as np

from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import UNLABELLED
from streamvos.core.images import resize, resize_labels, size_of, size_with_area
from streamvos.core.types import Array
from streamvos.segmentation.label_map import LabelMap

if TYPE_CHECKING:
    from streamvos.segmentation.recogniser import EncodedFrame

_TUNING = SEGMENTATION.mask_check


class Contradiction(Enum):
    """The likely reason why a mask and the model disagree."""

    INVERTED = auto()
    OFF_SEABED = auto()
    EMPTY = auto()
    FEW_COLONIES = auto()
    ALL_MARKED = auto()
    OTHER_FRAME = auto()


@dataclass(frozen=True)
class MaskComparison:
    """A mask and the model's prediction for the same frame, as (height, width) maps on one grid."""

    marked: Array
    """bool: the mask says coral."""
    labelled: Array
    """bool: the mask says either coral or not coral."""
    coral_probability: Array
    seabed: Array
    """bool: the model sees seabed, with or without coral."""

    @classmethod
    def of(cls, encoded: EncodedFrame, labels: Array, label_map: LabelMap) -> Self:
        """Puts labels of any size beside an encoded frame's logits."""
        coral_probability, seabed_probability = encoded.logits[0].float().sigmoid().cpu().numpy()
        labels = resize_labels(labels, size_of(coral_probability))
        seabed = (seabed_probability > 0.5) & ~encoded.too_dark
        return cls(label_map.foreground_mask(labels), labels != UNLABELLED, coral_probability, seabed)

    @property
    def judged(self) -> Array:
        """Where both the mask and the model say whether there is coral."""
        return np.asarray(self.labelled & self.seabed)

    @property
    def model_coral(self) -> Array:
        """Where the model sees coral."""
        return np.asarray(self.seabed & (self.coral_probability > 0.5))


@dataclass(frozen=True)
class Agreement:
    """How a mask compares with the model. A statistic is NaN where too little of the picture bears on it."""

    marked_area: float
    """The share of the picture that the mask marks as coral."""
    model_area: float
    """The share of the picture that is labelled, and that the model takes for coral."""
    coral_unmarked: float
    """The share of the model's surest coral that the mask says is not coral."""
    bare_marked: float
    """The share of the model's surest bare seabed that the mask says is coral."""
    off_seabed: float
    """The share of the mask's coral that lies where the model sees no seabed."""
    auc: float
    """The chance that the model scores a marked pixel above an unmarked one."""
    alignment_z: float
    """How much better the mask's outlines fit the model's than they do when shifted, in standard deviations."""

    @classmethod
    def measure(cls, comparison: MaskComparison) -> Self:
        """Computes every statistic."""
        marked, judged, probability = comparison.marked, comparison.judged, comparison.coral_probability
        has_both_sides = min(np.mean(judged & marked), np.mean(judged & ~marked)) >= _TUNING.min_area
        return cls(
            marked_area=float(marked.mean()),
            model_area=float(np.mean(comparison.model_coral & judged)),
            coral_unmarked=_share(~marked, of=_surest(probability, comparison.seabed) & judged),
            bare_marked=_share(marked, of=_surest(1 - probability, comparison.seabed)),
            off_seabed=_share(~comparison.seabed, of=marked),
            auc=_auc(probability[judged & marked], probability[judged & ~marked]) if has_both_sides else math.nan,
            alignment_z=_alignment_z(comparison) if has_both_sides else math.nan,
        )

    @property
    def contradiction(self) -> Contradiction | None:
        """The likely cause, if the mask contradicts the model too much to be taken as it stands."""
        leaves_out_coral = self.coral_unmarked > _TUNING.max_coral_unmarked
        if self.alignment_z < -_TUNING.min_alignment_z and self.auc < 0.5:
            return Contradiction.INVERTED
        if self.off_seabed > _TUNING.max_off_seabed:
            return Contradiction.OFF_SEABED
        if leaves_out_coral and self.marked_area == 0:
            return Contradiction.EMPTY
        if leaves_out_coral and self.marked_area < _TUNING.few_colonies_share * self.model_area:
            return Contradiction.FEW_COLONIES
        if self.alignment_z < _TUNING.min_alignment_z and self.auc < _TUNING.convincing_auc:
            return Contradiction.OTHER_FRAME
        if self.bare_marked > _TUNING.max_bare_marked:
            return Contradiction.ALL_MARKED
        return Contradiction.FEW_COLONIES if leaves_out_coral else None


def _share(where: Array, of: Array) -> float:
    return float(where[of].mean()) if of.mean() >= _TUNING.min_area else math.nan


def _surest(probability: Array, seabed: Array) -> Array:
    """Marks the surer half of the seabed whose probability is over a half, but none that is in doubt."""
    favoured = probability[seabed & (probability > 0.5)]
    median = float(np.median(favoured)) if favoured.size else 1.0
    return np.asarray(seabed & (probability >= max(median, _TUNING.min_sure_probability)))


def _auc(positives: Array, negatives: Array) -> float:
    """Computes the area under the ROC curve as the Mann-Whitney statistic, in which a tie counts as half."""
    ordered = np.sort(negatives)
    below = np.searchsorted(ordered, positives, "left")
    below_or_tied = np.searchsorted(ordered, positives, "right")
    return float(np.mean(below + below_or_tied) / (2 * len(ordered)))


def _high_pass(values: Array, weights: Array) -> Array:
    """Takes away the local mean, by normalised convolution, and zeroes what has no weight."""
    local_weight = cv2.GaussianBlur(weights, (0, 0), _TUNING.outline_sigma_px)
    local_sum = cv2.GaussianBlur(values * weights, (0, 0), _TUNING.outline_sigma_px)
    return np.asarray((values - local_sum / (local_weight + 1e-6)) * weights)


def _alignment_z(comparison: MaskComparison) -> float:
    """Tests the correlation of the high-passed mask and prediction against all of its toroidal shifts, by FFT.

    Two frames of one reef often have their coral in the same broad places. Only the right one has the same outlines.
    """
    grid = size_with_area(size_of(comparison.marked), _TUNING.grid_pixels)
    maps = (comparison.marked, comparison.coral_probability, comparison.judged)
    marked, probability, judged = (resize(each.astype(np.float32), grid) for each in maps)
    mask_spectrum = np.fft.rfft2(_high_pass(marked, judged))
    model_spectrum = np.fft.rfft2(_high_pass(probability, judged))
    correlations = np.fft.irfft2(mask_spectrum * model_spectrum.conj(), marked.shape)
    spread = correlations.std()
    return float(correlations[0, 0] / spread) if spread else 0.0
