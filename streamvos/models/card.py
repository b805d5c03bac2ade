"""The model card: what a model file says about its model."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Final, Literal, Self

from pydantic import BaseModel, model_validator

from streamvos.core.classes import CORAL, MaskClass, describe_coral, foreground_ids

FORMAT_VERSION: Final = 3
"""Raising it takes a new step in `streamvos.models.upgrade`."""

Kind = Literal["decoder", "forest", "hub"]
BackboneName = Literal["DINOv2-S", "DINOv2-B"]
DEFAULT_BACKBONE: Final = "DINOv2-B"
_METHODS: dict[Kind, str] = {
    "decoder": "a decoder on {backbone} and MobileNetV4 features",
    "forest": "a random forest on four features of grey level and hue",
    "hub": "a Hugging Face semantic-segmentation model",
}


class Role(IntEnum):
    """What one of a network's outputs means for cover."""

    SEABED = 0
    CORAL = 1
    NOT_SEABED = 2


class Calibration(BaseModel):
    """A correction to one model's coral logits, fitted on sites that it was not trained on. The default is none."""

    prior_weight: float = 0.0
    """Share of the logit of a picture's own cover that is added to each of its pixels."""
    offset_logit: float = 0.0
    """Added to every pixel."""


class ModelCard(BaseModel):
    """Describes a model's outputs and origin, in the current format. Stored cards go through `upgrade_card` first."""

    format_version: Literal[3] = FORMAT_VERSION
    kind: Kind = "decoder"
    backbone: BackboneName = DEFAULT_BACKBONE
    """Whose tokens a decoder takes, and the user's masks are learned on."""
    name: str
    roles: dict[str, Role]
    """The name and role of each of the network's outputs, in order."""
    classes: tuple[MaskClass, ...] = CORAL
    """The classes in the model's masks."""
    class_ids: list[int] = []
    """The class id of each output, where there are several classes. 0 is none of them."""
    knows_seabed: bool = True
    """Whether it was trained on water, fish and gear as such. If not, the built-in model tells them from seabed."""
    names_only: bool = False
    """Whether it only names the classes, within the built-in coral model's outlines of coral and of seabed."""
    out_of_range: list[str] = []
    """The outputs that mean too far or too dark, if it tells those from the other things that are not seabed."""
    coral_means: str
    """What it counts as live coral, in words for the report."""
    credit: str
    """Whose data it was trained on, in words for the report."""
    familiar_similarity: float = 0.0
    """The novelty threshold: nearly all training tokens have at least this cosine similarity to some prototype."""
    calibration: Calibration = Calibration()
    class_offsets: list[float] = []
    """Added to the logit of each class id from 0, to undo training's balance of the classes. Empty for none."""
    learned_from: list[str] = []
    """A perceptual hash of each image that it was fine-tuned on."""
    audit_rounds: list[str] = []
    """The id of each round of an audit whose answers it learned from, and which therefore cannot judge it."""

    @model_validator(mode="after")
    def _check_ids(self) -> Self:
        if len(self.classes) > 1 and len(self.class_ids) != len(self.roles):
            raise ValueError("each output needs a class id")
        if self.class_offsets and len(self.class_offsets) != 1 + len(self.classes):
            raise ValueError("each class needs an offset")
        return self

    @property
    def method(self) -> str:
        """The kind of model, as reports describe it."""
        return _METHODS[self.kind].format(backbone=self.backbone)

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
