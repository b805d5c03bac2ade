"""The engine: one frame in at a time, a provisional mask at once, and final masks a keyframe later."""

from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import torch

from streamvos.config.settings import SegmentSettings, load_settings
from streamvos.core.classes import UNLABELLED, MaskClass
from streamvos.core.devices import choose_device
from streamvos.core.errors import InputError
from streamvos.core.images import ArrayPicture, Picture, size_of, size_with_area
from streamvos.core.threads import torch_thread_pool
from streamvos.core.types import Array, Size
from streamvos.models.encoder import Encoder
from streamvos.models.model import Model
from streamvos.segmentation.encoder_pool import EncoderPool
from streamvos.segmentation.flow_tracker import FlowFrame, FlowTracker, still_view
from streamvos.segmentation.frame_mask import Checkpoint, FrameMask, Step
from streamvos.segmentation.provisional import ProvisionalPredictor
from streamvos.segmentation.recogniser import EncodedFrame, Recogniser
from streamvos.segmentation.score_maps import ScoreMaps
from streamvos.segmentation.temporal_fusion import Keyframe, KeyframeSolver, masks_between


@dataclass
class _Job:
    frame: int
    keyframe: Future[Keyframe]
    masks: Future[list[FrameMask]]
    to_previous: Array | None
    """Map from its keyframe to the one before."""
    persistence: Array | None
    """The tracker's state there, if the run can be taken up again from it."""


def _as_picture(frame: Array | Picture) -> Picture:
    if not isinstance(frame, np.ndarray):
        return frame
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
        raise InputError(f"A frame of {frame.dtype} {frame.shape} was given. Pass uint8 RGB, height x width x 3.")
    return ArrayPicture(frame.copy())  # camera drivers reuse their buffers


def _as_labels(mask: Array, size: Size) -> Array:
    if mask.shape != size[::-1] or mask.dtype.kind not in "biu" or not 0 <= mask.min() <= mask.max() <= UNLABELLED:
        raise InputError(
            f"A mask of {mask.dtype} {mask.shape} was given. Pass booleans or class ids, of shape {size[::-1]}."
        )
    labels = mask.astype(np.uint8)
    # As in a file, a mask of only 0 and 255 is a plain black and white one.
    return labels if ((labels > 0) & (labels < UNLABELLED)).any() else (labels > 0).view(np.uint8)


