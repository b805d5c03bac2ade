"""`streamvos audit`."""

from typing import Annotated

from typer import Option

from streamvos.cli.options import (
    Host,
    MovedVideo,
    Port,
    ResultsDir,
    Token,
)
from streamvos.cli.terminal import plain_errors, serve_until_interrupted, show_outcome
from streamvos.core.limits import MAX_AUDIT_POINTS


def audit(
    folder: ResultsDir,
    points: Annotated[int, Option(min=30, max=MAX_AUDIT_POINTS, help="How many to label.")] = 300,
    video: MovedVideo = None,
    host: Host = "127.0.0.1",
    port: Port = None,
    token: Token = None,
) -> None:
    """Label random points in the browser, to correct the cover and narrow its interval."""
    from streamvos.labelling.audit_routes import add_audit_page
    from streamvos.labelling.audit_session import AuditSession
    from streamvos.pipeline import survey_run
    from streamvos.web.server import PageServer

    with plain_errors():
        survey_run.point_to_video(folder, video)
        session = AuditSession(folder, points)
        server = PageServer(host, port, token)
        add_audit_page(server.app, session)
        serve_until_interrupted(server)
        show_outcome(session.conclude(), wanted_model=False)
