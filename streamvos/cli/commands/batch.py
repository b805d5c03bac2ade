"""`streamvos batch`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from streamvos.cli.options import RUN, Out, Overwrite, taking
from streamvos.cli.terminal import PARTLY_DONE, plain_errors, progress_bar


@taking(*RUN)
def batch(
    source: Annotated[Path, Argument(metavar="FOLDER_OR_MANIFEST", help="Videos, with a subfolder a site; or a CSV.")],
    out: Out,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Ray cluster.")] = None,
    gpu_share: Annotated[
        float | None, Option(min=0, max=1, help="Of a GPU for each Ray task. Default 1, if the cluster has any.")
    ] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Run every transect of an expedition, and compare transects, sites and dates."""
    from streamvos.report.wording import range_text
    from streamvos.workflows.batch.expedition import batch

    with plain_errors(), progress_bar() as progress:
        expedition = batch(source, out, ray=ray, gpu_share=gpu_share, overwrite=overwrite, progress=progress, **options)
    for warning in expedition.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    for row in expedition.transects.dropna(subset="audit_command").to_dict("records"):
        limits = range_text((row["ci95_low_pct"], row["ci95_high_pct"]))
        typer.echo(f"{row['results']}: {limits}, too wide a range for one figure. To narrow it: {row['audit_command']}")
    counts = ", ".join(f"{count} {status}" for status, count in expedition.transects["status"].value_counts().items())
    typer.echo(f"Transects: {counts}. Cover is by {expedition.basis}.\nReport: {expedition.report}")
    raise typer.Exit(0 if expedition.all_done else PARTLY_DONE)
