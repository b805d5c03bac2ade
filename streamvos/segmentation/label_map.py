"""Whose classes the masks have, the model's or the user's, and how a place's two possible classes are kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from streamvos.core.classes import CORAL, UNLABELLED, MaskClass, foreground_ids
from streamvos.core.types import Array

if TYPE_CHECKING:
    from streamvos.models.card import ModelCard


def pack_classes(if_coral: Array, if_not: Array) -> Array:
    """Each place has a class for either side of the coral's outline. One uint16 holds both, so they move as one."""
    return if_coral.astype(np.uint16) | if_not.astype(np.uint16) << 8


def unpack_classes(classes: Array) -> tuple[Array, Array]:
    return classes.astype(np.uint8), (classes >> 8).astype(np.uint8)


def is_plain(classes: Array) -> bool:
    """Class 1 on coral and none elsewhere, which needs no carrying."""
    return bool(classes.max() <= 1)


@dataclass(frozen=True)
class LabelMap:
    classes: tuple[MaskClass, ...]
    is_foreground: Array
    """bool for each of the 256 ids: it is on the coral's side of the outline."""
    model_names: bool
    """The model's class ids are these."""
    outlines_only: bool
    """Labels say only where coral is, and the model says which class."""

    @classmethod
    def of(cls, card: "ModelCard", given: Sequence[MaskClass] | None) -> Self:
        plain = given is None or tuple(given) == CORAL
        classes = card.classes if given is None or plain else tuple(given)
        leads = np.isin(np.arange(256), range(1, UNLABELLED) if len(classes) == 1 else foreground_ids(classes))
        same = [c.name for c in classes[: len(card.classes)]] == [c.name for c in card.classes]
        return cls(classes, leads, same, plain and len(classes) > 1)

    def coral_in(self, labels: Array) -> Array:
        return (labels > 0) & (labels != UNLABELLED) if self.outlines_only else self.is_foreground[labels]
