"""How far this CPU's quickest arithmetic moves the masks from those of float32."""

from contextlib import ExitStack
from unittest.mock import patch

import numpy as np
import torch
from common import CLIPS, REAL, TRANSECTS, WORK, show

import streamvos
from streamvos.core import devices
from streamvos.models import encoder


def masks(video, mask, exact):
    with ExitStack() as patches:
        if exact:
            for module in (devices, encoder):
                patches.enter_context(patch.object(module, "fast_dtype", lambda _: torch.float32))
            patches.enter_context(patch.object(encoder, "has_fast_int8", lambda _: False))
        results = streamvos.run(video, mask, WORK / "precision", no_3d=True, overwrite=True)
    return results.masks[::10], results.summary["cover_pct"]


def main():
    videos = [TRANSECTS / f"{clip}.mp4" for clip in CLIPS]
    cases = {
        "From the frame-0 mask": [(video, TRANSECTS / "masks" / video.stem / "00000.png") for video in videos],
        "With no mask": [(video, None) for video in [*videos, REAL]],
    }
    for title, inputs in cases.items():
        pairs = [(masks(*given, exact=False), masks(*given, exact=True)) for given in inputs]
        show(f"{title}: pixels that agree, %", 100 * np.mean([np.mean(a[0] == b[0]) for a, b in pairs]), ">=", 99)
        show(f"{title}: largest change in a clip's cover, points", max(abs(a[1] - b[1]) for a, b in pairs))


if __name__ == "__main__":
    main()
