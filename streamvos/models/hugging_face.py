"""Loads someone else's semantic-segmentation model through transformers, to recognise keyframes."""

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors import SafetensorError
from torch import Tensor, nn

from streamvos.config.tuning.models import MODELS
from streamvos.core.classes import NOT_SEABED, coral_ids, describe_coral, foreground_ids
from streamvos.core.errors import InputError, describe_error
from streamvos.formats.class_list import CLASS_LIST_NAME, ClassList
from streamvos.formats.datasets import coralscapes
from streamvos.formats.label_classes import LabelSource, assign_classes
from streamvos.formats.label_names import LabelKind, label_kind
from streamvos.models.card import ModelCard, Role
from streamvos.models.encoder import IMAGENET_MEAN, IMAGENET_STD, normalise_pixels

_NUMBERED_LABEL = re.compile(r"(LABEL_)?\d+")
_UNLABELLED_OUTPUT = "unlabeled"


def import_transformers() -> Any:
    """Imports transformers, which takes seconds, and turns off its warnings and progress bars."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


class _PreprocessedNetwork(nn.Module):
    """Resizes and normalises images as the preprocessor config says, then runs a transformers network on them.

    transformers' own image processors need torchvision.
    """

    def __init__(self, network: Any, preprocessor: dict[str, Any]) -> None:
        super().__init__()
        self.network = network
        size = preprocessor.get("size") or MODELS.hugging_face_side_px
        self._side_px = size if isinstance(size, int) else max(filter(None, size.values()))
        if preprocessor.get("do_normalize", True):
            self._mean = preprocessor.get("image_mean") or IMAGENET_MEAN
            self._std = preprocessor.get("image_std") or IMAGENET_STD
        else:
            self._mean = (0.0, 0.0, 0.0)
            self._std = (1.0, 1.0, 1.0)

    def _input_shape(self, shape: Sequence[int]) -> list[int]:
        # SegFormer takes any shape, so colonies keep theirs. Others may have a fixed grid of positions.
        if self.network.config.model_type == "segformer":
            return [round(self._side_px * side / min(shape)) for side in shape]
        return [round(self._side_px), round(self._side_px)]

    def forward(self, rgb: Tensor) -> Tensor:
        pixels = normalise_pixels(rgb, self._mean, self._std)
        resized = F.interpolate(pixels, self._input_shape(pixels.shape[2:]), mode="bilinear", antialias=True)
        return self.network(resized).logits


def _output_labels(id2label: Mapping[int, object], name: str) -> list[str]:
    """Names the outputs. EPFL's models for Coralscapes have only that data set's ids, of which 0 is unlabelled."""
    labels = [str(id2label[index]) for index in sorted(id2label)]
    is_numbered = all(_NUMBERED_LABEL.fullmatch(label) for label in labels)
    if is_numbered and "coralscapes" in name.lower() and len(labels) == len(coralscapes.LABELS) + 1:
        return [_UNLABELLED_OUTPUT, *coralscapes.LABELS]
    return labels


def _assign_outputs(labels: Sequence[str], folder: Path, name: str) -> ClassList:
    """Puts each output in a class, by the class list in the model's folder if there is one, or by its label."""
    users_list = ClassList.find_in(folder)
    if set(labels) - {_UNLABELLED_OUTPUT} == set(coralscapes.LABELS):
        return assign_classes(coralscapes.coralscapes_labels(name), users_list)
    # The download cache is no place for a file that the user must edit.
    source = LabelSource(name, Counter(labels), folder if Path(name).is_dir() else None, users_list, is_whole=True)
    class_list = assign_classes(source)
    if not users_list and not any(class_list.id_of(label) in coral_ids(class_list.classes) for label in labels):
        raise InputError(
            f"{name}: none of its labels ({', '.join(labels[:5])}, ...) names live coral. "
            f"Put the model in a folder, with a {CLASS_LIST_NAME} that says which do."
        )
    return class_list


def _card_from_labels(labels: Sequence[str], class_list: ClassList, name: str) -> ModelCard:
    """Works out the class and role of each output."""
    class_ids = [class_list.id_of(label) for label in labels]
    foreground = foreground_ids(class_list.classes)
    # In Coralscapes, "background" is open water. Elsewhere it is seabed without a class.
    knows_seabed = coralscapes.NOT_SEABED_LABELS.issubset(labels)

    def role_of(label: str, class_id: int) -> Role:
        if class_id in foreground:
            return Role.CORAL
        if class_list.stated_id(label) == NOT_SEABED or (knows_seabed and label in coralscapes.NOT_SEABED_LABELS):
            return Role.NOT_SEABED
        return Role.NOT_SEABED if label_kind(label) is LabelKind.NOT_SEABED else Role.SEABED

    return ModelCard(
        kind="hub",
        name=Path(name).name,
        roles={f"{index} {label}": role_of(label, class_ids[index]) for index, label in enumerate(labels)},
        classes=class_list.classes,
        class_ids=class_ids,
        knows_seabed=knows_seabed,
        coral_means=describe_coral(class_list.classes),
        credit=f"The recogniser is {Path(name).name}. See its model card for its training data and licence.",
    )


def load_hub_model(folder: Path, name: str) -> tuple[ModelCard, nn.Module]:
    """Loads the model in `folder` and makes its card. It runs none of the model's own code, and unpickles nothing."""
    loader = import_transformers().AutoModelForSemanticSegmentation
    preprocessor_path = folder / "preprocessor_config.json"
    try:
        network, loading_info = loader.from_pretrained(
            folder, use_safetensors=True, trust_remote_code=False, local_files_only=True, output_loading_info=True
        )
        preprocessor = json.loads(preprocessor_path.read_bytes()) if preprocessor_path.exists() else {}
        wrapped = _PreprocessedNetwork(network.to(torch.float32), preprocessor)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"{name}: is not a semantic-segmentation model with safetensors weights ({describe_error(error):.150})."
        ) from error
    if loading_info["missing_keys"]:  # transformers would fill them with noise
        raise InputError(f"{name}: has no trained segmentation head. Pass a model that was fine-tuned to segment.")
    labels = _output_labels(network.config.id2label, name)
    if len(labels) < 2:
        raise InputError(f"{name}: has one output. Pass a model with an output for each class and for the rest.")
    card = _card_from_labels(labels, _assign_outputs(labels, folder, name), name)
    return card, wrapped.eval().requires_grad_(False)
