"""The audit page's routes."""

from typing import Any

from flask import Flask, Response, render_template
from pydantic import BaseModel

from streamvos.labelling.audit_session import AuditSession
from streamvos.web.pages import add_page_files, jpeg_response, json_body


class _AnswerRequest(BaseModel):
    answer: str | None


def add_audit_page(app: Flask, session: AuditSession) -> None:
    """Makes the app serve the audit page."""
    add_page_files(app, "labelling")

    @app.get("/")
    def page() -> str:
        return render_template("audit.html")

    @app.get("/state")
    def state() -> dict[str, Any]:
        return session.state()

    @app.get("/points/<int:index>/<any(close, whole):view>.jpg")
    def picture(index: int, view: str) -> Response:
        return jpeg_response(session.pictures(index)[view])

    @app.post("/points/<int:index>")
    def answer(index: int) -> dict[str, bool]:
        session.answer(index, json_body(_AnswerRequest).answer)
        return {"saved": True}

    @app.post("/conclude")
    def conclude() -> dict[str, Any]:
        summary = session.conclude().summary
        return {"audit": summary["audit"], "cover_pct": summary["cover_pct"]}
