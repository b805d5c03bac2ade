"""The mask editor's routes, which the labelling page and the pilot's page share."""

import base64
import threading
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any, Literal, Protocol

from flask import Flask, Response, request
from pydantic import BaseModel, Field

from streamvos.core.classes import MaskClass, css_colour
from streamvos.core.errors import InputError
from streamvos.core.images import encode_jpeg, resize_labels, size_within
from streamvos.core.types import Size
from streamvos.formats.class_list import ClassList
from streamvos.formats.label_names import LabelKind, label_kind
from streamvos.labelling.canvas import Canvas
from streamvos.report.overlay import layer_png
from streamvos.web.pages import add_page_files, jpeg_response, json_body

if TYPE_CHECKING:
    from streamvos.models.sam import SamSegmenter

_DISPLAY_PIXELS = 1920 * 1080
_JPEG_QUALITY = 92
_Coordinate = Annotated[float, Field(ge=-1, le=2)]
"""A fraction of the picture's side. A stroke may run outside the picture."""


class EditorSession(Protocol):
    """What the editor needs from the page that it is part of."""

    @property
    def classes(self) -> tuple[MaskClass, ...]:
        """The classes that can be drawn."""
        ...

    @property
    def size(self) -> Size:
        """The size that frames are shown at, before any scaling down."""
        ...

    @property
    def sam(self) -> SamSegmenter:
        """The model that turns clicks into masks."""
        ...

    def canvas(self, frame: int, fresh: bool = False) -> Canvas:
        """Opens a frame for editing. With `fresh`, an unedited proposal may be made again."""
        ...

    def set_classes(self, classes: tuple[MaskClass, ...]) -> None:
        """Replaces the class list, or refuses with an InputError."""
        ...


class _EditRequest(BaseModel):
    action: Literal["add", "extend", "remove", "brush", "erase", "undo", "clear", "accept"]
    class_id: int = Field(default=1, ge=1)
    points: list[tuple[_Coordinate, _Coordinate]] = Field(default=[(0.0, 0.0)], min_length=1)
    """A click's one point, or a stroke's path."""
    width: float = Field(default=0.02, gt=0, le=1)
    """The brush's, as a fraction of the picture's."""


class _ClassesRequest(BaseModel):
    classes: list[dict[str, Any]]


def _apply_edit(edit: _EditRequest, canvas: Canvas, session: EditorSession) -> None:
    if edit.class_id > len(session.classes):
        raise InputError(f"There is no class {edit.class_id}.")
    match edit.action:
        case "add" | "extend" | "remove":
            x, y = (min(max(coordinate, 0), 1) for coordinate in edit.points[0])
            positive = edit.action != "remove"
            canvas.click(session.sam, (x, y, positive), edit.class_id, extend=edit.action == "extend")
        case "brush":
            canvas.stroke(edit.points, edit.width, edit.class_id)
        case "erase":
            canvas.stroke(edit.points, edit.width, class_id=0)
        case "undo":
            canvas.undo()
        case "clear":
            canvas.clear()
        case "accept":
            canvas.accept()


def _display_size(session: EditorSession) -> Size:
    return size_within(session.size, _DISPLAY_PIXELS)


def _classes_json(session: EditorSession) -> list[dict[str, Any]]:
    return [asdict(c) | {"colour": css_colour(c.id)} for c in session.classes]


def _canvas_json(frame: int, canvas: Canvas, session: EditorSession) -> dict[str, Any]:
    layer = layer_png(resize_labels(canvas.labels, _display_size(session)))
    return {
        "frame": frame,
        "layer": "data:image/png;base64," + base64.b64encode(layer).decode(),
        "saved": canvas.saved,
        "can_undo": canvas.can_undo,
        "clicks": canvas.clicks,
        "classes": _classes_json(session),
    }


def add_editor(app: Flask, session: EditorSession) -> None:
    """Adds the editor's routes under /editor, with its template and script."""
    add_page_files(app, "labelling")
    edit_lock = threading.Lock()
    embedding_lock = threading.Lock()
    last_frame_to_prepare = -1

    @app.get("/editor/<int:frame>")
    def open_frame(frame: int) -> dict[str, Any]:
        canvas = session.canvas(frame, fresh="fresh" in request.args)
        return _canvas_json(frame, canvas, session)

    @app.get("/editor/<int:frame>.jpg")
    def picture(frame: int) -> Response:
        rgb = session.canvas(frame).picture.rgb(_display_size(session))
        return jpeg_response(encode_jpeg(rgb, _JPEG_QUALITY))

    @app.post("/editor/<int:frame>/prepare")
    def prepare_for_clicks(frame: int) -> dict[str, bool]:
        """Computes SAM's image embedding, unless another frame has been asked for while this one waited."""
        nonlocal last_frame_to_prepare
        last_frame_to_prepare = frame
        with embedding_lock:
            if last_frame_to_prepare != frame:
                return {"ready": False}
            session.sam.prepare(session.canvas(frame).picture)
        return {"ready": True}

    @app.post("/editor/<int:frame>")
    def edit_frame(frame: int) -> dict[str, Any]:
        edit = json_body(_EditRequest)
        with edit_lock:
            canvas = session.canvas(frame)
            _apply_edit(edit, canvas, session)
            return _canvas_json(frame, canvas, session)

    @app.post("/editor/classes")
    def set_classes() -> dict[str, Any]:
        entries = json_body(_ClassesRequest).classes
        if any("coral" not in entry and label_kind(str(entry.get("name"))) is LabelKind.UNCLEAR for entry in entries):
            raise InputError("That name does not say whether the class is live coral. Choose which, beside it.")
        classes = ClassList.from_entries(entries, "The class list").classes
        with edit_lock:
            if len(classes) < len(session.classes):
                raise InputError("A class cannot be removed, since masks may use it. Rename it instead.")
            session.set_classes(classes)
        return {"classes": _classes_json(session)}
