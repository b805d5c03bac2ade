"""A frame of the live view, frozen to be corrected."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from streamvos.core.classes import MaskClass, remap_classes
from streamvos.core.errors import InputError
from streamvos.core.types import Array, Size
from streamvos.formats.class_list import write_class_list
from streamvos.labelling.canvas import Canvas
from streamvos.labelling.labels_folder import save_labels
from streamvos.live.analysis import LiveAnalysis
from streamvos.live.dive_log import correction_path
from streamvos.store.results_folder import ResultsFolder

if TYPE_CHECKING:
    from streamvos.models.sam import SamSegmenter


@dataclass(frozen=True)
class _FrozenFrame:
    index: int
    canvas: Canvas


class Corrections:
    """The editor's session during a dive: one frozen frame at a time, which becomes a support frame if it is edited."""

    def __init__(self, analysis: LiveAnalysis, folder: ResultsFolder) -> None:
        self.classes = analysis.masks.classes if analysis.masks else analysis.propagator.classes
        self._analysis = analysis
        self._folder = folder
        self._frozen: _FrozenFrame | None = None

    @property
    def size(self) -> Size:
        """The stream's size, which is known once a frame has arrived."""
        assert self._analysis.propagator.size
        return self._analysis.propagator.size

    @cached_property
    def sam(self) -> SamSegmenter:
        """The model that turns clicks into masks. It is loaded only if the pilot corrects a frame."""
        from streamvos.models.sam import SamSegmenter

        return SamSegmenter(self._analysis.propagator.device)

    def set_classes(self, classes: tuple[MaskClass, ...]) -> None:
        """Refuses to change the classes."""
        raise InputError("Classes cannot change during a dive. Give them with --model or --mask.")

    def freeze(self) -> int:
        """Opens the frame on show for editing, with its mask as the proposal. Gives its index."""
        self.apply()
        view = self._analysis.shown
        if view is None:
            raise InputError("No frame has arrived yet.")
        path = correction_path(self._folder, view.frame.time_s)

        def save(labels: Array | None) -> None:
            path.parent.mkdir(exist_ok=True)
            write_class_list(path.parent, self.classes)
            save_labels(path, labels)

        proposal = remap_classes(view.mask.labels(), self._analysis.propagator.classes, self.classes)
        self._frozen = _FrozenFrame(view.frame.index, Canvas(view.frame.picture, proposal, saved=False, save=save))
        return view.frame.index

    def canvas(self, frame: int, fresh: bool = False) -> Canvas:
        """Gives the frozen frame's canvas, and refuses any other frame."""
        if self._frozen is None or self._frozen.index != frame:
            raise InputError("This frame is no longer the frozen one. Freeze the view again.")
        return self._frozen.canvas

    def apply(self) -> None:
        """Releases the frozen frame. If it was edited, the masks from now on learn from it."""
        frozen = self._frozen
        self._frozen = None
        if frozen and frozen.canvas.saved:
            self._analysis.add_support(frozen.canvas.picture, frozen.canvas.labels)
