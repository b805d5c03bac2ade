"""The class ids that masks have, and which side of the coral's outline each is on.

The foreground is live coral or, if no class is coral, every class. Its outline is scored, warped and fused with care.
Each pixel also keeps two class ids: the one that it has if it turns out to be foreground, and the one if it does not.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from streamvos.core.classes import CORAL, UNLABELLED, MaskClass, foreground_ids
from streamvos.core.types import Array

if TYPE_CHECKING:
    from streamvos.models.card import ModelCard


def pack_classes(foreground: Array, background: Array) -> Array:
    """Packs each pixel's foreground and background class ids into one uint16, so that they are warped as one."""
    return foreground.astype(np.uint16) | (background.astype(np.uint16) << 8)


def unpack_classes(packed: Array) -> tuple[Array, Array]:
    """Splits packed classes into uint8 foreground and background ids."""
    return packed.astype(np.uint8), (packed >> 8).astype(np.uint8)


def is_binary(packed: Array) -> bool:
    """Whether packed classes are just 1 on the foreground and 0 elsewhere, and so need no warping."""
    return bool(packed.max() <= 1)


@dataclass(frozen=True)
class LabelMap:
    """The classes of a run's masks: the model's, or the user's."""

    classes: tuple[MaskClass, ...]
    is_foreground: Array
    """bool for each of the 256 ids."""
    uses_model_ids: bool
    """The model's class ids mean the same here."""
    outlines_only: bool
    """The user's labels say only where coral is, and the model says which class."""

    @classmethod
    def for_model(cls, card: ModelCard, user_classes: Sequence[MaskClass] | None) -> Self:
        """Takes the user's classes, or the model's if the user names none but coral."""
        user_classes = CORAL if user_classes is None else tuple(user_classes)
        binary_labels = user_classes == CORAL
        classes = card.classes if binary_labels else user_classes
        foreground = range(1, UNLABELLED) if len(classes) == 1 else foreground_ids(classes)
        model_names = [mask_class.name for mask_class in card.classes]
        names = [mask_class.name for mask_class in classes]
        return cls(
            classes,
            is_foreground=np.isin(np.arange(256), foreground),
            uses_model_ids=names[: len(model_names)] == model_names,
            outlines_only=binary_labels and len(classes) > 1,
        )

    def foreground_mask(self, labels: Array) -> Array:
        """Where the user's labels are foreground."""
        if self.outlines_only:
            return (labels > 0) & (labels != UNLABELLED)
        return self.is_foreground[labels]

    def split_ids(self, class_ids: Iterable[int]) -> tuple[list[int], list[int]]:
        """Splits class ids into the foreground's and the background's, keeping their order."""
        ids = list(class_ids)
        return [i for i in ids if self.is_foreground[i]], [i for i in ids if not self.is_foreground[i]]
