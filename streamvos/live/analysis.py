"""Keeps the propagator on the newest frame, stores its final masks, and holds what the pilot is shown."""

import itertools
import queue
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace

import numpy as np

from streamvos.config.run_options import RunOptions
from streamvos.core.classes import NOT_SEABED
from streamvos.core.images import Picture, size_within
from streamvos.core.types import Array
from streamvos.ecology.cover import cover_pct
from streamvos.formats.masks.user_masks import UserMasks
from streamvos.live.feed import LiveFeed, LiveFrame
from streamvos.live.given_masks import GivenMasks
from streamvos.live.memory import CoverCurve, SupportFrames
from streamvos.models.weight_files import weight_digests
from streamvos.pipeline.inputs import read_ignore_mask
from streamvos.pipeline.propagator_setup import describe_run, load_propagator
from streamvos.segmentation.frame_mask import FrameMask
from streamvos.store.cover_interval import CoverEstimate, is_fully_labelled, limits_pct
from streamvos.store.provenance import masks_provenance
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.schema import Source
from streamvos.store.writer import MaskWriter

# A frame that has waited this long, with a newer one behind it, is not shown; after twice this it is left for later.
_LATE_S = 0.08
# With this much video passed over since the newest keyframe, a mask is a guess from colours, and reads far too low.
_MAX_UNRECOGNISED_S = 2.0
_OUT_OF_DATE = (
    "The analysis is behind, so the overlay is rough and there is no cover for now. The results lose nothing."
)
_COVER_PIXELS = 160 * 90
_MAX_DELAY_MS = 10_000


@dataclass(frozen=True)
class LiveView:
    """What the pilot is shown of one frame."""

    frame: LiveFrame
    mask: FrameMask
    cover: CoverEstimate | None
    delay_s: float


