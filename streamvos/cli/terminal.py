"""What the commands show: progress, outcomes and errors."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import typer

from streamvos.errors import InputError

if TYPE_CHECKING:
    from recon.workspace import Progress
    from streamvos.results import Results

BAD_INPUT, PARTLY_DONE, INTERRUPTED = 2, 3, 130


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # looked up each time, since the progress bar redirects it


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        if isinstance(error, OSError) and error.strerror:
            error = InputError(
                f"{error.filename or 'A file'}: {error.strerror}. Check the path, its permissions and the free space."
            )
        typer.echo("Error: " + " ".join(str(error).split()), err=True)
        raise typer.Exit(BAD_INPUT) from None
    except KeyboardInterrupt:
        typer.echo("Interrupted. What was stored so far is kept.", err=True)
        raise typer.Exit(INTERRUPTED) from None


@contextmanager
def progress_bar() -> Iterator["Progress"]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

    console = Console(stderr=True)
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TextColumn("{task.fields[rate]}"))
    bar = Progress(*columns, TimeRemainingColumn(elapsed_when_finished=True), console=console, refresh_per_second=3)
    tasks: dict[str, TaskID] = {}

    def end_stage() -> None:
        for task in bar.tasks[-1:]:
            bar.update(task.id, total=task.completed, visible=task.completed > 0)

    def show(stage: str, done: int, total: int | None) -> None:
        if stage not in tasks:
            bar.start()
            end_stage()
            tasks[stage] = bar.add_task(stage, total=total, rate="")
        elapsed = bar.tasks[tasks[stage]].elapsed or 0
        rate = f"{done / elapsed:.1f}/s" if elapsed > 0.2 and done else ""
        bar.update(tasks[stage], completed=done, total=total and max(total, done), rate=rate)

    log, notes = logging.getLogger("streamvos"), _Notes()
    log.setLevel(logging.INFO)
    log.addHandler(notes)
    try:
        yield show
        end_stage()
    finally:
        log.removeHandler(notes)
        if tasks:
            bar.stop()


def show_outcome(results: "Results", wanted_model: bool) -> None:
    summary = results.summary
    for warning in summary["warnings"]:
        typer.echo(f"Warning: {warning}", err=True)
    if summary["cover_pct"] is not None:
        interval = summary["cover_sampling_ci95_pct"]
        limits = " (95% sampling interval {:.1f} to {:.1f}%)".format(*interval) if interval else ""
        typer.echo(f"Coral cover: {summary['cover_pct']:.1f}% by {summary['cover_basis']}{limits}")
    typer.echo(f"Report: {results.path / 'report.html'}")
    if wanted_model and summary["no_model_reason"]:
        raise typer.Exit(PARTLY_DONE)


def show_scores(scores: dict[str, Any]) -> None:
    rows = []
    for name, video in scores["videos"].items():
        rows += [(name, video), *((f"  class {i}", values) for i, values in video.get("classes", {}).items())]
    width = max(len(name) for name, _ in [*rows, ("overall", None)])
    typer.echo(f"{'video':{width}}      J      F    J&F  cover error")
    for name, row in [*rows, ("overall", scores)]:
        typer.echo(f"{name:{width}} {row['J']:6.1f} {row['F']:6.1f} {row['J&F']:6.1f} {row['cover_error_pct']:12.1f}")
    if skipped := scores["not_predicted"]:
        typer.echo(f"Left out, with truth but no prediction: {', '.join(skipped)}", err=True)
