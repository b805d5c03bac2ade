"""`streamvos live`."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from streamvos.cli.dive_outcome import show_results
from streamvos.cli.options import RUN, Host, Out, Overwrite, Port, Token, taking
from streamvos.cli.terminal import INTERRUPTED, announce, notes, plain_errors, progress_bar

if TYPE_CHECKING:
    from streamvos.live.analysis import LiveAnalysis


@contextmanager
def _two_interrupts(stop: Callable[[], None], out: Path) -> Iterator[Callable[[], None]]:
    """The first ends the dive. The second leaves at once, which is safe because a kill at any moment is.

    Gives a function that says that the dive has ended anyway.
    """

    def leave(*_: object) -> None:
        os.write(2, f"\nLeft. To finish the results, run `streamvos reconstruct` on {out}\n".encode())
        os._exit(INTERRUPTED)

    def end_dive(*_: object) -> None:
        for name in earlier:
            signal.signal(name, leave)
        stop()

    earlier = {name: signal.signal(name, end_dive) for name in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield end_dive
    finally:
        for name, handler in earlier.items():
            signal.signal(name, handler)


@taking(*RUN, preset="live")
def live(
    url: Annotated[str, Argument(help="udp://HOST:PORT, udp265://..., rtsp://..., a capture device, or a file.")],
    out: Out,
    mavlink: Annotated[
        str | None, Option(metavar="udp://HOST:PORT", help="Listen there for the vehicle's position.")
    ] = None,
    capture_size: Annotated[
        str | None, Option(metavar="WIDTHxHEIGHT", help="The picture size to ask a capture device for.")
    ] = None,
    capture_rate: Annotated[float | None, Option(metavar="FPS", help="The frame rate to ask it for.")] = None,
    overwrite: Overwrite = False,
    host: Host = "127.0.0.1",
    port: Port = None,
    token: Token = None,
    **options: Any,
) -> None:
    """Record a dive from the tether, and show the pilot its coral cover as it comes."""
    from streamvos.live.session import LiveSession
    from streamvos.web.server import PageServer

    with plain_errors(), notes(), ExitStack() as page:
        session = LiveSession(url, out, mavlink, overwrite, capture_size, capture_rate, **options)
        server = PageServer(host, port, token)

        def serve(analysis: LiveAnalysis | None) -> None:
            from streamvos.live.pilot_routes import PilotPage

            pilot_page = PilotPage(server.app, session, analysis)
            announce(page.enter_context(server), "End the dive there, or with Ctrl-C, to get the results.")
            page.callback(pilot_page.wait_until_told)

        with _two_interrupts(session.stop, out) as end_dive, session:
            typer.echo(f"Recording {session.address} to {session.folder.recording}", err=True)
            session.analyse(serve)
            end_dive()
            typer.echo("The recording is safe. Finishing the results; Ctrl-C leaves that for later.", err=True)
            with progress_bar() as progress:
                results = session.finish(progress)
    show_results(results, wanted_model=not options["no_3d"])
