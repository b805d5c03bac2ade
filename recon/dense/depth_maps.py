"""Runs stereo on every keyframe of a sub-model, and caches the depth maps on disk."""

from contextlib import closing
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch

from recon.dense.posed_views import DepthView, SubModelViews
from recon.dense.stereo import StereoImage, estimate_depth
from recon.workspace import Workspace
from streamvos.config.recon_settings import Masking, ReconSettings
from streamvos.core.images import size_within
from streamvos.core.progress import Progress
from streamvos.core.threads import WORKERS, parallel_map, torch_thread_pool

_CACHED_STEREO_IMAGES = 32


def measure_depth_maps(
    sub_model: SubModelViews,
    number: int,
    work: Workspace,
    settings: ReconSettings,
    device: torch.device,
    progress: Progress,
) -> list[DepthView]:
    """Measures the depth maps of one sub-model's keyframes, and keeps them in the workspace under its `number`."""
    views = sub_model.views

    @lru_cache(maxsize=_CACHED_STEREO_IMAGES)
    def image_of(index: int) -> StereoImage:
        size = size_within(views[index].pinhole.size, settings.depth_pixels)
        return StereoImage.from_view(views[index], size, masked=settings.masking is not Masking.NONE, device=device)

    def measure(index: int) -> DepthView:
        view = views[index]
        max_depth = view.max_depth(sub_model.usual_range)

        def save_depth(path: Path) -> None:
            np.save(path, estimate_depth(views, index, image_of, max_depth).astype(np.float16))

        return DepthView(view, work.cached(f"depth-{number}-{view.frame}.npy", save_depth), max_depth)

    measured = []
    with closing(parallel_map(measure, range(len(views)), torch_thread_pool(WORKERS, 1))) as results:
        for depth_view in results:
            measured.append(depth_view)
            progress("Measuring depth", len(measured), len(views))
    return measured
