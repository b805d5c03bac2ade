"""The audit page's routes. Each that changes the audit answers with its new state."""

from typing import Any

from flask import Flask, Response, render_template
from pydantic import BaseModel

from streamvos.labelling.audit_session import AuditSession
from streamvos.web.pages import add_page_files, jpeg_response, json_body


class _AnswerRequest(BaseModel):
    label: int | None
    replacing: int | None


def add_audit_page(app: Flask, session: AuditSession) -> None:
    """Makes the app serve the audit page."""
    add_page_files(app, "labelling")

    @app.get("/")
    def page() -> str:
        return render_template("audit.html")

    @app.get("/state")
    def state() -> dict[str, Any]:
        return session.state()

    @app.get("/precision")
    def precision() -> list[tuple[int, float]]:
        return session.precision()

    @app.get("/points/<point_id>.jpg")
    def picture(point_id: str) -> Response:
        return jpeg_response(session.picture(point_id))

    @app.get("/change/<int:number>.jpg")
    def change_picture(number: int) -> Response:
        return jpeg_response(session.change_picture(number))

    @app.post("/points/<point_id>")
    def answer(point_id: str) -> dict[str, Any]:
        request = json_body(_AnswerRequest)
        session.answer(point_id, request.label, request.replacing)
        return session.state()

    @app.post("/end-teaching")
    def end_teaching() -> dict[str, Any]:
        session.end_teaching()
        return session.state()

    @app.post("/go-on")
    def go_on() -> dict[str, Any]:
        session.go_on()
        return session.state()

    @app.post("/more")
    def answer_more() -> dict[str, Any]:
        session.answer_more()
        return session.state()

    @app.post("/finish")
    def finish() -> dict[str, Any]:
        result = session.finish()
        return session.state() | {"result": result}
