"""Checks and times the GPU path: python gpu.py [DEVICE]. With `cpu`, it only shows that the script itself works."""

import sys
import time

import numpy as np
import pandas as pd
import torch
from clips import as_a_camera_sends, looped
from common import TRANSECTS, WORK, show
from live import endurance
from peer import load_sam, sam_masks

import streamvos
from recon.model_info import ModelInfo
from streamvos.video.decoding import faster_decoder

CLIP = "rough-b"


def main(device, seconds):
    video, mask = TRANSECTS / f"{CLIP}.mp4", TRANSECTS / "masks" / CLIP / "00000.png"
    print(torch.cuda.get_device_name(device) if device != "cpu" else "CPU", "- decoder:", faster_decoder(video, "cuda"))
    for preset in ("default", "fast"):
        ours, cpu = (
            streamvos.run(
                video, mask, WORK / f"gpu-{side}", preset=preset, device=name, no_3d=preset == "fast", overwrite=True
            )
            for side, name in (("ours", device), ("cpu", "cpu"))
        )
        show(f"{preset}: share of pixels that agree with the CPU's", np.mean(ours.masks[:] == cpu.masks[:]), ">=", 0.99)
        if preset == "default":
            show("Area of the 3D model over the CPU's", area(ours) / area(cpu), ">=", 0.98)
            for name, results in ((device, ours), ("the CPU", cpu)):
                show(f"Depth on {name}, seconds", ModelInfo.read(results.path / "model").timings_s["depth"])
    long = looped(as_a_camera_sends(CLIP, there_and_back=True), seconds)
    summary = streamvos.run(long, mask, WORK / "gpu-ours", device=device, no_3d=True, overwrite=True).summary
    show(
        "Frames/s from a 1280x720 file, decode and store included",
        rate := summary["frames"] / summary["timings_s"]["segment"],
        ">=",
        400,
    )
    masks = sam_masks(load_sam(torch.device(device)), CLIP, every=1)
    next(masks), next(masks)  # its first frames are slow
    start, count = time.perf_counter(), sum(1 for _ in zip(range(seconds), masks, strict=False))
    show("Times faster than SAM 2.1 tiny", rate / (count / (time.perf_counter() - start)), ">=", 5)
    show("Live delay, 99th percentile, ms", endurance(max(1, seconds // 20), "--device", device), "<=", 40)


def area(results):
    return pd.read_csv(results.path / "patches.csv")["area_relative"].sum()


if __name__ == "__main__":
    name = sys.argv[1] if sys.argv[1:] else "cuda"
    main(name, seconds=2 if name == "cpu" else 120)
