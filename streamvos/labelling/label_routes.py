"""The labelling page's routes."""

from typing import Any

from flask import Flask, Response, render_template

from streamvos.core.images import encode_jpeg, size_within
from streamvos.labelling.editor_routes import add_editor
from streamvos.labelling.label_session import LabelSession
from streamvos.report.overlay import overlay
from streamvos.web.pages import add_page_files, jpeg_response

_PREVIEW_PIXELS = 960 * 540


def add_label_page(app: Flask, session: LabelSession) -> None:
    """Makes the app serve the labelling page."""
    add_page_files(app, "labelling")
    add_editor(app, session)

    @app.get("/")
    def page() -> str:
        return render_template("label.html")

    @app.get("/state")
    def state() -> dict[str, Any]:
        return session.state()

    @app.get("/frames/<int:frame>.jpg")
    def preview(frame: int) -> Response:
        """Draws a small frame for scrubbing, under its saved labels or else its propagated ones."""
        rgb = session.picture(frame).rgb(size_within(session.size, _PREVIEW_PIXELS))
        labels = session.folder.labels(frame)
        if labels is None:
            labels = session.propagated_labels(frame)
        if labels is not None:
            rgb = overlay(rgb, labels)
        return jpeg_response(encode_jpeg(rgb))

    @app.post("/propagate")
    def start_propagation() -> dict[str, Any]:
        session.start_propagation()
        return session.state()

    @app.post("/stop")
    def stop_propagation() -> dict[str, Any]:
        session.stop_propagation()
        return session.state()
