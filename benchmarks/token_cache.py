"""Keeps DINOv2's tokens on disk, so that a new decoder or new tuned values are scored in a fraction of the time."""

import hashlib

import numpy as np
import torch
from common import WORK

from streamvos.core.atomic_files import atomic_write
from streamvos.models.encoder import Encoder

FOLDER = WORK / "tokens"


def cache_tokens():
    """Makes every encoder in this process look its input up first. Nothing timed may follow."""
    compute = Encoder.dino_tokens
    FOLDER.mkdir(exist_ok=True)

    def dino_tokens(encoder, rgb):
        pixels = np.ascontiguousarray(torch.as_tensor(rgb).cpu())
        path = FOLDER / f"{encoder.backbone.name}-{hashlib.sha256(pixels).hexdigest()}.pt"
        if not path.exists():
            with atomic_write(path) as partial:
                torch.save(compute(encoder, rgb).half().cpu(), partial)
        return torch.load(path).to(encoder.device, encoder.dtype)

    Encoder.dino_tokens = dino_tokens
