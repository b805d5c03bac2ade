"""Which labelled pictures a model has learned from already, since scores on those would flatter it."""

from collections.abc import Iterable

import cv2
import numpy as np

from streamvos.core.images import to_grey
from streamvos.core.sequences import evenly_spaced
from streamvos.core.types import Array
from streamvos.formats.datasets.dataset import Dataset, ImageGroup
from streamvos.models.card import ModelCard

_MAX_CHANGED_BITS = 24
"""Of 256. Saving a picture again, at any size, changes a few; another picture differs in about half."""
_MAX_CHECKED = 40


def fingerprint(rgb: Array) -> str:
    small = cv2.resize(to_grey(rgb).astype(np.float32), (17, 16), interpolation=cv2.INTER_AREA)
    return np.packbits(np.diff(small) > 0).tobytes().hex()


def _any_alike(ours: Iterable[str], theirs: Iterable[str]) -> bool:
    known = [int(each, 16) for each in theirs]
    return any((int(each, 16) ^ other).bit_count() <= _MAX_CHANGED_BITS for each in ours for other in known)


def has_learned_from(card: ModelCard, dataset: Dataset, group: ImageGroup) -> bool:
    """A public data set is known by its credit, since its pictures go round in many crops."""
    if dataset.credit and dataset.credit in card.credit:
        return True
    photos = group.read(evenly_spaced(range(group.count), _MAX_CHECKED))
    return bool(card.learned_from) and _any_alike((fingerprint(photo.rgb) for photo in photos), card.learned_from)