class LiveAnalysis:
    """Masks a live feed. Frames that it cannot keep up with are left for the end of the dive."""

    def __init__(
        self, feed: LiveFeed, folder: ResultsFolder, options: RunOptions, masks: UserMasks, is_carried_on: bool = False
    ) -> None:
        """In a dive that is carried on, the frames of `masks` have gone by, and what was learned is read back."""
        settings = options.settings()
        self.masks = masks
        self.propagator = load_propagator(options, settings, masks, read_ignore_mask(options.ignore))
        no_masks = UserMasks(None, None)
        self.given_masks = GivenMasks(no_masks if is_carried_on else masks, options.mask_is, self.propagator)
        self.shown: LiveView | None = None
        self.changed = threading.Condition()
        self.on_shown: Callable[[LiveView], None] = lambda _: None
        self.curve = CoverCurve(folder)
        self.analysed = 0
        self.left_for_later = 0
        self.damaged = 0
        self._feed = feed
        self._folder = folder
        self._options = options
        self._support = SupportFrames(folder, self.propagator.classes)
        self._unlearned: queue.SimpleQueue[tuple[Picture, Array]] = queue.SimpleQueue()
        for example in self._support.load():
            self._unlearned.put(example)
        self._has_masks = not self._unlearned.empty()
        self._support_numbers = itertools.count(-2, -1)
        """Frame numbers that the propagator does not use."""
        used_masks = masks if self._has_masks or not is_carried_on else no_masks
        source = Source(paths=[folder.recording], sizes_bytes=[], frame_rate=None)
        provenance = masks_provenance(weight_digests(options.model), settings.segment)
        attributes = describe_run(options, settings, used_masks, self.propagator, source, provenance)
        self._attributes = attributes.updated(kind="live")
        self._delays_ms: Counter[int] = Counter()
        self._unshown_arrivals_s: list[float] = []
        self._awaiting_final: deque[tuple[int, float]] = deque()
        """The number and time of each frame that was pushed. The propagator numbers only those."""
        self._last_time_s: float | None = None
        self._passed_over: deque[tuple[float, float]] = deque()
        """The time and duration of each frame since the newest keyframe that the recogniser was too busy for."""

    @property
    def _is_out_of_date(self) -> bool:
        return sum(duration_s for _, duration_s in list(self._passed_over)) > _MAX_UNRECOGNISED_S

    @property
    def mask_problem(self) -> str:
        """What the pilot should know of the masks. Empty if nothing."""
        return " ".join(filter(None, (self.given_masks.problem, _OUT_OF_DATE if self._is_out_of_date else "")))

    def add_support(self, frame: LiveFrame, labels: Array) -> None:
        """Queues a corrected frame for the propagator to learn from. It may be called from any thread."""
        self._support.save(frame.time_s, frame.picture, labels)
        self._unlearned.put((frame.picture, labels))
        self._has_masks = True

    def _open_writer(self, first: LiveFrame) -> MaskWriter:
        size = first.picture.size
        self.propagator.size = size
        self.masks.set_video_size(size)
        read_ignore_mask(self._options.ignore, size)
        return MaskWriter(self._folder, size, self._attributes)

    def _cover(self, mask: FrameMask) -> CoverEstimate | None:
        classes = self.propagator.classes
        labels = mask.labels(size_within(mask.size, _COVER_PIXELS))
        amounts = np.bincount(labels[labels != NOT_SEABED], minlength=1 + len(classes))
        reading_pct = float(cover_pct(amounts, np.asarray(amounts.sum()), classes))
        limits = limits_pct(reading_pct, mask.doubt, is_fully_labelled(mask.labelled, mask.doubt))
        return CoverEstimate.of(reading_pct, limits, "masks" if self._has_masks else "model")

    def _show(self, frame: LiveFrame, mask: FrameMask) -> None:
        cover = None if self._is_out_of_date else self._cover(mask)
        now_s = time.perf_counter()
        # A frame that was passed over waits for the next mask that is shown.
        for arrived_s in (*self._unshown_arrivals_s, frame.arrived_s):
            self._delays_ms[min(round(1000 * (now_s - arrived_s)), _MAX_DELAY_MS)] += 1
        self._unshown_arrivals_s = []
        self.curve.add(frame.time_s, cover)
        with self.changed:
            self.shown = LiveView(frame, mask, cover, now_s - frame.arrived_s)
            self.changed.notify_all()
        self.on_shown(self.shown)

    def _store(self, writer: MaskWriter, finals: list[FrameMask]) -> None:
        for final in finals:
            number, time_s = self._awaiting_final.popleft()
            if final.damaged:
                self.damaged += 1
            writer.append(time_s, replace(final, frame=number))
            while self._passed_over and self._passed_over[0][0] < time_s:
                self._passed_over.popleft()
        if finals:  # they are saved with each shard, and so outlast a crash
            self._note_statistics(writer)

    def _note_statistics(self, writer: MaskWriter) -> None:
        writer.attributes = writer.attributes.updated(live=self.statistics() | dict(self._feed.losses))

    def _learn_corrections(self) -> None:
        while not self._unlearned.empty():
            picture, labels = self._unlearned.get()
            self.propagator.add_support([(next(self._support_numbers), picture, labels)])

    def _step(self, frame: LiveFrame, writer: MaskWriter) -> None:
        self._learn_corrections()
        waited_s = 0 if self._feed.frames.empty() else time.perf_counter() - frame.arrived_s
        labels = self.given_masks.labels(frame)
        if labels is not None:
            self._support.save(frame.time_s, frame.picture, labels)
            self._has_masks = True
        is_busy = labels is None and self.shown is not None and self.propagator.busy
        if is_busy and self._last_time_s is not None:
            self._passed_over.append((frame.time_s, frame.time_s - self._last_time_s))
        self._last_time_s = frame.time_s
        if is_busy or (labels is None and self.shown and waited_s > 2 * _LATE_S):
            self.left_for_later += 1
            mask = self.propagator.predict_provisional(frame.picture) if waited_s < _LATE_S else None
        else:
            self.analysed += 1
            self._awaiting_final.append((frame.index, frame.time_s))
            step = self.propagator.push(frame.picture, labels, wait=False, damaged=frame.damaged)
            mask = step.provisional if waited_s < _LATE_S or not self.shown else None
            self._store(writer, step.final)
        if mask:
            self._show(frame, mask)
        else:
            self._unshown_arrivals_s.append(frame.arrived_s)

    def run(self) -> None:
        """Masks frames until the feed ends, then closes the propagator."""
        with self.propagator, ExitStack() as stack:
            writer = None
            while frame := self._feed.frames.get():
                writer = writer or stack.enter_context(self._open_writer(frame))
                self._step(frame, writer)
            if writer:
                self._store(writer, self.propagator.finish())
                self._note_statistics(writer)

    def delay_ms(self, quantile: float) -> int | None:
        """Gives a quantile of the time from a frame's arrival to its provisional mask."""
        counts = dict(self._delays_ms)
        if not counts:
            return None
        return int(np.quantile(list(counts), quantile, weights=list(counts.values()), method="inverted_cdf"))

    def statistics(self) -> dict[str, int | None]:
        """Says how the analysis has kept up, under the keys that the summary and the page use."""
        return {
            "frames_analysed": self.analysed,
            "frames_left_for_later": self.left_for_later,
            "frames_damaged": self.damaged,
            "delay_ms_median": self.delay_ms(0.5),
            "delay_ms_p99": self.delay_ms(0.99),
        }
