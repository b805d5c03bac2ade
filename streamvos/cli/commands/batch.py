"""`streamvos batch`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from streamvos.cli.options import RUN, Out, Overwrite, Points, taking
from streamvos.cli.terminal import PARTLY_DONE, plain_errors, progress_bar

if TYPE_CHECKING:
    from streamvos.workflows.batch.campaign import Expedition


def show_expedition(expedition: Expedition) -> None:
    """Prints the warnings, the sites and where the report is. Exits as partly done unless every transect is done."""
    from streamvos.workflows.batch.campaign import campaign_lines

    for warning in expedition.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    for line in campaign_lines(expedition):
        typer.echo(line)
    if not expedition.all_done:
        raise typer.Exit(PARTLY_DONE)


@taking(Points, *RUN)
def batch(
    source: Annotated[
        Path, Argument(metavar="FOLDER_OR_MANIFEST", help="Videos or folders of photos, a subfolder a site; or a CSV.")
    ],
    out: Out,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    gpu_share: Annotated[
        float | None, Option(min=0, max=1, help="Of a GPU for each Ray task. Default 1, if the cluster has any.")
    ] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Run every transect of an expedition, and compare transects, sites and dates."""
    from streamvos.workflows.batch.expedition import batch

    with plain_errors(), progress_bar() as progress:
        expedition = batch(source, out, ray=ray, gpu_share=gpu_share, overwrite=overwrite, progress=progress, **options)
    show_expedition(expedition)
