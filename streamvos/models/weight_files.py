"""Where weights are found: in the package, in a folder, in the download cache, or at last on the hub."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from streamvos.config.run_options import BUILT_IN_MODELS
from streamvos.core.errors import InputError

BUILT_IN = {name: Path(__file__).with_name("weights") / f"{name}.safetensors" for name in BUILT_IN_MODELS}
FOLDER_VARIABLE = "STREAMVOS_MODELS"
WEIGHTS = "model.safetensors"


@dataclass(frozen=True)
class HubModel:
    repository: str
    files: Sequence[str] = (WEIGHTS,)
    optional: Sequence[str] = ()

    def _local(self) -> Path | None:
        from huggingface_hub import try_to_load_from_cache

        places = [Path(root, self.repository)] if (root := os.environ.get(FOLDER_VARIABLE)) else []
        if isinstance(cached := try_to_load_from_cache(self.repository, self.files[0]), str):
            places.append(Path(cached).parent)
        return next((place for place in places if all((place / name).is_file() for name in self.files)), None)

    def folder(self) -> Path:
        """The network is touched only for what is nowhere on this computer, so a ship never waits on it."""
        if found := self._local():
            return found
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError

        try:
            for name in self.optional:
                with suppress(EntryNotFoundError):
                    hf_hub_download(self.repository, name)
            return [Path(hf_hub_download(self.repository, name)) for name in self.files][-1].parent
        except (OSError, EntryNotFoundError, ValueError) as error:
            raise InputError(
                f"{self.repository}: is not on this computer, and its {' and '.join(self.files)} could not be "
                "downloaded from huggingface.co. Run `streamvos doctor` with internet access."
            ) from error


DINO = HubModel("timm/vit_small_patch14_reg4_dinov2.lvd142m")
MOBILENET = HubModel("timm/mobilenetv4_conv_small.e2400_r224_in1k")
SAM = HubModel("facebook/sam2.1-hiera-tiny", (WEIGHTS, "config.json"))


def locate_model(name: str) -> Path | HubModel:
    """For `--model`: a file of ours, a Hugging Face model's folder, or its id."""
    path = BUILT_IN.get(name, Path(name))
    if path.exists():
        return path
    if (
        re.fullmatch(r"\w[\w-]*/\w[\w.-]*", name, re.ASCII)
        and path.suffix != ".safetensors"
        and not path.parent.exists()
    ):
        return HubModel(name, (WEIGHTS, "config.json"), ("preprocessor_config.json",))
    raise InputError(
        f"{name}: there is no such model. Pass a model file, a Hugging Face id or folder, or {' or '.join(BUILT_IN)}."
    )
