"""The mask editor's routes, which the labelling page and the live page share."""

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
from streamvos.labelling.canvas import Canvas
from streamvos.report.overlay import layer_png
from streamvos.web.server import jpeg_response, json_body

if TYPE_CHECKING:
    from streamvos.models.sam import SamSegmenter

_PICTURE_PIXELS = 1920 * 1080
Share = Annotated[float, Field(ge=-1, le=2)]


class Editable(Protocol):
    @property
    def classes(self) -> tuple[MaskClass, ...]: ...

    @property
    def size(self) -> Size:
        """The shape that frames are shown in."""
        ...

    @property
    def sam(self) -> "SamSegmenter": ...

    def canvas(self, frame: int, fresh: bool = False) -> Canvas: ...

    def set_classes(self, classes: tuple[MaskClass, ...]) -> None: ...


class _Edit(BaseModel):
    action: Literal["add", "extend", "remove", "brush", "erase", "undo", "clear", "accept"]
    class_id: int = Field(default=1, ge=1)
    places: list[tuple[Share, Share]] = Field(default=[(0.0, 0.0)], min_length=1)
    width: float = Field(default=0.02, gt=0, le=1)


class _Classes(BaseModel):
    classes: list[dict[str, Any]]


def _apply(edit: _Edit, canvas: Canvas, host: Editable) -> None:
    if edit.class_id > len(host.classes):
        raise InputError(f"There is no class {edit.class_id}.")
    x, y = (min(max(share, 0), 1) for share in edit.places[0])
    match edit.action:
        case "add" | "extend" | "remove":
            canvas.click(host.sam, (x, y, edit.action != "remove"), edit.class_id, edit.action == "extend")
        case "brush" | "erase":
            canvas.stroke(edit.places, edit.width, edit.class_id if edit.action == "brush" else 0)
        case _:
            {"undo": canvas.undo, "clear": canvas.clear, "accept": canvas.accept}[edit.action]()


def add_editor(app: Flask, host: Editable) -> None:
    editing, preparing, wanted = threading.Lock(), threading.Lock(), [-1]

    def classes() -> list[dict[str, Any]]:
        return [asdict(c) | {"colour": css_colour(c.id)} for c in host.classes]

    def state(frame: int, canvas: Canvas) -> dict[str, Any]:
        layer = layer_png(resize_labels(canvas.labels, size_within(host.size, _PICTURE_PIXELS)))
        return {
            "frame": frame,
            "layer": "data:image/png;base64," + base64.b64encode(layer).decode(),
            "saved": canvas.saved,
            "can_undo": canvas.can_undo,
            "clicks": canvas.clicks,
            "classes": classes(),
        }

    @app.get("/editor/<int:frame>")
    def show(frame: int) -> dict[str, Any]:
        return state(frame, host.canvas(frame, "fresh" in request.args))

    @app.get("/editor/<int:frame>.jpg")
    def picture(frame: int) -> Response:
        return jpeg_response(encode_jpeg(host.canvas(frame).picture.rgb(size_within(host.size, _PICTURE_PIXELS)), 92))

    @app.post("/editor/<int:frame>/prepare")
    def prepare(frame: int) -> dict[str, bool]:
        """Someone who steps through frames wants only the last of them prepared."""
        wanted[0] = frame
        with preparing:
            if ready := wanted[0] == frame:
                host.sam.prepare(host.canvas(frame).picture)
        return {"ready": ready}

    @app.post("/editor/<int:frame>")
    def edit(frame: int) -> dict[str, Any]:
        change = json_body(_Edit)
        with editing:
            _apply(change, canvas := host.canvas(frame), host)
            return state(frame, canvas)

    @app.post("/editor/classes")
    def name_classes() -> dict[str, Any]:
        named = ClassList.of(json_body(_Classes).classes, "The class list").classes
        with editing:
            if len(named) < len(host.classes):
                raise InputError("A class cannot be removed, since masks may use it. Rename it instead.")
            host.set_classes(named)
        return {"classes": classes()}
