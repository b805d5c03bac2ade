"""The labelling page's routes."""

import base64
from typing import Annotated, Any, Literal

from flask import Flask, render_template, request
from pydantic import BaseModel, Field

from streamvos.core.images import encode_jpeg, size_within
from streamvos.labelling.class_edits import ClassRemoval
from streamvos.labelling.editor_routes import add_editor, classes_json, labels_json
from streamvos.labelling.label_session import LabelSession
from streamvos.labelling.labels_folder import Colour
from streamvos.web.pages import json_body

_PREVIEW_PIXELS = 960 * 540


class _VideoRequest(BaseModel):
    video: str


class _Add(BaseModel):
    action: Literal["add"]
    name: str
    coral: bool


class _Rename(BaseModel):
    action: Literal["rename"]
    id: int
    name: str


class _SetCoral(BaseModel):
    action: Literal["set-coral"]
    id: int
    coral: bool


class _Recolour(BaseModel):
    action: Literal["recolour"]
    id: int
    colour: Colour


class _Remove(BaseModel):
    action: Literal["remove"]
    id: int
    into: int


_ClassChange = Annotated[_Add | _Rename | _SetCoral | _Recolour | _Remove, Field(discriminator="action")]


class _ClassRequest(_VideoRequest):
    classes_version: str
    change: _ClassChange


def _change_classes(change: _ClassChange, session: LabelSession) -> None:
    folder = session.folder
    match change:
        case _Add():
            folder.set_classes(folder.class_document().added(change.name, change.coral))
        case _Rename():
            folder.set_classes(folder.class_document().renamed(change.id, change.name))
        case _SetCoral():
            folder.set_classes(folder.class_document().with_coral(change.id, change.coral))
        case _Recolour():
            folder.set_colour(change.id, change.colour)
        case _Remove():
            folder.remove_class(ClassRemoval(change.id, change.into), [session.colour(c.id) for c in session.classes])


def add_label_page(app: Flask, session: LabelSession) -> None:
    """Makes the app serve the labelling page."""
    add_editor(app, session)

    @app.get("/")
    def page() -> str:
        return render_template("label.html")

    @app.get("/state")
    def state() -> dict[str, Any]:
        return session.state(request.args.get("frame", 0, int))

    @app.get("/preview/<int:frame>")
    def preview(frame: int) -> dict[str, Any]:
        """Gives a small picture and its labels, for scrubbing."""
        session.require_video(request.args["video"])
        picture = session.picture(frame)
        size = size_within(picture.size, _PREVIEW_PIXELS)
        jpeg = base64.b64encode(encode_jpeg(picture.rgb(size))).decode()
        return {"jpeg": jpeg, "labels": labels_json(session.preview_labels(frame, size))}

    @app.post("/classes")
    def change_classes() -> dict[str, Any]:
        body = json_body(_ClassRequest)
        session.require_video(body.video)
        with session.editing():
            session.require_classes(body.classes_version)
            _change_classes(body.change, session)
            return classes_json(session)

    @app.post("/propagate")
    def start_propagation() -> dict[str, Any]:
        session.require_video(json_body(_VideoRequest).video)
        session.proposals.start()
        return {}

    @app.post("/stop")
    def stop_propagation() -> dict[str, Any]:
        session.require_video(json_body(_VideoRequest).video)
        session.proposals.stop()
        return {}
