"""SAM 2.1 tiny beside streamvos, from the frame-0 mask. SAM is fed every tenth frame, and both are scored on those."""

import time

import numpy as np
import torch
import torch.nn.functional as F
from common import CLIPS, TRANSECTS, WORK, show, truth
from masks import labelled, run
from transformers import Sam2VideoInferenceSession, Sam2VideoModel

from streamvos import open as open_results
from streamvos.core.devices import choose_device, fast_dtype
from streamvos.evaluation.j_and_f import score_mask
from streamvos.video.recording import Recording

EVERY = 10
SIDE = 1024


def load_sam(device):
    return Sam2VideoModel.from_pretrained("facebook/sam2.1-hiera-tiny", dtype=fast_dtype(device)).to(device)


@torch.inference_mode()
def sam_masks(model, clip, every=EVERY):
    """Sam2VideoProcessor needs torchvision, so its resizing and normalising are done here."""
    first = torch.from_numpy(truth(clip, 0))[None, None].float()
    session = Sam2VideoInferenceSession(
        video_height=720, video_width=1280, inference_device=model.device, dtype=model.dtype
    )
    session.add_mask_inputs(
        session.obj_id_to_idx(1), 0, (F.interpolate(first, (SIDE, SIDE), mode="bilinear") > 0.5).float()
    )
    session.obj_with_new_inputs = [1]
    for frame in Recording([TRANSECTS / f"{clip}.mp4"]).frames():
        if frame.index % every == 0:
            pixels = (frame.picture.rgb((SIDE, SIDE)) / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
            logits = model(
                session, frame=torch.tensor(pixels).permute(2, 0, 1).to(model.device, model.dtype)
            ).pred_masks
            yield frame.index, (F.interpolate(logits.float(), first.shape[2:], mode="bilinear") > 0)[0, 0].cpu().numpy()


def main():
    model = load_sam(choose_device())
    rows = {"SAM 2.1 tiny": [], "streamvos": []}
    for clip in CLIPS:
        start = time.perf_counter()
        theirs = dict(sam_masks(model, clip))
        their_rate = len(theirs) / (time.perf_counter() - start)
        our_rate, _ = run(TRANSECTS / f"{clip}.mp4", WORK / "masks" / clip, *labelled(clip, [0]))
        ours = open_results(WORK / "masks" / clip).masks
        for name, masks, rate in zip(rows, (theirs, ours), (their_rate, our_rate), strict=True):
            scores = [score_mask(masks[frame] > 0, truth(clip, frame)) for frame in theirs if frame]
            rows[name].append(np.mean([((s.j_pct + s.f_pct) / 2, abs(s.cover_error_pct), rate) for s in scores], 0))
            show(f"{name}: J&F on {clip}", rows[name][-1][0])
    means = {name: np.mean(values, 0) for name, values in rows.items()}
    for name, values in means.items():
        for figure, value in zip(("mean J&F", "cover error, points", "frames/s"), values, strict=True):
            show(f"{name}: {figure}", value)
    show("Times faster than SAM 2.1", means["streamvos"][2] / means["SAM 2.1 tiny"][2], ">=", 2)


if __name__ == "__main__":
    main()
