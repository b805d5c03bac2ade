"""What the mask editor needs from the page that it is part of."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from streamvos.core.classes import MaskClass, css_colour
from streamvos.core.digests import text_digest
from streamvos.core.types import Size
from streamvos.labelling.canvas import Canvas, StaleEditError
from streamvos.labelling.click_window import ClickSegmenter


class EditorSession(ABC):
    """The frames of one video, and the classes that they are labelled with."""

    pixel_aspect = 1.0
    """The width of a pixel over its height."""
    allows_not_sure = False
    """Whether a label may leave pixels UNLABELLED."""

    def __init__(self, video: str) -> None:
        self.video = video
        """Tells this video and its labels from any other that the same address may serve."""
        self._edit_lock = threading.RLock()

    @property
    @abstractmethod
    def classes(self) -> Sequence[MaskClass]:
        """The classes that can be drawn."""

    @property
    @abstractmethod
    def size(self) -> Size:
        """The size of the labels."""

    @property
    @abstractmethod
    def sam(self) -> ClickSegmenter:
        """The model that turns clicks into masks."""

    @abstractmethod
    def canvas(self, frame: int) -> Canvas:
        """Opens a frame for editing."""

    def colour(self, class_id: int) -> str:
        """Gives the colour that a class is drawn in, as #rrggbb."""
        return css_colour(class_id)

    @contextmanager
    def editing(self) -> Iterator[None]:
        """Keeps all other edits out, from when one's versions are checked until it is saved."""
        with self._edit_lock:
            yield

    def note_edit(self, frame: int) -> None:  # noqa: B027 (a session need not care)
        """Is told of each edit once it is saved."""

    @property
    def classes_version(self) -> str:
        """Changes with anything that gives a class id another meaning."""
        return text_digest(repr(tuple(self.classes)))

    def require_video(self, video: str) -> None:
        """Refuses a page that was opened on another video."""
        if video != self.video:
            raise StaleEditError("This page was opened on another video than the command has now. Reload it.")

    def require_classes(self, version: str) -> None:
        """Refuses a change that was made with other classes on show."""
        if version != self.classes_version:
            raise StaleEditError("The classes had changed, in another tab or program.")
