"""Chooses each pixel's class, once among the foreground's classes and once among the background's."""

from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from streamvos.core.types import Array, Size
from streamvos.models.decoder import upsample_like
from streamvos.segmentation.label_map import LabelMap, pack_classes

ClassScores = dict[int, Tensor]
"""A (1, 1, height, width) map at stride 4 for each class id that may be given."""


@dataclass(frozen=True)
class ClassPrediction:
    """Each pixel's best foreground class and best background class."""

    packed_ids: Array
    """From `pack_classes`."""
    foreground_probability: Array
    """float32 (height, width): of the best foreground class, among its rivals."""
    background_probability: Array


def softmax_by_side(class_logits: Tensor, label_map: LabelMap, like: Tensor) -> ClassScores:
    """Takes the softmax of the model's foreground and background classes apart, at the size of `like`."""
    scores: ClassScores = {}
    for class_ids in label_map.split_ids(range(class_logits.shape[1])):
        if class_ids:
            probabilities = upsample_like(class_logits[:, class_ids].softmax(1), like)
            scores.update(zip(class_ids, probabilities.split(1, 1), strict=True))
    return scores


def argmax_classes(scores: ClassScores, label_map: LabelMap, size: Size) -> ClassPrediction:
    """Resizes the scores, and picks the best class on each side of the coral's outline."""
    foreground_ids, background_ids = label_map.split_ids(scores)
    first_foreground_id = int(label_map.is_foreground.argmax())
    foreground, foreground_probability = _argmax(scores, foreground_ids or [first_foreground_id], size)
    background, background_probability = _argmax(scores, background_ids or [0], size)
    return ClassPrediction(pack_classes(foreground, background), foreground_probability, background_probability)


def _argmax(scores: ClassScores, class_ids: list[int], size: Size) -> tuple[Array, Array]:
    """Each pixel's best of `class_ids`, and its probability. A class without rivals needs no score."""
    shape = size[::-1]
    if len(class_ids) == 1:
        return np.full(shape, class_ids[0], np.uint8), np.ones(shape, np.float32)
    maps = torch.cat([scores[class_id] for class_id in class_ids], 1).contiguous(memory_format=torch.channels_last)
    best = F.interpolate(maps, shape, mode="bilinear")[0].max(0)
    best_ids = np.array(class_ids, np.uint8)[best.indices.cpu().numpy()]
    return best_ids, best.values.cpu().clamp(0, 1).float().numpy()
