"""Keeps the engine on the newest frame, stores its final masks, and holds what the pilot is shown."""

import queue
import threading
import time
from collections import Counter, deque
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from streamvos.config.run_options import RunOptions
from streamvos.core.classes import NOT_SEABED, coral_ids
from streamvos.core.images import Picture, size_within
from streamvos.core.types import Array
from streamvos.formats.masks.user_masks import UserMasks
from streamvos.live.feed import LiveFeed, LiveFrame
from streamvos.pipeline.inputs import read_ignored
from streamvos.pipeline.propagator_setup import describe_run, load_propagator
from streamvos.segmentation.frame_mask import FrameMask
from streamvos.store.results_folder import ResultsFolder
from streamvos.store.schema import Source
from streamvos.store.writer import MaskWriter

if TYPE_CHECKING:
    from collections.abc import Callable

# A frame that has waited this long, with a newer one behind it, is not shown; after twice this it is left for later.
_LATE_S = 0.08
_CURVE_STEP_S, _CURVE_POINTS = 0.4, 750
_COVER_PIXELS = 160 * 90


@dataclass(frozen=True)
class LiveView:
    frame: LiveFrame
    mask: FrameMask
    cover_pct: float | None
    delay_s: float


class LiveAnalysis:
    def __init__(self, feed: LiveFeed, folder: ResultsFolder, options: RunOptions, masks: UserMasks) -> None:
        self._feed, self._folder, self._options, self.masks = feed, folder, options, masks
        self._settings = options.settings()
        self.propagator = load_propagator(options, self._settings, masks, read_ignored(options.ignore))
        self.shown: LiveView | None = None
        self.changed = threading.Condition()
        self.on_shown: Callable[[LiveView], None] = lambda _: None
        self.curve: deque[tuple[float, float | None]] = deque(maxlen=_CURVE_POINTS)
        self.analysed = self.left_for_later = self.damaged = 0
        self._delays_ms: Counter[int] = Counter()
        self._unshown: list[float] = []
        self._pushed: deque[tuple[int, float]] = deque()
        self._lessons: queue.SimpleQueue[tuple[Picture, Array]] = queue.SimpleQueue()

    def add_support(self, picture: Picture, labels: Array) -> None:
        """From any thread."""
        self._lessons.put((picture, labels))

    def _writer(self, first: LiveFrame) -> MaskWriter:
        size = first.picture.size
        self.masks.fit(size)
        read_ignored(self._options.ignore, size)
        source = Source(paths=[self._folder.recording], relative_paths=[], sizes_bytes=[], frame_rate=None)
        writer = MaskWriter(
            self._folder, size, describe_run(self._options, self._settings, self.masks, self.propagator, source)
        )
        writer.completes = False
        return writer

    def _show(self, frame: LiveFrame, mask: FrameMask) -> None:
        labels, coral = mask.labels(size_within(mask.size, _COVER_PIXELS)), coral_ids(self.propagator.classes)
        seabed, now = np.count_nonzero(labels != NOT_SEABED), time.perf_counter()
        cover_pct = 100 * int(np.isin(labels, coral).sum()) / int(seabed) if seabed and coral else None
        # A frame that was passed over waits for the next mask that is shown.
        self._delays_ms.update(
            min(round(1000 * (now - arrived)), 10_000) for arrived in (*self._unshown, frame.arrived)
        )
        self._unshown = []
        with self.changed:
            if not self.curve or frame.time_s >= self.curve[-1][0] + _CURVE_STEP_S:
                self.curve.append((frame.time_s, cover_pct))
            self.shown = LiveView(frame, mask, cover_pct, now - frame.arrived)
            self.changed.notify_all()
        self.on_shown(self.shown)

    def _store(self, writer: MaskWriter, finals: list[FrameMask]) -> None:
        for final in finals:
            number, time_s = self._pushed.popleft()
            self.damaged += final.damaged
            writer.append(time_s, replace(final, frame=number))

    def _step(self, frame: LiveFrame, writer: MaskWriter) -> None:
        while not self._lessons.empty():
            self.propagator.add_support([(-1 - self.analysed - self._lessons.qsize(), *self._lessons.get())])
        waited_s = 0 if self._feed.frames.empty() else time.perf_counter() - frame.arrived
        labels, mask = self.masks.get(frame.index), None
        if labels is None and self.shown and (self.propagator.busy or waited_s > 2 * _LATE_S):
            self.left_for_later += 1
            mask = self.propagator.predict_provisional(frame.picture) if waited_s < _LATE_S else None
        else:
            self.analysed += 1
            self._pushed.append((frame.index, frame.time_s))
            step = self.propagator.push(frame.picture, labels, wait=False, damaged=frame.damaged)
            mask = step.provisional if waited_s < _LATE_S or not self.shown else None
            self._store(writer, step.final)
        if mask:
            self._show(frame, mask)
        else:
            self._unshown.append(frame.arrived)

    def run(self) -> None:
        """Until the feed ends."""
        with ExitStack() as stack:
            writer = None
            while frame := self._feed.frames.get():
                writer = writer or stack.enter_context(self._writer(frame))
                self._step(frame, writer)
            if writer:
                self._store(writer, self.propagator.finish())
                writer.attributes.live = self.statistics() | {"lost_packets": self._feed.lost_packets}

    def delay_ms(self, share: float) -> int | None:
        """From a frame's arrival to its provisional mask, at this quantile."""
        delays = dict(self._delays_ms)
        return (
            int(np.quantile(list(delays), share, weights=list(delays.values()), method="inverted_cdf"))
            if delays
            else None
        )

    def statistics(self) -> dict[str, Any]:
        return {
            "frames_analysed": self.analysed,
            "frames_left_for_later": self.left_for_later,
            "frames_damaged": self.damaged,
            "delay_ms_median": self.delay_ms(0.5),
            "delay_ms_p99": self.delay_ms(0.99),
        }
