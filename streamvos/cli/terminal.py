"""What the commands show: progress, outcomes and errors."""

import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from streamvos.core.errors import EXPECTED_ERRORS, NotReplacedError, describe_error

if TYPE_CHECKING:
    from streamvos.core.progress import Progress
    from streamvos.ecology.summary import Summary
    from streamvos.store.results import Results
    from streamvos.web.server import PageServer

BAD_INPUT, PARTLY_DONE, INTERRUPTED = 2, 3, 130
_MAX_STAGES = 7


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)  # looked up each time, since the progress bar redirects it


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turns expected errors and Ctrl-C into one line and an exit code. Any other error keeps its traceback."""
    try:
        yield
    except EXPECTED_ERRORS as error:
        typer.echo(f"Error: {describe_error(error)}", err=True)
        raise typer.Exit(PARTLY_DONE if isinstance(error, NotReplacedError) else BAD_INPUT) from None
    except KeyboardInterrupt:
        typer.echo("Interrupted. What was stored so far is kept, and the same command goes on from there.", err=True)
        raise typer.Exit(INTERRUPTED) from None


@contextmanager
def notes() -> Iterator[None]:
    """Prints the product's log messages to standard error."""
    log = logging.getLogger("streamvos")
    log.setLevel(logging.INFO)
    earlier = log.handlers
    log.handlers = [_Notes()]
    try:
        yield
    finally:
        log.handlers = earlier


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Gives a progress callback that draws a bar for each of the last few stages."""
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TextColumn("{task.fields[rate]}"))
    bar = Progress(*columns, TimeRemainingColumn(elapsed_when_finished=True), console=console, refresh_per_second=3)

    def end_stage() -> None:
        for task in bar.tasks[-1:]:
            bar.update(task.id, total=task.completed, visible=task.completed > 0)
        for task in bar.tasks[:-_MAX_STAGES]:
            bar.remove_task(task.id)

    def show(stage: str, done: int, total: int | None) -> None:
        if not bar.tasks or bar.tasks[-1].description != stage:
            bar.start()
            end_stage()
            bar.add_task(stage, total=total, rate="", first=done)
        task = bar.tasks[-1]
        elapsed_s = task.elapsed or 0
        advance = done - task.fields["first"]
        rate = f"{advance / elapsed_s:.1f}/s" if elapsed_s > 0.2 and advance else ""
        bar.update(task.id, completed=done, total=total and max(total, done), rate=rate)

    try:
        with notes():
            yield show
        end_stage()
    finally:
        if bar.tasks:
            bar.stop()


def announce(server: PageServer, how_to_end: str) -> None:
    """Prints the page's address and, at a terminal, opens it in the browser."""
    import webbrowser

    typer.echo(f"The page is at {server.url}\n{how_to_end}")
    if sys.stdout.isatty() and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)):
        webbrowser.open(server.url)


def serve_until_interrupted(server: PageServer) -> None:
    """Serves the page until Ctrl-C or SIGTERM."""
    # A script's background job starts with Ctrl-C ignored, and a service is stopped by SIGTERM.
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, signal.default_int_handler)
    with server, suppress(KeyboardInterrupt):
        announce(server, "Everything is saved as you go. Ctrl-C ends.")
        while True:
            time.sleep(1)


def _cover_lines(summary: Summary, folder: Path) -> Iterator[str]:
    """Words the headline: a figure with its intervals, or else the range and the command that narrows it."""
    from streamvos.report.wording import audit_command, figure_text, range_text, withheld_text
    from streamvos.store.cover_interval import is_too_wide

    if summary.cover_ci95_pct is None or summary.cover_evidence is None:
        return
    if summary.cover_pct is None:
        yield f"Coral cover: {withheld_text(summary.cover_ci95_pct, summary.cover_evidence)}"
        yield f"To narrow it: {audit_command(folder, summary)}"
        return
    figure = figure_text(summary.cover_pct, summary.cover_ci95_pct, summary.cover_evidence, summary.cover_basis)
    yield f"Coral cover: {figure}"
    if summary.cover_sampling_ci95_pct:
        yield "Sampling interval, without model error: {:.1f} to {:.1f}%".format(*summary.cover_sampling_ci95_pct)
    if summary.audit:
        for name, share_pct in summary.audit.class_pct.items():
            low, high = limits_pct = summary.audit.class_ci95_pct[name]
            figure = f"{share_pct:.1f}% ({low:.1f} to {high:.1f}%)"
            yield f"  {name}: {range_text(limits_pct) if is_too_wide(low, high) else figure}"


def show_outcome(results: Results, wanted_model: bool) -> None:
    """Prints the warnings, the cover and where the report is. Exits as partly done if a wanted model is lacking."""
    from streamvos.ecology.summary import Summary
    from streamvos.report.navigation_wording import navigation_lines

    summary = Summary.model_validate(results.summary)
    for line in navigation_lines(summary.navigation):
        typer.echo(line, err=True)
    if summary.length_m:
        typer.echo(f"Length: {summary.length_m:.2f} m (scale: {summary.scale_source})", err=True)
    for warning in summary.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    for line in _cover_lines(summary, results.path):
        typer.echo(line)
    typer.echo(f"Report: {results.path / 'report.html'}")
    if wanted_model and summary.no_model_reason:
        raise typer.Exit(PARTLY_DONE)
