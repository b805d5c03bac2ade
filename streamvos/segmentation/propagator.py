"""Video segmentation frame by frame: a provisional mask at once, and final masks a keyframe later."""

from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from streamvos.config.settings import SegmentSettings, load_settings
from streamvos.config.tuning.segmentation import SEGMENTATION
from streamvos.core.classes import UNLABELLED, MaskClass
from streamvos.core.devices import choose_device
from streamvos.core.errors import InputError
from streamvos.core.images import ArrayPicture, Picture, size_of
from streamvos.core.types import Array, Size
from streamvos.models.model import Model
from streamvos.segmentation.flow_frame import FlowFrame, motion_grid
from streamvos.segmentation.flow_tracker import FlowTracker
from streamvos.segmentation.frame_mask import Checkpoint, FrameMask, Step
from streamvos.segmentation.keyframe_policy import KeyframeKind
from streamvos.segmentation.keyframe_queue import KeyframeQueue, KeyframeRequest
from streamvos.segmentation.mask_check import MaskComparison
from streamvos.segmentation.point_adapter import PointLabels
from streamvos.segmentation.point_features import PointFeatures
from streamvos.segmentation.provisional import ProvisionalPredictor
from streamvos.segmentation.recogniser import EncodedFrame, Recogniser
from streamvos.segmentation.token_cache import TokenCache, make_encoder


