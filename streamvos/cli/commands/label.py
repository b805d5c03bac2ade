"""`streamvos label`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from streamvos.cli.options import (
    Classes,
    Host,
    LeftOut,
    Port,
    Recogniser,
    Token,
    Videos,
    taking,
)
from streamvos.cli.terminal import notes, plain_errors, serve_until_interrupted


@taking(LeftOut, Recogniser)
def label(
    videos: Videos,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For the masks. Default: NAME.masks beside the video.")
    ] = None,
    classes: Classes = None,
    host: Host = "127.0.0.1",
    port: Port = None,
    token: Token = None,
    **options: Any,
) -> None:
    """Draw and correct masks in the browser, with clicks and a brush."""
    from streamvos.labelling.label_routes import add_label_page
    from streamvos.labelling.label_session import LabelSession
    from streamvos.web.server import PageServer

    with plain_errors(), notes(), closing(LabelSession(videos, out, classes, **options)) as session:
        server = PageServer(host, port, token)
        add_label_page(server.app, session)
        serve_until_interrupted(server)
        count = len(session.folder.contents().stamps)
    typer.echo(f"Labelled frames in {session.folder.path}: {count}")
