"""One frame in the editor. Its label lives on disk alone: each edit reads it, checks its version and saves it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from streamvos.core.clicks import Click, pixel_of
from streamvos.core.errors import InputError
from streamvos.core.images import Picture, size_of
from streamvos.core.types import Array
from streamvos.labelling.click_window import Box, ClickSegmenter, ClickWindow
from streamvos.labelling.history import History, LabelFile, labels_digest

_PROPOSALS_KEPT = 3


class StaleEditError(InputError):
    """An edit was made on something other than what is there now."""


@dataclass(frozen=True)
class FrameState:
    """What the editor shows of a frame."""

    labels: Array
    """uint8: the user's label or, if there is none, a proposal."""
    history: History
    version: str
    """An edit must name it."""

    @property
    def saved(self) -> bool:
        """Whether the labels are the user's."""
        return self.history.labels is not None


@dataclass(frozen=True)
class _ClickedObject:
    """What the latest clicks segmented, which further clicks can still reshape."""

    clicks: Sequence[Click]
    class_id: int
    """0 if the object was erased."""
    window: ClickWindow
    mask: Array
    labels_before: Array
    labels_after: Array


class Canvas:
    """Gives a frame's state, and holds what need not outlast the command: proposals on show, and the last clicks."""

    def __init__(self, picture: Picture, file: LabelFile, propose: Callable[[], Array]) -> None:
        self.picture = picture
        self._file = file
        self._propose = propose
        self._proposals: dict[str, Array] = {}
        """By digest, oldest first. A page may still show an earlier one when a stroke begins."""
        self._window = ClickWindow(picture)
        self._last_object: _ClickedObject | None = None

    def _remember_proposal(self) -> tuple[str, Array]:
        proposal = self._propose()
        digest = labels_digest(proposal)
        others = [item for item in self._proposals.items() if item[0] != digest]
        self._proposals = dict([*others, (digest, proposal)][-_PROPOSALS_KEPT:])
        return digest, proposal

    def state(self) -> FrameState:
        """Reads the frame's label, or else makes a proposal."""
        history = History(self._file)
        if history.labels is not None:
            return FrameState(history.labels, history, history.version)
        digest, proposal = self._remember_proposal()
        return FrameState(proposal, history, f"{history.version}/{digest}")

    def state_at(self, version: str) -> FrameState:
        """Gives the state that an edit was made on. Raises StaleEditError if the label has changed since."""
        history = History(self._file)
        label_version, _, proposal_digest = version.partition("/")
        if label_version != history.version:
            raise StaleEditError("This frame's label had changed, in another tab or program.")
        if history.labels is not None:
            return FrameState(history.labels, history, version)
        if proposal_digest not in self._proposals:
            self._remember_proposal()
        proposal = self._proposals.get(proposal_digest)
        if proposal is None:
            raise StaleEditError("The proposal for this frame had changed.")
        return FrameState(proposal, history, version)

    def window_for(self, view: Box) -> ClickWindow:
        """Chooses the part of the picture in which clicks on this view are segmented."""
        self._window = self._window.for_view(view)
        return self._window

    def _object_in(self, state: FrameState) -> _ClickedObject | None:
        """Gives the last object, unless anything else has been done to the label since."""
        last = self._last_object
        return last if last and state.saved and np.array_equal(last.labels_after, state.labels) else None

    def clicks(self, state: FrameState) -> Sequence[Click]:
        """Lists the clicks on the object that can still be reshaped."""
        last = self._object_in(state)
        return last.clicks if last else ()

    def _object_reshaped_by(self, state: FrameState, click: Click, extend: bool) -> _ClickedObject | None:
        """Gives the last object if this click is meant to reshape it, and None if it is meant for a new one."""
        last = self._object_in(state)
        x, y, positive = click
        if last is None or last.class_id == 0 or not last.window.holds(x, y):
            return None
        reshapes = extend if positive else last.mask[pixel_of(click, size_of(state.labels))]
        return last if reshapes else None

    def click(
        self, state: FrameState, segmenter: ClickSegmenter, click: Click, view: Box, class_id: int, extend: bool
    ) -> Array:
        """Gives the labels with the object under a click added, reshaped or erased.

        A positive click adds an object, or with `extend` grows the last. A negative click on the last object cuts it
        back. Anywhere else, it erases the object that is there.
        """
        x, y, positive = click
        if reshaped := self._object_reshaped_by(state, click, extend):
            clicks = [*reshaped.clicks, click]
            class_id = reshaped.class_id
            window = reshaped.window
            labels_before = reshaped.labels_before
        else:
            clicks = [(x, y, True)]  # to be erased, an object has to be found first
            class_id = class_id if positive else 0
            window = self.window_for(view)
            labels_before = state.labels
        mask = window.outline(segmenter, clicks, size_of(state.labels))
        labels = np.where(mask, np.uint8(class_id), labels_before)
        self._last_object = _ClickedObject(clicks, class_id, window, mask, labels_before, labels)
        return labels
