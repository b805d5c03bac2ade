"""The mask editor's routes, which the labelling page and the pilot's page share.

Every edit names its video, its frame, and the versions of the label and the classes that it was made on.
"""

import base64
import threading
import zlib
from dataclasses import asdict
from typing import Annotated, Any, Literal

import numpy as np
from flask import Flask, Response, request
from pydantic import BaseModel, Field

from streamvos.core.classes import UNLABELLED, foreground_ids
from streamvos.core.errors import InputError
from streamvos.core.images import encode_jpeg, size_of
from streamvos.core.types import Array
from streamvos.labelling.canvas import Canvas, FrameState, StaleEditError
from streamvos.labelling.click_window import WHOLE_PICTURE
from streamvos.labelling.drawing import fill_lasso, paint_stroke
from streamvos.labelling.editor_session import EditorSession
from streamvos.web.pages import add_page_files, jpeg_response, json_body

_JPEG_QUALITY = 95
_CLICK_ACTIONS = ("add", "extend", "subtract")
_Fraction = Annotated[float, Field(ge=0, le=1)]
_Coordinate = Annotated[float, Field(ge=-1, le=2)]
"""A fraction of the picture's side. A stroke may run outside the picture."""


class _ViewRequest(BaseModel):
    video: str
    view: tuple[_Fraction, _Fraction, _Fraction, _Fraction] = WHOLE_PICTURE
    """The part of the picture that is on the screen."""


class _EditRequest(_ViewRequest):
    version: str
    classes_version: str
    action: Literal["add", "extend", "subtract", "brush", "lasso", "no-coral", "keep", "remove-label", "undo", "redo"]
    value: int = Field(default=1, ge=0, le=UNLABELLED)
    """What is painted: a class id, 0 to erase, or UNLABELLED for "not sure"."""
    points: list[tuple[_Coordinate, _Coordinate]] = Field(default=[(0.0, 0.0)], min_length=1)
    """A click's one point, or a path."""
    width_px: int = Field(default=1, ge=1)


def _check_value(value: int, session: EditorSession) -> None:
    if value > len(session.classes) and not (value == UNLABELLED and session.allows_not_sure):
        raise InputError(f"There is no class {value}.")


def _edited_labels(edit: _EditRequest, state: FrameState, canvas: Canvas, session: EditorSession) -> Array | None:
    match edit.action:
        case "brush":
            return paint_stroke(state.labels, edit.points, min(edit.width_px, max(session.size)), edit.value)
        case "lasso":
            return fill_lasso(state.labels, edit.points, edit.value)
        case "no-coral":
            may_be_coral = np.isin(state.labels, [*foreground_ids(session.classes), UNLABELLED])
            return np.where(may_be_coral, np.uint8(0), state.labels)
        case "keep":
            return state.labels
        case "remove-label":
            return None
    x, y = (min(max(coordinate, 0), 1) for coordinate in edit.points[0])
    click = (x, y, edit.action != "subtract")
    return canvas.click(state, session.sam, click, edit.view, edit.value, extend=edit.action == "extend")


def _apply_edit(edit: _EditRequest, canvas: Canvas, session: EditorSession) -> None:
    with session.editing():
        session.require_classes(edit.classes_version)
        _check_value(edit.value, session)
        state = canvas.state_at(edit.version)
        match edit.action:
            case "undo":
                state.history.undo()
            case "redo":
                state.history.redo()
            case _:
                state.history.commit(_edited_labels(edit, state, canvas, session))


def labels_json(labels: Array) -> dict[str, Any]:
    """Packs labels for a page, which draws them itself at any zoom."""
    deflated = zlib.compress(np.ascontiguousarray(labels), level=1)
    return {"size": size_of(labels), "deflated": base64.b64encode(deflated).decode()}


def classes_json(session: EditorSession) -> dict[str, Any]:
    """Describes the classes, with their colours and their version."""
    version = session.classes_version  # read first, so that it is never newer than the list
    return {"version": version, "list": [asdict(c) | {"colour": session.colour(c.id)} for c in session.classes]}


def _frame_json(canvas: Canvas, session: EditorSession) -> dict[str, Any]:
    state = canvas.state()
    return {
        "version": state.version,
        "labels": labels_json(state.labels),
        "saved": state.saved,
        "can_undo": state.history.can_undo,
        "can_redo": state.history.can_redo,
        "clicks": canvas.clicks(state),
        "classes": classes_json(session),
    }


def add_editor(app: Flask, session: EditorSession) -> None:
    """Adds the editor's routes under /editor, with its template and scripts."""
    add_page_files(app, "labelling")
    embedding_lock = threading.Lock()
    last_to_prepare: _ViewRequest | None = None

    def canvas_of(video: str, frame: int) -> Canvas:
        session.require_video(video)
        return session.canvas(frame)

    @app.errorhandler(StaleEditError)
    def refuse(error: StaleEditError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 409

    @app.get("/editor")
    def describe() -> dict[str, Any]:
        shape = {"size": session.size, "pixel_aspect": session.pixel_aspect}
        return {"video": session.video, **shape, "classes": classes_json(session)}

    @app.get("/editor/<int:frame>")
    def open_frame(frame: int) -> dict[str, Any]:
        return _frame_json(canvas_of(request.args["video"], frame), session)

    @app.get("/editor/<int:frame>.jpg")
    def picture(frame: int) -> Response:
        return jpeg_response(encode_jpeg(canvas_of(request.args["video"], frame).picture.rgb(), _JPEG_QUALITY))

    @app.post("/editor/<int:frame>/prepare")
    def prepare_for_clicks(frame: int) -> dict[str, bool]:
        """Computes SAM's image embedding, unless another view has been asked for while this one waited."""
        nonlocal last_to_prepare
        wanted = last_to_prepare = json_body(_ViewRequest)
        with embedding_lock:
            if last_to_prepare is not wanted:
                return {"ready": False}
            session.sam.prepare(canvas_of(wanted.video, frame).window_for(wanted.view).picture)
        return {"ready": True}

    @app.post("/editor/<int:frame>")
    def edit_frame(frame: int) -> dict[str, Any]:
        edit = json_body(_EditRequest)
        canvas = canvas_of(edit.video, frame)
        if edit.action in _CLICK_ACTIONS:  # it takes seconds, for which other edits should not be kept out
            session.sam.prepare(canvas.window_for(edit.view).picture)
        _apply_edit(edit, canvas, session)
        session.note_edit(frame)
        return _frame_json(canvas, session)
