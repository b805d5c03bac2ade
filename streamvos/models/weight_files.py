"""Where weights are found: in the package, in a folder, in the download cache, or at last on the hub."""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from streamvos.config.run_options import BUILT_IN_MODELS
from streamvos.core.digests import sha256
from streamvos.core.errors import InputError
from streamvos.models.card import DEFAULT_BACKBONE, BackboneName
from streamvos.models.upgrade import read_card

_FOLDER = Path(__file__).with_name("weights")
BUILT_IN = {name: _FOLDER / f"{name}.safetensors" for name in BUILT_IN_MODELS}
FOLDER_VARIABLE = "STREAMVOS_MODELS"
WEIGHTS = "model.safetensors"
_HUB_ID = re.compile(r"\w[\w-]*/\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class HubModel:
    """A model on the Hugging Face hub."""

    repository: str
    revision: str
    """A commit, so that every user gets the same weights. A model that the user names is taken at "main"."""
    files: Sequence[str] = (WEIGHTS,)
    optional: Sequence[str] = ()

    def _local_folder(self) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        folders = []
        if root := os.environ.get(FOLDER_VARIABLE):
            folders.append(Path(root, self.repository))
        cached = try_to_load_from_cache(self.repository, self.files[0], revision=self.revision)
        if isinstance(cached, str):
            folders.append(Path(cached).parent)
        return next((folder for folder in folders if all((folder / name).is_file() for name in self.files)), None)

    def folder(self) -> Path:
        """Finds the model's folder. It is downloaded only if it is nowhere on this computer, so a ship never waits."""
        if found := self._local_folder():
            return found
        try:
            return self._download()
        except Exception as error:  # the hub's HTTP and Xet clients each have errors of their own, with no common base
            raise InputError(
                f"{self.repository}: is not on this computer, and its {' and '.join(self.files)} could not be "
                f"downloaded whole from huggingface.co ({type(error).__name__}). "
                "Run `streamvos doctor` with internet access."
            ) from error

    def _download(self) -> Path:
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import RemoteEntryNotFoundError

        logging.getLogger("huggingface_hub").setLevel(logging.ERROR)  # it would report each of its retries
        for name in self.optional:
            with suppress(RemoteEntryNotFoundError):
                hf_hub_download(self.repository, name, revision=self.revision)
        downloads = [Path(hf_hub_download(self.repository, name, revision=self.revision)) for name in self.files]
        return downloads[-1].parent


DINO_S = HubModel("timm/vit_small_patch14_reg4_dinov2.lvd142m", "c04b5193082a8d5b0c4856c7937384a48136c5de")
DINO_B = HubModel("timm/vit_base_patch14_reg4_dinov2.lvd142m", "3b06466a5548c52b8b98822e1390987695fcbf82")
MOBILENET = HubModel("timm/mobilenetv4_conv_small.e2400_r224_in1k", "331fb803779522b685cf942e15f914fb6741c1eb")
SAM = HubModel("facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5", (WEIGHTS, "config.json"))


@dataclass(frozen=True)
class Backbone:
    """A size of DINOv2, and how pictures are given to it. Saved decoders were trained with these values."""

    name: BackboneName
    source: HubModel
    token_width: int
    """Channels of each tap."""
    pixel_share: float
    """Of the setting `meaning_pixels`, so that each backbone takes about as long."""
    white_balanced: bool
    int8_attention: bool
    """Whether its queries and keys bear rounding to 8 bits. In DINOv2-S that would move the cover by a point."""
    coral_model: Path
    """The built-in decoder on this backbone, from which other models borrow what they never learned."""


_BASE = Backbone(
    "DINOv2-B",
    DINO_B,
    token_width=768,
    pixel_share=0.5,
    white_balanced=True,
    int8_attention=True,
    coral_model=BUILT_IN["coral"],
)
_SMALL = Backbone(
    "DINOv2-S",
    DINO_S,
    token_width=384,
    pixel_share=1.0,
    white_balanced=False,
    int8_attention=False,
    coral_model=_FOLDER / "coral-dinov2-s.safetensors",
)
"""Models that users trained with 0.2.0 need it."""
BACKBONES = {backbone.name: backbone for backbone in (_BASE, _SMALL)}


def locate_model(name: str) -> Path | HubModel:
    """Resolves `--model` to a model file, a Hugging Face model's folder, or a model on the hub."""
    path = BUILT_IN.get(name, Path(name))
    if path.exists():
        return path
    if _HUB_ID.fullmatch(name) and path.suffix != ".safetensors" and not path.parent.exists():
        return HubModel(name, "main", (WEIGHTS, "config.json"), ("preprocessor_config.json",))
    raise InputError(
        f"{name}: there is no such model. Pass a model file, a Hugging Face id or folder, or {' or '.join(BUILT_IN)}."
    )


def backbone_of(location: Path | HubModel) -> Backbone:
    """Finds the backbone that a model runs with, without loading the model."""
    if isinstance(location, Path) and location.is_file():
        return BACKBONES[read_card(location).backbone]
    return BACKBONES[DEFAULT_BACKBONE]


def weight_digests(name: str) -> dict[str, str]:
    """Computes the SHA-256 of every file that decides this model's masks, the pretrained backbones included."""
    location = locate_model(name)
    path = location.folder() if isinstance(location, HubModel) else location
    if path.is_dir():
        files = {
            f"model/{file.name}": file for file in sorted(path.iterdir()) if file.suffix in (".safetensors", ".json")
        }
    else:
        files = {"model": path}
    backbone = backbone_of(path)
    if path != backbone.coral_model:
        files["coral"] = backbone.coral_model
    backbones = {source.repository: _backbone_digest(source.folder()) for source in (backbone.source, MOBILENET)}
    return {key: sha256(file) for key, file in files.items()} | backbones


@cache
def _backbone_digest(folder: Path) -> str:
    """Computes a backbone's SHA-256 once for all the runs of a process, since it is large and never changes."""
    return sha256(folder / WEIGHTS)
