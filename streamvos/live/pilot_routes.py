"""The routes of the pilot's page."""

import shutil
from typing import Any

from flask import Flask, Response, render_template, request
from pydantic import BaseModel

from streamvos.core.images import encode_jpeg, size_within
from streamvos.labelling.editor_routes import add_editor
from streamvos.live.analysis import LiveAnalysis, LiveView
from streamvos.live.corrections import Corrections
from streamvos.live.session import LiveSession
from streamvos.report.overlay import overlay
from streamvos.report.wording import command_line
from streamvos.store.cover_interval import CoverEstimate, estimate_fields
from streamvos.web.pages import add_page_files, jpeg_response, json_body

_VIEW_PIXELS = 960 * 540
_JPEG_QUALITY = 80
_LONG_POLL_S = 0.5


class _TransectRequest(BaseModel):
    starting: bool


def _wait_for_view(analysis: LiveAnalysis, last_frame: int) -> LiveView | None:
    """Waits briefly for a view of a frame other than `last_frame`. None if none comes."""

    def new_view() -> LiveView | None:
        view = analysis.shown
        return view if view and view.frame.index != last_frame else None

    with analysis.changed:
        return analysis.changed.wait_for(new_view, _LONG_POLL_S)


def _curve_point(time_s: float, cover: CoverEstimate | None) -> list[float | None]:
    """Gives the time, the cover if it has a figure, and its limits if it has any."""
    return [time_s, cover.cover_pct, *cover.ci95_pct] if cover else [time_s, None]


def add_pilot_page(app: Flask, session: LiveSession, analysis: LiveAnalysis) -> None:
    """Makes the app serve the pilot's page."""
    add_page_files(app, "live")
    corrections = Corrections(analysis, session.folder)
    add_editor(app, corrections)

    @app.get("/")
    def page() -> str:
        return render_template("pilot.html", audit_command=command_line("audit", session.folder.path))

    @app.get("/state")
    def state() -> dict[str, Any]:
        with analysis.changed:
            view = analysis.shown
            curve = list(analysis.curve)
        return {
            **session.feed.state(),
            **analysis.statistics(),
            **(session.telemetry.state() if session.telemetry else {}),
            "analysis_problem": session.problem,
            **estimate_fields(view.cover if view else None),
            "delay_ms": 1000 * view.delay_s if view else None,
            "time_s": session.feed.time_s,
            "curve": [_curve_point(time_s, cover) for time_s, cover in curve],
            "transects_s": session.dive.transects_s,
            "in_transect": session.dive.in_transect,
            "free_gb": shutil.disk_usage(session.folder.path).free / 1e9,
        }

    @app.get("/view.jpg")
    def next_frame() -> Response:
        """Long-polls for a frame other than `after`. It is drawn only now, so a closed page costs nothing."""
        view = _wait_for_view(analysis, request.args.get("after", -1, int))
        if view is None:
            return Response(status=204)
        size = size_within(view.mask.size, _VIEW_PIXELS)
        rgb = view.frame.picture.rgb(size)
        if "plain" not in request.args:
            rgb = overlay(rgb, view.mask.labels(size))
        response = jpeg_response(encode_jpeg(rgb, _JPEG_QUALITY))
        response.headers["X-Frame"] = str(view.frame.index)
        return response

    @app.post("/transect")
    def mark_transect() -> dict[str, Any]:
        session.mark_transect(json_body(_TransectRequest).starting)
        return state()

    @app.post("/freeze")
    def freeze() -> dict[str, int]:
        return {"frame": corrections.freeze()}

    @app.post("/resume")
    def resume() -> dict[str, bool]:
        corrections.apply()
        return {"live": True}
