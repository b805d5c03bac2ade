"""`streamvos doctor`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from streamvos.cli.options import Device
from streamvos.cli.terminal import BAD_INPUT, plain_errors


def doctor(
    model: Annotated[
        list[str] | None, Option(metavar="NAME_OR_PATH", help="Another model that the trip needs. Repeat for more.")
    ] = None,
    device: Device = "auto",
    disk: Annotated[Path, Option(metavar="DIR", help="Where the recordings will go.")] = Path(),
    copy_models: Annotated[
        Path | None, Option(metavar="DIR", help="Also copy the downloads here, for a computer with no internet.")
    ] = None,
) -> None:
    """Check the libraries, GPU, disk and speed, and download every model for the trip."""
    from streamvos.workflows.doctor import run_checks

    failed = False
    with plain_errors():
        for finding in run_checks(model or (), device, disk, copy_models):
            typer.echo(f"{finding.verdict:7}{finding.subject}: {finding.text}")
            failed |= finding.verdict == "FAILED"
    typer.echo("Not ready: see FAILED above." if failed else "Ready. Nothing more needs the internet.")
    raise typer.Exit(BAD_INPUT if failed else 0)
