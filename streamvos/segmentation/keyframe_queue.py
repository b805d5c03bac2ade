"""The propagator's background work: keyframes on their way through encoding, fusion and interpolation."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from typing import Any

import torch

from streamvos.core.images import Picture
from streamvos.core.threads import torch_thread_pool
from streamvos.core.types import Array, Size
from streamvos.segmentation.encoder_pool import EncoderPool
from streamvos.segmentation.flow_frame import FlowFrame
from streamvos.segmentation.frame_mask import Checkpoint, FrameMask
from streamvos.segmentation.interpolation import interpolate_masks
from streamvos.segmentation.point_adapter import PointLabels
from streamvos.segmentation.point_features import PointFeatures
from streamvos.segmentation.recogniser import EncodedFrame, Recogniser
from streamvos.segmentation.score_maps import ScoreMaps
from streamvos.segmentation.temporal_fusion import Keyframe, TemporalFusion

_JOBS_BEYOND_BATCH = 3
_MAX_INTERPOLATION_WORKERS = 8


@dataclass(frozen=True)
class KeyframeRequest:
    """A new keyframe, with the frames that led up to it."""

    views: Sequence[FlowFrame]
    """From just after the keyframe before, up to and including the new one."""
    encoding: Future[EncodedFrame] | None
    """None if it is a keyframe only for its labels."""
    labels: Array | None
    size: Size
    """Of the masks."""
    to_previous: Array | None
    """Map to the keyframe before. None if flow was lost in between."""
    persistence: Array | None
    """The fixed-region detector's state, if the keyframe is to have a checkpoint."""


@dataclass(frozen=True)
class _Job:
    frame: int
    keyframe: Future[Keyframe]
    masks: Future[list[FrameMask]]
    to_previous: Array | None
    persistence: Array | None


