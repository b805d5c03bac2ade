"""Which labelled pictures a model has learned from already, since scores on those would flatter it."""

from collections.abc import Iterable

import cv2
import numpy as np

from recon.pictures import Array, grey
from streamvos.formats.dataset import Dataset, Group, evenly
from streamvos.segment.card import ModelCard

_MOST_CHANGED_BITS = 24
"""Of 256. Saving a picture again, at any size, changes a few; another picture differs in about half."""
_MOST_CHECKED = 40


def fingerprint(rgb: Array) -> str:
    small = cv2.resize(grey(rgb).astype(np.float32), (17, 16), interpolation=cv2.INTER_AREA)
    return np.packbits(np.diff(small) > 0).tobytes().hex()


def _any_alike(ours: Iterable[str], theirs: Iterable[str]) -> bool:
    known = [int(each, 16) for each in theirs]
    return any((int(each, 16) ^ other).bit_count() <= _MOST_CHANGED_BITS for each in ours for other in known)


def has_learned_from(card: ModelCard, dataset: Dataset, group: Group) -> bool:
    """A public data set is known by its credit, since its pictures go round in many crops."""
    if dataset.credit and dataset.credit in card.credit:
        return True
    photos = group.read(evenly(range(group.count), _MOST_CHECKED))
    return bool(card.learned_from) and _any_alike((fingerprint(photo.rgb) for photo in photos), card.learned_from)
