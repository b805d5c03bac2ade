"""What a model file says about its model."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Literal, Self

from pydantic import BaseModel, model_validator

from streamvos.core.classes import CORAL, MaskClass, describe_coral, foreground_ids

Kind = Literal["decoder", "forest", "hub"]
METHODS: dict[Kind, str] = {
    "decoder": "a decoder on DINOv2-S and MobileNetV4 features",
    "forest": "a random forest on four features of grey level and hue",
    "hub": "a Hugging Face semantic-segmentation model",
}


class Role(IntEnum):
    """What one of a network's outputs means for cover."""

    SEABED = 0
    CORAL = 1
    NOT_SEABED = 2


class ModelCard(BaseModel):
    format_version: Literal[1, 2] = 2
    kind: Kind = "decoder"
    name: str
    roles: dict[str, Role]
    """Of each of the network's outputs, in order."""
    classes: tuple[MaskClass, ...] = CORAL
    class_ids: list[int] = []
    """Of each output, where there are several classes. 0 is none of them."""
    knows_seabed: bool = True
    """If it was never shown water, fish or gear as such, the built-in model tells them from seabed."""
    coral_means: str
    credit: str
    familiar_similarity: float = 0.0
    """All but 2% of the training frames' area is at least this like one of the prototypes."""
    learned_from: list[str] = []
    """A fingerprint of each picture that it was fine-tuned on."""

    @model_validator(mode="after")
    def _check_ids(self) -> Self:
        if len(self.classes) > 1 and len(self.class_ids) != len(self.roles):
            raise ValueError("each output needs a class id")
        return self

    @classmethod
    def for_classes(cls, classes: Sequence[MaskClass], **fields: object) -> Self:
        """For a network whose outputs are the background, each class in turn, and what is not seabed."""
        leading = foreground_ids(classes)
        roles = {f"{c.id} {c.name}": Role.CORAL if c.id in leading else Role.SEABED for c in classes}
        known = {
            "roles": {"background": Role.SEABED, **roles, "not seabed": Role.NOT_SEABED},
            "classes": classes,
            "class_ids": [*range(1 + len(classes)), 0],
            "coral_means": describe_coral(classes),
        }
        return cls.model_validate(known | fields)
