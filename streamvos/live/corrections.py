"""A frame of the live view, frozen to be corrected."""

import secrets
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from streamvos.core.classes import MaskClass, remap_classes
from streamvos.core.errors import InputError
from streamvos.core.types import Array, Size
from streamvos.formats.class_list import write_class_list
from streamvos.formats.masks.mask_image import read_mask_image
from streamvos.labelling.canvas import Canvas
from streamvos.labelling.editor_session import EditorSession
from streamvos.labelling.history import History, LabelFile
from streamvos.labelling.labels_folder import save_labels
from streamvos.live.analysis import LiveAnalysis, LiveView
from streamvos.live.feed import LiveFrame
from streamvos.live.memory import memory_folder
from streamvos.store.dive_log import correction_path
from streamvos.store.results_folder import ResultsFolder

if TYPE_CHECKING:
    from streamvos.models.sam import SamSegmenter

_VIEWS_ON_SCREEN = 16
"""How many of the frames last sent to pages are held. Each open tab is a frame or two behind the newest."""


@dataclass(frozen=True)
class _FrozenFrame:
    frame: LiveFrame
    canvas: Canvas
    file: LabelFile
    version: str
    """Of its correction, when it was frozen."""


class Corrections(EditorSession):
    """The editor's session during a dive: one frozen frame at a time, which becomes a support frame if it is edited."""

    def __init__(self, analysis: LiveAnalysis, folder: ResultsFolder, require_diving: Callable[[], None]) -> None:
        """`require_diving` refuses an edit once the dive has ended."""
        super().__init__(video=secrets.token_hex())
        self._classes = analysis.masks.classes if analysis.masks else analysis.propagator.classes
        self._analysis = analysis
        self._folder = folder
        self._require_diving = require_diving
        self._on_screen: deque[LiveView] = deque(maxlen=_VIEWS_ON_SCREEN)
        self._frozen: _FrozenFrame | None = None

    @property
    def classes(self) -> tuple[MaskClass, ...]:
        """The classes that can be drawn, which do not change during a dive."""
        return self._classes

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

    def note_on_screen(self, view: LiveView) -> None:
        """Holds a view that is sent to a page, so that it can be frozen when newer frames have come."""
        self._on_screen.append(view)

    def freeze(self, frame: int) -> None:
        """Opens a frame that a page shows for editing. It starts from any earlier correction, or else its mask."""
        view = next((view for view in list(self._on_screen) if view.frame.index == frame), None)
        if view is None:
            raise InputError("That frame is no longer held. Freeze the view again when it moves.")
        self.apply()
        path = correction_path(self._folder.recording, view.frame.time_s)

        def save(labels: Array | None) -> None:
            self._require_diving()
            path.parent.mkdir(exist_ok=True)
            write_class_list(path.parent, self.classes)
            save_labels(path, labels)

        def read() -> Array | None:
            return read_mask_image(path).values if path.exists() else None

        proposal = remap_classes(view.mask.labels(), self._analysis.propagator.classes, self.classes)
        file = LabelFile(read, save, memory_folder(self._folder) / "history" / path.stem)
        canvas = Canvas(view.frame.picture, file, lambda: proposal)
        self._frozen = _FrozenFrame(view.frame, canvas, file, History(file).version)

    def canvas(self, frame: int) -> Canvas:
        """Gives the frozen frame's canvas, and refuses any other frame."""
        if self._frozen is None or self._frozen.frame.index != frame:
            raise InputError("This frame is no longer the frozen one. Freeze the view again.")
        return self._frozen.canvas

    def apply(self) -> None:
        """Releases the frozen frame. If it was edited, the masks from now on learn from it."""
        with self.editing():
            frozen = self._frozen
            self._frozen = None
            if frozen is None:
                return
            history = History(frozen.file)
        if history.labels is not None and history.version != frozen.version:
            self._analysis.add_support(frozen.frame, history.labels)
