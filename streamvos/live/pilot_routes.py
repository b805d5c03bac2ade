"""The routes of the pilot's page."""

import math
import shutil
import time
from dataclasses import asdict
from typing import Any

from flask import Flask, Response, render_template, request
from pydantic import BaseModel, Field

from streamvos.core.images import encode_jpeg, size_within
from streamvos.labelling.editor_routes import add_editor
from streamvos.live.analysis import LiveAnalysis, LiveView
from streamvos.live.corrections import Corrections
from streamvos.live.session import LiveSession
from streamvos.report.overlay import overlay
from streamvos.report.wording import command_line
from streamvos.store.cover_interval import estimate_fields
from streamvos.web.pages import add_page_files, jpeg_response, json_body

_VIEW_PIXELS = 960 * 540
_JPEG_QUALITY = 80
_LONG_POLL_S = 0.5
_MAX_NAME_LENGTH = 80
_FAREWELL_WAIT_S = 2.0
"""A page in a hidden tab asks for the state about once a second."""
_PAGE_GONE_S = 10.0


class _TransectRequest(BaseModel):
    starting: bool


class _TakeBackRequest(BaseModel):
    mark_s: float


class _NameRequest(BaseModel):
    start_s: float
    name: str = Field(max_length=_MAX_NAME_LENGTH)


class _FreezeRequest(BaseModel):
    frame: int


def _wait_for_view(analysis: LiveAnalysis, last_frame: int) -> LiveView | None:
    """Waits briefly for a view of a frame other than `last_frame`. None if none comes."""

    def new_view() -> LiveView | None:
        view = analysis.shown
        return view if view and view.frame.index != last_frame else None

    with analysis.changed:
        return analysis.changed.wait_for(new_view, _LONG_POLL_S)


def _analysis_state(analysis: LiveAnalysis) -> dict[str, Any]:
    view = analysis.shown
    return {
        **analysis.statistics(),
        **estimate_fields(view.cover if view else None),
        "mask_problem": analysis.mask_problem,
        "delay_ms": 1000 * view.delay_s if view else None,
        "curve": analysis.curve.points(),
    }


def _dive_state(session: LiveSession) -> dict[str, Any]:
    """Gives the clock, the transects and the telemetry, whose distance is that of the last transect."""
    now_s = session.feed.now_s
    transects = list(session.dive.transects)
    start_s = transects[-1].start_s if transects else 0.0
    end_s = transects[-1].end_s if transects else None
    telemetry = session.telemetry
    return {
        **(telemetry.state(now_s - start_s, 0.0 if end_s is None else now_s - end_s) if telemetry else {}),
        "time_s": now_s,
        "transects": [transect.model_dump() | {"is_slip": transect.is_slip} for transect in transects],
        "in_transect": bool(transects) and end_s is None,
    }


def _add_video_routes(app: Flask, session: LiveSession, analysis: LiveAnalysis) -> None:
    corrections = Corrections(analysis, session.folder, session.require_diving)
    add_editor(app, corrections)

    @app.get("/view.jpg")
    def next_frame() -> Response:
        """Long-polls for a frame other than `after`. It is drawn only now, so a closed page costs nothing."""
        view = _wait_for_view(analysis, request.args.get("after", -1, int))
        if view is None:
            return Response(status=204)
        corrections.note_on_screen(view)
        size = size_within(view.mask.size, _VIEW_PIXELS)
        rgb = view.frame.picture.rgb(size)
        if "plain" not in request.args:
            rgb = overlay(rgb, view.mask.labels(size))
        response = jpeg_response(encode_jpeg(rgb, _JPEG_QUALITY))
        response.headers["X-Frame"] = str(view.frame.index)
        return response

    @app.post("/freeze")
    def freeze() -> dict[str, int]:
        frame = json_body(_FreezeRequest).frame
        corrections.freeze(frame)
        return {"frame": frame}

    @app.post("/resume")
    def resume() -> dict[str, bool]:
        corrections.apply()
        return {"live": True}


class PilotPage:
    """Serves the pilot's page from an app. Without an analysis it has no video, but still marks and ends the dive."""

    def __init__(self, app: Flask, session: LiveSession, analysis: LiveAnalysis | None) -> None:
        self._session = session
        self._analysis = analysis
        self._last_asked_s = -math.inf
        add_page_files(app, "live")
        if analysis:
            _add_video_routes(app, session, analysis)
        else:
            add_page_files(app, "labelling")
        app.get("/")(self._page)
        app.get("/state")(self._state)
        app.post("/transect")(self._mark_transect)
        app.post("/take-back")(self._take_back)
        app.post("/name")(self._name_transect)
        app.post("/end-dive")(self._end_dive)

    def wait_until_told(self) -> None:
        """Gives any open pages a moment to learn how the dive came out, before the server goes."""
        if time.monotonic() < self._last_asked_s + _PAGE_GONE_S:
            time.sleep(_FAREWELL_WAIT_S)

    def _page(self) -> str:
        path = self._session.folder.path.absolute()
        return render_template(
            "pilot.html",
            report=self._session.folder.report.absolute(),
            audit_command=command_line("audit", path),
            finish_command=command_line("reconstruct", path),
            max_name_length=_MAX_NAME_LENGTH,
        )

    def _state(self) -> dict[str, Any]:
        session = self._session
        ending = session.ending
        self._last_asked_s = time.monotonic()
        if ending:
            return {"ending": asdict(ending)}
        return {
            **session.feed.state(),
            **_dive_state(session),
            **(_analysis_state(self._analysis) if self._analysis else {"curve": []}),
            "analysis_problem": session.problem,
            "free_gb": shutil.disk_usage(session.folder.path).free / 1e9,
        }

    def _mark_transect(self) -> dict[str, Any]:
        self._session.mark_transect(json_body(_TransectRequest).starting)
        return self._state()

    def _take_back(self) -> dict[str, Any]:
        mark_s = json_body(_TakeBackRequest).mark_s
        with self._session.marking() as dive:
            dive.take_back(mark_s)
        return self._state()

    def _name_transect(self) -> dict[str, Any]:
        named = json_body(_NameRequest)
        with self._session.marking() as dive:
            dive.rename(named.start_s, named.name)
        return self._state()

    def _end_dive(self) -> dict[str, Any]:
        self._session.stop()
        return self._state()
