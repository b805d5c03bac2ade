"""Where the segmentation stage gets each frame's mask from."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from streamvos.pipeline.inputs import RunInputs
from streamvos.store.writer import StorableMask, TimedMask
from streamvos.video.frames import Frame

if TYPE_CHECKING:
    from streamvos.segmentation.propagator import Propagator


class TimedPropagation:
    """Feeds frames to a propagator, and pairs the final masks that come out later with their frames' times."""

    def __init__(self, propagator: Propagator, inputs: RunInputs) -> None:
        self.propagator = propagator
        self.inputs = inputs
        self._times_s: dict[int, float] = {}

    def _timed(self, masks: Iterable[StorableMask]) -> list[TimedMask]:
        return [TimedMask(self._times_s.pop(mask.frame), mask) for mask in masks if mask.frame in self._times_s]

    def feed(self, frame: Frame) -> list[TimedMask]:
        """Adds a frame with any labels that it has, and returns the masks that have become final."""
        self._times_s[frame.index] = frame.time_s
        labels = self.inputs.labels(frame.index)
        return self._timed(self.propagator.feed(frame.index, frame.picture, labels, frame.damaged))

    def prime(self, frame: Frame) -> list[TimedMask]:
        """Adds a frame whose own mask is not wanted, for the motion from it to the next."""
        return self._timed(self.propagator.feed(frame.index, frame.picture, None, frame.damaged))

    def finish(self) -> list[TimedMask]:
        """Returns the remaining masks. More frames may follow."""
        return self._timed(self.propagator.finish())


class MaskSource:
    """Gets every mask from the propagator. A subclass may have some of them already."""

    propagates_every_frame = True
    """Only then do the propagator's checkpoints and the stage's time mean anything."""
    live_statistics: dict[str, int | None] | None = None

    def masks(self, frames: Iterable[Frame], propagation: TimedPropagation) -> Iterator[TimedMask]:
        """Yields each frame's final mask, in order."""
        for frame in frames:
            yield from propagation.feed(frame)
        yield from propagation.finish()


PROPAGATE_ALL = MaskSource()
