"""The commands that turn footage into results."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from streamvos.cli.options import RUN, Device, Out, Overwrite, Preset, Recogniser, Videos, taking
from streamvos.cli.terminal import PARTLY_DONE, plain_errors, progress_bar, show_outcome


@taking(*RUN)
def run(
    videos: Videos,
    out: Annotated[Path | None, Option(metavar="DIR", help="Default: NAME.streamvos in the current folder.")] = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Turn a transect video into masks, a cover curve, a 3D model and a report."""
    from streamvos import pipeline

    with plain_errors(), progress_bar() as progress:
        results = pipeline.run(videos, out=out, overwrite=overwrite, progress=progress, **options)
    show_outcome(results, wanted_model=not options["no_3d"])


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
    from streamvos.batch.run import batch

    with plain_errors(), progress_bar() as progress:
        made = batch(source, out, ray=ray, gpu_share=gpu_share, overwrite=overwrite, progress=progress, **options)
    for warning in made.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    counts = ", ".join(f"{count} {status}" for status, count in made.transects["status"].value_counts().items())
    typer.echo(f"Transects: {counts}. Cover is by {made.basis}.\nReport: {made.report}")
    raise typer.Exit(0 if made.all_done else PARTLY_DONE)


@taking(Recogniser)
def classify(
    images: Annotated[list[Path], Argument(metavar="IMAGES...", help="Photos, or folders of them.")],
    out: Out,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    """Give each photo a mask, an overlay, its cover, and regions as boxes and polygons."""
    from streamvos.classify import classify

    with plain_errors(), progress_bar() as progress:
        made = classify(images, out, overwrite=overwrite, progress=progress, **options)
    typer.echo(f"Classified {len(made.table) - made.failed} of {len(made.table)} photos. Table: {out / 'cover.csv'}")
    raise typer.Exit(PARTLY_DONE if made.failed else 0)


def demo(
    out: Out = Path("streamvos-demo"), preset: Preset = "default", device: Device = "auto", overwrite: Overwrite = False
) -> None:
    """Render a short transect with a mask for its first frame, and run on it."""
    from streamvos.demo.run import run_demo

    with plain_errors(), progress_bar() as progress:
        results, true_cover_pct = run_demo(out, preset, device, overwrite, progress)
    typer.echo(f"True cover of the rendered seabed: {true_cover_pct:.1f}%")
    show_outcome(results, wanted_model=True)
