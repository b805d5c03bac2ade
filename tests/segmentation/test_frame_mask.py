import numpy as np
import torch

from streamvos.segmentation.frame_mask import upsample_and_threshold


def test_masks_are_drawn_alike_by_opencv_and_on_a_torch_device():
    scores = np.random.default_rng(0).integers(0, 256, (2, 27, 48), np.uint8)
    by_opencv = upsample_and_threshold(scores, (320, 180), None)
    by_torch = upsample_and_threshold(scores, (320, 180), torch.device("cpu"))
    assert np.mean(np.equal(by_opencv, by_torch)) > 0.995
