"""Someone else's semantic-segmentation model, through transformers, as the keyframe recogniser."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from streamvos.core.classes import describe_coral, foreground_ids
from streamvos.core.errors import InputError, describe_error
from streamvos.formats.class_list import CLASS_LIST_NAME, ClassList
from streamvos.formats.datasets.coralscapes import NOT_SEABED_LABELS
from streamvos.formats.label_names import LabelKind, label_kind
from streamvos.models.card import ModelCard, Role
from streamvos.models.encoder import MEAN, STD, normalise_pixels


def quiet_transformers() -> Any:
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


class _HubNetwork(nn.Module):
    """transformers' image processors need torchvision, so what they do is done here from their settings."""

    def __init__(self, network: Any, processing: dict[str, Any]) -> None:
        super().__init__()
        self.network = network
        size = processing.get("size") or 512
        self._side = size if isinstance(size, int) else max(filter(None, size.values()))
        levels = processing.get("image_mean") or MEAN, processing.get("image_std") or STD
        self._mean, self._spread = levels if processing.get("do_normalize", True) else ((0.0,) * 3, (1.0,) * 3)

    def forward(self, rgb: Tensor) -> Tensor:
        pixels = normalise_pixels(rgb, self._mean, self._spread)
        # SegFormer takes any shape, so colonies keep theirs. Others may have a fixed grid of positions.
        sides = pixels.shape[2:] if self.network.config.model_type == "segformer" else (1, 1)
        shape = [round(self._side * side / min(sides)) for side in sides]
        return self.network(F.interpolate(pixels, shape, mode="bilinear", antialias=True)).logits


def _card(labels: Sequence[str], listed: ClassList | None, name: str) -> ModelCard:
    # In Coralscapes, "background" is open water. Elsewhere it is seabed without a class.
    coralscapes = NOT_SEABED_LABELS.issubset(labels)
    off = [label in NOT_SEABED_LABELS if coralscapes else label_kind(label) is LabelKind.NOT_SEABED for label in labels]
    classes = listed or ClassList.from_labels(labels, name, unclear_is_coral=False)
    ids = [classes.id_of(label) for label in labels]
    if not any(c.coral and c.id in ids for c in classes.classes) and not listed:
        raise InputError(
            f"{name}: none of its labels ({', '.join(labels[:5])}, ...) names live coral. "
            f"Put the model in a folder, with a {CLASS_LIST_NAME} that says which do."
        )
    leading = foreground_ids(classes.classes)
    roles = [
        Role.CORAL if i in leading else Role.NOT_SEABED if o else Role.SEABED for i, o in zip(ids, off, strict=True)
    ]
    return ModelCard(
        kind="hub",
        name=Path(name).name,
        roles={f"{index} {label}": role for index, (label, role) in enumerate(zip(labels, roles, strict=True))},
        classes=classes.classes,
        class_ids=ids,
        knows_seabed=coralscapes,
        coral_means=describe_coral(classes.classes),
        credit=f"The recogniser is {Path(name).name}. See its model card for its training data and licence.",
    )


def load_hub_model(folder: Path, name: str) -> tuple[ModelCard, nn.Module]:
    loader, settings = quiet_transformers().AutoModelForSemanticSegmentation, folder / "preprocessor_config.json"
    try:
        network, loaded = loader.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, local_files_only=True, output_loading_info=True
        )
        wrapped = _HubNetwork(network.to(torch.float32), json.loads(settings.read_bytes()) if settings.exists() else {})
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"{name}: is not a semantic-segmentation model with safetensors weights ({describe_error(error):.150})."
        ) from error
    if loaded["missing_keys"]:  # transformers would fill them with noise
        raise InputError(f"{name}: has no trained segmentation head. Pass a model that was fine-tuned to segment.")
    labels = [str(network.config.id2label[index]) for index in sorted(network.config.id2label)]
    if len(labels) < 2:
        raise InputError(f"{name}: has one output. Pass a model with an output for each class and for the rest.")
    return _card(labels, ClassList.beside(folder), name), wrapped.eval().requires_grad_(False)