class Propagator:
    """Gives every frame of one recording a mask, by recognising keyframes and propagating them with optical flow.

    Call `push` with each frame in order, then `finish`. Then `close` it, or use it in a `with` block, to end its
    threads. The final masks depend only on the frames and masks given, not on how fast they come, unless `push` is
    called with `wait=False`: which frames are keyframes then depends on the pace.
    """

    def __init__(
        self,
        model: str | Path | Model = "coral",
        preset: str | SegmentSettings = "default",
        device: str = "auto",
        classes: Sequence[MaskClass] | None = None,
        ignored: Array | None = None,
        token_cache: TokenCache | None = None,
    ) -> None:
        """`classes` are those of the masks that will be given. `ignored` marks what is never seabed, in any size."""
        self.settings = load_settings(preset).segment if isinstance(preset, str) else preset
        self.device = choose_device(device)
        self.model = model if isinstance(model, Model) else Model.load(model)
        encoder = make_encoder(self.device, self.model.card.backbone, token_cache)
        recogniser = Recogniser(self.model, encoder, self.settings, classes)
        self.classes = recogniser.label_map.classes
        self.ignored = ignored
        self.size: Size | None = None
        """Of the masks. It is the first frame's, unless it is set before."""
        self.separate_photos = False
        """Set before the first frame, this makes each one a keyframe with no flow, as `predict_photo` takes it."""
        self._label_map = recogniser.label_map
        self._queue = KeyframeQueue(recogniser, self.device)
        self._tracker: FlowTracker | None = None
        self._predictor: ProvisionalPredictor | None = None
        self._support_encodings: dict[int, Future[EncodedFrame]] = {}
        """Of labelled frames that are yet to become keyframes, so that none is encoded twice."""
        self._views: list[FlowFrame] = []
        """Since the last keyframe."""
        self._newest_picture: Picture | None = None
        self._next_frame = 0
        self._closed = False

    def push(self, frame: Array | Picture, mask: Array | None = None, wait: bool = True, damaged: bool = False) -> Step:
        """Takes the next frame, and returns its provisional mask and any final masks that are ready.

        `frame` is uint8 RGB. `mask` holds booleans or class ids, with 255 for unlabelled beside other ids.
        Without `wait`, a mask is shown and propagated as it stands while the recogniser is still learning from it, and
        keyframes are fewer while the recogniser is behind, so that the final masks depend on the pace.
        A `damaged` frame lost data on its way. It takes its mask from intact frames if they show the same seabed.
        """
        self._check_open()
        picture = _as_picture(frame)
        labels = None if mask is None else _as_labels(np.asarray(mask), self.size or picture.size)
        behind = not wait and self._queue.is_behind
        view = self._track(self._next_frame, picture, damaged and labels is None, checkpoints=False)
        if labels is not None:
            self._support_encodings[view.frame] = self._add_support_frame(view, picture, labels)
            if not wait:
                self._predictor = ProvisionalPredictor.from_labels(view, labels, self._label_map)
        self._submit_if_due(labels, behind, checkpoints=False)
        nothing_to_show = self._predictor is None
        final = self._collect(wait_for_all=nothing_to_show or (wait and labels is not None))
        return self._step(view, final)

    def feed(self, frame: int, picture: Picture, labels: Array | None, damaged: bool = False) -> list[FrameMask]:
        """Takes a frame of a file, and returns any final masks that are ready. Their keyframes have checkpoints.

        Its `labels` must have been through `add_support`. Frame numbers may jump: both sides then become keyframes.
        """
        self._check_open()
        self._track(frame, picture, damaged and labels is None, checkpoints=True)
        self._submit_if_due(labels, behind=False, checkpoints=True)
        return self._collect(wait_for_all=False)

    def finish(self) -> list[FrameMask]:
        """Makes the newest frame a keyframe, and waits for the remaining final masks. More frames may follow."""
        self._check_open()
        if self._views:
            self._submit(KeyframeKind.RECOGNISED, labels=None, checkpoints=True)
        return self._collect(wait_for_all=True)

    def add_support(self, examples: Iterable[tuple[int, Picture, Array]]) -> None:
        """Learns from labelled frames other than the current one, each given as frame number, picture and class ids."""
        self._check_open()
        for frame, picture, labels in examples:
            view = FlowFrame.untracked(frame, self._on_motion_grid(picture))
            encoding = self._add_support_frame(view, picture, labels)
            if frame >= self._next_frame:
                self._support_encodings[frame] = encoding

    def add_points(self, examples: Iterable[tuple[Picture, PointLabels]]) -> None:
        """Learns from pictures' labelled points. They correct what masks teach, so call `add_support` first."""
        self._check_open()
        for picture, points in examples:
            self._queue.add_points(self._queue.encode(picture), points)

    def features_at(self, picture: Picture, positions: Array) -> Future[PointFeatures]:
        """Starts to describe pixels of a picture, given as (n, 2) shares of its width and height."""
        self._check_open()
        return self._queue.features_at(self._queue.encode(picture), positions)

    def compare(self, picture: Picture, labels: Array) -> MaskComparison:
        """Puts labels beside the model's own prediction, without learning from them."""
        self._check_open()
        return MaskComparison.of(self._queue.encode(picture).result(), labels, self._label_map)

    def compare_support(self, frame: int, labels: Array) -> MaskComparison:
        """Puts labels beside the model's own prediction, for a support frame that is yet to be fed."""
        self._check_open()
        return MaskComparison.of(self._support_encodings[frame].result(), labels, self._label_map)

    def restore(self, checkpoint: Checkpoint) -> None:
        """Goes on from the frame after a checkpoint, as if there had been no break. Add the same support first."""
        self._check_open()
        view = replace(FlowFrame.untracked(checkpoint.frame, checkpoint.rgb), fixed=checkpoint.fixed)
        self._tracker = FlowTracker(view.grid, self.settings, self.ignored)
        self._tracker.restore(view, checkpoint.persistence)
        self._queue.restore(view, checkpoint)
        self._next_frame = checkpoint.frame + 1

    @property
    def busy(self) -> bool:
        """Whether the next `push` may have to wait for the recogniser."""
        return self._queue.is_full

    def predict_provisional(self, picture: Picture) -> FrameMask:
        """Predicts a rough mask at once, for a frame that is left out because the propagator is `busy`."""
        assert self._predictor and self.size
        view = FlowFrame.untracked(-1, self._on_motion_grid(picture))
        return self._predictor.predict_from_appearance(view, self.size)

    def close(self) -> None:
        """Cancels queued work and ends the threads. Call `finish` first for the last masks. It may be called again."""
        self._closed = True
        self._queue.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _check_open(self) -> None:
        if self._closed:
            raise RuntimeError("This Propagator has been closed. Make a new one.")

    def _on_motion_grid(self, picture: Picture) -> Array:
        """The picture's RGB on the motion grid. The first picture sets `size`."""
        if self.size is None:
            self.size = picture.size
        pixels = SEGMENTATION.photos.grid_pixels if self.separate_photos else self.settings.motion_pixels
        return picture.rgb(motion_grid(self.size, pixels))

    def _add_support_frame(self, view: FlowFrame, picture: Picture, labels: Array) -> Future[EncodedFrame]:
        encoding = self._queue.encode(picture)
        self._queue.add_support(view, encoding, labels)
        return encoding

    def _track(self, frame: int, picture: Picture, damaged: bool, checkpoints: bool) -> FlowFrame:
        """Makes `frame` the newest, after making a keyframe of the one before if the policy asks for that."""
        if self._tracker and self._tracker.keyframe_policy.is_due_before(frame, damaged):
            self._submit(KeyframeKind.RECOGNISED, labels=None, checkpoints=checkpoints)
        rgb = self._on_motion_grid(picture)
        if self._tracker is None or self.separate_photos:
            self._tracker = FlowTracker(size_of(rgb), self.settings, self.ignored)
        view = self._tracker.track(frame, rgb, damaged)
        self._views.append(view)
        self._newest_picture = picture
        self._next_frame = frame + 1
        return view

    def _submit_if_due(self, labels: Array | None, behind: bool, checkpoints: bool) -> None:
        assert self._tracker
        kind = self._tracker.keyframe_policy.decide(labelled=labels is not None, behind=behind)
        if kind is not None:
            self._submit(kind, labels, checkpoints)

    def _submit(self, kind: KeyframeKind, labels: Array | None, checkpoints: bool) -> None:
        """Queues the newest frame as a keyframe. One that was encoded as support is recognised whatever its kind."""
        assert self._tracker and self._newest_picture and self.size
        policy = self._tracker.keyframe_policy
        view = self._views[-1]
        encoding = self._support_encodings.pop(view.frame, None)
        if encoding is None and kind is KeyframeKind.RECOGNISED:
            encoding = self._queue.encode(self._newest_picture)
        recognised = encoding is not None
        resumable = checkpoints and recognised and not view.damaged
        persistence = self._tracker.fixed_regions.persistence.copy() if resumable else None
        self._queue.submit(KeyframeRequest(self._views, encoding, labels, self.size, policy.to_keyframe, persistence))
        policy.mark_keyframe(recognised)
        self._views = []

    def _collect(self, wait_for_all: bool) -> list[FrameMask]:
        """Takes the final masks from the queue, and moves the provisional predictor on to its newest keyframe."""
        final = self._queue.collect(wait_for_all)
        newest = self._queue.newest_keyframe()
        current = self._predictor.keyframe if self._predictor else None
        # A predictor made straight from labels may be ahead of the queue.
        if newest and newest is not current and (current is None or current.view.frame <= newest.view.frame):
            self._predictor = ProvisionalPredictor(newest)
        return final

    def _step(self, view: FlowFrame, final: list[FrameMask]) -> Step:
        if final and final[-1].frame == view.frame:
            return Step(final, lambda: final[-1])
        assert self._predictor and self._tracker and self.size
        # The mask may be read after later frames, so it must not depend on attributes that they change.
        predictor = self._predictor
        size = self.size
        maps = self._queue.maps_back_to(predictor.keyframe.view.frame)
        if self._views:
            maps.insert(0, self._tracker.keyframe_policy.to_keyframe)
        return Step(final, lambda: predictor.predict_from_flow(view, maps, size))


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
    has_class_ids = ((labels > 0) & (labels < UNLABELLED)).any()
    return labels if has_class_ids else (labels > 0).view(np.uint8)
