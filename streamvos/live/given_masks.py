"""The masks that were given for a dive, each checked against the model as `run` checks it, when its frame comes."""

import logging
from typing import TYPE_CHECKING

from streamvos.config.mask_meaning import MaskMeaning
from streamvos.core.types import Array
from streamvos.formats.masks.mask_set import source_path
from streamvos.formats.masks.user_masks import UserMasks, as_partial
from streamvos.pipeline.contradicted_masks import (
    Disagreement,
    can_contradict,
    describe_overruled,
    find_disagreement,
    labels_as_drawn,
)
from streamvos.pipeline.dive_inputs import is_drawn_in_editor
from streamvos.video.frames import Frame

if TYPE_CHECKING:
    from streamvos.segmentation.propagator import Propagator

log = logging.getLogger("streamvos")


class GivenMasks:
    """Hands out the user's labels by frame, until one contradicts the model and nobody said what it means."""

    def __init__(self, masks: UserMasks, mask_is: MaskMeaning | None, propagator: Propagator) -> None:
        self.problem = ""
        """What the pilot should know of a mask that contradicts the model."""
        self._is_refused = False
        self._masks = masks
        self._mask_is = mask_is
        self._propagator = propagator

    def labels(self, frame: Frame) -> Array | None:
        """Gives the frame's labels, if it has any that are to be learned from."""
        if self._is_refused or frame.index not in self._masks:
            return None
        source = self._masks.sources[frame.index]
        labels = labels_as_drawn(self._masks[frame.index], self._propagator.ignored)
        if is_drawn_in_editor(source):
            return labels
        if can_contradict(self._propagator):
            comparison = self._propagator.compare(frame.picture, labels)
            if disagreement := find_disagreement(source_path(source), frame.index, comparison):
                self._note(disagreement)
        if self._is_refused:
            return None
        return as_partial(labels) if self._mask_is == "partial" else labels

    def _note(self, disagreement: Disagreement) -> None:
        if self._mask_is:
            problems = describe_overruled([disagreement], self._mask_is)
        else:
            self._is_refused = True
            problems = [f"{disagreement.file.name} contradicts the model, so it is not used. {disagreement.cause}."]
        for problem in problems:
            self.problem = problem
            log.warning("%s", problem)
