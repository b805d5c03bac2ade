"""A model and its file: safetensors, with a JSON card in the metadata. Nothing is unpickled."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from streamvos.core.atomic_files import atomic_write
from streamvos.core.errors import InputError
from streamvos.models.card import ModelCard, Role
from streamvos.models.decoder import Decoder, pool_logits, upsample_like
from streamvos.models.encoder import Features
from streamvos.models.forest import Forest
from streamvos.models.upgrade import upgrade_card
from streamvos.models.weight_files import HubModel, locate_model

_CARD_KEY = "streamvos"
_PROTOTYPES_KEY = "prototypes"
_NO_CLASS = -1


def _read_card(path: Path) -> ModelCard:
    with safe_open(path, "pt") as opened:
        metadata = opened.metadata() or {}
    return ModelCard.model_validate(upgrade_card(json.loads(metadata[_CARD_KEY]), path))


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
        try:
            return cls._read(source)
        except (SafetensorError, KeyError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"{source}: is not a model that this release can read. Check the file, or upgrade."
            ) from error

    @classmethod
    def _read(cls, path: Path) -> Self:
        card = _read_card(path)
        tensors = load_file(path)
        if card.kind == "forest":
            return cls(card, Forest(**tensors))
        prototypes = tensors.pop(_PROTOTYPES_KEY).float()
        decoder = Decoder(list(card.roles.values()))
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
            partial.write_bytes(save(tensors, {_CARD_KEY: self.card.model_dump_json()}))

    def forward(self, features: Features, rgb: Tensor) -> tuple[Tensor, Tensor | None]:
        """Segments a batch of images, giving two (images, channels, height, width) tensors.

        The first has the log odds of the foreground classes and of seabed, at stride 4. The second has a logit for
        each class id from 0, or is None for a model of one class. Call it under `autocast`, as the features may be
        in half precision.
        """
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
        return torch.stack([coral_log_odds, seabed_log_odds], 1), self._class_logits(output_logits)

    def _class_logits(self, output_logits: Tensor) -> Tensor | None:
        """Pools the network's outputs by class id, leaving out those that are not seabed."""
        if len(self.card.classes) == 1:
            return None
        outputs = zip(self.card.class_ids, self.card.roles.values(), strict=True)
        class_ids = [_NO_CLASS if role == Role.NOT_SEABED else class_id for class_id, role in outputs]
        return pool_logits(output_logits, class_ids, 1 + len(self.card.classes))
