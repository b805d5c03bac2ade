"""SAM 2.1 tiny beside streamvos, from the frame-0 mask. SAM is fed every tenth frame, and both are scored on those."""

import time

import pandas as pd
import torch
import torch.nn.functional as F
from common import CLIP_SIZE, CLIPS, WORK, clip_video, show, truth
from masks import labelled, run
from transformers import Sam2VideoInferenceSession, Sam2VideoModel

from streamvos import open as open_results
from streamvos.core.devices import choose_device, fast_dtype
from streamvos.evaluation.j_and_f import score_mask
from streamvos.models.encoder import IMAGENET_MEAN, IMAGENET_STD
from streamvos.video.recording import Recording

SAM = "SAM 2.1 tiny"
SAM_INPUT_SIZE = (1024, 1024)
FRAME_STRIDE = 10
CORAL_OBJECT_ID = 1


def load_sam(device):
    """Loads SAM 2.1 tiny in the device's fastest precision."""
    return Sam2VideoModel.from_pretrained("facebook/sam2.1-hiera-tiny", dtype=fast_dtype(device)).to(device)


def prompted_session(model, clip):
    """Starts a SAM session whose one object is the true mask of frame 0."""
    width, height = CLIP_SIZE
    session = Sam2VideoInferenceSession(
        video_height=height, video_width=width, inference_device=model.device, dtype=model.dtype
    )
    first_mask = torch.from_numpy(truth(clip, 0))[None, None].float()
    prompt = F.interpolate(first_mask, SAM_INPUT_SIZE, mode="bilinear") > 0.5
    session.add_mask_inputs(session.obj_id_to_idx(CORAL_OBJECT_ID), 0, prompt.float())
    session.obj_with_new_inputs = [CORAL_OBJECT_ID]
    return session


@torch.inference_mode()
def sam_masks(model, clip, every=FRAME_STRIDE):
    """Propagates the frame-0 mask with SAM, and yields the number and the bool mask of each frame that it is fed.

    Sam2VideoProcessor needs torchvision, so its resizing and normalising are done here.
    """
    session = prompted_session(model, clip)
    for frame in Recording([clip_video(clip)]).frames():
        if frame.index % every:
            continue
        normalised = (frame.picture.rgb(SAM_INPUT_SIZE) / 255 - IMAGENET_MEAN) / IMAGENET_STD
        pixels = torch.tensor(normalised).permute(2, 0, 1).to(model.device, model.dtype)
        logits = model(session, frame=pixels).pred_masks
        mask = F.interpolate(logits.float(), CLIP_SIZE[::-1], mode="bilinear") > 0
        yield frame.index, mask[0, 0].cpu().numpy()


def score_clip(clip, masks, frames):
    """Computes the mean J&F and the mean absolute cover error over these frames."""
    scores = pd.DataFrame([score_mask(masks[frame] > 0, truth(clip, frame)) for frame in frames])
    return {
        "mean J&F": (scores["j_pct"].mean() + scores["f_pct"].mean()) / 2,
        "cover error, points": scores["cover_error_pct"].abs().mean(),
    }


def main():
    model = load_sam(choose_device())
    rows = []
    for clip in CLIPS:
        start = time.perf_counter()
        their_masks = dict(sam_masks(model, clip))
        their_rate = len(their_masks) / (time.perf_counter() - start)
        out = WORK / "masks" / clip
        our_rate, _ = run(clip_video(clip), out, *labelled(clip, [0]))
        our_masks = open_results(out).masks
        scored_frames = [frame for frame in their_masks if frame != 0]
        for method, masks, rate in ((SAM, their_masks, their_rate), ("streamvos", our_masks, our_rate)):
            scores = score_clip(clip, masks, scored_frames)
            show(f"{method}: J&F on {clip}", scores["mean J&F"])
            rows.append({"method": method, **scores, "frames/s": rate})
    means = pd.DataFrame(rows).groupby("method").mean()
    for method, figures in means.iterrows():
        for figure, value in figures.items():
            show(f"{method}: {figure}", value)
    show("Times faster than SAM 2.1", means.loc["streamvos", "frames/s"] / means.loc[SAM, "frames/s"], ">=", 2)


if __name__ == "__main__":
    main()
