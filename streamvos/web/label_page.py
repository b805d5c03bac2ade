"""The labelling page's routes."""

from typing import Any

from flask import Flask, Response, render_template

from recon.pictures import size_within
from streamvos.label.session import LabelSession
from streamvos.report.overlay import as_jpeg, overlay
from streamvos.web.editor import add_editor
from streamvos.web.server import jpeg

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
        return jpeg(as_jpeg(rgb if labels is None else overlay(rgb, labels)))

    @app.post("/propagate")
    def propagate() -> dict[str, Any]:
        session.propagate()
        return session.state()

    @app.post("/stop")
    def stop() -> dict[str, Any]:
        session.stop()
        return session.state()
