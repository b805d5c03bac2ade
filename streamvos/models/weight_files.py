"""Where weights are found: in the package, in a folder, in the download cache, or at last on the hub."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from streamvos.config.run_options import BUILT_IN_MODELS
from streamvos.core.digests import sha256
from streamvos.core.errors import InputError

BUILT_IN = {name: Path(__file__).with_name("weights") / f"{name}.safetensors" for name in BUILT_IN_MODELS}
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
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError

        try:
            for name in self.optional:
                with suppress(EntryNotFoundError):
                    hf_hub_download(self.repository, name, revision=self.revision)
            downloads = [Path(hf_hub_download(self.repository, name, revision=self.revision)) for name in self.files]
        except (OSError, EntryNotFoundError, ValueError) as error:
            raise InputError(
                f"{self.repository}: is not on this computer, and its {' and '.join(self.files)} could not be "
                "downloaded from huggingface.co. Run `streamvos doctor` with internet access."
            ) from error
        return downloads[-1].parent


DINO = HubModel("timm/vit_small_patch14_reg4_dinov2.lvd142m", "c04b5193082a8d5b0c4856c7937384a48136c5de")
MOBILENET = HubModel("timm/mobilenetv4_conv_small.e2400_r224_in1k", "331fb803779522b685cf942e15f914fb6741c1eb")
SAM = HubModel("facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5", (WEIGHTS, "config.json"))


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
    if path != BUILT_IN["coral"]:  # it tells seabed from water for a model that cannot
        files["coral"] = BUILT_IN["coral"]
    files |= {backbone.repository: backbone.folder() / WEIGHTS for backbone in (DINO, MOBILENET)}
    return {key: sha256(file) for key, file in files.items()}
