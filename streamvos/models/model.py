"""A model and its file: safetensors, with a JSON card in the metadata. Nothing is unpickled."""

from collections.abc import Sequence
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
from streamvos.models.weight_files import HubModel, locate_model

_CARD_KEY = "streamvos"


@dataclass(frozen=True)
class Model:
    card: ModelCard
    network: nn.Module
    """A decoder, or anything that takes uint8 (pictures, height, width, 3) to the logits of the card's `roles`."""
    prototypes: Tensor | None = None
    """(n, token width): unit vectors that sum up the last DINOv2 tap over the training frames."""

    @classmethod
    def load(cls, name_or_path: str | Path) -> Self:
        place = locate_model(str(name_or_path))
        if isinstance(place, HubModel) or place.is_dir():
            from streamvos.models.hugging_face import load_hub_model

            return cls(*load_hub_model(place.folder() if isinstance(place, HubModel) else place, str(name_or_path)))
        try:
            with safe_open(place, "pt") as opened:
                card = ModelCard.model_validate_json((opened.metadata() or {})[_CARD_KEY])
            weights = load_file(place)
            if card.kind == "forest":
                return cls(card, Forest(**weights))
            prototypes = weights.pop("prototypes").float()
            decoder = Decoder(list(card.roles.values()))
            decoder.load_state_dict(weights)
        except (SafetensorError, KeyError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(
                f"{place}: is not a model that this release can read. Check the file, or upgrade."
            ) from error
        return cls(card, decoder.eval().requires_grad_(False), prototypes)

    def save(self, path: Path) -> None:
        weights = dict(self.network.state_dict())
        if self.prototypes is not None:
            weights["prototypes"] = self.prototypes
            weights = {name: w.half() if w.is_floating_point() else w for name, w in weights.items()}
        weights = {name: w.contiguous().cpu() for name, w in weights.items()}
        with atomic_write(path, durable=True) as partial:
            partial.write_bytes(save(weights, {_CARD_KEY: self.card.model_dump_json()}))

    def forward(self, features: Features, rgb: Tensor) -> tuple[Tensor, Tensor | None]:
        """Log odds of the leading classes and of seabed, at stride 4; and with several classes, each id's logit."""
        roles_of: Sequence[int] = list(self.card.roles.values())
        if isinstance(self.network, Decoder):
            roles, outputs, _ = self.network(features)
        else:
            outputs = upsample_like(self.network(rgb).float(), features.colour)
            roles = pool_logits(outputs, roles_of, len(Role))
        seabed, coral, other = (roles[:, role] for role in (Role.SEABED, Role.CORAL, Role.NOT_SEABED))
        logits = torch.stack([coral - torch.logaddexp(seabed, other), torch.logaddexp(coral, seabed) - other], 1)
        if len(self.card.classes) == 1:
            return logits, None
        ids = [-1 if role == Role.NOT_SEABED else i for i, role in zip(self.card.class_ids, roles_of, strict=True)]
        return logits, pool_logits(outputs, ids, 1 + len(self.card.classes))
