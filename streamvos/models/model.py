"""A model and its file: safetensors, with a JSON card in the metadata. Nothing is unpickled."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from streamvos.core.atomic_files import atomic_write
from streamvos.models.card import ModelCard, Role
from streamvos.models.decoder import Decoder, pool_logits, upsample_like
from streamvos.models.encoder import Features
from streamvos.models.forest import Forest
from streamvos.models.upgrade import CARD_KEY, read_card, reading_model
from streamvos.models.weight_files import BACKBONES, HubModel, locate_model

_PROTOTYPES_KEY = "prototypes"
_NO_CLASS = -1


@dataclass(frozen=True)
class ModelOutput:
    """What a model sees in a batch of images. All are (images, channels, height, width)."""

    logits: Tensor
    """The log odds of the foreground classes and of seabed, at stride 4."""
    class_logits: Tensor | None
    """A logit for each class id from 0. None for a model of one class."""
    out_of_range_share: Tensor | None
    """At stride 4: the probability of being far or dark, if not seabed. None if the model cannot tell."""


@dataclass(frozen=True)
class Model:
    """A segmentation network with the card that describes its outputs."""

    card: ModelCard
    network: nn.Module
    """A `Decoder`, or anything that takes uint8 (images, height, width, 3) to the logits of the card's `roles`."""
    prototypes: Tensor | None = None
    """A decoder's (n, token width) unit vectors: cluster centres of the last DINOv2 tap over its training images."""

    @classmethod
    def load(cls, name_or_path: str | Path) -> Self:
        """Loads a built-in model by name, a model file of ours, or a Hugging Face model by its id or folder."""
        name = str(name_or_path)
        source = locate_model(name)
        if isinstance(source, HubModel):
            source = source.folder()
        if source.is_dir():
            from streamvos.models.hugging_face import load_hub_model

            return cls(*load_hub_model(source, name))
        with reading_model(source):
            return cls._read(source)

    @classmethod
    def _read(cls, path: Path) -> Self:
        card = read_card(path)
        tensors = load_file(path)
        if card.kind == "forest":
            return cls(card, Forest(**tensors))
        prototypes = tensors.pop(_PROTOTYPES_KEY).float()
        decoder = Decoder(list(card.roles.values()), BACKBONES[card.backbone].token_width)
        decoder.load_state_dict(tensors)
        return cls(card, decoder.eval().requires_grad_(False), prototypes)

    def save(self, path: Path) -> None:
        """Writes the model file atomically. A decoder is stored in float16; a forest keeps its exact thresholds."""
        tensors = dict(self.network.state_dict())
        if self.prototypes is not None:
            tensors[_PROTOTYPES_KEY] = self.prototypes
            tensors = {name: t.half() if t.is_floating_point() else t for name, t in tensors.items()}
        tensors = {name: t.contiguous().cpu() for name, t in tensors.items()}
        with atomic_write(path, durable=True) as partial:
            partial.write_bytes(save(tensors, {CARD_KEY: self.card.model_dump_json()}))

    def forward(self, features: Features, rgb: Tensor) -> ModelOutput:
        """Segments a batch of images. Call it under `autocast`, as the features may be in half precision."""
        if isinstance(self.network, Decoder):
            decoded = self.network(features)
            output_logits = decoded.classes
            role_logits = decoded.roles
        else:
            output_logits = upsample_like(self.network(rgb).float(), features.colour)
            role_logits = pool_logits(output_logits, list(self.card.roles.values()), len(Role))
        coral = role_logits[:, Role.CORAL]
        other_seabed = role_logits[:, Role.SEABED]
        not_seabed = role_logits[:, Role.NOT_SEABED]
        coral_log_odds = coral - torch.logaddexp(other_seabed, not_seabed)
        seabed_log_odds = torch.logaddexp(coral, other_seabed) - not_seabed
        logits = torch.stack([coral_log_odds, seabed_log_odds], 1)
        return ModelOutput(logits, self._class_logits(output_logits), self._out_of_range_share(output_logits, logits))

    def _out_of_range_share(self, output_logits: Tensor, like: Tensor) -> Tensor | None:
        if not self.card.out_of_range:
            return None
        groups = [
            int(name in self.card.out_of_range) if role == Role.NOT_SEABED else _NO_CLASS
            for name, role in self.card.roles.items()
        ]
        return upsample_like(pool_logits(output_logits, groups, 2).softmax(1)[:, 1:], like)

    def _class_logits(self, output_logits: Tensor) -> Tensor | None:
        """Pools the network's outputs by class id, leaving out those that are not seabed."""
        if len(self.card.classes) == 1:
            return None
        outputs = zip(self.card.class_ids, self.card.roles.values(), strict=True)
        class_ids = [_NO_CLASS if role == Role.NOT_SEABED else class_id for class_id, role in outputs]
        logits = pool_logits(output_logits, class_ids, 1 + len(self.card.classes))
        return logits + logits.new_tensor(self.card.class_offsets)[:, None, None] if self.card.class_offsets else logits
