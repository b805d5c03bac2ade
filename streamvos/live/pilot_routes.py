"""The pilot's page's routes."""

import shutil
from typing import Any

from flask import Flask, Response, render_template, request
from pydantic import BaseModel

from streamvos.core.images import encode_jpeg, size_within
from streamvos.labelling.editor_routes import add_editor
from streamvos.live.analysis import LiveAnalysis
from streamvos.live.corrections import Corrections
from streamvos.live.session import LiveSession
from streamvos.report.overlay import overlay
from streamvos.web.server import jpeg_response, json_body

_VIEW_PIXELS = 960 * 540


class _Mark(BaseModel):
    starting: bool


def add_live_page(app: Flask, session: LiveSession, analysis: LiveAnalysis) -> None:
    corrections = Corrections(analysis, session.folder)
    add_editor(app, corrections)

    @app.get("/")
    def page() -> str:
        return render_template("live.html")

    @app.get("/state")
    def state() -> dict[str, Any]:
        with analysis.changed:
            shown, curve = analysis.shown, list(analysis.curve)
        return {
            **session.feed.state(),
            **analysis.statistics(),
            **(session.telemetry.state() if session.telemetry else {}),
            "analysis_problem": session.problem,
            "cover_pct": shown and shown.cover_pct,
            "delay_ms": shown and 1000 * shown.delay_s,
            "time_s": session.feed.time_s,
            "curve": curve,
            "transects_s": session.dive.transects_s,
            "in_transect": session.dive.in_transect,
            "free_gb": shutil.disk_usage(session.folder.path).free / 1e9,
        }

    @app.get("/view.jpg")
    def view() -> Response:
        """Waits for a frame other than `after`. It is drawn only now, so a page that is not open costs nothing."""
        after = request.args.get("after", -1, int)
        with analysis.changed:
            shown = analysis.changed.wait_for(lambda: (s := analysis.shown) and s.frame.index != after and s, 0.5)
        if not shown:
            return Response(status=204)
        size = size_within(shown.mask.size, _VIEW_PIXELS)
        rgb = shown.frame.picture.rgb(size)
        response = jpeg_response(
            encode_jpeg(rgb if "plain" in request.args else overlay(rgb, shown.mask.labels(size)), 80)
        )
        response.headers["X-Frame"] = str(shown.frame.index)
        return response

    @app.post("/transect")
    def transect() -> dict[str, Any]:
        session.mark_transect(json_body(_Mark).starting)
        return state()

    @app.post("/freeze")
    def freeze() -> dict[str, int]:
        return {"frame": corrections.freeze()}

    @app.post("/resume")
    def resume() -> dict[str, bool]:
        corrections.apply()
        return {"live": True}
