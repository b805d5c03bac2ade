"""The margins of the check on masks, for true masks and for bad ones: python mask_checks.py [MODEL [PRESET]]"""

import sys
from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import torch
from common import CLIPS, TRANSECTS, show, truth

from streamvos.config.settings import load_settings
from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.devices import choose_device
from streamvos.core.images import ArrayPicture
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.segmentation.mask_check import Agreement, MaskComparison
from streamvos.segmentation.recogniser import Recogniser
from streamvos.video.recording import Recording
from streamvos.workflows.demo.rendered_dive import RenderedDive

FRAMES = range(0, 250, 20)
BLUE_WATER = (20, 90, 160)


def examples():
    """Yields a clip's name, a frame's number, its picture, its true mask, and that of a frame far from it."""
    for clip in CLIPS:
        for frame in Recording([TRANSECTS / f"{clip}.mp4"]).frames_at(set(FRAMES)):
            far_frame = 200 if frame.index < 100 else 0
            yield clip, frame.index, frame.picture, truth(clip, frame.index), truth(clip, far_frame)
    demo = RenderedDive.steady(length_m=2.6, frames=175)
    yield "demo", 0, ArrayPicture(demo.rgb(0)), demo.mask(0) > 0, demo.mask(174) > 0


def top_left_quarter(mask):
    corner = np.zeros_like(mask)
    height, width = mask.shape
    corner[: height // 2, : width // 2] = mask[: height // 2, : width // 2]
    return corner


def measure(recogniser):
    """Gives each case's agreements by clip and frame. Each frame is encoded once."""
    (water,) = recogniser.encode([ArrayPicture(np.full((720, 1280, 3), BLUE_WATER, np.uint8))])
    agreements = defaultdict(dict)
    for clip, frame, picture, mask, far_mask in examples():
        (encoded,) = recogniser.encode([picture])
        cases = {
            "true": (encoded, mask),
            "top left quarter": (encoded, top_left_quarter(mask)),
            "inverted": (encoded, ~mask),
            "empty": (encoded, np.zeros_like(mask)),
            "all marked": (encoded, np.ones_like(mask)),
            "another frame's": (encoded, far_mask),
            "on blue water": (water, mask),
        }
        for case, (seen, labels) in cases.items():
            comparison = MaskComparison.of(seen, labels.astype(np.uint8), recogniser.label_map)
            agreements[case][clip, frame] = Agreement.measure(comparison)
    return agreements


def verdict(agreement):
    return agreement.contradiction.name if agreement.contradiction else "passes"


def main(model="coral", preset="default"):
    recogniser = Recogniser(Model.load(model), Encoder(choose_device("auto")), load_settings(preset).segment)
    with torch.inference_mode():
        agreements = measure(recogniser)
    print(SEGMENTATION.mask_check)
    for case, by_frame in agreements.items():
        table = pd.DataFrame(list(by_frame.values()))
        rows = pd.concat([table[:1].rename({0: f"{CLIPS[0]}, frame 0"}), table.agg(["min", "median", "max"])])
        verdicts = Counter(map(verdict, by_frame.values()))
        print(f"\n{case}: {dict(verdicts)}\n{rows.round(2).to_string()}")
        if case == "true":
            show("true masks that stop a run", len(by_frame) - verdicts["passes"], "<=", 0)
        else:
            first = by_frame[CLIPS[0], 0]
            show(f"{case}: stops {CLIPS[0]} at frame 0, as {verdict(first)}", bool(first.contradiction), ">=", 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
