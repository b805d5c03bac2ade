"""`streamvos points`."""

from typing import Annotated

import typer
from typer import Option

from streamvos.cli.options import ResultsDir
from streamvos.cli.scores import show_point_counts
from streamvos.cli.terminal import plain_errors


def points(
    folder: ResultsDir, repeats: Annotated[int, Option(min=20, max=100_000, help="Of each count.")] = 1000
) -> None:
    """Show what counting random points would have given, against every pixel."""
    from streamvos.workflows.simulate_point_counts import compare_point_counts

    with plain_errors():
        show_point_counts(compare_point_counts(folder, repeats))
    typer.echo(f"Plot: {folder / 'points.png'}")
