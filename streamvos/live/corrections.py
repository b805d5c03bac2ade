"""A frame of the live view, frozen to be corrected."""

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


class Corrections:
    def __init__(self, analysis: LiveAnalysis, folder: ResultsFolder) -> None:
        self._analysis, self._folder = analysis, folder
        self._frozen: tuple[int, Canvas] | None = None
        self.classes = analysis.masks.classes if analysis.masks else analysis.propagator.classes

    @property
    def size(self) -> Size:
        assert self._analysis.propagator.size
        return self._analysis.propagator.size

    @cached_property
    def sam(self) -> "SamSegmenter":
        from streamvos.models.sam import SamSegmenter

        return SamSegmenter(self._analysis.propagator.device)

    def set_classes(self, classes: tuple[MaskClass, ...]) -> None:
        raise InputError("Classes cannot change during a dive. Give them with --model or --mask.")

    def freeze(self) -> int:
        self.apply()
        if (shown := self._analysis.shown) is None:
            raise InputError("No frame has arrived yet.")
        path = correction_path(self._folder, shown.frame.time_s)

        def save(labels: Array | None) -> None:
            path.parent.mkdir(exist_ok=True)
            write_class_list(path.parent, self.classes)
            save_labels(path, labels)

        labels = shown.mask.labels()
        labels = remap_classes(labels, self._analysis.propagator.classes, self.classes)
        self._frozen = shown.frame.index, Canvas(shown.frame.picture, labels, False, save)
        return shown.frame.index

    def canvas(self, frame: int, fresh: bool = False) -> Canvas:
        if self._frozen is None or self._frozen[0] != frame:
            raise InputError("This frame is no longer the frozen one. Freeze the view again.")
        return self._frozen[1]

    def apply(self) -> None:
        """The masks from now on learn from the frozen frame, if it was edited."""
        frozen, self._frozen = self._frozen, None
        if frozen and frozen[1].saved:
            self._analysis.add_support(frozen[1].picture, frozen[1].labels)
