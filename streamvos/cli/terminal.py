"""What the commands show: progress, outcomes and errors."""

import logging
import os
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import typer

from streamvos.core.errors import InputError, describe_error

if TYPE_CHECKING:
    from streamvos.core.progress import Progress
    from streamvos.store.results import Results
    from streamvos.web.server import PageServer

BAD_INPUT, PARTLY_DONE, INTERRUPTED = 2, 3, 130
_MAX_STAGES = 7


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # looked up each time, since the progress bar redirects it


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        typer.echo(f"Error: {describe_error(error)}", err=True)
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        typer.echo("Interrupted. What was stored so far is kept, and the same command goes on from there.", err=True)
        raise typer.Exit(INTERRUPTED) from None


@contextmanager
def notes() -> Iterator[None]:
    log = logging.getLogger("streamvos")
    log.setLevel(logging.INFO)
    earlier, log.handlers = log.handlers, [_Notes()]
    try:
        yield
    finally:
        log.handlers = earlier


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    """Shows the last few stages."""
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
        elapsed, made = task.elapsed or 0, done - task.fields["first"]
        rate = f"{made / elapsed:.1f}/s" if elapsed > 0.2 and made else ""
        bar.update(task.id, completed=done, total=total and max(total, done), rate=rate)

    try:
        with notes():
            yield show
        end_stage()
    finally:
        if bar.tasks:
            bar.stop()


def announce(site: "PageServer", how_to_end: str) -> None:
    """At a terminal, the page also opens by itself."""
    import webbrowser

    typer.echo(f"The page is at {site.url}\n{how_to_end}")
    if sys.stdout.isatty() and (sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)):
        webbrowser.open(site.url)


def serve_until_interrupted(site: "PageServer") -> None:
    # A script's background job starts with Ctrl-C ignored, and a service is stopped by SIGTERM.
    for name in (signal.SIGINT, signal.SIGTERM):
        signal.signal(name, signal.default_int_handler)
    with site, suppress(KeyboardInterrupt):
        announce(site, "Everything is saved as you go. Ctrl-C ends.")
        while True:
            time.sleep(1)


def show_outcome(results: "Results", wanted_model: bool) -> None:
    summary = results.summary
    for warning in summary["warnings"]:
        typer.echo(f"Warning: {warning}", err=True)
    if summary["cover_pct"] is not None:
        interval = summary["cover_sampling_ci95_pct"]
        limits = " (95% sampling interval {:.1f} to {:.1f}%)".format(*interval) if interval else ""
        typer.echo(f"Coral cover: {summary['cover_pct']:.1f}% by {summary['cover_basis']}{limits}")
    if audit := summary.get("audit"):
        typer.echo(
            "Audited: {:.1f}% (95% interval {:.1f} to {:.1f}%, with model error)".format(
                audit["cover_pct"], *audit["ci95_pct"]
            )
        )
    typer.echo(f"Report: {results.path / 'report.html'}")
    if wanted_model and summary["no_model_reason"]:
        raise typer.Exit(PARTLY_DONE)