class Propagator:
    """Gives every frame of one recording a mask.

    Call `push` with each frame in order, then `finish`. The final masks depend only on the frames and masks given,
    not on how fast they come. Masks have `size`, which is the first frame's unless it is set before.
    """

    def __init__(
        self,
        model: str | Path | Model = "coral",
        preset: str | SegmentSettings = "default",
        device: str = "auto",
        classes: Sequence[MaskClass] | None = None,
        ignored: Array | None = None,
    ) -> None:
        """`classes` are those of the masks that will be given. `ignored` marks what is never seabed, in any size."""
        self.settings = load_settings(preset).segment if isinstance(preset, str) else preset
        self.device = choose_device(device)
        self.model = model if isinstance(model, Model) else Model.load(model)
        self.recogniser = Recogniser(self.model, Encoder(self.device), self.settings, classes)
        self.classes = self.recogniser.scheme.classes
        self.size: Size | None = None
        self._ignored = ignored
        self._solver = KeyframeSolver(self.recogniser)
        self._lookers, cores = EncoderPool(self.recogniser, self.device), torch.get_num_threads()
        self._most_waiting = 3 + self._lookers.batch_size
        """Keyframes that may wait for the recogniser before `push` waits too. This bounds the memory."""
        self._worker = torch_thread_pool(1, max(1, cores // 4))
        self._carriers = torch_thread_pool(min(max(1, cores // 2), 8), 1)
        self._taught: dict[int, Future[EncodedFrame]] = {}
        self._teaching: list[Future[None]] = []
        self._tracker: FlowTracker | None = None
        self._next_frame = 0
        self._views: list[FlowFrame] = []
        """Since the last keyframe."""
        self._picture: Picture | None = None
        self._jobs: deque[_Job] = deque()
        self._newest: Future[Keyframe] | None = None
        self._guesser: ProvisionalPredictor | None = None
        """Of the newest keyframe that is known to be settled."""

    def _grid_rgb(self, picture: Picture) -> Array:
        self.size = self.size or picture.size
        return picture.rgb(size_with_area(self.size, self.settings.motion_pixels, 8))

    def add_support(self, examples: Iterable[tuple[int, Picture, Array]]) -> None:
        """Learns from labelled frames, given as frame number, picture and class ids, that are not the current one."""
        for frame, picture, labels in examples:
            looking = self._teach(still_view(frame, self._grid_rgb(picture)), picture, labels)
            if frame >= self._next_frame:
                self._taught[frame] = looking

    def _teach(self, view: FlowFrame, picture: Picture, labels: Array) -> Future[EncodedFrame]:
        looking = self._lookers.submit(picture)
        self._teaching.append(self._worker.submit(self._solver.add_support, view, looking, labels))
        return looking

    def restore(self, checkpoint: Checkpoint) -> None:
        """Goes on from the frame after it, exactly as if there had been no break. Teach the same masks first."""
        view = replace(still_view(checkpoint.frame, checkpoint.rgb), fixed=checkpoint.fixed)
        belief = ScoreMaps(checkpoint.coral, checkpoint.seabed, checkpoint.weight, checkpoint.classes)
        self._tracker = FlowTracker.at_keyframe(view, checkpoint.persistence, self.settings, self._ignored)
        self._newest = self._worker.submit(self._solver.restore, Keyframe(view, belief, checkpoint.novelty))
        self._next_frame = checkpoint.frame + 1

    def push(self, frame: Array | Picture, mask: Array | None = None, wait: bool = True, damaged: bool = False) -> Step:
        """`frame` is uint8 RGB. `mask` holds booleans or class ids, with 255 for unlabelled beside other ids.

        Without `wait`, a mask is shown and carried as it stands while the recogniser is still learning from it, and
        keyframes are fewer while it is behind, so that the final masks depend on the pace.
        A `damaged` frame lost data on its way. It takes its mask from sound frames if they show the same seabed.
        """
        picture = _as_picture(frame)
        labels = None if mask is None else _as_labels(np.asarray(mask), self.size or picture.size)
        behind = not wait and any(not job.keyframe.done() for job in self._jobs)
        view = self._advance(self._next_frame, picture, labels, damaged, live=True, behind=behind)
        if labels is not None and not wait:
            self._guesser = ProvisionalPredictor.of_labels(view, labels, self.recogniser.scheme)
        # There is nothing to show before the first keyframe.
        final = self._collect(0 if (labels is not None and wait) or self._guesser is None else self._most_waiting)
        if final and final[-1].frame == view.frame:
            return Step(final, lambda: final[-1])
        for job in (job for job in self._jobs if job.keyframe.done()):
            self._settle_on(job.keyframe.result())
        guesser, size = self._guesser, self.size
        assert guesser and size and self._tracker
        maps = [self._tracker.to_keyframe] if self._views else []
        maps += [job.to_previous for job in reversed(self._jobs) if job.frame > guesser.keyframe.view.frame]
        return Step(final, lambda: guesser.by_motion(view, maps, size))

    @property
    def busy(self) -> bool:
        """The next `push` may have to wait for the recogniser."""
        return sum(not job.masks.done() for job in self._jobs) >= self._most_waiting

    def predict_provisional(self, picture: Picture) -> FrameMask:
        """A rough mask at once, for a frame that is left out because the engine is `busy`."""
        assert self._guesser and self.size
        return self._guesser.by_looks(still_view(-1, self._grid_rgb(picture)), self.size)

    def feed(self, frame: int, picture: Picture, labels: Array | None, damaged: bool = False) -> list[FrameMask]:
        """As `push`, for a file: its labels have been through `teach`, and only final masks are wanted.

        Frame numbers may jump. Both sides of the jump then become keyframes.
        """
        if frame != self._next_frame:
            self._end_stretch()
        self._advance(frame, picture, labels, damaged, live=False)
        return self._collect(self._most_waiting)

    def finish(self) -> list[FrameMask]:
        """The remaining final masks."""
        self._end_stretch()
        return self._collect(0)

    def close(self) -> None:
        """Cancels queued work and ends the threads. Call `finish` first for the last masks. It may be called again."""
        pools = (self._carriers, self._worker)
        for pool in pools:
            pool.shutdown(wait=False, cancel_futures=True)
        self._lookers.close()
        for pool in pools:
            pool.shutdown()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _end_stretch(self, live: bool = False) -> None:
        if self._views:
            self._submit(None, due=True, live=live)

    def _advance(
        self, frame: int, picture: Picture, labels: Array | None, damaged: bool, live: bool, behind: bool = False
    ) -> FlowFrame:
        damaged &= labels is None
        was_damaged = bool(self._views) and self._views[-1].damaged
        if damaged and not was_damaged:
            self._end_stretch(live)
        rgb, jumped = self._grid_rgb(picture), frame != self._next_frame
        self._tracker = self._tracker or FlowTracker(size_of(rgb), self.settings, self._ignored)
        view = self._tracker.track(frame, rgb, damaged)
        self._next_frame = frame + 1
        self._views.append(view)
        self._picture = picture
        due = jumped or (was_damaged and not damaged) or self._tracker.keyframe_is_due(behind)
        if due or labels is not None:
            self._submit(labels, due, live)
        return view

    def _submit(self, labels: Array | None, due: bool, live: bool) -> None:
        assert self._tracker and self._picture and self.size
        views, to_keyframe = self._views, self._tracker.to_keyframe
        looking = self._taught.pop(views[-1].frame, None)
        if labels is not None and live:
            looking = self._teach(views[-1], self._picture, labels)
        elif looking is None and (due or to_keyframe is None):
            looking = self._lookers.submit(self._picture)
        keyframe = self._worker.submit(self._solver.settle, views, looking, labels, self.size)
        masks = self._carriers.submit(masks_between, self._newest, views, keyframe, self.size)
        persistence = self._tracker.persistence.copy() if looking and not live and not views[-1].damaged else None
        self._jobs.append(_Job(views[-1].frame, keyframe, masks, to_keyframe, persistence))
        self._tracker.mark_keyframe(recognised=looking is not None)
        self._views, self._newest = [], keyframe

    def _settle_on(self, keyframe: Keyframe) -> None:
        known = self._guesser.keyframe if self._guesser else None
        if known is None or (known is not keyframe and known.view.frame <= keyframe.view.frame):
            self._guesser = ProvisionalPredictor(keyframe)

    def _collect(self, most_waiting: int) -> list[FrameMask]:
        final = []
        while self._teaching and self._teaching[0].done():
            self._teaching.pop(0).result()
        while self._jobs and (len(self._jobs) > most_waiting or self._jobs[0].masks.done()):
            job = self._jobs.popleft()
            keyframe, masks = job.keyframe.result(), job.masks.result()
            self._settle_on(keyframe)
            if job.persistence is not None:
                view = keyframe.view
                state = Checkpoint(
                    view.frame, keyframe.novelty, view.rgb, view.fixed, job.persistence, **vars(keyframe.belief)
                )
                masks[-1] = replace(masks[-1], checkpoint=state)
            final += masks if self.device.type == "cpu" else [replace(m, device=self.device) for m in masks]
        return final