class KeyframeQueue:
    """Runs keyframes through three thread pools, and gives their masks back in order.

    Encoding and interpolation run in parallel. Fusion has one thread, since each keyframe needs the one before.
    Errors in any of them are raised by `collect`.
    """

    def __init__(self, recogniser: Recogniser, device: torch.device) -> None:
        cores = torch.get_num_threads()
        self._device = device
        self._recogniser = recogniser
        self._fusion = TemporalFusion(recogniser)
        self._encoder_pool = EncoderPool(recogniser, device)
        self._fusion_pool = torch_thread_pool(1, max(1, cores // 4))
        self._interpolation_pool = torch_thread_pool(min(max(1, cores // 2), _MAX_INTERPOLATION_WORKERS), 1)
        self._max_jobs = self._encoder_pool.batch_size + _JOBS_BEYOND_BATCH
        """With more, `collect` waits. This bounds the memory."""
        self._jobs: deque[_Job] = deque()
        self._support_jobs: deque[Future[None]] = deque()
        self._point_jobs: deque[Future[Any]] = deque()
        self._last_submitted: Future[Keyframe] | None = None
        self._last_collected: Keyframe | None = None

    @property
    def is_behind(self) -> bool:
        """Whether any keyframe has yet to be fused."""
        return any(not job.keyframe.done() for job in self._jobs)

    @property
    def is_full(self) -> bool:
        """Whether one more keyframe would make `collect` wait."""
        return sum(1 for job in self._jobs if not job.masks.done()) >= self._max_jobs

    def newest_keyframe(self) -> Keyframe | None:
        """The newest keyframe that has been fused, even if its masks are not ready."""
        for job in reversed(self._jobs):
            if job.keyframe.done():
                return job.keyframe.result()
        return self._last_collected

    def maps_back_to(self, frame: int) -> list[Array | None]:
        """The maps that lead, one after another, from the last keyframe submitted back to the one at `frame`."""
        return [job.to_previous for job in reversed(self._jobs) if job.frame > frame]

    def encode(self, picture: Picture) -> Future[EncodedFrame]:
        """Starts encoding a picture."""
        return self._encoder_pool.submit(picture)

    def add_support(self, view: FlowFrame, encoding: Future[EncodedFrame], labels: Array) -> None:
        """Queues a labelled frame, which every keyframe submitted after it will learn from."""
        self._support_jobs.append(self._fusion_pool.submit(self._fusion.add_support, view, encoding, labels))

    def add_points(self, encoding: Future[EncodedFrame], points: PointLabels) -> None:
        """Queues a picture's labelled points, which every keyframe submitted after them will learn from."""
        self._support_jobs.append(
            self._after_encoding(encoding, lambda encoded: self._recogniser.add_points(encoded, points))
        )

    def features_at(self, encoding: Future[EncodedFrame], positions: Array) -> Future[PointFeatures]:
        """Queues the description of some of a picture's pixels."""
        return self._after_encoding(encoding, lambda encoded: self._recogniser.features_at(encoded, positions))

    def _after_encoding[T](self, encoding: Future[EncodedFrame], work: Callable[[EncodedFrame], T]) -> Future[T]:
        """Runs work on the recogniser's thread. It waits while too much is queued, which bounds the memory."""
        result = self._fusion_pool.submit(lambda: work(encoding.result()))
        self._point_jobs.append(result)
        if len(self._point_jobs) > self._max_jobs:
            self._point_jobs.popleft().result()
        return result

    def restore(self, view: FlowFrame, checkpoint: Checkpoint) -> None:
        """Makes the checkpoint, whose frame is `view`, the last keyframe."""
        scores = ScoreMaps(checkpoint.coral, checkpoint.seabed, checkpoint.weight, checkpoint.classes)
        keyframe = Keyframe(view, scores, checkpoint.novelty, checkpoint.model_doubt, checkpoint.doubt)
        self._last_submitted = self._fusion_pool.submit(self._fusion.restore, keyframe)
        self._last_collected = keyframe

    def submit(self, request: KeyframeRequest) -> None:
        """Queues a keyframe's fusion, and the interpolation of the frames before it."""
        views = request.views
        keyframe = self._fusion_pool.submit(self._fusion.fuse, views, request.encoding, request.labels, request.size)
        masks = self._interpolation_pool.submit(interpolate_masks, self._last_submitted, views, keyframe, request.size)
        self._jobs.append(_Job(views[-1].frame, keyframe, masks, request.to_previous, request.persistence))
        self._last_submitted = keyframe

    def collect(self, wait_for_all: bool) -> list[FrameMask]:
        """Takes the masks that are ready, in order. It waits for more if there are too many jobs."""
        while self._support_jobs and self._support_jobs[0].done():
            self._support_jobs.popleft().result()
        max_jobs = 0 if wait_for_all else self._max_jobs
        masks = []
        while self._jobs and (len(self._jobs) > max_jobs or self._jobs[0].masks.done()):
            job = self._jobs.popleft()
            self._last_collected = job.keyframe.result()
            masks += job.masks.result()
            if job.persistence is not None:
                masks[-1] = replace(masks[-1], checkpoint=_checkpoint(self._last_collected, job.persistence))
        if self._device.type == "cpu":
            return masks
        return [replace(mask, device=self._device) for mask in masks]

    def close(self) -> None:
        """Cancels queued work, waits for what is running and ends the threads. It may be called again."""
        # A running task may be waiting for an earlier stage, so all three are cancelled before these two are joined.
        later_stages = (self._interpolation_pool, self._fusion_pool)
        for pool in later_stages:
            pool.shutdown(wait=False, cancel_futures=True)
        self._encoder_pool.close()
        for pool in later_stages:
            pool.shutdown()


def _checkpoint(keyframe: Keyframe, persistence: Array) -> Checkpoint:
    return Checkpoint(
        frame=keyframe.view.frame,
        novelty=keyframe.novelty,
        model_doubt=keyframe.model_doubt,
        doubt=keyframe.doubt,
        rgb=keyframe.view.rgb,
        fixed=keyframe.view.fixed,
        persistence=persistence,
        coral=keyframe.scores.coral,
        seabed=keyframe.scores.seabed,
        weight=keyframe.scores.weight,
        classes=keyframe.scores.classes,
    )
