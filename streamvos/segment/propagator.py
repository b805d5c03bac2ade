"""The engine: one frame in at a time, a provisional mask at once, and final masks a keyframe later."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from threading import Barrier

import numpy as np
import torch

from recon.flow import chain, identity_map
from recon.pictures import Array, ArrayPicture, Picture, Size, size_for, size_of
from streamvos.classes import UNKNOWN
from streamvos.errors import InputError
from streamvos.segment.belief import carry
from streamvos.segment.encoder import Encoder, choose_device
from streamvos.segment.keyframes import Keyframe, KeyframeSolver, frame_mask, in_between
from streamvos.segment.model import Model
from streamvos.segment.motion import MotionTracker, View, still_view
from streamvos.segment.recogniser import Look, Recogniser
from streamvos.segment.records import FrameMask, Step
from streamvos.settings import SegmentSettings, load_settings

_MOST_WAITING = 4
"""Keyframes that may wait for the recogniser before `push` waits too. This bounds the memory."""


@dataclass
class _Job:
    result: Future[tuple[Keyframe, list[FrameMask]]]
    to_previous: Array | None
    """Map from its keyframe to the one before."""


def _torch_workers(count: int, threads_each: int) -> ThreadPoolExecutor:
    """torch keeps a thread count for each thread, but setting one also sets the default, which is put back."""
    default, started, pool = torch.get_num_threads(), Barrier(count), ThreadPoolExecutor(count)

    def start(_: int) -> None:
        torch.get_num_threads()  # its first use in a thread applies the default
        torch.set_num_threads(threads_each)
        started.wait()

    list(pool.map(start, range(count)))
    torch.set_num_threads(default)
    return pool


def _as_picture(frame: Array | Picture) -> Picture:
    if not isinstance(frame, np.ndarray):
        return frame
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3:
        raise InputError(f"A frame of {frame.dtype} {frame.shape} was given. Pass uint8 RGB, height x width x 3.")
    return ArrayPicture(frame.copy())  # camera drivers reuse their buffers


def _as_labels(mask: Array, size: Size) -> Array:
    if mask.shape != size[::-1] or mask.dtype.kind not in "biu" or not 0 <= mask.min() <= mask.max() <= UNKNOWN:
        raise InputError(
            f"A mask of {mask.dtype} {mask.shape} was given. Pass booleans or class ids, of shape {size[::-1]}."
        )
    labels = mask.astype(np.uint8)
    # As in a file, a mask of only 0 and 255 is a plain black and white one.
    return labels if ((labels > 0) & (labels < UNKNOWN)).any() else (labels > 0).view(np.uint8)


class Propagator:
    """Gives every frame of one recording a mask.

    Call `push` with each frame in order, then `finish`. The final masks depend only on the frames and masks given,
    not on how fast they come. Masks have the size of the first frame.
    """

    def __init__(
        self, model: str | Path | Model = "coral", preset: str | SegmentSettings = "default", device: str = "auto"
    ) -> None:
        self.settings = load_settings(preset).segment if isinstance(preset, str) else preset
        self.device = choose_device(device)
        self.model = model if isinstance(model, Model) else Model.load(model)
        self._recogniser = Recogniser(self.model, Encoder(self.device), self.settings)
        self._solver = KeyframeSolver(self._recogniser)
        # Two keyframes at once, each on half of the cores, beat one on all: no core waits for another that is busy
        # decoding or storing.
        lookers = 2 if self.device.type == "cpu" else 1
        self._lookers = _torch_workers(lookers, max(1, torch.get_num_threads() // lookers))
        self._worker = _torch_workers(1, max(1, torch.get_num_threads() // 4))
        self._taught: dict[int, Future[Look]] = {}
        self._teaching: list[Future[None]] = []
        self._size: Size | None = None
        self._tracker: MotionTracker | None = None
        self._next_frame = 0
        self._views: list[View] = []
        """Since the last keyframe."""
        self._picture: Picture | None = None
        self._jobs: deque[_Job] = deque()
        self._settled: Keyframe | None = None

    def _grid_rgb(self, picture: Picture) -> Array:
        self._size = self._size or picture.size
        return picture.rgb(size_for(self._size, self.settings.motion_pixels, 8))

    def teach(self, examples: Iterable[tuple[int, Picture, Array]]) -> None:
        """Learns from labelled frames, given as frame number, picture and class ids, before they come up."""
        for frame, picture, labels in examples:
            self._taught[frame] = self._teach(still_view(frame, self._grid_rgb(picture)), picture, labels)

    def _teach(self, view: View, picture: Picture, labels: Array) -> Future[Look]:
        looking = self._lookers.submit(self._recogniser.look, picture)
        self._teaching.append(self._worker.submit(self._solver.teach, view, looking, labels))
        return looking

    def push(self, frame: Array | Picture, mask: Array | None = None) -> Step:
        """`frame` is uint8 RGB. `mask` holds booleans or class ids, with 255 for unlabelled beside other ids."""
        picture = _as_picture(frame)
        labels = None if mask is None else _as_labels(np.asarray(mask), self._size or picture.size)
        view = self._advance(picture, labels, teach=True)
        # A labelled frame must show its labels, and there is nothing to show before the first keyframe.
        final = self._collect(0 if labels is not None or self._settled is None else _MOST_WAITING)
        if final and final[-1].frame == view.frame:
            return Step(final, lambda: final[-1])
        maps = [self._tracker.to_keyframe] if self._tracker and self._views else []
        maps += [job.to_previous for job in reversed(self._jobs)]
        settled, size = self._settled, self._size
        assert settled and size
        return Step(final, lambda: _provisional(view, maps, settled, size))

    def feed(self, picture: Picture, labels: Array | None) -> list[FrameMask]:
        """As `push`, for a file: its labels have been through `teach` already, and only final masks are wanted."""
        self._advance(picture, labels, teach=False)
        return self._collect(_MOST_WAITING)

    def _advance(self, picture: Picture, labels: Array | None, teach: bool) -> View:
        rgb = self._grid_rgb(picture)
        self._tracker = self._tracker or MotionTracker(size_of(rgb), self.settings)
        view = self._tracker.look(self._next_frame, rgb)
        self._next_frame += 1
        self._views.append(view)
        self._picture = picture
        due = self._tracker.keyframe_is_due()
        if due or labels is not None:
            self._submit(labels, due, teach)
        return view

    def finish(self) -> list[FrameMask]:
        """The remaining final masks."""
        if self._views:
            self._submit(None, due=True, teach=False)
        return self._collect(0)

    def _submit(self, labels: Array | None, due: bool, teach: bool) -> None:
        assert self._tracker and self._picture and self._size
        view, to_keyframe = self._views[-1], self._tracker.to_keyframe
        looking = self._taught.pop(view.frame, None)
        if labels is not None and teach:
            looking = self._teach(view, self._picture, labels)
        elif looking is None and (due or to_keyframe is None):
            looking = self._lookers.submit(self._recogniser.look, self._picture)
        result = self._worker.submit(self._solver.solve, self._views, looking, self._size, labels)
        self._jobs.append(_Job(result, to_keyframe))
        self._tracker.mark_keyframe(recognised=looking is not None)
        self._views = []

    def _collect(self, most_waiting: int) -> list[FrameMask]:
        final = []
        while self._teaching and self._teaching[0].done():
            self._teaching.pop(0).result()
        while self._jobs and (len(self._jobs) > most_waiting or self._jobs[0].result.done()):
            self._settled, masks = self._jobs.popleft().result.result()
            final += masks
        return final


def _provisional(view: View, maps: list[Array | None], settled: Keyframe, size: Size) -> FrameMask:
    to_settled = identity_map(size_of(view.rgb))
    for step in maps:
        # After a cut nothing matches the keyframe, so all is hidden until the recogniser has looked again.
        to_settled = to_settled if step is None else chain(to_settled, step)
    belief = in_between([(carry(settled.belief, settled.view, view, to_settled), 1.0)])
    return frame_mask(view, belief, size, settled.novelty)
