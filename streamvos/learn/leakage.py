"""Detects data leakage: labelled images that a model was already trained on, whose scores would flatter it."""

import cv2
import numpy as np

from streamvos.config.tuning.training import TRAINING
from streamvos.core.images import to_grey
from streamvos.core.types import Array
from streamvos.formats.datasets.dataset import Dataset, ImageGroup
from streamvos.learn.sampling import read_evenly
from streamvos.models.card import ModelCard

_TUNING = TRAINING.validation


def perceptual_hash(rgb: Array) -> str:
    """Computes a 256-bit difference hash (dHash), in hex. Saving an image again, at any size, changes few bits."""
    thumbnail = cv2.resize(to_grey(rgb).astype(np.float32), (17, 16), interpolation=cv2.INTER_AREA)
    return np.packbits(np.diff(thumbnail) > 0).tobytes().hex()


def was_trained_on(card: ModelCard, dataset: Dataset, group: ImageGroup) -> bool:
    """Tells whether a model has seen any of a group's images, by the Hamming distance between their hashes.

    A public data set is known by its credit instead, since its images go round in many crops.
    """
    if dataset.credit and dataset.credit in card.credit:
        return True
    if not card.learned_from:
        return False
    seen_hashes = [int(digits, 16) for digits in card.learned_from]
    for image in read_evenly(group, _TUNING.max_duplicate_checks):
        image_hash = int(perceptual_hash(image.rgb), 16)
        if any((image_hash ^ seen).bit_count() <= _TUNING.max_duplicate_distance_bits for seen in seen_hashes):
            return True
    return False
