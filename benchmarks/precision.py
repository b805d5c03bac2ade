"""How far this CPU's quickest arithmetic moves the masks from those of float32."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import torch
from common import CLIPS, REAL, WORK, clip_video, show, true_mask_path

import streamvos


@contextmanager
def float32_arithmetic():
    """Turns off half precision and 8-bit integers, in the encoder and under `autocast`."""
    with (
        patch("streamvos.core.devices.fast_dtype", return_value=torch.float32),
        patch("streamvos.models.encoder.fast_dtype", return_value=torch.float32),
        patch("streamvos.models.encoder.has_fast_int8", return_value=False),
    ):
        yield


def masks_and_cover(video, mask):
    """Segments a video. Returns every tenth mask, and the cover by travel in percent."""
    results = streamvos.run(video, mask, WORK / "precision", no_3d=True, overwrite=True)
    return results.masks[::10], results.summary["cover_by_travel_pct"]


def compare_precisions(title, videos_and_masks):
    """Segments each video in both precisions, and shows how far the masks and the cover differ."""
    agreements = []
    cover_changes = []
    for video, mask in videos_and_masks:
        quick_masks, quick_pct = masks_and_cover(video, mask)
        with float32_arithmetic():
            float32_masks, float32_pct = masks_and_cover(video, mask)
        agreements.append(np.mean(quick_masks == float32_masks))
        cover_changes.append(abs(quick_pct - float32_pct))
    show(f"{title}: pixels that agree, %", 100 * np.mean(agreements), ">=", 99)
    show(f"{title}: largest change in a clip's cover, points", max(cover_changes))


def main():
    compare_precisions("From the frame-0 mask", [(clip_video(clip), true_mask_path(clip, 0)) for clip in CLIPS])
    compare_precisions("With no mask", [(video, None) for video in (*map(clip_video, CLIPS), REAL)])


if __name__ == "__main__":
    main()
