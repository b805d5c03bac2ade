"""The model card: what a model file says about its model."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Final, Literal, Self

from pydantic import BaseModel, model_validator

from streamvos.core.classes import CORAL, MaskClass, describe_coral, foreground_ids

FORMAT_VERSION: Final = 2
"""Raising it takes a new step in `streamvos.models.upgrade`."""

Kind = Literal["decoder", "forest", "hub"]
METHOD_DESCRIPTIONS: dict[Kind, str] = {
    "decoder": "a decoder on DINOv2-S and MobileNetV4 features",
    "forest": "a random forest on four features of grey level and hue",
    "hub": "a Hugging Face semantic-segmentation model",
}
"""Each kind of model, as reports describe it."""


class Role(IntEnum):
    """What one of a network's outputs means for cover."""

    SEABED = 0
    CORAL = 1
    NOT_SEABED = 2


class ModelCard(BaseModel):
    """Describes a model's outputs and origin, in the current format. Stored cards go through `upgrade_card` first."""

    format_version: Literal[2] = FORMAT_VERSION
    kind: Kind = "decoder"
    name: str
    roles: dict[str, Role]
    """The name and role of each of the network's outputs, in order."""
    classes: tuple[MaskClass, ...] = CORAL
    """The classes in the model's masks."""
    class_ids: list[int] = []
    """The class id of each output, where there are several classes. 0 is none of them."""
    knows_seabed: bool = True
    """Whether it was trained on water, fish and gear as such. If not, the built-in model tells them from seabed."""
    coral_means: str
    """What it counts as live coral, in words for the report."""
    credit: str
    """Whose data it was trained on, in words for the report."""
    familiar_similarity: float = 0.0
    """The novelty threshold: nearly all training tokens have at least this cosine similarity to some prototype."""
    learned_from: list[str] = []
    """A perceptual hash of each image that it was fine-tuned on."""

    @model_validator(mode="after")
    def _check_ids(self) -> Self:
        if len(self.classes) > 1 and len(self.class_ids) != len(self.roles):
            raise ValueError("each output needs a class id")
        return self

    @classmethod
    def for_classes(cls, classes: Sequence[MaskClass], **fields: object) -> Self:
        """Makes the card of a network whose outputs are the background, each class in turn, and what is not seabed."""
        foreground = foreground_ids(classes)
        class_roles = {f"{c.id} {c.name}": Role.CORAL if c.id in foreground else Role.SEABED for c in classes}
        derived = {
            "roles": {"background": Role.SEABED, **class_roles, "not seabed": Role.NOT_SEABED},
            "classes": classes,
            "class_ids": [*range(1 + len(classes)), 0],
            "coral_means": describe_coral(classes),
        }
        return cls.model_validate(derived | fields)
