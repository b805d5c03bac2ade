"""The labelling page's routes."""

from typing import Any

from flask import Flask, Response, render_template

from streamvos.core.images import encode_jpeg, size_within
from streamvos.labelling.editor_routes import add_editor
from streamvos.labelling.label_session import LabelSession
from streamvos.report.overlay import overlay
from streamvos.web.server import jpeg_response

_PREVIEW_PIXELS = 960 * 540


def add_label_page(app: Flask, session: LabelSession) -> None:
    add_editor(app, session)

    @app.get("/")
    def page() -> str:
        return render_template("label.html")

    @app.get("/state")
    def state() -> dict[str, Any]:
        return session.state()

    @app.get("/frames/<int:frame>.jpg")
    def preview(frame: int) -> Response:
        rgb, labels = (
            session.picture(frame).rgb(size_within(session.size, _PREVIEW_PIXELS)),
            session.folder.labels(frame),
        )
        labels = session.propagated(frame) if labels is None else labels
        return jpeg_response(encode_jpeg(rgb if labels is None else overlay(rgb, labels)))

    @app.post("/propagate")
    def propagate() -> dict[str, Any]:
        session.propagate()
        return session.state()

    @app.post("/stop")
    def stop() -> dict[str, Any]:
        session.stop()
        return session.state()
