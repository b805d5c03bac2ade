"""A model and its file: safetensors, with a JSON card in the metadata. Nothing is unpickled."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from streamvos.errors import InputError
from streamvos.segment.decoder import Decoder, Role

BUILT_IN = {"coral": Path(__file__).with_name("coral.safetensors")}
_CARD_KEY = "streamvos"


class ModelCard(BaseModel):
    format_version: Literal[1] = 1
    name: str
    roles: dict[str, Role]
    """Of each of the decoder's classes, in order."""
    coral_means: str
    credit: str
    familiar_similarity: float
    """All but 2% of the training frames' area is at least this like one of the prototypes."""


@dataclass(frozen=True)
class Model:
    card: ModelCard
    decoder: Decoder
    prototypes: Tensor
    """(n, token width): unit vectors that sum up the last DINOv2 tap over the training frames."""

    @classmethod
    def load(cls, name_or_path: str | Path) -> Self:
        path = BUILT_IN.get(str(name_or_path), Path(name_or_path))
        if not path.is_file():
            raise InputError(f"{path}: there is no such model. Pass a model file, or one of: {', '.join(BUILT_IN)}.")
        try:
            with safe_open(path, "pt") as opened:
                card = ModelCard.model_validate_json((opened.metadata() or {})[_CARD_KEY])
            weights = load_file(path)
            prototypes = weights.pop("prototypes").float()
            decoder = Decoder(list(card.roles.values()))
            decoder.load_state_dict(weights)
        except (SafetensorError, KeyError, ValueError, RuntimeError) as error:
            raise InputError(
                f"{path}: is not a model that this release can read. Check the file, or upgrade."
            ) from error
        return cls(card, decoder.eval().requires_grad_(False), prototypes)

    def save(self, path: Path) -> None:
        weights = self.decoder.state_dict() | {"prototypes": self.prototypes}
        halved = {name: (w.half() if w.is_floating_point() else w).contiguous().cpu() for name, w in weights.items()}
        save_file(halved, path, {_CARD_KEY: self.card.model_dump_json()})
